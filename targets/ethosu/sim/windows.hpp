// The operations that slide a window: convolution, pooling and resizing. Inputs have had their zero point taken off,
// so padding counts as 0 or is left out. Each function works on accumulators that the caller has started.
#pragma once

#include <npuc/targets/ethosu/sim/geometry.hpp>
#include <npuc/targets/ethosu/sim/output_stage.hpp>

#include <cstdlib>
#include <limits>
#include <numeric>

namespace npuc::ethosu::sim {

/// Calls `f(tap, pixel)` for each tap of one output's window that lands on a pixel of the IFM.
template <class F> void for_each_tap(operation const& op, int y, int x, F&& f) {
  int const halve = op.upscale == upscaling::none ? 0 : 1, skipped = op.upscale == upscaling::zeros ? 1 : 0;
  int const rows = op.y.reach(op.ofm.shape.h), columns = op.x.reach(op.ofm.shape.w);
  for (int ky = 0; ky < op.y.taps; ++ky) {
    int const row = y * op.y.stride + ky * op.y.dilation - op.y.pad_before;
    if (row < 0 || row >= rows || (row & skipped) != 0) continue;
    for (int kx = 0; kx < op.x.taps; ++kx) {
      int const column = x * op.x.stride + kx * op.x.dilation - op.x.pad_before;
      if (column >= 0 && column < columns && (column & skipped) == 0)
        f(std::int64_t{ky} * op.x.taps + kx, std::int64_t{row >> halve} * op.ifm.shape.w + (column >> halve));
    }
  }
}

/// Calls `f(y, x, accumulators)` for each pixel of the OFM.
template <class F> void for_each_output(operation const& op, values& sums, F&& f) {
  std::int64_t* pixel = sums.data();
  for (int y = 0; y < op.ofm.shape.h; ++y)
    for (int x = 0; x < op.ofm.shape.w; ++x, pixel += op.ofm.shape.c) f(y, x, pixel);
}

/// A row of weights for each output channel, padded with zeros to whole vectors.
template <class T> struct weight_rows {
  static constexpr std::int64_t lanes = 16;
  std::int64_t vectors = 0;  // in a row
  std::vector<T> padded;

  weight_rows() = default;
  template <class Dense>
  weight_rows(Dense const& dense, int outputs)
      : vectors(ceil_div(std::ssize(dense) / outputs, lanes)),
        padded(static_cast<std::size_t>(outputs * vectors * lanes)) {
    std::int64_t const length = std::ssize(dense) / outputs;
    for (int o = 0; o < outputs; ++o)
      std::copy_n(dense.begin() + o * length, length, padded.begin() + o * vectors * lanes);
  }
  [[nodiscard]] T const* row(int output) const { return padded.data() + output * vectors * lanes; }
};

/// Nearly all the time goes here. Any 256 products of 16 and 9 bits fit 32 bits, and compilers vectorise that sum.
inline std::int64_t dot(std::int16_t const* inputs, std::int16_t const* weights, std::int64_t vectors) {
  std::int64_t total = 0;
  for (; vectors > 0; vectors -= 16, inputs += 256, weights += 256) {
    std::int32_t sum = 0;
    for (std::size_t i = 0, count = static_cast<std::size_t>(std::min<std::int64_t>(vectors, 16)) * 16; i < count; ++i)
      sum += inputs[i] * weights[i];
    total += sum;
  }
  return total;
}

template <class Weight> std::int64_t dot(std::int64_t const* inputs, Weight const* weights, std::int64_t vectors) {
  return std::inner_product(inputs, inputs + vectors * weight_rows<Weight>::lanes, weights, std::int64_t{0});
}

/// `Input` must hold every input value.
template <class Input, class Weight>
void convolve(operation const& op, values const& input, weight_rows<Weight> const& weights, values& sums) {
  std::int64_t const depth = op.ifm.shape.c;
  std::vector<Input> patch(static_cast<std::size_t>(weights.vectors * weights.lanes));
  for_each_output(op, sums, [&](int y, int x, std::int64_t* out) {
    std::ranges::fill(patch, 0);
    for_each_tap(op, y, x, [&](std::int64_t tap, std::int64_t pixel) {
      std::copy_n(input.begin() + pixel * depth, depth, patch.begin() + tap * depth);
    });
    for (int o = 0; o < op.ofm.shape.c; ++o) out[o] += dot(patch.data(), weights.row(o), weights.vectors);
  });
}

inline void apply_weights(operation const& op, values const& input, weight_rows<std::int16_t> const& weights,
                          values& sums) {
  if (op.code == opcode::conv) {
    bool const fits = size_bytes(op.ifm.type) == 1 ? std::abs(op.ifm.zero_point) < 256
                                                   : op.ifm.zero_point == lowest(op.ifm.type) + 32768;
    if (fits)
      convolve<std::int16_t>(op, input, weights, sums);
    else
      convolve<std::int64_t>(op, input, weights, sums);
    return;
  }
  int const depth = op.ofm.shape.c;
  for_each_output(op, sums, [&](int y, int x, std::int64_t* out) {
    for_each_tap(op, y, x, [&](std::int64_t tap, std::int64_t pixel) {
      std::int64_t const* const in = input.data() + pixel * depth;
      for (int c = 0; c < depth; ++c) out[c] += in[c] * weights.row(c)[tap];
    });
  });
}

/// What the accumulators of an operation are reset to.
constexpr std::int64_t neutral_value(opcode code) {
  if (code == opcode::max_pool) return std::numeric_limits<std::int64_t>::min();
  return code == opcode::min_pool ? std::numeric_limits<std::int64_t>::max() : 0;
}

/// Folds each channel's window into its accumulator.
template <class Fold> void fold_windows(operation const& op, values const& input, values& sums, Fold fold) {
  int const depth = op.ofm.shape.c;
  for_each_output(op, sums, [&](int y, int x, std::int64_t* out) {
    int count = 0;
    for_each_tap(op, y, x, [&](std::int64_t /*tap*/, std::int64_t pixel) {
      std::transform(out, out + depth, input.begin() + pixel * depth, out, fold);
      ++count;
    });
    if (op.code == opcode::average_pool)  // halves round away from zero
      for (int c = 0; c < depth; ++c) out[c] = (2 * out[c] + (out[c] < 0 ? -count : count)) / (2 * count);
  });
}

/// The index of the first maximum, 16 bits up.
inline void find_maxima(operation const& op, values const& input, values& sums) {
  int const depth = op.ofm.shape.c;
  for_each_output(op, sums, [&](int y, int x, std::int64_t* out) {
    values best(static_cast<std::size_t>(depth), neutral_value(opcode::max_pool));
    for_each_tap(op, y, x, [&](std::int64_t tap, std::int64_t pixel) {
      for (std::size_t c = 0; c < best.size(); ++c)
        if (std::int64_t const value = input[static_cast<std::size_t>(pixel * depth) + c]; value > best[c]) {
          best[c] = value;
          out[c] = tap << 16;
        }
    });
  });
}

/// The result is 16 bits up. A bilinear one is left multiplied by the two scales.
inline void resize(operation const& op, values const& input, values& sums) {
  auto const shares = [&](resize_axis const& axis, int output, int size) {
    auto const [first, second, fraction] = sample_at(axis, output, size);
    int const nearer_second = 2 * fraction >= axis.scale ? 1 : 0;
    if (op.code == opcode::resize_nearest)
      return std::array{std::pair{first, 1 - nearer_second}, std::pair{second, nearer_second}};
    return std::array{std::pair{first, axis.scale - fraction}, std::pair{second, fraction}};
  };
  int const height = op.ifm.shape.h, width = op.ifm.shape.w, depth = op.ifm.shape.c;
  for_each_output(op, sums, [&](int y, int x, std::int64_t* out) {
    for (auto const& [row, row_share] : shares(op.resize_y, y, height))
      for (auto const& [column, column_share] : shares(op.resize_x, x, width)) {
        std::int64_t const* const in = input.data() + (std::int64_t{row} * width + column) * depth;
        for (int c = 0; c < depth; ++c) out[c] += in[c] * row_share * column_share << 16;
      }
  });
}

/// Every windowed operation that has no weights.
inline void pool(operation const& op, values const& input, values& sums) {
  using enum opcode;
  switch (op.code) {
  case max_pool: fold_windows(op, input, sums, std::ranges::max); break;
  case min_pool: fold_windows(op, input, sums, std::ranges::min); break;
  case sum_pool:
  case average_pool: fold_windows(op, input, sums, std::plus{}); break;
  case arg_max_x:
  case arg_max_y: find_maxima(op, input, sums); break;
  case resize_bilinear:
  case resize_nearest: resize(op, input, sums); break;
  case reduce_sum:
    for_each_output(op, sums, [&](int y, int x, std::int64_t* out) {
      for_each_tap(op, y, x, [&](std::int64_t /*tap*/, std::int64_t pixel) {
        auto const in = input.begin() + pixel * op.ifm.shape.c;
        *out = std::accumulate(in, in + op.ifm.shape.c, *out);
      });
    });
    break;
  default: break;  // `no_pool` passes the accumulators on
  }
}

}  // namespace npuc::ethosu::sim
