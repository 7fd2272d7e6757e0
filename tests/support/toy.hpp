// The least that the framework takes for a toolchain: one operator at each level, one rule and two passes.
#pragma once

#include <npuc/framework/compile.hpp>

namespace toy {

using npuc::list;

struct is_small {
  static std::string text() { return "the result must have at most 8 elements"; }
  static npuc::finding holds(npuc::node_ref op) {
    return npuc::require(op.result_type().count() <= 8, "it has {}", op.result_type().count());
  }
};

struct step {
  static constexpr std::string_view name = "toy.step";
  static constexpr std::array ports{npuc::port{0, "input"}};
};

struct identity : step {
  static constexpr std::string_view name = "toy.identity";
  using constraints = list<is_small>;
  using emits = list<npuc::nn::rescale>;

  static npuc::value legalize(npuc::node_ref op, npuc::builder& b) {
    return b.add(npuc::nn::rescale{}, op.operands(), op.result_type());
  }
};

struct lower_rescale {
  static constexpr std::string_view name = "lower-rescale";
  using root = npuc::nn::rescale;
  using emits = list<step>;

  static npuc::value rewrite(npuc::node_ref op, npuc::builder& b) {
    return b.add(step{}, op.operands(), op.result_type());
  }
};

struct sorted {
  static void verify(npuc::compilation const& job) {
    if (!std::ranges::is_sorted(job.operator_names)) npuc::refuse("the names are not sorted");
  }
};

struct sort : npuc::pass_defaults {
  static constexpr std::string_view name = "sort";
  using provides = list<sorted>;
  static void run(npuc::compilation& job) { std::ranges::sort(job.operator_names); }
};

struct pack : npuc::pass_defaults {
  static constexpr std::string_view name = "pack";
  using needs = list<sorted>;
  static void run(npuc::compilation& job) {
    for (std::string const& each : job.operator_names) npuc::append(job.program.constants, npuc::bytes_of(each));
  }
};

struct row {
  std::string_view name;
};

struct plain_policy {
  using rules = list<>;
  static constexpr bool in_place = true;
};

struct family {
  static constexpr std::string_view runtime_operator = "toy";
  static npuc::memory_system default_system(row const& /*config*/) { return {}; }

  using gate_matmuls = plain_policy;
  using unrolling = plain_policy;
  using variable_writes = plain_policy;

  using native_ops = list<step>;
  using support = list<npuc::supports<npuc::nn::rescale, is_small>>;
  using optimisations = list<>;
  using rules = list<lower_rescale>;
  using fusions = list<>;
  using passes = list<sort, pack>;
};

struct target : family {
  static constexpr row config{"toy"};
};

template <class Target> struct toolchain {
  struct front_end {
    using operators = list<identity>;
  };
  using targets = list<Target>;
};

}  // namespace toy
