// What the declarations of TFLite's operators share: constraints on tensors, and fused activations.
//
// Besides what any source operator declares, one of these has `builtin`, its name in the schema, and, if it has
// attributes, `static Op read(tflite::table options)`, which takes the options' fields by their ids in the schema.
#pragma once

#include <npuc/framework/operand_constraints.hpp>
#include <npuc/framework/source_op.hpp>
#include <npuc/ops/core.hpp>
#include <npuc/tflite/file/builtin.hpp>

#include <cmath>
#include <numbers>
#include <string>

namespace npuc::tfl {

using enum element_type;

using npuc::has_rank;
using npuc::has_type;
using npuc::has_type_of;
using npuc::is_constant;
using npuc::result_has_shape_of;

/// Tests that a tensor has `count` scales or one, all positive, and zero points within its type.
inline finding has_usable_quantisation(tensor_type const& type, std::size_t count = 1) {
  if (!type.quant) return {false, "it has none"};
  std::size_t const found = type.quant->scales.size();
  if (found != 1 && found != count) return {false, fmt::format("it has {} scales", found)};
  for (float const scale : type.quant->scales)
    if (!std::isfinite(scale) || scale <= 0) return {false, fmt::format("a scale is {}", scale)};
  for (std::int64_t const zero : type.quant->zero_points)
    if (zero < lowest(type.element) || zero > highest(type.element))
      return {false, fmt::format("a zero point is {}", zero)};
  return {};
}

template <port const& Port> struct is_quantised {
  static std::string text() { return fmt::format("the {} must have one positive scale and a zero point", Port.name); }
  static finding holds(node_ref op) { return op[Port] ? has_usable_quantisation(op.type(Port)) : finding{}; }
};

template <port const& Port> struct is_symmetric_if_i16 {
  static std::string text() { return fmt::format("if the {} is i16, its zero point must be 0", Port.name); }
  static finding holds(node_ref op) {
    tensor_type const type = op.type(Port);
    return require(type.element != i16 || type.zero_point() == 0, "it is {}", type.zero_point());
  }
};

/// The usual demands on a tensor of activations.
template <port const& Port, element_type... Types>
using is_activation = list<has_type<Port, Types...>, is_quantised<Port>, is_symmetric_if_i16<Port>>;
template <port const& Port, port const& Other>
using is_activation_like = list<has_type_of<Port, Other>, is_quantised<Port>, is_symmetric_if_i16<Port>>;

/// The `cpu_caveat` of an operator whose 16-bit kernel in tflite-micro reads any bias as i64.
inline std::optional<std::string> misread_bias(node_ref op, port const& input, port const& bias) {
  if (op.type(input).element != i16 || !op[bias] || op.type(bias).element != i32) return std::nullopt;
  return "tflite-micro takes an i32 bias on i16 data, and returns nonsense; convert the model with i64 biases";
}

struct one_input {
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
};

enum class fused_function : std::uint8_t { none, relu, relu_n1_to_1, relu6, tanh, sign_bit, unknown };
constexpr auto names_of(fused_function /*tag*/) {
  return std::to_array<std::string_view>({"none", "relu", "relu_n1_to_1", "relu6", "tanh", "sign_bit", "unknown"});
}

inline fused_function read_fused(tflite::table options, int id) {
  return std::min(options.get<fused_function>(id), fused_function::unknown);
}

struct fuses_a_clamp {
  static std::string text() { return "a fused activation must be RELU, RELU6 or RELU_N1_TO_1"; }
  static finding holds(auto const& op) {
    return require(op->fused <= fused_function::relu6, "it is {}", names_of(op->fused)[index_of(op->fused)]);
  }
};

/// The zero point of a result, and the clamp of its fused activation.
inline nn::output_range output_of(tensor_type const& result, fused_function fused = fused_function::none) {
  auto const stored = [&](float real) {
    float const steps = std::clamp(std::round(real / static_cast<float>(result.scale())), -1e9F, 1e9F);
    return static_cast<std::int32_t>(
        nn::output_range{result.zero_point()}.finish(static_cast<std::int64_t>(steps), result.element));
  };
  switch (fused) {
  case fused_function::relu: return {result.zero_point(), stored(0)};
  case fused_function::relu6: return {result.zero_point(), stored(0), stored(6)};
  case fused_function::relu_n1_to_1: return {result.zero_point(), stored(-1), stored(1)};
  default: return {result.zero_point()};
  }
}

/// The type of an operator's result, for the core operator that takes its place.
inline tensor_type plain_result(node_ref op) { return op.result_type().with(op.result_type().element); }

/// The exponent of a scale that the reference kernels take for a power of two. They allow a small error.
inline std::optional<int> power_of_two(double scale) {
  float const exponent = std::log(static_cast<float>(scale)) * (1 / std::numbers::ln2_v<float>);
  if (std::abs(exponent - std::round(exponent)) >= 1e-3F) return std::nullopt;
  return static_cast<int>(std::round(exponent));
}

}  // namespace npuc::tfl
