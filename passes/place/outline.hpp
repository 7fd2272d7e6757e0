// Moves a set of operators out of the main graph, into the body of one island.
#pragma once

#include <npuc/framework/isolate.hpp>

#include <map>
#include <set>
#include <span>
#include <vector>

namespace npuc {

/// `members` are in order, and no path from one to another leads through an operator that is not a member.
inline node_id outline(model& ir, std::span<node_id const> members) {
  graph& main = ir[graph_id::main];
  builder outer(ir, graph_id::main, main[members.front()].origin);
  builder body = outer.new_body();
  std::set<node_id> const inside(members.begin(), members.end());

  std::map<value, value> copies;
  std::vector<value> inputs, outputs, yielded;
  auto const copy_of = [&](value operand) -> value {
    if (!operand) return {};
    if (is_leaf({main, operand.node})) return body.add_like({main, operand.node}, {}).result();
    auto const [entry, is_new] = copies.try_emplace(operand);
    if (is_new) {
      inputs.push_back(operand);
      entry->second = body.argument(outer.type(operand));
    }
    return entry->second;
  };
  for (node_id const id : members) {
    std::vector<value> operands = main.operands(id);
    std::ranges::transform(operands, operands.begin(), copy_of);
    node_ref const copy = body.add_like({main, id}, operands);
    auto const uses = main.uses_by_result(id);
    for (value const result : results_of({main, id})) {
      copies[result] = copy.result(result.result);
      if (std::ranges::all_of(uses[result.result], [&](use const& by) { return inside.contains(by.user); })) continue;
      outputs.push_back(result);
      yielded.push_back(copies[result]);
    }
  }
  body.yield(yielded);

  std::vector<tensor_type> types;
  types.reserve(outputs.size());
  for (value const output : outputs) types.push_back(outer.type(output));
  node_ref const made = outer.add_node(island{body.id()}, inputs, types);
  std::map<node_id, std::vector<value>> replacements;
  for (int result = 0; value const output : outputs) {
    main.set_source_tensor(made.result(result), main[output].source_tensor);
    replacements[output.node].resize(main[output.node].results.size());
    replacements[output.node][output.result] = made.result(result++);
  }
  for (auto const& [id, results] : replacements) main.replace_results(id, results);
  for (node_id const id : members | std::views::reverse) {
    std::vector<value> const operands = main.operands(id);
    main.erase(id);
    for (value const operand : operands)
      if (operand && !inside.contains(operand.node)) erase_if_dead(main, operand.node);
  }
  return made.id();
}

}  // namespace npuc
