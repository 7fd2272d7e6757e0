// The operators that give any graph its structure.
#pragma once

#include <npuc/ir/op.hpp>
#include <npuc/meta/list.hpp>

namespace npuc {

inline constexpr std::array<port, 0> no_ports{};

/// A value that comes from outside the graph.
struct argument {
  static constexpr std::string_view name = "argument";
  static constexpr auto const& ports = no_ports;
  static constexpr bool has_effects = true;
};

/// The graph's exit: its operands are the graph's results.
struct yield {
  static constexpr std::string_view name = "yield";
  static constexpr bool variadic = true;
  static constexpr int results = 0;
  static constexpr bool has_effects = true;
};

/// Each use has a vertex of its own, so that no vertex gathers thousands of edges. They share the bytes.
struct constant {
  static constexpr std::string_view name = "constant";
  static constexpr auto const& ports = no_ports;
  blob data;
  NPUC_ATTRIBUTES(data)

  static void verify(op_ref<constant> const& op) {
    tensor_type const type = op.result_type();
    op.expect(type.element == element_type::opaque || std::cmp_equal(op->data.size(), type.size_bytes()),
              "the bytes must fill the type");
  }
  static integers evaluate(op_ref<constant> const& op, frame& /*in*/) {
    return unpack(op.result_type().element, op->data.view());
  }
};

/// A part of the main graph that one call of the NPU runs.
struct island {
  static constexpr std::string_view name = "island";
  static constexpr bool variadic = true;
  static constexpr int results = any_number;
  static constexpr bool has_effects = true;
  graph_id body{};
  NPUC_ATTRIBUTES(body)

  static void verify_body(op_ref<island> const& op, graph const& body) {
    auto const same = [&](value outer, value inner) { return outer && same_storage(op.type(outer), body[inner].type); };
    op.expect(std::ranges::equal(op.operands(), body.arguments, same), "its operands must match its body's arguments");
    op.expect(std::ranges::equal(results_of(op), body.operands(body.exit), same), "its results must match its body's");
  }
  static std::vector<integers> evaluate(op_ref<island> const& op, frame& in) {
    std::vector<integers> arguments;
    for (integers const* operand : in.operands) arguments.push_back(*operand);
    return in.run(op->body, std::move(arguments));
  }
};

using builtin_ops = list<argument, yield, constant, island>;

template <class Ops> std::vector<op_info const*> op_infos() {
  std::vector<op_info const*> infos;
  for_each_type<flatten<Ops>>([&]<class Op> { infos.push_back(&op_info_of<Op>); });
  return infos;
}

/// The elements of an operand that is known to be a constant.
inline integers constant_values(node_ref op, value of) {
  auto const source = op.producer<constant>(of);
  ensure(source.has_value(), "the operand must be a constant");
  return unpack(op.type(of).element, (*source)->data.view());
}
inline integers constant_values(node_ref op, port const& at) { return constant_values(op, op[at]); }

/// The main graph, then each body after the graph that runs it. Graphs that nothing runs any more are left out.
inline std::vector<graph_id> graphs_in_use(model const& ir, graph_id top = graph_id::main) {
  std::vector<graph_id> found{top};
  std::vector<bool> seen(ir.size());
  seen[index_of(top)] = true;
  for (std::size_t next = 0; next < found.size(); ++next) {
    graph const& g = ir[found[next]];
    for (std::size_t at = 0; at < g.size(); ++at) {
      node_ref const op(g, static_cast<node_id>(at));
      if (!g.has(op.id()) || op.info().body == nullptr) continue;
      graph_id const body = op.info().body(op);
      op.expect(index_of(body) < ir.size() && !seen[index_of(body)], "its body must be a graph that nothing else runs");
      seen[index_of(body)] = true;
      found.push_back(body);
    }
  }
  return found;
}

}  // namespace npuc
