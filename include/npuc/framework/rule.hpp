// A rule replaces one operator. It looks first, and may decline; then it builds, and may not.
//
//   struct my_rule {
//     static constexpr std::string_view name = "my-rule";
//     using root = nn::matmul;
//     using emits = list<nn::conv, nn::view>;                          // all that it may add, besides constants
//     static std::optional<found> match(op_ref<root> const&);          // or bool; or left out
//     static value rewrite(op_ref<root> const&, found, builder&);      // or a vector of values
//   };
//
// `match` may take a `rule_site` as a last parameter. Every rule is bit-exact.
#pragma once

#include <npuc/framework/context.hpp>
#include <npuc/ir/builder.hpp>
#include <npuc/meta/list.hpp>

#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace npuc {

/// Where a rule is being tried.
struct rule_site {
  npuc::model const& model;
  npuc::context const& context;
};

template <class Rule>
concept rule_declaration = requires {
  { Rule::name } -> std::convertible_to<std::string_view>;
  typename Rule::root;
  &Rule::rewrite;
} && is_list<typename Rule::emits>;

struct rule_info {
  std::string_view name;
  std::vector<op_info const*> emits;
  /// Gives what replaces the root's results, or nothing if the rule declines.
  std::optional<std::vector<value>> (*apply)(node_ref, builder&, context const&);
};

/// Rules by their root. Those of one root are tried in the order of their list.
class rule_set {
public:
  void add(op_info const* root, rule_info rule) {
    if (!by_root_.contains(root)) roots_.push_back(root);
    by_root_[root].push_back(std::move(rule));
  }

  [[nodiscard]] std::span<op_info const* const> roots() const { return roots_; }

  [[nodiscard]] std::span<rule_info const> of(op_info const* root) const {
    auto const found = by_root_.find(root);
    return found == by_root_.end() ? std::span<rule_info const>{} : found->second;
  }

private:
  std::vector<op_info const*> roots_;
  std::unordered_map<op_info const*, std::vector<rule_info>> by_root_;
};

namespace detail {

template <class Rule> auto try_match(op_ref<typename Rule::root> const& op, rule_site const& site) {
  if constexpr (requires { Rule::match(op, site); })
    return Rule::match(op, site);
  else if constexpr (requires { &Rule::match; })
    return Rule::match(op);
  else
    return true;
}

template <class Rule> std::optional<std::vector<value>> apply_rule(node_ref root, builder& b, context const& where) {
  op_ref<typename Rule::root> const op(root);
  auto found = try_match<Rule>(op, {b.model(), where});
  if (!found) return std::nullopt;
  if constexpr (std::is_same_v<decltype(found), bool>)
    return one_or_many(Rule::rewrite(op, b), std::type_identity<value>{});
  else
    return one_or_many(Rule::rewrite(op, std::move(*found), b), std::type_identity<value>{});
}

}  // namespace detail

/// Enters one rule, or a list of them.
template <class Rules> void add_rules(rule_set& to) {
  if constexpr (is_list<Rules>)
    for_each_type<Rules>([&]<class Member> { add_rules<Member>(to); });
  else
    to.add(&op_info_of<typename Rules::root>,
           {Rules::name, op_infos<typename Rules::emits>(), &detail::apply_rule<Rules>});
}

}  // namespace npuc
