// Adds operators to one graph of a model. Rules, importers and users all build through this.
#pragma once

#include <npuc/ir/builtin.hpp>

#include <map>
#include <memory>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

namespace npuc {

class builder {
public:
  /// New operators record `origin` as the source operator that they come from.
  explicit builder(npuc::model& ir, graph_id into = graph_id::main, int origin = -1)
      : model_(&ir), id_(into), origin_(origin) {}

  [[nodiscard]] npuc::model& model() const { return *model_; }
  [[nodiscard]] npuc::graph& graph() const { return (*model_)[id_]; }
  [[nodiscard]] graph_id id() const { return id_; }
  [[nodiscard]] tensor_type type(value of) const { return graph()[of].type; }
  [[nodiscard]] node_ref producer(value of) const { return {graph(), of.node}; }
  void set_origin(int origin) { origin_ = origin; }

  /// A builder for a new, empty graph: the body of an operator that is still to be added here.
  [[nodiscard]] builder new_body() const { return builder(*model_, model_->add_graph(), origin_); }

  /// Adds an operator with any number of results.
  template <class Op> node_ref add_node(Op op, std::vector<value> operands, std::vector<tensor_type> const& types) {
    if (operands.size() < op_info_of<Op>.ports.size()) operands.resize(op_info_of<Op>.ports.size());
    return add_node(&op_info_of<Op>, std::make_shared<Op const>(std::move(op)), operands, types);
  }
  node_ref add_node(op_info const* info, std::shared_ptr<void const> attributes, std::span<value const> operands,
                    std::vector<tensor_type> const& types) {
    node made{.info = info, .attributes = std::move(attributes), .origin = origin_};
    for (tensor_type const& type : types) made.results.push_back({type});
    node_ref const added(graph(), graph().add(std::move(made), operands));
    if (added.is<npuc::argument>()) graph().arguments.push_back(added.result());
    if (added.is<npuc::yield>()) graph().exit = added.id();
    return added;
  }

  /// Adds an operator with one result. Optional operands at the end may be left out.
  template <class Op> value add(Op op, std::vector<value> operands, tensor_type const& type) {
    return add_node(std::move(op), std::move(operands), {type}).result();
  }

  /// Adds an operator like `original`, which may be in another graph, on other operands.
  // NOLINTNEXTLINE(readability-make-member-function-const): it changes the graph
  node_ref add_like(node_ref original, std::span<value const> operands) {
    return {graph(), graph().add(original.data(), operands)};
  }

  value argument(tensor_type const& type) { return add(npuc::argument{}, {}, type); }
  void yield(std::vector<value> results) { add_node(npuc::yield{}, std::move(results), {}); }

  value constant(tensor_type const& type, blob data) { return add(npuc::constant{std::move(data)}, {}, type); }
  value constant(tensor_type const& type, integers const& values) {
    return constant(type, blob(pack(type.element, values)));
  }

  /// Copies the operators of `body` here, with these values for its arguments. Returns what it yields.
  std::vector<value> inline_graph(npuc::graph const& body, std::span<value const> arguments) {
    std::map<value, value> copies{{value{}, value{}}};
    for (std::size_t at = 0; at < arguments.size(); ++at) copies[body.arguments[at]] = arguments[at];
    auto const copied_operands = [&](node_id id) {
      std::vector<value> operands = body.operands(id);
      for (value& operand : operands) operand = copies.at(operand);
      return operands;
    };
    for (node_id const id : body.order()) {
      node_ref const op(body, id);
      if (op.is<npuc::argument>() || id == body.exit) continue;
      ensure(op.info().body == nullptr, "an operator with a body cannot be copied");
      node_ref const copy = add_like(op, copied_operands(id));
      for (int result = 0; result < op.result_count(); ++result) copies[op.result(result)] = copy.result(result);
    }
    return copied_operands(body.exit);
  }

private:
  npuc::model* model_;
  graph_id id_;
  int origin_;
};

/// Erases an operator if nothing needs it, and then those that only it needed.
inline void erase_if_dead(graph& g, node_id first) {
  for (std::vector<node_id> pending{first}; !pending.empty();) {
    node_id const id = pending.back();
    pending.pop_back();
    if (!g.has(id) || g[id].info->has_effects || g.successor_count(id) != 0) continue;
    for (value const operand : g.operands(id))
      if (operand) pending.push_back(operand.node);
    g.erase(id);
  }
}

inline void erase_dead(graph& g) {
  for (node_id const id : g.order() | std::views::reverse) erase_if_dead(g, id);
}

}  // namespace npuc
