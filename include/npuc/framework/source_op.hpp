// A source operator is one declaration: an operator (see ir/op.hpp) that also says when and how it becomes core ones.
//
//   using constraints = list<...>;                          // what `legalize` can handle
//   using emits = list<nn::conv, nn::view>;
//   static value legalize(op_ref<Op> const&, builder&);     // or a vector of values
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
  NPUC_ATTRIBUTES(reason)
};

template <class Op> struct legalization_of {
  static constexpr std::string_view name = Op::name;
  using root = Op;
  using emits = typename Op::emits;

  static auto rewrite(op_ref<Op> const& op, builder& b) { return Op::legalize(op, b); }
};

/// The constraints and rules of a front end's operators.
struct source_tables {
  std::vector<op_info const*> ops;
  support_set support;
  rule_set rules;
};

/// Enters one source operator, or a list of them.
template <class Ops> void add_source_ops(source_tables& to) {
  if constexpr (is_list<Ops>) {
    for_each_type<Ops>([&]<class Member> { add_source_ops<Member>(to); });
  } else {
    to.ops.push_back(&op_info_of<Ops>);
    add_support<supports<Ops, typename Ops::constraints>>(to.support);
    add_rules<legalization_of<Ops>>(to.rules);
  }
}

/// The model as a front end has read it.
struct source_model {
  npuc::model model;
  std::vector<std::string> operator_names;  // by source operator, as the file's format spells them
};

}  // namespace npuc
