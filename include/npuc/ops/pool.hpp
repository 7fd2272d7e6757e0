// Operators that combine elements without weights.
#pragma once

#include <npuc/ops/output.hpp>
#include <npuc/ops/sliding.hpp>

#include <cstdlib>
#include <numeric>

namespace npuc::nn {

enum class pooling : std::uint8_t { max, average };
constexpr auto names_of(pooling /*tag*/) { return std::to_array<std::string_view>({"max", "average"}); }

/// The largest stored value in each window, or the mean of `x - input_zero` with ties away from zero.
struct pool {
  static constexpr std::string_view name = "nn.pool";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  pooling kind = pooling::max;
  sliding_axis y, x;
  output_range output;
  std::int32_t input_zero = 0;
  NPUC_ATTRIBUTES(kind, y, x, output, input_zero)

  [[nodiscard]] bool has_zero_points() const { return input_zero != 0 || output.zero != 0; }

  static void verify(op_ref<pool> const& op) {
    tensor_type const from = op.type(input);
    expect_sliding(op, from, op->y, op->x);
    expect_valid(op, op->output);
    op.expect(op.result_type().element == from.element && op.result_type().depth() == from.depth(),
              "input and result must have the same elements and depth");
    op.expect(op->y.dilation == 1 && op->x.dilation == 1, "it has no dilation");
    op.expect(op->kind == pooling::average || !op->has_zero_points(), "only an average has zero points");
  }
  static integers evaluate(op_ref<pool> const& op, frame& in) {
    tensor_type const type = op.result_type();
    std::int64_t const depth = type.depth();
    bool const averages = op->kind == pooling::average;
    integers pooled(type.count(), averages ? 0 : INT32_MIN);
    integers counts(type.count() / depth);
    for_each_tap(op.type(input).shape, type.shape, op->y, op->x, [&](auto to, auto /*tap*/, auto from) {
      ++counts[to];
      for (std::int64_t c = 0; c < depth; ++c) {
        std::int64_t const x = in[input][from * depth + c] - op->input_zero;
        std::int64_t& y = pooled[to * depth + c];
        y = averages ? y + x : std::max(y, x);
      }
    });
    for (std::int64_t at = 0; std::int64_t& y : pooled) {
      std::int64_t const count = counts[at++ / depth];
      y = op->output.finish(averages ? (y + (y > 0 ? count : -count) / 2) / count : y, type.element);
    }
    return pooled;
  }
};

inline bool is_padded(op_ref<pool> const& op) {
  shape const from = op.type(pool::input).shape;
  shape const to = op.result_type().shape;
  return op->y.is_padded(from[1], to[1]) || op->x.is_padded(from[2], to[2]);
}

/// [..., C] to [..., 1]: the scaled sum of each row, less its zero points.
struct sum {
  static constexpr std::string_view name = "nn.sum";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  std::int32_t input_zero = 0;
  multiplier scale;
  output_range output;
  NPUC_ATTRIBUTES(input_zero, scale, output)

  static void verify(op_ref<sum> const& op) {
    tensor_type const rows = op.type(input);
    expect_valid(op, op->output, op->scale);
    op.expect(rows.rank() > 0 && op.result_type().shape == with_axis(rows.shape, rows.rank() - 1, 1),
              "the result must have one element for each row");
  }
  static integers evaluate(op_ref<sum> const& op, frame& in) {
    std::int64_t const depth = op.type(input).depth();
    tensor_type const type = op.result_type();
    integers sums(type.count());
    for (auto row = in[input].begin(); std::int64_t& total : sums) {
      total =
          op->output.finish(nn::scale(std::reduce(row, row + depth, -depth * op->input_zero), op->scale), type.element);
      row += depth;
    }
    return sums;
  }
};

}  // namespace npuc::nn
