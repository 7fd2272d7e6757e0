// An operator that does not care about the order of axes works in the order in which its operands are stored. The
// transposition then comes after it, where it may meet its inverse. This removes the NCHW detours of PyTorch's exports.
//
//   y = add(transpose(a), transpose(b))   =>   y = transpose(add(a, b))
#pragma once

#include <npuc/base/sort.hpp>
#include <npuc/framework/rule.hpp>
#include <npuc/ops/prelu.hpp>
#include <npuc/ops/view.hpp>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

namespace npuc {

namespace detail {

/// The axes from the slowest in memory to the fastest, if the fastest is not the last. Axes of size 1 stay in place.
inline std::optional<per_axis<int>> stored_order(window const& of) {
  per_axis<int> order, moving;
  for (strided_axis const& axis : of.axes) {
    if (axis.size > 1 && axis.stride == 0) return std::nullopt;
    if (axis.size > 1) moving.push_back(static_cast<int>(order.size()));
    order.push_back(static_cast<int>(order.size()));
  }
  per_axis<int> sorted = moving;
  sort_stably(sorted, std::greater{}, [&](int axis) { return std::abs(of.axes[axis].stride); });
  if (moving.empty() || sorted.back() == moving.back()) return std::nullopt;
  for (std::size_t at = 0; at < moving.size(); ++at) order[moving[at]] = sorted[at];
  return order;
}

}  // namespace detail

/// For an elementwise operator, or `nn::concat`.
template <class Op> struct sink_transposes {
  static constexpr std::string_view name = "sink-transposes";
  using root = Op;
  using emits = list<Op, nn::view>;

  static std::optional<per_axis<int>> match(op_ref<root> const& op) {
    std::vector<value> moving;  // constants can be stored in any order
    for (value const operand : op.operands())
      if (operand && !op.template producer<constant>(nn::viewed(op, operand).first)) moving.push_back(operand);
    std::optional<per_axis<int>> order;
    for (value const operand : moving)
      if (!order && op.type(operand).shape.size() > 1) order = detail::stored_order(nn::viewed(op, operand).second);
    if (!order) return std::nullopt;

    std::int64_t saved_bytes = 0;
    for (value const operand : moving) {
      window const picks = nn::viewed(op, operand).second;
      if (detail::stored_order(compact(transpose(picks, *order)))) return std::nullopt;
      if (detail::stored_order(picks) && can_all_follow(op.graph(), operand))
        saved_bytes += op.type(operand).size_bytes();
    }
    // The result must not be much dearer to transpose than the operands were. A border may add a little.
    return op.result_type().size_bytes() < 2 * saved_bytes ? order : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, per_axis<int> const& order, builder& b) {
    std::vector<value> operands = op.operands();
    for (std::size_t slot = 0; value & operand : operands) {
      bool const is_parameter = slot < op.info().ports.size() && op.info().ports[slot].parameter;
      if (operand && !is_parameter) operand = nn::transpose(b, operand, order);
      ++slot;
    }
    per_axis<int> back(order.size());
    for (int axis = 0; int const from : order) back[from] = axis++;
    Op turned = *op;
    if constexpr (std::is_same_v<Op, nn::concat>) turned.axis = back[op->axis];
    tensor_type const type = op.result_type();
    value const result = b.add(turned, operands, type.with(shape_of(transpose(dense(type.shape), order))));
    return nn::transpose(b, result, back);
  }

private:
  /// If another user needs the transposed value anyway, nothing is saved.
  static bool can_all_follow(graph const& g, value transposed) {
    constexpr std::size_t most_users = 16;
    return g.successor_count(transposed.node) <= most_users &&
           std::ranges::all_of(g.uses(transposed), [&](use const& by) {
             node_ref const user(g, by.user);
             return is_elementwise(user) || user.is<nn::concat>();
           });
  }
};

using transposition_rules = list<sink_transposes<nn::binary>, sink_transposes<nn::rescale>, sink_transposes<nn::table>,
                                 sink_transposes<nn::squash>, sink_transposes<nn::prelu>, sink_transposes<nn::concat>>;

}  // namespace npuc
