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

/// Where this is false, `static_assert(sizeof(Verdict) != 0)` is the one error, and nothing more is instantiated.
template <class Verdict> inline constexpr bool is_ok = std::is_same_v<Verdict, ok>;

template <class Toolchain> struct toolchain_lacks_a_front_end_or_targets;
template <class Target, class Trait> struct target_lacks_a_trait;
template <class Target> struct target_has_the_name_of_another;
template <class Target, class BrokenRule> struct impossible_variant;
template <class T> struct operator_with_members_lacks_npuc_attributes;
template <class T> struct native_op_lacks_a_name_or_ports;
template <class T> struct operator_lacks_a_name_ports_constraints_emits_or_legalize;
template <class T> struct rule_lacks_a_name_root_emits_or_rewrite;
template <class T> struct pass_lacks_a_name_a_contract_or_run;
template <class T, class Op> struct constraint_lacks_text_or_holds_for;
template <class T> struct property_lacks_verify;
template <class Op> struct operator_has_the_name_of_another;
template <class Pass> struct pass_has_the_name_of_another;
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
NPUC_TRAIT(device, typename T::device);  // only a toolkit needs it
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

template <class... Ops, class... Native, class... Rules, class... Passes>
auto check_members(list<Ops...>, list<Native...>, list<Rules...>, list<Passes...>) -> std::type_identity<
    first_mistake<unless<has_attributes<Ops>, operator_with_members_lacks_npuc_attributes<Ops>>...,
                  unless<has_attributes<Native>, operator_with_members_lacks_npuc_attributes<Native>>...,
                  unless<source_op_declaration<Ops>, operator_lacks_a_name_ports_constraints_emits_or_legalize<Ops>>...,
                  unless<operator_declaration<Native>, native_op_lacks_a_name_or_ports<Native>>...,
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

template <class T> constexpr std::string_view declared_name() {
  if constexpr (requires { T::config; })
    return T::config.name;
  else
    return T::name;
}
template <class... T> inline constexpr std::array<std::string_view, sizeof...(T)> declared_names{declared_name<T>()...};
template <template <class> class Mistake, class... T>
auto check_unique(list<T...>) -> std::type_identity<
    first_mistake<unless<std::ranges::count(declared_names<T...>, declared_name<T>()) == 1, Mistake<T>>...>>;
/// A type may be listed twice.
template <template <class> class Mistake, class List>
using check_names = typename decltype(check_unique<Mistake>(mp::mp_unique<flatten<List>>{}))::type;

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

/// A source operator may become any core operator: where the target lacks one, it stays on the CPU. A rule has no such
/// way out, unless it can never apply.
template <class Native, class Lowerings, class Support> struct lowering_check {
  using lowerable = flatten<list<nn::structural_ops, Native, mp::mp_transform<root_of, flatten<Lowerings>>>>;

  template <class Rule, class Allowed> struct emitted_by {
    template <class Op>
    using fn = unless<mp::mp_contains<Allowed, Op>::value, rule_emits_an_op_that_the_target_cannot_lower<Rule, Op>>;
  };
  template <class Rule, class Allowed>
  using of_emits =
      mp::mp_apply<first_mistake, mp::mp_transform_q<emitted_by<Rule, Allowed>, flatten<typename Rule::emits>>>;
  template <class Op> using of_source_op = of_emits<Op, mp::mp_append<lowerable, nn::core_ops>>;
  template <class Rule>
  using of_rule = unless<!mp::mp_contains<lowerable, root_of<Rule>>::value, of_emits<Rule, lowerable>>;
  template <class Supports>
  using of_support = unless<mp::mp_contains<lowerable, typename Supports::op>::value,
                            supported_op_has_no_lowering_rule<typename Supports::op>>;

  template <class Ops, class Rules>
  using type =
      mp::mp_apply<first_mistake, mp::mp_append<mp::mp_transform<of_support, flatten<Support>>,
                                                mp::mp_transform<of_source_op, Ops>, mp::mp_transform<of_rule, Rules>>>;
};

template <class T> using is_linked_type = mp::mp_bool<is_linked<T>>;

template <class Verdict> inline constexpr bool passes = is_ok<typename Verdict::type>;

/// Each check may rely on those before it. Variants that share their lists are checked once.
template <class SourceOps, class Native, class Support, class Lowerings, class OtherRules, class Order>
auto check_lists() {
  using ops = mp::mp_remove_if<flatten<SourceOps>, is_linked_type>;  // `verdict_on_operators` has seen the others
  using rules = flatten<list<OtherRules, Lowerings>>;
  using anchors = decltype(check_anchors(flatten<list<ops, rules, Order>>{}));
  using members = decltype(check_members(ops{}, flatten<Native>{}, rules{}, Order{}));
  if constexpr (!passes<anchors>)
    return anchors{};
  else if constexpr (!passes<members>)
    return members{};
  else
    return std::type_identity<
        first_mistake<check_names<operator_has_the_name_of_another, list<ops, Native, nn::core_ops>>,
                      check_names<pass_has_the_name_of_another, Order>,
                      typename decltype(check_support(ops{}, flatten<Support>{}))::type,
                      typename decltype(check_properties(flatten<mp::mp_transform<properties_of, Order>>{}))::type,
                      typename check_order<list<>, Order>::type,
                      typename lowering_check<Native, Lowerings, Support>::template type<ops, rules>>>{};
}

template <class Target> using config_rules_of = flatten<typename Target::config_rules>;
template <class Target, class... Rules>
auto check_config(list<Rules...>)
    -> std::type_identity<first_mistake<unless<Rules::template holds<Target>, impossible_variant<Target, Rules>>...>>;

template <class SourceOps, class Target> auto check_target() {
  using traits = decltype(check_traits<Target>(trait::all{}));
  if constexpr (!passes<traits>)
    return traits{};
  else
    return std::type_identity<first_mistake<
        typename decltype(check_config<Target>(mp::mp_eval_or<list<>, config_rules_of, Target>{}))::type,
        typename decltype(check_lists<SourceOps, typename Target::native_ops, typename Target::support,
                                      typename Target::rules, list<optimisations_of<Target>, typename Target::fusions>,
                                      passes_of<Target>>())::type>>{};
}

template <class SourceOps, class... Targets> auto check_targets(list<Targets...> /*targets*/) {
  using each = std::type_identity<first_mistake<typename decltype(check_target<SourceOps, Targets>())::type...>>;
  if constexpr (!passes<each>)
    return each{};
  else
    return std::type_identity<check_names<target_has_the_name_of_another, list<Targets...>>>{};
}

template <class FrontEnd> using own_verdict_of = typename FrontEnd::template verdict_on<typename FrontEnd::operators>;
template <class... FrontEnds>
auto check_front_ends(list<FrontEnds...>)
    -> std::type_identity<first_mistake<mp::mp_eval_or<ok, own_verdict_of, FrontEnds>...>>;

template <class Toolchain> auto check_toolchain() {
  if constexpr (requires {
                  typename Toolchain::front_end::operators;
                  typename mp::mp_front<flatten<typename Toolchain::targets>>;
                })
    return std::type_identity<first_mistake<typename decltype(check_targets<source_ops_of<Toolchain>>(
                                                flatten<typename Toolchain::targets>{}))::type,
                                            typename decltype(check_front_ends(front_ends_of<Toolchain>{}))::type>>{};
  else
    return std::type_identity<toolchain_lacks_a_front_end_or_targets<Toolchain>>{};
}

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

template <class Toolchain> using verdict_on = typename decltype(detail::check_toolchain<Toolchain>())::type;

/// What can be said of source operators without a target.
template <class Ops>
using verdict_on_operators =
    typename decltype(detail::check_lists<Ops, list<>, list<>, list<>, list<>, list<>>())::type;

}  // namespace npuc
