// A pass works on a whole compilation, and states its contract as properties:
//
//   struct allocate : pass_defaults {
//     static constexpr std::string_view name = "allocate";
//     using needs = list<bufferized>;
//     using provides = list<allocated>;
//     static void run(compilation&);
//   };
//
// The order of a target's passes is checked against these at compile time. A property's own `verify` checks at run
// time, on request, that it really holds. A pass that depends on a target's traits gives the one that runs as
// `template <class Target> using for_target`, so that it follows a derived target's overrides.
//
// The driver may try a model with several amounts of spare SRAM. A pass that has no use for that, and changes only the
// model, the fallbacks, the notes and the program, says `is_common = true`. Those at the head of the list run once.
#pragma once

#include <npuc/base/program.hpp>
#include <npuc/framework/source_op.hpp>
#include <npuc/framework/tradeoff.hpp>
#include <npuc/ir/plan.hpp>

#include <any>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace npuc {

struct compilation;

/// What runs the compiled model.
enum class runtime_kind : std::uint8_t {
  interpreter,  // has CPU kernels, and follows the compiled file
  /// Has only the driver: it makes the program's one call, and finds inputs and outputs at the program's offsets. The
  /// compiled file just describes the tensors. A model that needs the CPU is refused.
  bare,
  bare_separate_io,  // likewise, with the inputs and the outputs in areas of their own
};

struct options {
  std::string target;  // empty: the toolchain's `default_target`, or else its first
  goal optimise = goal::performance;
  std::optional<memory_system> system;  // none: the target's default
  /// Operators that must stay on the CPU, as the source format spells them.
  std::vector<std::string> ignored_operators;
  /// An operator that cannot be exact on the NPU moves there if it is wrong by at most this many steps.
  int tolerance = 0;
  bool trace_tradeoff = false;  // fills `compiled_model::tradeoff`, whatever the limit
  /// After each pass, verifies the IR and every property that should hold.
  bool verify_passes = false;
  /// Called with each pass's name when it has run. The passes may run several times over; this sees only the run that
  /// gives the result, or that fails.
  std::function<void(std::string_view, compilation const&)> after_pass;
  /// Called in place of each pass, whenever it runs, with its name and a function that runs it. So it can time them.
  std::function<void(std::string_view, std::function<void()> const&)> around_pass;
  int cpu_tensor_alignment_bytes = buffer_alignment;  // within the arena, of all that the CPU sees
  runtime_kind runtime = runtime_kind::interpreter;
  int payload_version = 1;  // of the driver's format: COP1 or COP2. Separate areas always get COP2
  int threads = 0;  // that may encode a large layer's weights; 0: one for each core, up to 4. No result depends on it
};

struct pass_defaults {
  using needs = list<>;
  using provides = list<>;
  using breaks = list<>;
};

template <class Pass>
concept pass_declaration = requires(compilation& job) {
  { Pass::name } -> std::convertible_to<std::string_view>;
  Pass::run(job);
} && is_list<typename Pass::needs> && is_list<typename Pass::provides> && is_list<typename Pass::breaks>;

template <class Pass>
concept common_pass = Pass::is_common;

template <class Property>
concept property_declaration = requires(compilation const& job) { Property::verify(job); };

using property_check = void (*)(compilation const&);

struct pass_info {
  std::string_view name;
  void (*run)(compilation&);
  std::vector<property_check> provides, breaks;
  bool is_common = false;
};

/// A toolchain's type lists for one target, flattened to tables.
struct target_tables {
  source_tables source;
  support_set support;  // of core operators
  std::vector<op_info const*> native_ops;
  rule_set simplify, optimize, lower, fuse;
  bool writes_variables_in_place = true;
  std::vector<pass_info> passes;

  /// Whether the NPU has an operator, or a rule for it.
  [[nodiscard]] bool knows(op_info const* op) const {
    return std::ranges::count(native_ops, op) != 0 || !lower.of(op).empty();
  }
};

/// A source operator that stays on the CPU.
struct fallback {
  int source_operator = 0;
  std::string name, reason;
};

struct compilation {
  target_tables const& target;
  npuc::options const& options;
  npuc::context context;
  std::vector<std::string> operator_names;  // by source operator, for messages

  npuc::model model;
  std::vector<fallback> fallbacks;
  std::vector<std::string> notes;  // one for each operator on the NPU that is not bit-exact
  npuc::plan plan;
  std::any schedule;  // the target's own
  npuc::program program;

  std::int64_t spare_sram_used_bytes = 0;  // the most that one rewrite may have taken
  std::vector<tradeoff_point> tradeoff;    // of the plans that were weighed
  tradeoff_point chosen;
};

/// Thrown when a plan needs more SRAM than the limit, so that the driver can try a smaller one.
struct sram_shortage : refusal {
  sram_shortage(std::int64_t needed, std::string const& message) : refusal(message), needed_bytes(needed) {}
  std::int64_t needed_bytes;
};

template <class Pass> pass_info describe_pass() {
  auto const checks = []<class... Property>(list<Property...> /*properties*/) {
    return std::vector<property_check>{&Property::verify...};
  };
  return {Pass::name, &Pass::run, checks(typename Pass::provides{}), checks(typename Pass::breaks{}),
          common_pass<Pass>};
}

}  // namespace npuc
