// Bilinear resizing in fixed point. It stays whole so that a target may use a unit of its own.
#pragma once

#include <npuc/ir/builder.hpp>

#include <algorithm>
#include <cstdint>

namespace npuc::nn {

/// Output `o` lies at `(o * step + offset) / unit` of the input. Beyond its ends, the input repeats its edge.
struct sampling_axis {
  static constexpr int unit_bits = 10, unit = 1 << unit_bits;
  int step = unit, offset = 0;
  NPUC_ATTRIBUTES(step, offset)

  [[nodiscard]] int position(int output) const { return output * step + offset; }
  /// The input before an output (0), which may be -1, or the one after it (1).
  [[nodiscard]] int neighbour(int output, int side) const { return (position(output) >> unit_bits) + side; }
  /// That neighbour's share of `unit`.
  [[nodiscard]] int weight(int output, int side) const {
    int const fraction = position(output) & (unit - 1);
    return side == 0 ? unit - fraction : fraction;
  }
};

/// [N, H, W, C] to [N, OH, OW, C]: the weighted mean of four stored values, with ties away from zero.
struct resize {
  static constexpr std::string_view name = "nn.resize";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  sampling_axis y, x;
  NPUC_ATTRIBUTES(y, x)

  static void verify(op_ref<resize> const& op) {
    tensor_type const from = op.type(input);
    tensor_type const to = op.result_type();
    op.expect(from.rank() == 4 && to.rank() == 4 && from.shape[0] == to.shape[0] && from.depth() == to.depth() &&
                  from.element == to.element && size_bytes(to.element) <= 2,
              "input and result must be images of 8 or 16 bits that differ only in height and width");
    for (int axis = 1; sampling_axis const& along : {op->y, op->x}) {
      std::int64_t const last = std::int64_t{to.shape[axis] - 1} * along.step + along.offset;
      std::int64_t const end = std::int64_t{from.shape[axis++]} * sampling_axis::unit;
      op.expect(along.step >= 0 && along.offset >= -sampling_axis::unit &&
                    last < std::min<std::int64_t>(end, INT32_MAX),
                "each output must lie next to an input");
    }
  }

  static integers evaluate(op_ref<resize> const& op, frame& in) {
    shape const from = op.type(input).shape;
    shape const to = op.result_type().shape;
    std::int64_t const depth = to[3];
    integers sums(element_count(to));
    for (std::int64_t pixel = 0; pixel * depth < std::ssize(sums); ++pixel) {
      auto const row = static_cast<int>(pixel / to[2] % to[1]);
      auto const column = static_cast<int>(pixel % to[2]);
      for (int corner = 0; corner < 4; ++corner) {
        std::int64_t const line =
            pixel / to[2] / to[1] * from[1] + std::clamp(op->y.neighbour(row, corner / 2), 0, from[1] - 1);
        std::int64_t const source = line * from[2] + std::clamp(op->x.neighbour(column, corner % 2), 0, from[2] - 1);
        int const weight = op->y.weight(row, corner / 2) * op->x.weight(column, corner % 2);
        for (std::int64_t c = 0; c < depth; ++c) sums[pixel * depth + c] += weight * in[input][source * depth + c];
      }
    }
    constexpr std::int64_t whole = std::int64_t{sampling_axis::unit} * sampling_axis::unit;
    for (std::int64_t& sum : sums) sum = (sum + (sum > 0 ? whole : -whole) / 2) / whole;
    return sums;
  }
};

}  // namespace npuc::nn
