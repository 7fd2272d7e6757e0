// The geometry that convolutions and pools share: a window that slides over an [N, H, W, C] tensor.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/ir/op.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace npuc::nn {

/// Tap k of output o lies at `o * stride + k * dilation - pad`. Positions outside the input take no part.
struct sliding_axis {
  int taps = 1, stride = 1, dilation = 1, pad = 0;
  NPUC_ATTRIBUTES(taps, stride, dilation, pad)

  [[nodiscard]] std::int64_t dilated() const { return std::int64_t{taps - 1} * dilation + 1; }
  /// How far the last window reaches past the input.
  [[nodiscard]] std::int64_t overhang(int inputs, int outputs) const {
    return std::max<std::int64_t>(0, std::int64_t{outputs - 1} * stride + dilated() - pad - inputs);
  }
  [[nodiscard]] bool is_padded(int inputs, int outputs) const { return pad > 0 || overhang(inputs, outputs) > 0; }
  [[nodiscard]] bool is_point() const { return taps == 1 && stride == 1 && pad == 0; }
  /// The first tap that lies in the input and the one after the last, for a window that starts at this position.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> taps_within(int inputs, std::int64_t start) const {
    auto const reaching = [&](std::int64_t position) {
      return std::min<std::int64_t>(ceil_div(std::max<std::int64_t>(position - start, 0), dilation), taps);
    };
    return {reaching(0), reaching(inputs)};
  }
};

inline void expect_sliding(node_ref op, tensor_type const& input, sliding_axis y, sliding_axis x) {
  tensor_type const output = op.result_type();
  op.expect(input.rank() == 4 && output.rank() == 4 && input.shape[0] == output.shape[0],
            "input and result must be [N, H, W, C], with one N");
  for (int axis = 1; sliding_axis const& along : {y, x}) {
    op.expect(std::min({along.taps, along.stride, along.dilation}) > 0 && along.pad >= 0,
              "taps, strides and dilations must be positive");
    op.expect(along.pad < along.dilated() && along.overhang(input.shape[axis], output.shape[axis]) < along.dilated(),
              "every window must reach the input");
    ++axis;
  }
}

/// Calls `f(output pixel, tap, input pixel)` for each tap that lies in the input. All three count in row-major order.
template <class F> void for_each_tap(shape const& input, shape const& output, sliding_axis y, sliding_axis x, F&& f) {
  for (std::int64_t pixel = 0; pixel < std::int64_t{output[0]} * output[1] * output[2]; ++pixel) {
    std::int64_t const image = pixel / output[2] / output[1];
    std::int64_t const top = pixel / output[2] % output[1] * y.stride - y.pad;
    std::int64_t const left = pixel % output[2] * x.stride - x.pad;
    auto const [first_row, end_row] = y.taps_within(input[1], top);
    auto const [first_column, end_column] = x.taps_within(input[2], left);
    for (std::int64_t row = first_row; row < end_row; ++row) {
      std::int64_t const start = (image * input[1] + top + row * y.dilation) * input[2] + left;
      for (std::int64_t column = first_column; column < end_column; ++column)
        f(pixel, row * x.taps + column, start + column * x.dilation);
    }
  }
}

}  // namespace npuc::nn
