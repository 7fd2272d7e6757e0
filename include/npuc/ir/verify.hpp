// Checks a model, and refuses the first thing that is wrong. In each graph that is in use:
//
//   - there is one exit, and no cycle;
//   - each operator has the operands and the number of results that it declares, and its parameters are constants;
//   - its own `verify` and `verify_body` pass.
#pragma once

#include <npuc/ir/builtin.hpp>

namespace npuc {

inline void verify(node_ref op) {
  op_info const& info = op.info();
  std::vector<value> const operands = op.operands();
  op.expect(info.variadic || operands.size() == info.ports.size(), "it has too many operands");
  op.expect(info.results == any_number || op.result_count() == info.results, "it has the wrong number of results");
  for (port const& at : info.ports) {
    if (!operands[at.slot] && !at.optional) refuse("{}: the operand '{}' is missing", info.name, at.name);
    if (operands[at.slot] && at.parameter && !op.producer<constant>(at))
      refuse("{}: the operand '{}' must be a constant", info.name, at.name);
  }
  if (info.verify != nullptr) info.verify(op);
}

inline void verify(model const& ir) {
  std::vector<graph_id> const used = graphs_in_use(ir);
  for (graph_id const id : used) {
    graph const& g = ir[id];
    if (!g.has(g.exit)) refuse("graph @{} has no yield", index_of(id));
    for (value const result : g.operands(g.exit))
      if (!result) refuse("graph @{} yields an omitted value", index_of(id));
  }
  for (graph_id const id : used) {
    for (node_id const at : ir[id].order()) {
      node_ref const op(ir[id], at);
      op.expect(!op.is<yield>() || at == ir[id].exit, "a graph has only one");
      verify(op);
      if (op.info().verify_body != nullptr) op.info().verify_body(op, ir[op.info().body(op)]);
    }
  }
}

}  // namespace npuc
