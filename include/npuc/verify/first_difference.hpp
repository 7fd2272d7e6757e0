// Finds the layer at which a compiled model goes wrong, knowing nothing of how it was compiled.
//
// A layer of the reference is reproduced if its values appear among the results of the compiled model's operations:
// whole, or as every 16-channel group of every pixel, which survives any cut into stripes and slices of depth. A layer
// that was fused into the next never appears, but then one of its descendants does.
#pragma once

#include <npuc/verify/models.hpp>

#include <ranges>
#include <unordered_set>

namespace npuc {

class seen_values {
public:
  void add(integers const& values, int depth) {
    fingerprints_.insert(fingerprint(values));
    for_each_group(values, depth, [&](std::uint64_t group) { fingerprints_.insert(group); });
  }

  [[nodiscard]] bool contains(integers const& values, int depth) const {
    bool has_groups = depth > 1;  // any single value appears somewhere
    for_each_group(values, depth, [&](std::uint64_t group) { has_groups &= fingerprints_.contains(group); });
    return has_groups || fingerprints_.contains(fingerprint(values));
  }

private:
  static void for_each_group(std::span<std::int64_t const> values, std::size_t depth, auto const& f) {
    constexpr std::size_t group = 16;
    for (std::size_t pixel = 0; depth > 0 && pixel + depth <= values.size(); pixel += depth)
      for (std::size_t channel = 0; channel < depth; channel += group)
        f(fingerprint(values.subspan(pixel + channel, std::min(group, depth - channel))));
  }

  std::unordered_set<std::uint64_t> fingerprints_;
};

/// Runs the invocation in which `output` differs. Returns the earliest source operator that it depends on, that is not
/// reproduced and that has no reproduced descendant; nothing if no operator makes that output.
inline std::optional<int> first_differing_layer(reference_model& reference, simulated_model& compiled,
                                                std::span<bytes const> inputs, int output) {
  graph const& main = reference.main();
  seen_values seen;
  for (std::size_t at = 0; value const input : main.arguments)
    seen.add(unpack(main[input].type.element, inputs[at++]), main[input].type.depth());
  compiled.invoke(inputs, [&](integers const& values, int depth) { seen.add(values, depth); });

  std::vector<bool> is_cleared(main.size()), is_ancestor(main.size());
  reference.invoke(inputs, [&](node_ref op, std::vector<integers> const& results) {
    if (is_leaf(op) || results.empty()) return;
    for (int at = 0; at < op.result_count(); ++at) {
      if (!seen.contains(results[at], op.result_type(at).depth())) return;
      seen.add(results[at], op.result_type(at).depth());  // a reshape of it is then reproduced as well
    }
    is_cleared[index_of(op.id())] = true;
  });

  node_id const last = main.operand(main.exit, output).node;
  is_ancestor[index_of(last)] = true;
  std::optional<int> earliest;
  std::vector<node_id> const order = main.order();
  for (node_id const id : order | std::views::reverse) {
    node_ref const op(main, id);
    if (id == last) is_cleared[index_of(last)] = false;
    bool const cleared = is_cleared[index_of(id)], ancestor = is_ancestor[index_of(id)];
    if (ancestor && !cleared && !is_leaf(op) && !op.is<argument>()) earliest = op.origin();
    for (value const operand : op.operands()) {
      if (operand && cleared) is_cleared[index_of(operand.node)] = true;
      if (operand && ancestor) is_ancestor[index_of(operand.node)] = true;
    }
  }
  return earliest;
}

}  // namespace npuc
