// Weights in the order in which a decoder hands them to the MAC array, padding included.
// Every family's order is a walk over small tiles: a few input channels of a few output channels, at one tap.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>
#include <npuc/targets/ethosu/weights/view.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace npuc::ethosu::weights {

using sequence = std::vector<std::int16_t>;
using sequence_view = std::span<std::int16_t const>;

inline constexpr int largest_weight = 255;
inline constexpr int code_count = 512;

/// Both formats spell a weight as magnitude and sign: 0, 1, -1, 2, -2 are the codes 0, 2, 3, 4, 5.
constexpr int code_of(int weight) { return weight < 0 ? 1 - 2 * weight : 2 * weight; }

/// The extents that decide how long a sequence is.
struct kernel_shape {
  int outputs = 0, height = 0, width = 0, inputs = 0;
};

inline kernel_shape shape_of(weight_view const& view) { return {view.outputs, view.height, view.width, view.inputs}; }
inline kernel_shape shape_of(operation const& op) {
  return {op.ofm.shape.c, op.y.taps, op.x.taps, op.code == opcode::depthwise ? 1 : op.ifm.shape.c};
}

/// A place in the kernel. The default is an empty tap, whose weights are all padding.
struct tap {
  int y = -1, x = -1;
};

/// The hardware cuts a kernel into subkernels that span at most 8 x 8 elements of the input.
inline int subkernel_taps(window_axis const& axis) { return 8 / axis.dilation; }

/// The taps of all subkernels, if one with `n` real taps is padded to `padded(n)`.
template <class Padded> std::int64_t padded_taps(kernel_shape shape, operation const& op, Padded padded) {
  int const rows = subkernel_taps(op.y);
  int const columns = subkernel_taps(op.x);
  std::int64_t total = 0;
  for (int y = 0; y < shape.height; y += rows)
    for (int x = 0; x < shape.width; x += columns)
      total += padded(std::min(rows, shape.height - y) * std::min(columns, shape.width - x));
  return total;
}

/// `count` channels cut into blocks, each of which is padded to a multiple of `unit`.
inline std::int64_t padded_channels(int count, int block, int unit) {
  return std::int64_t{count / block} * round_up(block, unit) + round_up(count % block, unit);
}

/// Fills a sequence of known length, tile by tile. Whatever lies outside the view is zero.
class sequence_builder {
public:
  sequence_builder(weight_view const& view, std::int64_t length) : view_(view), sequence_(length) {
    ensure(view.type == element_type::i8 || view.type == element_type::i16, "weights are i8 or i16");
  }

  /// Appends inputs `i .. i + inputs` of each of the outputs `o .. o + outputs`.
  void add_tile(int o, int outputs, tap where, int i, int inputs) {
    std::size_t const start = std::exchange(filled_, filled_ + static_cast<std::size_t>(outputs) * inputs);
    ensure(filled_ <= sequence_.size(), "the weight order is no longer than its padded count");
    int const rows = std::min(outputs, view_.outputs - o);
    int const lanes = std::min(inputs, view_.inputs - i);
    if (where.y < 0 || rows <= 0 || lanes <= 0) return;
    std::int64_t const from = view_.offset(o, where.y, where.x, i);
    if (view_.type == element_type::i8)
      copy<std::int8_t>(from, rows, lanes, &sequence_[start], inputs);
    else
      copy<std::int16_t>(from, rows, lanes, &sequence_[start], inputs);
  }

  sequence finish() && {
    ensure(filled_ == sequence_.size(), "the weight order is as long as its padded count");
    return std::move(sequence_);
  }

private:
  template <class T> void copy(std::int64_t from, int rows, int lanes, std::int16_t* to, int pitch) const {
    constexpr std::int64_t size = sizeof(T);
    using run = std::array<T, 8>;  // of fixed length, so that it is widened in one instruction
    int const in_runs = view_.stride_i == 1 ? lanes / 8 * 8 : 0;
    for (int row = 0; row < rows; ++row, from += view_.stride_o, to += pitch) {
      int lane = 0;
      for (; lane < in_runs; lane += 8) {
        auto const values = load<run>(view_.data + (from + lane) * size);
        for (int k = 0; k < 8; ++k) to[lane + k] = values[k];
      }
      for (; lane < lanes; ++lane) to[lane] = load<T>(view_.data + (from + lane * view_.stride_i) * size);
    }
  }

  weight_view view_;
  sequence sequence_;
  std::size_t filled_ = 0;
};

}  // namespace npuc::ethosu::weights
