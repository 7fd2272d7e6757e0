// What the NPU demands of core operators. The same limits hold for every front end.
#pragma once

#include <npuc/framework/constraint.hpp>
#include <npuc/ops/core.hpp>
#include <npuc/targets/ethosu/variants.hpp>

#include <algorithm>
#include <numeric>
#include <string>

namespace npuc::ethosu {

/// Of a feature map's height, width and depth.
inline constexpr int largest_extent = 65536;

struct stride_fits {
  static constexpr int most = 3;
  static std::string text() { return fmt::format("strides must be at most {}", most); }
  static finding holds(auto const& op) {
    return require(std::max(op->y.stride, op->x.stride) <= most, "they are {}x{}", op->y.stride, op->x.stride);
  }
};

struct dilation_fits {
  static constexpr int most = 2;
  static std::string text() { return fmt::format("dilations must be at most {}", most); }
  static finding holds(auto const& op) {
    return require(std::max(op->y.dilation, op->x.dilation) <= most, "they are {}x{}", op->y.dilation, op->x.dilation);
  }
};

template <int Height, int Area> struct window_fits {
  static std::string text() {
    return fmt::format("the dilated window must be at most {} high, and {} in area", Height, Area);
  }
  static finding holds(auto const& op) {
    return require(op->y.dilated() <= Height && op->x.dilated() <= Area / op->y.dilated(), "it is {}x{}",
                   op->y.dilated(), op->x.dilated());
  }
};

struct padding_fits {
  static constexpr int most = 127;
  static std::string text() { return fmt::format("padding must be at most {} on each side", most); }
  static finding holds(auto const& op) {
    shape const from = op.type(op.graph().operand(op.id(), 0)).shape;
    shape const to = op.result_type().shape;
    auto const found =
        std::max<std::int64_t>({op->y.pad, op->x.pad, op->y.overhang(from[1], to[1]), op->x.overhang(from[2], to[2])});
    return require(found <= most, "it is {}", found);
  }
};

/// `Axes` counts from the last.
template <int Axes> struct extents_fit {
  static std::string text() {
    return fmt::format("{} must be at most {}", Axes == 1 ? "the depth" : "height, width and depth", largest_extent);
  }
  static finding holds(node_ref op) {
    for (value const tensor : {op.graph().operand(op.id(), 0), op.result()}) {
      shape const sizes = op.type(tensor).shape;
      if (int const found = *std::max_element(sizes.end() - Axes, sizes.end()); found > largest_extent)
        return {false, fmt::format("one is {}", found)};
    }
    return {};
  }
};

struct weight_sum_fits {
  static constexpr std::int64_t most = 127 << 16;
  static std::string text() {
    return fmt::format("the weights of one output must sum to at most {} in magnitude", most);
  }
  static finding holds(node_ref op) {
    std::int64_t const each = op.type(nn::weighted_ports::weights).count() / op.result_type().depth();
    if (255 * each <= most) return {};
    integers const weights = constant_values(op, nn::weighted_ports::weights);
    for (auto row = weights.begin(); row != weights.end(); row += each) {
      auto const sum =
          std::transform_reduce(row, row + each, std::int64_t{0}, std::plus{}, [](auto w) { return std::abs(w); });
      if (sum > most) return {false, fmt::format("they sum to {}", sum)};
    }
    return {};
  }
};

struct bias_fits {
  static constexpr int bits = 40;
  static std::string text() { return fmt::format("each bias must fit {} bits", bits); }
  static finding holds(node_ref op) {
    for (std::int64_t const bias : constant_values(op, nn::weighted_ports::bias))
      if (bias >> (bits - 1) != 0 && bias >> (bits - 1) != -1) return {false, fmt::format("one is {}", bias)};
    return {};
  }
};

struct average_fits {
  static constexpr int most_padded = 8;
  static constexpr int most_of_i16 = 1 << 14;  // past this, no 31-bit multiplier divides every sum exactly
  static std::string text() {
    return fmt::format("an average must span at most {0}x{0} with padding, and at most {1} elements of i16",
                       most_padded, most_of_i16);
  }
  static finding holds(op_ref<nn::pool> const& op) {
    tensor_type const from = op.type(nn::pool::input);
    shape const to = op.result_type().shape;
    bool const padded = op->y.is_padded(from.shape[1], to[1]) || op->x.is_padded(from.shape[2], to[2]);
    bool const fits = padded ? std::max(op->y.taps, op->x.taps) <= most_padded
                             : from.element != element_type::i16 || op->y.taps * op->x.taps <= most_of_i16;
    return require(op->kind != nn::pooling::average || fits, "it spans {}x{}", op->y.taps, op->x.taps);
  }
};

struct zero_points_fit {
  static std::string text(context const& where) {
    return where.config<npu_config>().can.takes_wide_zero_points
               ? "zero points must fit their types"
               : "16-bit data must have a zero point of 0 as an input, and one of 8 bits as a result";
  }
  static finding holds(op_ref<nn::rescale> const& op, context const& where) {
    bool const reads_wide = size_bytes(op.type(nn::rescale::input).element) == 2 && op->input_zero != 0;
    bool const writes_wide = size_bytes(op.result_type().element) == 2 && std::abs(op->output.zero) > 127;
    return require(where.config<npu_config>().can.takes_wide_zero_points || !(reads_wide || writes_wide), "it is {}",
                   reads_wide ? op->input_zero : op->output.zero);
  }
};

using convolution_limits =
    list<stride_fits, dilation_fits, window_fits<64, 4096>, padding_fits, extents_fit<3>, bias_fits>;

using support =
    list<supports<nn::conv, convolution_limits, weight_sum_fits>, supports<nn::depthwise, convolution_limits>,
         supports<nn::matmul, extents_fit<1>, weight_sum_fits, bias_fits>,
         supports<nn::pool, stride_fits, window_fits<256, 65536>, padding_fits, extents_fit<3>, average_fits>,
         supports<nn::sum, extents_fit<1>>, supports<nn::rescale, zero_points_fit>>;

}  // namespace npuc::ethosu
