// The weights, biases and scales of TFLite's convolutions and products, as the core operators take them.
#pragma once

#include <npuc/tflite/ops/common.hpp>

#include <numeric>
#include <optional>
#include <span>
#include <vector>

namespace npuc::tfl {

struct weighted_ports {
  static constexpr port input{0, "input"}, weights{1, "weights"}, bias{.slot = 2, .name = "bias", .optional = true};
  static constexpr std::array ports{input, weights, bias};
};

template <class Ports> struct weights_suit_input {
  static std::string text() { return "the weights must be u8 for a u8 input, and otherwise i8"; }
  static finding holds(node_ref op) {
    element_type const found = op.type(Ports::weights).element;
    return require(found == (op.type(Ports::input).element == u8 ? u8 : i8), "they are {}", name_of(found));
  }
};

template <class Ports> struct weights_are_quantised {
  static std::string text() { return "the weights must have one positive scale, or one for each output channel"; }
  static finding holds(node_ref op) {
    tensor_type const type = op.type(Ports::weights);
    return has_usable_quantisation(type, type.element == u8 ? 1 : op.result_type().depth());
  }
};

/// The reference kernels for i8 weights ignore zero points, but for FULLY_CONNECTED with one scale.
template <class Ports, bool UnlessOneScale> struct i8_weights_are_symmetric {
  static std::string text() {
    return UnlessOneScale ? "weights with several scales must have zero points of 0"
                          : "i8 weights must have zero points of 0";
  }
  static finding holds(node_ref op) {
    tensor_type const type = op.type(Ports::weights);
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

template <class Ports> struct bias_suits_input {
  static std::string text() { return "the bias must have an i32 for each output channel, or an i64 for an i16 input"; }
  static finding holds(node_ref op) {
    return bias_suits(op, Ports::bias, op.type(Ports::input).element, op.result_type().depth());
  }
};

template <class Ports, int WeightRank>
using weighted_constraints =
    list<is_activation<Ports::input, i8, u8, i16>, is_activation_like<the_result, Ports::input>,
         has_rank<Ports::weights, WeightRank>, weights_suit_input<Ports>, weights_are_quantised<Ports>,
         is_constant<Ports::bias>, bias_suits_input<Ports>, fuses_a_clamp>;

template <class Ports>
using convolution_constraints =
    list<weighted_constraints<Ports, 4>, is_constant<Ports::weights>, i8_weights_are_symmetric<Ports, false>,
         has_rank<Ports::input, 4>, has_rank<the_result, 4>>;

/// One product of activations and weights.
struct product {
  value input, weights, bias;  // the bias may be omitted
  tensor_type input_type;      // with its quantisation
  shape weight_shape;
  tensor_type result;
  double result_scale = 1;
  nn::output_range output;
  bool wide = false;                    // the reference sums in 64 bits, and so narrows its multipliers
  std::optional<nn::multiplier> scale;  // in place of the usual one
};

/// Less their zero point.
inline integers weights_of(node_ref op, value weights) {
  integers values = constant_values(op, weights);
  for (std::int64_t const zero = op.type(weights).zero_point(); std::int64_t& weight : values) weight -= zero;
  return values;
}

using nn::weights_constant;

inline value weights_less_zero_point(node_ref op, builder& b, value weights, shape const& sizes) {
  tensor_type const type = op.type(weights);
  blob const stored = op.producer<constant>(weights).value()->data;
  if (type.element == i8 && type.zero_point() == 0) return b.constant({i8, sizes}, stored);
  // Not by way of `weights_of`, whose eight bytes for each would be the peak of a run.
  bytes less(2 * type.count());
  with_storage_type(type.element,
                    [&, from = stored.data(), to = less.data(), zero = type.zero_point()]<class T>(T /*tag*/) {
                      for (std::size_t at = 0, count = stored.size() / sizeof(T); at < count; ++at)
                        store(to + 2 * at, static_cast<std::int16_t>(load<T>(from + at * sizeof(T)) - zero));
                    });
  return b.constant({i16, sizes}, blob(std::move(less)));
}

inline nn::multiplier multiplier_of(product const& of, tensor_type const& weights, int channel = 0) {
  nn::multiplier const full = nn::multiplier_for(of.input_type.scale() * weights.scale(channel) / of.result_scale);
  return of.scale.value_or(of.wide ? nn::narrowed(full) : full);
}

/// Adds `core` for a part of a product: these of its output channels, from an input and weights made to suit.
template <class Core>
value add_channels(node_ref op, builder& b, Core core, product const& of, value input, value weights,
                   std::span<int const> channels, shape const& result) {
  tensor_type const weight_type = op.type(of.weights);
  integers const all_biases = of.bias ? constant_values(op, of.bias) : integers(of.result.depth());
  integers biases;
  std::vector<nn::multiplier> scales;
  for (int const channel : channels) {
    biases.push_back(all_biases[channel]);
    scales.push_back(multiplier_of(of, weight_type, channel));
  }
  core.sum = {of.input_type.zero_point(), of.wide, scales[0].round, of.output};
  return b.add(core, {input, weights, b.constant({i64, {result.back()}}, biases), nn::scales_constant(b, scales)},
               of.result.with(result));
}

inline std::vector<int> channel_range(int first, int count) {
  std::vector<int> channels(count);
  std::iota(channels.begin(), channels.end(), first);
  return channels;
}

/// Adds `core`, whose `sum` it fills in. `weights` stands in for the product's own.
template <class Core> value add_product(node_ref op, builder& b, Core core, product const& of, value weights = {}) {
  if (op.type(of.weights).count() < of.result.depth())
    refuse("there must be weights for each of the {} output channels, but they have the shape [{}]", of.result.depth(),
           fmt::join(op.type(of.weights).shape, ", "));
  if (!weights) weights = weights_less_zero_point(op, b, of.weights, of.weight_shape);
  return add_channels(op, b, core, of, of.input, weights, channel_range(0, of.result.depth()), of.result.shape);
}

/// The same for an input and a result of two axes, and weights that are computed at run time.
inline value add_matrix_product(node_ref op, builder& b, product const& of, value matrix) {
  tensor_type const weights = op.type(of.weights);
  integers const biases = of.bias ? constant_values(op, of.bias) : integers{};
  bool const is_biased = std::ranges::any_of(biases, [](std::int64_t bias) { return bias != 0; });
  return b.add(nn::matrix_product{of.input_type.zero_point(), weights.zero_point(), of.wide, multiplier_of(of, weights),
                                  of.output},
               {of.input, matrix, is_biased ? b.constant({i64, {of.result.depth()}}, biases) : value{}}, of.result);
}

/// The product that an operator with these ports computes. Without a bias, `narrow_bias` says which it would be.
template <class Ports = weighted_ports> product product_of(node_ref op, fused_function fused, bool narrow_bias) {
  if (op[Ports::bias]) narrow_bias = op.type(Ports::bias).element == i32;
  return {.input = op[Ports::input],
          .weights = op[Ports::weights],
          .bias = op[Ports::bias],
          .input_type = op.type(Ports::input),
          .weight_shape = op.type(Ports::weights).shape,
          .result = plain_result(op),
          .result_scale = op.result_type().scale(),
          .output = output_of(op.result_type(), fused),
          .wide = op.type(Ports::input).element == i16 && !narrow_bias};
}

/// Reads the option `quantized_bias_type`.
inline bool read_narrow_bias(tflite::table options, int id) {
  return tflite::type_of(options.get<std::int8_t>(id)).element == i32;
}

}  // namespace npuc::tfl
