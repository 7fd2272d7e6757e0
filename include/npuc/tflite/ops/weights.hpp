// The weights, biases and scales of TFLite's convolutions and products, as the core operators take them.
#pragma once

#include <npuc/tflite/ops/common.hpp>

#include <vector>

namespace npuc::tfl {

struct weighted_ports {
  static constexpr port input{0, "input"}, weights{1, "weights"}, bias{.slot = 2, .name = "bias", .optional = true};
  static constexpr std::array ports{input, weights, bias};
};

struct weights_suit_input {
  static std::string text() { return "the weights must be u8 for a u8 input, and otherwise i8"; }
  static finding holds(node_ref op) {
    element_type const found = op.type(weighted_ports::weights).element;
    return require(found == (op.type(weighted_ports::input).element == u8 ? u8 : i8), "they are {}", name_of(found));
  }
};

struct weights_are_quantised {
  static std::string text() { return "the weights must have one positive scale, or one for each output channel"; }
  static finding holds(node_ref op) {
    tensor_type const type = op.type(weighted_ports::weights);
    return has_usable_quantisation(type, type.element == u8 ? 1 : op.result_type().depth());
  }
};

/// The reference kernels for i8 weights ignore zero points, but for FULLY_CONNECTED with one scale.
template <bool UnlessOneScale> struct i8_weights_are_symmetric {
  static std::string text() {
    return UnlessOneScale ? "weights with several scales must have zero points of 0"
                          : "i8 weights must have zero points of 0";
  }
  static finding holds(node_ref op) {
    tensor_type const type = op.type(weighted_ports::weights);
    if (type.element != i8 || (UnlessOneScale && type.quant->scales.size() == 1)) return {};
    auto const [least, most] = std::ranges::minmax(type.quant->zero_points);
    return require(least == 0 && most == 0, "one is {}", least != 0 ? least : most);
  }
};

inline finding bias_suits(node_ref op, port const& bias, element_type input, int channels) {
  if (!op[bias]) return {};
  tensor_type const type = op.type(bias);
  bool const typed = type.element == i32 || (type.element == i64 && input == i16);
  return require(typed && type.count() == channels, "it has {} of {}", type.count(), name_of(type.element));
}

struct bias_suits_input {
  static std::string text() { return "the bias must have an i32 for each output channel, or an i64 for an i16 input"; }
  static finding holds(node_ref op) {
    return bias_suits(op, weighted_ports::bias, op.type(weighted_ports::input).element, op.result_type().depth());
  }
};

template <int WeightRank, element_type... Types>
using weighted_constraints =
    list<is_activation<weighted_ports::input, Types...>, is_activation_like<the_result, weighted_ports::input>,
         is_constant<weighted_ports::weights>, has_rank<weighted_ports::weights, WeightRank>, weights_suit_input,
         weights_are_quantised, is_constant<weighted_ports::bias>, bias_suits_input, fuses_a_clamp>;

/// One product of activations and constant weights.
struct product {
  value input, weights, bias;  // the bias may be omitted
  tensor_type input_type;      // with its quantisation
  shape weight_shape;
  tensor_type result;
  double result_scale = 1;
  nn::output_range output;
  bool wide = false;  // the reference sums in 64 bits, and so narrows its multipliers
};

inline value weights_less_zero_point(node_ref op, builder& b, value weights, shape const& sizes) {
  tensor_type const type = op.type(weights);
  if (type.element == i8 && type.zero_point() == 0)
    return b.constant({i8, sizes}, op.producer<constant>(weights).value()->data);
  integers values = constant_values(op, weights);
  for (std::int64_t& weight : values) weight -= type.zero_point();
  return b.constant({i16, sizes}, values);
}

/// Adds `core`, whose `sum` it fills in.
template <class Core> value add_product(node_ref op, builder& b, Core core, product const& of) {
  int const channels = of.result.depth();
  tensor_type const weights = op.type(of.weights);
  std::vector<nn::multiplier> scales(channels);
  for (int channel = 0; channel < channels; ++channel) {
    scales[channel] = nn::multiplier_for(of.input_type.scale() * weights.scale(channel) / of.result_scale);
    if (of.wide) scales[channel] = nn::narrowed(scales[channel]);
  }
  core.sum = {of.input_type.zero_point(), of.wide, scales[0].round, of.output};
  return b.add(core,
               {of.input, weights_less_zero_point(op, b, of.weights, of.weight_shape),
                b.constant({i64, {channels}}, of.bias ? constant_values(op, of.bias) : integers(channels)),
                nn::scales_constant(b, scales)},
               of.result);
}

/// The product that an operator with `weighted_ports` computes. Without a bias, `narrow_bias` says which it would be.
inline product product_of(node_ref op, fused_function fused, bool narrow_bias) {
  using ports = weighted_ports;
  if (op[ports::bias]) narrow_bias = op.type(ports::bias).element == i32;
  return {.input = op[ports::input],
          .weights = op[ports::weights],
          .bias = op[ports::bias],
          .input_type = op.type(ports::input),
          .weight_shape = op.type(ports::weights).shape,
          .result = plain_result(op),
          .result_scale = op.result_type().scale(),
          .output = output_of(op.result_type(), fused),
          .wide = op.type(ports::input).element == i16 && !narrow_bias};
}

/// Reads the option `quantized_bias_type`.
inline bool read_narrow_bias(tflite::table options, int id) {
  return tflite::type_of(options.get<std::int8_t>(id)).element == i32;
}

}  // namespace npuc::tfl
