// The compile-time checks of a toolchain. Each computes a verdict: `ok`, or the first mistake as an undefined
// template whose name is the message and whose arguments are the offenders. Nothing asserts on the way, so a mistake
// costs one short error.
#pragma once

#include <npuc/framework/front_end.hpp>
#include <npuc/framework/pass.hpp>
#include <npuc/ops/core.hpp>

#include <boost/mp11/algorithm.hpp>
#include <boost/mp11/bind.hpp>

namespace npuc {

struct ok {};

template <class Target, class Trait> struct target_lacks_a_trait;
template <class T> struct operator_lacks_a_name_ports_constraints_emits_or_legalize;
template <class T> struct rule_lacks_a_name_root_emits_or_rewrite;
template <class T> struct pass_lacks_a_name_a_contract_or_run;
template <class T, class Op> struct constraint_lacks_text_or_holds_for;
template <class T> struct property_lacks_verify;
template <class Op> struct operator_has_the_name_of_another;
template <class Pass, class Property> struct pass_needs_a_property_that_does_not_hold_here;
template <class Rule, class Op> struct rule_emits_an_op_that_the_target_cannot_lower;
template <class Op> struct supported_op_has_no_lowering_rule;

/// What a target declares. The names stand in `target_lacks_a_trait`.
namespace trait {

#define NPUC_TRAIT(trait_name, ...)                                                                                    \
  struct trait_name {                                                                                                  \
    template <class T> static constexpr bool is_in = requires { __VA_ARGS__; };                                        \
  }
NPUC_TRAIT(config, std::string_view(T::config.name));
NPUC_TRAIT(default_system, memory_system(T::default_system(T::config)));
NPUC_TRAIT(runtime_operator, std::string_view(T::runtime_operator));
NPUC_TRAIT(native_ops, typename T::native_ops);
NPUC_TRAIT(support, typename T::support);
NPUC_TRAIT(optimisations, typename T::optimisations);
NPUC_TRAIT(rules, typename T::rules);
NPUC_TRAIT(fusions, typename T::fusions);
NPUC_TRAIT(passes, typename T::passes);
NPUC_TRAIT(gate_matmuls, typename T::gate_matmuls::rules);
NPUC_TRAIT(unrolling, typename T::unrolling::rules);
NPUC_TRAIT(variable_writes, bool(T::variable_writes::in_place));
#undef NPUC_TRAIT

using all = list<config, default_system, runtime_operator, native_ops, support, optimisations, rules, fusions, passes,
                 gate_matmuls, unrolling, variable_writes>;

}  // namespace trait

/// Built from the final traits, so that a derived target's policies take effect.
template <class Target>
using optimisations_of =
    list<typename Target::optimisations, typename Target::unrolling::rules, typename Target::gate_matmuls::rules>;

namespace detail {

namespace mp = boost::mp11;

template <class Part, class Target> struct binding {
  using type = Part;
};
template <class Part, class Target>
  requires requires { typename Part::template for_target<Target>; }
struct binding<Part, Target> {
  using type = typename Part::template for_target<Target>;
};

template <class Target> struct bound_to {
  template <class Pass> using fn = typename binding<Pass, Target>::type;
};
template <class Target> using passes_of = mp::mp_transform_q<bound_to<Target>, flatten<typename Target::passes>>;

template <class T> using is_mistake = mp::mp_not<std::is_same<T, ok>>;
template <class... Verdicts>
using first_mistake = mp::mp_front<mp::mp_push_back<mp::mp_filter<is_mistake, list<Verdicts...>>, ok>>;
template <bool Holds, class Mistake> using unless = mp::mp_if_c<Holds, ok, Mistake>;

template <class T> inline constexpr bool is_missing_anchor = false;
template <class Anchor> inline constexpr bool is_missing_anchor<anchor_is_not_in_the_list<Anchor>> = true;

template <class Target, class... Traits>
auto check_traits(list<Traits...>) -> std::type_identity<
    first_mistake<unless<Traits::template is_in<Target>, target_lacks_a_trait<Target, Traits>>...>>;

template <class... Members>
auto check_anchors(list<Members...>)
    -> std::type_identity<first_mistake<unless<!is_missing_anchor<Members>, Members>...>>;

template <class... Ops, class... Rules, class... Passes>
auto check_members(list<Ops...>, list<Rules...>, list<Passes...>) -> std::type_identity<
    first_mistake<unless<source_op_declaration<Ops>, operator_lacks_a_name_ports_constraints_emits_or_legalize<Ops>>...,
                  unless<rule_declaration<Rules>, rule_lacks_a_name_root_emits_or_rewrite<Rules>>...,
                  unless<pass_declaration<Passes>, pass_lacks_a_name_a_contract_or_run<Passes>>...>>;

template <class Op, class... Constraints>
auto check_constraints(list<Constraints...>) -> std::type_identity<first_mistake<
    unless<constraint_declaration<Constraints, Op>, constraint_lacks_text_or_holds_for<Constraints, Op>>...>>;

template <class... Ops, class... Supports>
auto check_support(list<Ops...>, list<Supports...>) -> std::type_identity<first_mistake<
    typename decltype(check_constraints<Ops>(flatten<typename Ops::constraints>{}))::type...,
    typename decltype(check_constraints<typename Supports::op>(typename Supports::constraints{}))::type...>>;

template <class Pass> using properties_of = list<typename Pass::provides, typename Pass::breaks>;
template <class... Properties>
auto check_properties(list<Properties...>) -> std::type_identity<
    first_mistake<unless<property_declaration<Properties>, property_lacks_verify<Properties>>...>>;

template <class... Ops> inline constexpr std::array<std::string_view, sizeof...(Ops)> op_names{Ops::name...};
template <class... Ops>
auto check_names(list<Ops...>) -> std::type_identity<first_mistake<
    unless<std::ranges::count(op_names<Ops...>, Ops::name) == 1, operator_has_the_name_of_another<Ops>>...>>;

template <class Held, class Passes> struct check_order {
  using type = ok;
};
template <class Held, class Pass, class... Later> struct check_order<Held, list<Pass, Later...>> {
  template <class Property>
  using need = unless<contains<Held, Property>, pass_needs_a_property_that_does_not_hold_here<Pass, Property>>;
  template <class Property> using is_broken = mp::mp_contains<typename Pass::breaks, Property>;
  using after = mp::mp_append<mp::mp_remove_if<Held, is_broken>, typename Pass::provides>;
  using type = first_mistake<mp::mp_apply<first_mistake, mp::mp_transform<need, typename Pass::needs>>,
                             typename check_order<after, list<Later...>>::type>;
};

template <class Rule> using root_of = typename Rule::root;

template <class Native, class Lowerings, class Support> struct lowering_check {
  using lowerable = flatten<list<nn::structural_ops, Native, mp::mp_transform<root_of, flatten<Lowerings>>>>;
  template <class Op> static constexpr bool lowers = mp::mp_contains<lowerable, Op>::value;

  template <class Rule> struct emitted_by {
    template <class Op> using fn = unless<lowers<Op>, rule_emits_an_op_that_the_target_cannot_lower<Rule, Op>>;
  };
  template <class Rule>
  using of_rule = mp::mp_apply<first_mistake, mp::mp_transform_q<emitted_by<Rule>, flatten<typename Rule::emits>>>;
  template <class Supports>
  using of_support = unless<lowers<typename Supports::op>, supported_op_has_no_lowering_rule<typename Supports::op>>;

  template <class Rules>
  using type =
      mp::mp_apply<first_mistake,
                   mp::mp_append<mp::mp_transform<of_support, flatten<Support>>, mp::mp_transform<of_rule, Rules>>>;
};

template <class Verdict> inline constexpr bool passes = std::is_same_v<typename Verdict::type, ok>;

/// Each check may rely on those before it. Variants that share their lists are checked once.
template <class SourceOps, class Native, class Support, class Lowerings, class OtherRules, class Order>
auto check_lists() {
  using ops = flatten<SourceOps>;
  using rules = flatten<list<OtherRules, Lowerings>>;
  using anchors = decltype(check_anchors(flatten<list<rules, Order>>{}));
  using members = decltype(check_members(ops{}, rules{}, Order{}));
  if constexpr (!passes<anchors>)
    return anchors{};
  else if constexpr (!passes<members>)
    return members{};
  else
    return std::type_identity<
        first_mistake<typename decltype(check_names(flatten<list<ops, Native, nn::core_ops>>{}))::type,
                      typename decltype(check_support(ops{}, flatten<Support>{}))::type,
                      typename decltype(check_properties(flatten<mp::mp_transform<properties_of, Order>>{}))::type,
                      typename check_order<list<>, Order>::type,
                      typename lowering_check<Native, Lowerings, Support>::template type<flatten<list<ops, rules>>>>>{};
}

template <class SourceOps, class Target> auto check_target() {
  using traits = decltype(check_traits<Target>(trait::all{}));
  if constexpr (!passes<traits>)
    return traits{};
  else
    return check_lists<SourceOps, typename Target::native_ops, typename Target::support, typename Target::rules,
                       list<optimisations_of<Target>, typename Target::fusions>, passes_of<Target>>();
}

template <class SourceOps, class... Targets>
auto check_targets(list<Targets...>)
    -> std::type_identity<first_mistake<typename decltype(check_target<SourceOps, Targets>())::type...>>;

template <class Toolchain>
  requires contains<typename Toolchain::targets, typename Toolchain::default_target>
using declared_default = typename Toolchain::default_target;

}  // namespace detail

/// Its `default_target` if it names one of its targets, or else the first.
template <class Toolchain>
using default_target_of = boost::mp11::mp_eval_or<boost::mp11::mp_front<flatten<typename Toolchain::targets>>,
                                                  detail::declared_default, Toolchain>;

/// A pass or a device as it is for one target: its `for_target<Target>` if it has one, or else itself.
template <class Part, class Target> using bound = typename detail::binding<Part, Target>::type;

template <class Toolchain>
using verdict_on =
    typename decltype(detail::check_targets<source_ops_of<Toolchain>>(flatten<typename Toolchain::targets>{}))::type;

}  // namespace npuc
