// The IR for Graphviz's `dot`. Each operator shows, after a #, the source operator that it comes from.
#pragma once

#include <npuc/ir/plan.hpp>
#include <npuc/ir/text.hpp>

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

namespace npuc {
namespace detail {

/// A line break ends a left-justified line. All else stays text.
inline std::string dot_label(std::string_view text) {
  std::string quoted = "\"";
  for (unsigned char const c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c == '\n' ? "\\l" : c == '&' ? "&amp;" : std::string(1, c < ' ' || c > '~' ? '?' : static_cast<char>(c));
  }
  return quoted + '"';
}

inline std::string dot_title(std::string_view name, int origin) {
  return origin < 0 ? fmt::format("{}\n", name) : fmt::format("{}  #{}\n", name, origin);
}

inline std::string plain_text(tensor_type const& type) {
  return std::string(name_of(type.element)) + to_text(type.shape);
}

inline constexpr std::string_view dot_preamble = R"(digraph npuc {
  graph [fontname=Helvetica, fontsize=11, color=gray60, labeljust=l];
  node [fontname=Helvetica, fontsize=11, shape=box, style="filled,rounded", fillcolor="#e8f0fb", color=gray40];
  edge [fontname=Helvetica, fontsize=9, color=gray30];
)";

inline std::string dot_operator(node_ref op, graph_id in) {
  auto const name_of_node = [&](node_id id) { return fmt::format("g{}n{}", index_of(in), index_of(id)); };
  std::string label = dot_title(op.info().name, op.origin()), attributes, edges;
  for (std::size_t slot = 0; value const operand : op.operands()) {
    std::string const port =
        slot < op.info().ports.size() ? std::string(op.info().ports[slot].name) : fmt::to_string(slot);
    ++slot;
    if (!operand) continue;
    if (op.producer<constant>(operand))
      label += fmt::format("{}: constant {}\n", port, plain_text(op.type(operand)));
    else
      edges += fmt::format("    {} -> {} [label={}];\n", name_of_node(operand.node), name_of_node(op.id()),
                           dot_label(fmt::format(" {}: {}", port, plain_text(op.type(operand)))));
  }
  constexpr std::size_t most_shown = 600;
  op.info().print(attributes, op.data().attributes.get());
  return fmt::format("    {} [label={}, tooltip={}];\n{}", name_of_node(op.id()), dot_label(label),
                     dot_label(attributes.substr(0, most_shown)), edges);
}

}  // namespace detail

/// Each graph is a box. Constants are named within their users, and attributes are tooltips.
inline std::string to_dot(model const& ir) {
  std::string out(detail::dot_preamble), bodies;
  for (graph_id const id : graphs_in_use(ir)) {
    out += fmt::format("  subgraph cluster_{0} {{\n    label=\"graph @{0}\";\n", index_of(id));
    for (node_id const each : ir[id].order()) {
      node_ref const op(ir[id], each);
      if (!op.is<constant>()) out += detail::dot_operator(op, id);
      if (op.info().body == nullptr) continue;
      graph_id const body = op.info().body(op);
      bodies += fmt::format("  g{}n{} -> g{}n{} [style=dashed, label=\" body\"];\n", index_of(id), index_of(each),
                            index_of(body), index_of(ir[body].order().front()));
    }
    out += "  }\n";
  }
  return out + bodies + "}\n";
}

/// Tasks, and the buffers that they read and write. Each loop and each cascade is a box.
inline std::string to_dot(plan const& planned) {
  std::string out(detail::dot_preamble);
  std::set<int> drawn;
  for (int at = 0; task const& t : planned.tasks) {
    out += fmt::format(
        "  t{} [label={}];\n", at,
        detail::dot_label(detail::dot_title(fmt::format("{}: {}", at, t.op ? t.op->info().name : "copy"), t.origin)));
    for (auto const* const side : {&t.inputs, &t.outputs}) {
      for (access const& place : *side) {
        if (!place || planned.buffers[place.buffer].role == buffer_role::constant) continue;
        if (drawn.insert(place.buffer).second)
          out += fmt::format(
              "  b{0} [shape=note, style=filled, fillcolor=\"#fdf3dc\", label={1}];\n", place.buffer,
              detail::dot_label(fmt::format("${} = {}", place.buffer, to_text(planned.buffers[place.buffer]))));
        out += side == &t.inputs ? fmt::format("  b{} -> t{};\n", place.buffer, at)
                                 : fmt::format("  t{} -> b{};\n", at, place.buffer);
      }
    }
    ++at;
  }
  auto const box = [&](task_range tasks, std::string const& title) {
    out += fmt::format("  subgraph cluster_{} {{ label=\"{}\";", tasks.first, title);
    for (int at = tasks.first; at < tasks.end; ++at) out += fmt::format(" t{};", at);
    out += " }\n";
  };
  for (loop const& each : planned.loops) box(each.tasks, fmt::format("repeat {}", each.repeats));
  for (cascade const& each : planned.cascades) box(each.tasks, "cascade");
  return out + "}\n";
}

}  // namespace npuc
