// The four convolutions, and FULLY_CONNECTED.
#pragma once

#include <npuc/nnapi/ops/window.hpp>
#include <npuc/ops/pad.hpp>
#include <npuc/tflite/ops/convolution.hpp>
#include <npuc/tflite/ops/fully_connected.hpp>
#include <npuc/tflite/ops/transpose_conv.hpp>

namespace npuc::nnapi {

/// Inputs 1 and 2.
struct parameters {
  operand filter, bias;

  /// The output's channels lie along `channel_axis` of the filter. Only one of rank 4 may have a scale for each.
  template <class Hal>
  parameters(call<Hal>& op, operand const& input, int rank, int channel_axis = 0)
      : filter(op.input(1, "filter",
                        input.is_float() || rank != 4 || !is_from_hal_1_2<Hal>
                            ? operand_codes{input.code}
                            : operand_codes{input.code, tensor_quant8_symm_per_channel})),
        bias(op.input(2, "bias", {input.is_float() ? input.code : tensor_int32})) {
    filter.expect_rank(rank);
    bias.expect_shape({filter.type.shape[channel_axis]});
    if (filter.code == tensor_quant8_symm_per_channel) {
      filter.expect(filter.quant.axis == channel_axis, "must have its scales along axis {}, but they are along axis {}",
                    channel_axis, filter.quant.axis);
    } else if (!input.is_float()) {
      double const product = input.type.scale() * filter.type.scale();
      bias.expect(std::abs(bias.quant.scales[0] - product) <= 1e-3 * product,
                  "must have the input's scale times the filter's, which is {:g}, but it has {:g}", product,
                  bias.quant.scales[0]);
    }
  }

  [[nodiscard]] int size(int axis) const { return filter.type.shape[axis]; }
};

/// NNAPI has more pairs of input and filter types than TFLite's kernels have, and the legalisations take them all.
template <class Ports>
using has_constant_parameters = list<tfl::is_constant<Ports::weights>, tfl::is_constant<Ports::bias>>;

/// A window must reach the image. So padding that is wider becomes a part of the image.
inline operand with_wide_padding(emitter& ir, operand const& image, tfl::sliding& window, parameters const& of) {
  if (std::max(window.top, window.bottom) < nn::sliding_axis{of.size(1), 1, window.dilation_y}.dilated() &&
      std::max(window.left, window.right) < nn::sliding_axis{of.size(2), 1, window.dilation_x}.dilated())
    return image;
  per_axis<nn::margin> const margins{{},
                                     {std::exchange(window.top, 0), std::exchange(window.bottom, 0)},
                                     {std::exchange(window.left, 0), std::exchange(window.right, 0)},
                                     {}};
  image.expect_within_limits(padded(image.type.shape, margins));
  return ir.holding(image, nn::pad(ir.b(), ir.value_of(image), margins, image.type.zero_point()));
}

template <class Source, class Hal>
void convolve(call<Hal>& op, window_arguments const& given, operand const& x, parameters const& of) {
  operand const y = given.output(op, x, given.slid(x, of.size(1), of.size(2), of.bias.type.count()));
  tfl::sliding window = given.window;
  operand const image = with_wide_padding(op.ir, x, window, of);
  given.define(op.ir, y,
               op.ir.legalize(Source{{}, window, given.fused}, {image, of.filter, of.bias}, y.type,
                              has_constant_parameters<tfl::weighted_ports>{}));
}

template <bool IsGrouped> struct convolution {
  static constexpr std::int32_t code = operation_code(IsGrouped ? "GROUPED_CONV_2D" : "CONV_2D");

  template <class Hal> static void convert(call<Hal>& op) {
    window_arguments const given(
        op, {.tensors = 3, .own_scalars = IsGrouped ? 1 : 0, .may_dilate = !IsGrouped, .needs_layout = IsGrouped});
    operand const x = given.image(op);
    parameters const of(op, x, 4);
    int const groups = IsGrouped ? op.integer(given.first_own_slot, "number of groups", 1) : 1;
    of.filter.expect(std::int64_t{of.size(3)} * groups == x.type.depth() && of.size(0) % groups == 0,
                     "must take the input's {} channels{}, but its shape is [{}]", x.type.depth(),
                     IsGrouped ? fmt::format(" in {} equal groups", groups) : "",
                     fmt::join(of.filter.type.shape, ", "));
    convolve<tfl::conv_2d>(op, given, x, of);
  }
};

using conv_2d = convolution<false>;
using grouped_conv_2d = convolution<true>;

struct depthwise_conv_2d {
  static constexpr std::int32_t code = operation_code("DEPTHWISE_CONV_2D");

  template <class Hal> static void convert(call<Hal>& op) {
    window_arguments const given(op, {.tensors = 3, .own_scalars = 1, .may_dilate = true});
    operand const x = given.image(op);
    parameters const of(op, x, 4, 3);
    int const multiplier = op.integer(given.first_own_slot, "depth multiplier", 1, INT32_MAX / x.type.depth());
    of.filter.expect_shape({1, of.size(1), of.size(2), x.type.depth() * multiplier});
    convolve<tfl::depthwise_conv_2d>(op, given, x, of);
  }
};

struct transpose_conv_2d {
  static constexpr std::int32_t code = operation_code("TRANSPOSE_CONV_2D");

  template <class Hal> static void convert(call<Hal>& op) {
    window_arguments given(op, {.tensors = 3, .needs_layout = true, .names_its_shape = true});
    tfl::sliding& window = given.window;
    operand const x = given.image(op);
    parameters const of(op, x, 4);
    of.filter.expect_shape(with_axis(of.filter.type.shape, 3, x.type.depth()));
    auto const spread = [&](int axis, int stride) {
      return std::int64_t{x.type.shape[axis] - 1} * stride + of.size(axis);
    };
    x.expect_within_limits({x.type.shape[0], spread(1, window.stride_y) + window.stride_y,
                            spread(2, window.stride_x) + window.stride_x, x.type.depth()});
    extents sizes{x.type.shape[0], spread(1, window.stride_y) - window.top - window.bottom,
                  spread(2, window.stride_x) - window.left - window.right, of.size(0)};
    x.expect(sizes[1] > 0 && sizes[2] > 0, "must spread over more than the padding, but it leaves {}x{}", sizes[1],
             sizes[2]);
    if (!given.is_explicit) take_named_size(op.input(3, "output shape", {tensor_int32}), given, x, of, sizes);
    operand const y = given.output(op, x, sizes);
    given.define(op.ir, y,
                 op.ir.legalize(tfl::transpose_conv{{}, window, given.fused}, {{}, of.filter, x, of.bias}, y.type,
                                has_constant_parameters<tfl::transpose_conv_ports>{}));
  }

private:
  /// With a padding scheme the size is one that the convolution with that scheme would take back to the input's.
  static void take_named_size(operand const& named, window_arguments const& given, operand const& x,
                              parameters const& of, extents& sizes) {
    named.expect_shape({4});
    integers const wanted = named.elements();
    int const first = given.channels_first ? 2 : 1;
    tensor_type const image{{}, {1, static_cast<int>(wanted[first]), static_cast<int>(wanted[first + 1]), 1}};
    named.expect(given.window.rows(image, of.size(1)) == x.type.shape[1] &&
                     given.window.columns(image, of.size(2)) == x.type.shape[2],
                 "must suit the input, the filter and the strides, but it is [{}]", fmt::join(wanted, ", "));
    std::copy_n(wanted.begin() + first, 2, sizes.begin() + 1);
  }
};

struct fully_connected {
  static constexpr std::int32_t code = operation_code("FULLY_CONNECTED");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({4});
    operand const x = op.input(0, {}, activations());
    parameters const of(op, x, 2);
    x.expect(x.type.count() % of.size(1) == 0, "must hold whole rows of {} elements, but its shape is [{}]", of.size(1),
             fmt::join(x.type.shape, ", "));
    operand const y = op.output_like(x, {x.type.count() / of.size(1), of.size(0)});
    op.ir.define(y, op.ir.legalize(tfl::fully_connected{{}, fused_activation(op, 3)}, {x, of.filter, of.bias}, y.type));
  }
};

}  // namespace npuc::nnapi
