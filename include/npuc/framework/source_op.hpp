// A source operator is one declaration: an operator (see ir/op.hpp) that also says when and how it becomes core ones.
//
//   using constraints = list<...>;                          // what `legalize` can handle
//   using emits = list<nn::conv, nn::view>;
//   static value legalize(op_ref<Op> const&, builder&);     // or a vector of values
//
// `legalize` is exact, and is the reference. An operator that the NPU can only come close to also declares:
//
//   static std::optional<int> error_steps(op_ref<Op> const&);    // the bound; nothing where `legalize` serves
//   static value approximate(op_ref<Op> const&, builder&);       // used if the bound is within the tolerance
//
// One that the runtime accepts on the CPU and then gets wrong declares the sentence that says so:
//
//   static std::optional<std::string> cpu_caveat(op_ref<Op> const&);
//
// One whose `legalize` is itself only close to the runtime that runs it declares the sentence that says how close:
//
//   static std::optional<std::string> deviation(op_ref<Op> const&);
//
// Hardware limits do not belong here: they attach to the core operators.
#pragma once

#include <npuc/framework/constraint.hpp>
#include <npuc/framework/rule.hpp>

namespace npuc {

template <class Op>
concept source_op_declaration = operator_declaration<Op> && is_list<typename Op::constraints> &&
                                is_list<typename Op::emits> && requires { &Op::legalize; };

/// An operator that npuc does not know, or cannot take as it stands. It stays on the CPU.
struct foreign {
  static constexpr std::string_view name = "foreign";
  static constexpr bool variadic = true;
  static constexpr int results = any_number;
  static constexpr bool has_effects = true;
  std::string reason;
  bool is_pure = false;  // it is known to have no effects after all
  NPUC_ATTRIBUTES(reason, is_pure)
};

template <class Op> struct legalization_of {
  static constexpr std::string_view name = Op::name;
  using root = Op;
  using emits = typename Op::emits;

  static auto rewrite(op_ref<Op> const& op, builder& b) { return Op::legalize(op, b); }
};

template <class Op> struct approximation_of {
  static constexpr std::string_view name = Op::name;
  using root = Op;
  using emits = typename Op::emits;

  static bool match(op_ref<Op> const& op, rule_site const& site) {
    std::optional<int> const steps = Op::error_steps(op);
    return steps && *steps <= site.context.tolerance;
  }
  static auto rewrite(op_ref<Op> const& op, builder& b) { return Op::approximate(op, b); }
};

/// An optional declaration of source operators, for those that make it.
template <class Answer> class source_query {
public:
  void add(op_info const* op, std::optional<Answer> (*ask)(node_ref)) { by_op_.emplace(op, ask); }

  [[nodiscard]] bool is_declared_by(op_info const* op) const { return by_op_.contains(op); }

  std::optional<Answer> operator()(node_ref op) const {
    auto const found = by_op_.find(&op.info());
    return found == by_op_.end() ? std::nullopt : found->second(op);
  }

private:
  std::unordered_map<op_info const*, std::optional<Answer> (*)(node_ref)> by_op_;
};

/// The constraints and rules of a front end's operators.
struct source_tables {
  std::vector<op_info const*> ops;
  support_set support;
  rule_set rules;
  source_query<int> error_steps;  // of an operator that meets its constraints
  source_query<std::string> cpu_caveat, deviation;
};

/// Stands in a front end's list for operators that another translation unit compiles. See `tfl::pack_of`.
template <auto const& Pack> struct linked {
  static constexpr auto const& pack = Pack;
};
template <class T> inline constexpr bool is_linked = false;
template <auto const& Pack> inline constexpr bool is_linked<linked<Pack>> = true;

/// Enters one source operator, or a list of them.
template <class Ops> void add_source_ops(source_tables& to) {
  if constexpr (is_list<Ops>) {
    for_each_type<Ops>([&]<class Member> { add_source_ops<Member>(to); });
  } else if constexpr (is_linked<Ops>) {
    Ops::pack.add_source_ops(to);
  } else {
    to.ops.push_back(&op_info_of<Ops>);
    add_support<supports<Ops, typename Ops::constraints>>(to.support);
    if constexpr (requires { &Ops::error_steps; }) {
      to.error_steps.add(&op_info_of<Ops>, [](node_ref op) { return Ops::error_steps(op_ref<Ops>(op)); });
      add_rules<approximation_of<Ops>>(to.rules);
    }
    if constexpr (requires { &Ops::cpu_caveat; })
      to.cpu_caveat.add(&op_info_of<Ops>, [](node_ref op) { return Ops::cpu_caveat(op_ref<Ops>(op)); });
    if constexpr (requires { &Ops::deviation; })
      to.deviation.add(&op_info_of<Ops>, [](node_ref op) { return Ops::deviation(op_ref<Ops>(op)); });
    add_rules<legalization_of<Ops>>(to.rules);
  }
}

/// The model as a front end has read it.
struct source_model {
  npuc::model model;
  std::vector<std::string> operator_names;  // by source operator, as the file's format spells them
  /// For a format whose runtime has no CPU kernels, so that all must run on the NPU: the tensor that each result goes
  /// to. None of these may be another's, or an input.
  std::optional<std::vector<int>> npu_outputs;
};

}  // namespace npuc
