// An average whose windows overhang the image divides each sum by a count of its own. Where the target cannot:
//
//   average(x)    (depthwise(x, ones) * reciprocals[y][x]) >> shift
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/core.hpp>

#include <bit>
#include <vector>

namespace npuc {

/// `Limits` has the `stride` and the `padded_average`, in taps on one axis, that the target can take
/// without zero points.
template <class Limits> struct expand_padded_average {
  static constexpr std::string_view name = "expand-padded-average";
  using root = nn::pool;
  using emits = list<nn::depthwise, nn::binary, nn::view>;

  static bool match(op_ref<root> const& op) {
    return op->kind == nn::pooling::average && nn::is_padded(op) &&
           (op->has_zero_points() || std::max(op->y.taps, op->x.taps) > Limits::padded_average ||
            std::max(op->y.stride, op->x.stride) > Limits::stride);
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    using enum element_type;
    tensor_type const from = op.type(root::input);
    tensor_type const to = op.result_type();
    integers counts;
    for (int row = 0; row < to.shape[1]; ++row)
      for (int column = 0; column < to.shape[2]; ++column)
        counts.push_back(covered(op->y, row, from.shape[1]) * covered(op->x, column, from.shape[2]));

    // Each reciprocal is a little too large, which takes ties away from zero. No other quotient may reach a tie.
    auto const [fewest, most] = std::ranges::minmax(counts);
    int const shift = 29 + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(fewest)));
    op.expect(2 * most * most * (highest(from.element) + 1 + std::abs(op->input_zero)) < std::int64_t{1} << shift,
              "a padded average must be small enough for 31-bit reciprocals to divide it exactly");
    for (std::int64_t& count : counts) count = (std::int64_t{1} << shift) / count + 1;

    int const depth = to.depth();
    shape const taps{op->y.taps, op->x.taps, depth};
    value const sums =
        b.add(nn::depthwise{.y = op->y, .x = op->x, .sum = {op->input_zero}},
              {op[root::input], b.constant({i8, taps}, blob(bytes(element_count(taps), 1))),
               b.constant({i64, {depth}}, integers(depth)), nn::scales_constant(b, std::vector<nn::multiplier>(depth))},
              to.with(i32));
    value const reciprocals = nn::broadcast(b, b.constant({i32, {to.shape[1], to.shape[2], 1}}, counts), to.shape);
    return b.add(
        nn::binary{.kind = nn::arithmetic::mul, .scale = {1, shift, nn::rounding::natural}, .output = op->output},
        {sums, reciprocals}, to);
  }

private:
  static std::int64_t covered(nn::sliding_axis const& along, int output, int size) {
    int const first = output * along.stride - along.pad;
    return std::min(first + along.taps, size) - std::max(first, 0);
  }
};

}  // namespace npuc
