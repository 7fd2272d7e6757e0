// The rewrite driver: applies a set of rules until none applies.
#pragma once

#include <npuc/framework/constraint.hpp>
#include <npuc/framework/rule.hpp>
#include <npuc/ir/verify.hpp>

#include <algorithm>
#include <string_view>

namespace npuc {

struct rewriting {
  rule_set const& rules;
  npuc::context const& context;
  /// If given, an operator that breaks one of these is refused before any rule sees it.
  support_set const* support = nullptr;
  /// Users go before producers. Then each rule still sees its operands' source types, with their quantisation.
  bool backwards = false;
  /// Holds each rule to its `emits`, and verifies what it adds.
  bool checked = false;
};

/// For a rule that replaces more than its root.
inline void replace_operator(node_ref old, std::span<value const> results, builder& b) {
  ensure(std::cmp_equal(results.size(), old.result_count()), "a rule must replace each result");
  for (int result = 0; value const replacement : results) {
    ensure(same_storage(b.type(replacement), old.result_type(result)), "a rule must keep the types of results");
    // In the main graph, the runtime knows a result by its tensor, and source operators by its quantisation.
    if (b.id() == graph_id::main && replacement.node > old.id() && !b.producer(replacement).is<constant>() &&
        b.graph()[replacement].source_tensor < 0)
      b.graph().describe_as(replacement, old.result(result));
    ++result;
  }
  b.graph().replace_results(old.id(), results);
  erase_if_dead(b.graph(), old.id());
}

namespace detail {

inline void check_additions(node_ref root, std::size_t first_new, rule_info const& rule) {
  graph const& g = root.graph();
  bool const may_move_body = root.info().body != nullptr;
  for (std::size_t at = first_new; at < g.size(); ++at) {
    node_ref const op(g, static_cast<node_id>(at));
    if (!g.has(op.id())) continue;
    bool const declared = may_move_body || op.is<constant>() || std::ranges::count(rule.emits, &op.info()) != 0;
    if (!declared)
      report_bug(fmt::format("the rule {} adds {}, which is not in its `emits`", rule.name, op.info().name));
    verify(op);
  }
}

/// Gives the name of the rule that applied, if one did.
inline std::string_view rewrite_operator(model& ir, graph_id in, node_id id, rewriting const& how) {
  graph& g = ir[in];
  node_ref const op(g, id);
  if (how.support != nullptr)
    if (auto const objection = how.support->objection(op, how.context)) refuse("{}", *objection);

  builder b(ir, in, op.origin());
  std::size_t const first_new = g.size();
  for (rule_info const& rule : how.rules.of(&op.info())) {
    auto const results = rule.apply(op, b, how.context);
    if (!results) continue;
    if (how.checked) check_additions(op, first_new, rule);
    replace_operator(op, *results, b);
    for (std::size_t at = g.size(); at-- > first_new;) erase_if_dead(g, static_cast<node_id>(at));
    return rule.name;
  }
  return {};
}

}  // namespace detail

/// Rewrites the graph `top` and the bodies in it.
inline void rewrite(model& ir, graph_id top, rewriting const& how) {
  constexpr int most_sweeps = 64;
  for (int sweep = 0;; ++sweep) {
    std::string_view last_applied;
    std::vector<graph_id> graphs = graphs_in_use(ir, top);
    std::ranges::reverse(graphs);  // a rule on a loop then finds its body simplified
    for (graph_id const id : graphs) {
      std::vector<node_id> order = ir[id].order();
      if (how.backwards) std::ranges::reverse(order);
      for (node_id const at : order) {
        if (!ir[id].has(at)) continue;
        if (auto const applied = detail::rewrite_operator(ir, id, at, how); !applied.empty()) last_applied = applied;
      }
    }
    if (last_applied.empty()) return;
    if (sweep == most_sweeps) report_bug(fmt::format("the rule {} never stops applying", last_applied));
  }
}

}  // namespace npuc
