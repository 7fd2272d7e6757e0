// The functions made of straight lines: the RELUs, LEAKY_RELU, PRELU and ABS.
#pragma once

#include <npuc/tflite/ops/elements.hpp>

namespace npuc::tfl {

template <class Op> struct rectifier : real_function<Op> {
  using constraints = maps_activations<i8, u8, i16>;
  using emits = scaled_ops;
};

struct relu : rectifier<relu> {
  static constexpr std::string_view name = "tfl.relu", builtin = "RELU";
  static float of(float x) { return std::max(x, 0.0F); }

  static value legalize(node_ref op, builder& b) {
    return requantise(op, b, output_of(op.result_type(), fused_function::relu));
  }
};

struct relu6 : rectifier<relu6> {
  static constexpr std::string_view name = "tfl.relu6", builtin = "RELU6";
  static float of(float x) { return std::clamp(x, 0.0F, 6.0F); }

  static value legalize(node_ref op, builder& b) {
    tensor_type const from = op.type(input);
    if (from.element == u8) return requantise(op, b, output_of(op.result_type(), fused_function::relu6));
    // tflite-micro keeps the input's quantisation, whatever the result declares.
    return b.add(nn::rescale{{}, from.zero_point(), {}, output_of(from, fused_function::relu6)}, {op[input]},
                 plain_result(op));
  }
};

struct relu_n1_to_1 : rectifier<relu_n1_to_1> {
  static constexpr std::string_view name = "tfl.relu_n1_to_1", builtin = "RELU_N1_TO_1";
  static float of(float x) { return std::clamp(x, -1.0F, 1.0F); }

  static value legalize(node_ref op, builder& b) {
    return requantise(op, b, output_of(op.result_type(), fused_function::relu_n1_to_1));
  }
};

struct relu_0_to_1 : rectifier<relu_0_to_1> {
  static constexpr std::string_view name = "tfl.relu_0_to_1", builtin = "RELU_0_TO_1";
  static float of(float x) { return std::clamp(x, 0.0F, 1.0F); }

  static value legalize(node_ref op, builder& b) {
    nn::output_range output = output_of(op.result_type(), fused_function::relu_n1_to_1);
    output.min = output.zero;
    return requantise(op, b, output);
  }
};

/// For an operator with `static nn::prelu lines(op)`, and `most_alpha`, the largest magnitude of its integer alpha.
template <class Op> struct slopes_fit {
  static std::string text() {
    return "the result's scale must be large enough for the reference not to overflow 32 bits";
  }
  static finding holds(op_ref<Op> const& op) {
    nn::prelu const core = Op::lines(op);
    std::int64_t const most = farthest(op.type(Op::input));
    return require(!surviving_bits(most, core.positive) && !surviving_bits(most * Op::most_alpha, core.negative),
                   "it is {:g}", op.result_type().scale());
  }
};

/// `slope` is the real slope below zero for each step of the integer alpha.
inline nn::prelu two_lines(tensor_type const& from, tensor_type const& to, double slope, std::int32_t alpha_zero = 0) {
  return {from.zero_point(), alpha_zero, nn::multiplier_for(from.scale() / to.scale()),
          nn::multiplier_for(from.scale() * slope / to.scale()), to.zero_point()};
}

struct prelu {
  static constexpr std::string_view name = "tfl.prelu", builtin = "PRELU";
  static constexpr port input{0, "input"}, alpha{1, "alpha"};
  static constexpr std::array ports{input, alpha};
  static constexpr int most_alpha = 255;

  static nn::prelu lines(node_ref op) {
    return two_lines(op.type(input), op.result_type(), op.type(alpha).scale(), op.type(alpha).zero_point());
  }

  struct alpha_has_8_bits {
    static std::string text() { return "alpha must be u8 for an input of u8, and otherwise i8"; }
    static finding holds(node_ref op) {
      element_type const found = op.type(alpha).element;
      return require(found == (op.type(input).element == u8 ? u8 : i8), "it is {}", name_of(found));
    }
  };

  using constraints = list<is_activation<input, i8, u8, i16>, is_activation_like<the_result, input>, alpha_has_8_bits,
                           is_quantised<alpha>, inputs_broadcast, slopes_fit<prelu>>;
  using emits = list<nn::prelu, nn::rescale, nn::view>;

  static value legalize(node_ref op, builder& b) {
    nn::prelu core = lines(op);
    value slopes = op[alpha];
    if (op.result_type().element == i16) slopes = widen(op, b, std::exchange(core.alpha_zero, 0));
    return b.add(core, {spread(op, b, op[input]), spread(op, b, slopes)}, plain_result(op));
  }

private:
  static value widen(node_ref op, builder& b, std::int32_t zero) {
    if (!op.producer<constant>(alpha)) return nn::formula(b).enter(op[alpha], {zero}, i16);
    auto const centred = [&](std::int64_t stored) { return stored - zero; };
    return b.constant(op.type(alpha).with(i16), nn::detail::map_elements(constant_values(op, alpha), centred));
  }
};

/// `nn.prelu` with an integer alpha that is the same everywhere.
inline value add_lines(node_ref op, builder& b, nn::prelu core, int alpha) {
  tensor_type const type = plain_result(op);
  core.alpha_zero = is_signed(type.element) ? 0 : 1;
  return b.add(core, {op[one_input::input], nn::splat(b, type, alpha + core.alpha_zero)}, type);
}

struct leaky_relu : real_function<leaky_relu> {
  static constexpr std::string_view name = "tfl.leaky_relu", builtin = "LEAKY_RELU";
  static constexpr int most_alpha = 1;
  float alpha = 0;
  NPUC_ATTRIBUTES(alpha)

  static leaky_relu read(tflite::table options) { return {{}, options.get<float>(0)}; }
  [[nodiscard]] float of(float x) const { return x > 0 ? x : x * alpha; }

  static nn::prelu lines(op_ref<leaky_relu> const& op) {
    return two_lines(op.type(input), op.result_type(), std::abs(op->alpha));
  }

  struct has_finite_alpha {
    static std::string text() { return "alpha must be finite"; }
    static finding holds(op_ref<leaky_relu> const& op) {
      return require(std::isfinite(op->alpha), "it is {}", op->alpha);
    }
  };

  using constraints = list<maps_activations<i8, u8, i16>, has_finite_alpha, slopes_fit<leaky_relu>>;
  using emits = list<nn::prelu, scaled_ops>;

  static value legalize(op_ref<leaky_relu> const& op, builder& b) {
    nn::prelu const core = lines(op);
    if (op->alpha >= 0) return add_lines(op, b, core, 1);
    // The reference negates after it has rounded, and ties tell the two orders apart.
    nn::formula const f(b);
    value const above = f.apply(nn::rescale{{}, core.input_zero, core.positive, {.min = 0}}, op[input], i16);
    value const below = f.apply(nn::rescale{{}, core.input_zero, core.negative, {.max = 0}}, op[input], i16);
    return f.apply({.kind = nn::arithmetic::sub, .output = {core.output_zero}}, above, below, op.result_type().element);
  }
};

struct abs : real_function<abs> {
  static constexpr std::string_view name = "tfl.abs", builtin = "ABS";
  static constexpr int most_alpha = 1;
  static float of(float x) { return std::abs(x); }

  static nn::prelu lines(node_ref op) { return two_lines(op.type(input), op.result_type(), 1); }

  struct scales_fit : slopes_fit<abs> {
    static finding holds(op_ref<abs> const& op) {
      return op.type(input).element == i32 ? finding{} : slopes_fit::holds(op);
    }
  };

  using constraints = list<is_number<input>, is_number_like<the_result, input>, result_has_shape_of<input>, scales_fit>;
  using emits = list<nn::prelu, nn::binary, nn::view>;

  static value legalize(node_ref op, builder& b) {
    nn::formula const f(b);
    return op.type(input).element == i32 ? f.max(op[input], f.sub(f(0), op[input])) : add_lines(op, b, lines(op), -1);
  }
};

}  // namespace npuc::tfl
