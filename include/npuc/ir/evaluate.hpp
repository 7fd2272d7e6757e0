// The reference evaluator: runs a model by each operator's own `evaluate`. It is what the IR means.
#pragma once

#include <npuc/ir/builtin.hpp>

#include <functional>
#include <map>
#include <utility>
#include <vector>

namespace npuc {

class evaluator {
public:
  /// Gives the results of an operator that has no `evaluate`.
  std::function<std::vector<integers>(node_ref, frame&)> fallback = [](node_ref op, frame&) -> std::vector<integers> {
    refuse("{} cannot be evaluated", op.info().name);
  };
  /// If set, picks operators that go to `fallback` even though they have an `evaluate`.
  std::function<bool(node_ref)> prefers_fallback;
  /// If set, sees the results of each operator of the main graph.
  std::function<void(node_ref, std::vector<integers> const&)> observer;

  explicit evaluator(model const& ir) : model_(&ir), prepared_(ir.size()) {}

  /// One invocation. Variables keep their contents from one to the next.
  std::vector<integers> invoke(std::vector<integers> inputs) {
    variables_.on_entry = variables_.latest;
    return run(graph_id::main, std::move(inputs));
  }

private:
  struct prepared {
    std::vector<node_id> order;
    std::map<node_id, integers> constants;  // of a body, which may run many times
  };

  std::vector<integers> run(graph_id id, std::vector<integers> arguments) {
    graph const& g = (*model_)[id];
    auto& [order, constants] = prepared_[index_of(id)];
    if (order.empty()) order = g.order();

    if (arguments.size() != g.arguments.size())
      refuse("the graph takes {} inputs, not {}", g.arguments.size(), arguments.size());
    std::vector<std::vector<integers>> results(g.size());
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      tensor_type const& type = g[g.arguments[at]].type;
      if (type.element != element_type::opaque && std::cmp_not_equal(arguments[at].size(), type.count()))
        refuse("input {} must have {} elements, not {}", at, type.count(), arguments[at].size());
      results[index_of(g.arguments[at].node)].push_back(std::move(arguments[at]));
    }

    auto const elements_of = [&](value of) -> integers const& {
      std::vector<integers> const& made = results[index_of(of.node)];
      return made.empty() ? prepared_[index_of(id)].constants.at(of.node) : made[of.result];
    };
    std::vector<std::size_t> uses_done(g.size());
    frame in{
        {}, &variables_, [this](graph_id body, std::vector<integers> values) { return run(body, std::move(values)); }};
    for (node_id const at : order) {
      node_ref const op(g, at);
      if (op.is<argument>()) continue;
      if (op.is<constant>() && id != graph_id::main) {
        if (!constants.contains(at)) constants[at] = constant_values(op, op.result());
        continue;
      }
      std::vector<value> const operands = op.operands();
      in.operands.clear();
      for (value const operand : operands) in.operands.push_back(operand ? &elements_of(operand) : nullptr);
      if (at == g.exit) break;

      bool const evaluates_itself = op.info().evaluate != nullptr && !(prefers_fallback && prefers_fallback(op));
      results[index_of(at)] = evaluates_itself ? op.info().evaluate(op, in) : fallback(op, in);
      if (observer && id == graph_id::main) observer(op, results[index_of(at)]);
      for (value const operand : operands)
        if (operand && ++uses_done[index_of(operand.node)] == g.successor_count(operand.node))
          results[index_of(operand.node)].clear();
    }
    std::vector<integers> outputs;
    outputs.reserve(in.operands.size());
    for (integers const* output : in.operands) outputs.push_back(*output);
    return outputs;
  }

  model const* model_;
  std::vector<prepared> prepared_;  // by graph
  variable_store variables_;
};

}  // namespace npuc
