// CONV_2D and DEPTHWISE_CONV_2D.
#pragma once

#include <npuc/tflite/ops/padding.hpp>
#include <npuc/tflite/ops/weights.hpp>

namespace npuc::tfl {

using convolution_constraints = list<weighted_constraints<4, i8, u8, i16>, i8_weights_are_symmetric<false>,
                                     has_rank<weighted_ports::input, 4>, slides_forward>;

struct conv_2d : weighted_ports {
  static constexpr std::string_view name = "tfl.conv_2d", builtin = "CONV_2D";
  sliding window;
  fused_function fused = fused_function::none;
  bool narrow_bias = false;
  NPUC_ATTRIBUTES(window, fused, narrow_bias)

  static conv_2d read(tflite::table options) {
    return {{}, sliding::read(options, 4), read_fused(options, 3), read_narrow_bias(options, 6)};
  }

  using constraints = convolution_constraints;
  using emits = list<nn::conv>;

  static value legalize(op_ref<conv_2d> const& op, builder& b) {
    product const of = product_of(op, op->fused, op->narrow_bias);
    nn::conv const core{.y = op->window.y(of.input_type, of.weight_shape[1]),
                        .x = op->window.x(of.input_type, of.weight_shape[2])};
    return add_product(op, b, core, of);
  }
};

struct depthwise_conv_2d : weighted_ports {
  static constexpr std::string_view name = "tfl.depthwise_conv_2d", builtin = "DEPTHWISE_CONV_2D";
  sliding window;
  fused_function fused = fused_function::none;
  NPUC_ATTRIBUTES(window, fused)

  static depthwise_conv_2d read(tflite::table options) {
    return {{}, sliding::read(options, 5), read_fused(options, 4)};
  }

  using constraints = convolution_constraints;
  using emits = list<nn::depthwise>;

  static value legalize(op_ref<depthwise_conv_2d> const& op, builder& b) {
    product of = product_of(op, op->fused, false);
    // The reference has no sound kernel for an i32 bias on i16, so that computes as its twin with an i64 bias does.
    of.wide = of.input_type.element == i16;
    of.weight_shape.erase(of.weight_shape.begin());
    nn::depthwise const core{.y = op->window.y(of.input_type, of.weight_shape[0]),
                             .x = op->window.x(of.input_type, of.weight_shape[1])};
    return add_product(op, b, core, of);
  }
};

}  // namespace npuc::tfl
