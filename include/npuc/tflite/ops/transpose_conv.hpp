// TRANSPOSE_CONV.
#pragma once

#include <npuc/ops/transposed_conv.hpp>
#include <npuc/tflite/ops/padding.hpp>
#include <npuc/tflite/ops/weights.hpp>

#include <algorithm>
#include <vector>

namespace npuc::tfl {

struct transpose_conv_ports {
  /// tflite-micro takes the shape from the result, and never reads the first operand.
  static constexpr port result_shape{0, "shape"}, weights{1, "weights"}, input{2, "input"};
  static constexpr port bias{.slot = 3, .name = "bias", .optional = true};
  static constexpr std::array ports{result_shape, weights, input, bias};
};

struct transpose_conv : transpose_conv_ports {
  static constexpr std::string_view name = "tfl.transpose_conv", builtin = "TRANSPOSE_CONV";
  sliding window;
  fused_function fused = fused_function::none;
  bool narrow_bias = false;
  NPUC_ATTRIBUTES(window, fused, narrow_bias)

  static transpose_conv read(tflite::table options) {
    return {{}, sliding::read(options), read_fused(options, 3), read_narrow_bias(options, 4)};
  }

  struct has_matching_shapes {
    static std::string text() { return "the weights must have the depths of result and input, and those one batch"; }
    static finding holds(node_ref op) {
      shape const from = op.type(input).shape;
      shape const to = op.result_type().shape;
      shape const kernel = op.type(weights).shape;
      return require(kernel[0] == to[3] && kernel[3] == from[3] && from[0] == to[0] && element_count(kernel) > 0,
                     "they have [{}]", fmt::join(kernel, ", "));
    }
  };

  using constraints = list<convolution_constraints<transpose_conv_ports>, slides_forward, has_matching_shapes>;
  using emits = list<nn::conv, nn::view, nn::concat>;

  static std::optional<std::string> cpu_caveat(node_ref op) { return misread_bias(op, input, bias); }

  static value legalize(op_ref<transpose_conv> const& op, builder& b) {
    product const of = product_of<transpose_conv_ports>(op, op->fused, op->narrow_bias);
    auto const add = [&](nn::conv const& core, value image, value kernel, std::span<int const> channels,
                         shape const& result) {
      return add_channels(op, b, core, of, image, kernel, channels, result);
    };
    return nn::transposed_conv{
        of.input, of.input_type.zero_point(), weights_of(op, of.weights), scatter_along(op, 1), scatter_along(op, 2),
        add}
        .build(b);
  }

  /// The padding is that of the convolution which takes the result back to the input.
  static nn::scatter_axis scatter_along(op_ref<transpose_conv> const& op, int axis) {
    sliding const& by = op->window;
    auto const [stride, before, after] =
        axis == 1 ? std::array{by.stride_y, by.top, by.bottom} : std::array{by.stride_x, by.left, by.right};
    constexpr int longest_stride = 1 << 16;  // so that positions fit an int
    if (stride > longest_stride) refuse("a stride must be at most {}, but one is {}", longest_stride, stride);
    int const size = op.result_type().shape[axis];
    int const taps = op.type(weights).shape[axis];
    std::int64_t const whole = std::int64_t{before} + size + after;
    std::int64_t const inputs = (whole + stride - (by.valid ? taps : 1)) / stride;
    return {size, taps, stride,
            before + static_cast<int>(std::max<std::int64_t>(0, (inputs - 1) * stride + taps - whole) / 2)};
  }
};

}  // namespace npuc::tfl
