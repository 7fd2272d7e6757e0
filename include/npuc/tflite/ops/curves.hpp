// The curves whose reference kernels are tables: EXP, LOG, ELU, GELU and HARD_SWISH. And those that take only floats.
#pragma once

#include <npuc/tflite/ops/elements.hpp>

#include <numbers>

namespace npuc::tfl {

template <class Op, element_type... Types> struct tabulated_curve : real_function<Op> {
  using constraints = maps_activations<Types...>;
  using emits = list<nn::table>;

  static value legalize(op_ref<Op> const& op, builder& b) {
    return tabulate_real(op, b, [&](float x) { return op->of(x); });
  }
};

struct exp : tabulated_curve<exp, i8, i16> {
  static constexpr std::string_view name = "tfl.exp", builtin = "EXP";
  static float of(float x) { return std::exp(x); }
};

struct log : tabulated_curve<log, i8, i16> {
  static constexpr std::string_view name = "tfl.log", builtin = "LOG";
  static float of(float x) { return std::log(x); }

  static value legalize(node_ref op, builder& b) {
    tensor_type const to = op.result_type();
    float const least = static_cast<float>(lowest(to.element) - to.zero_point()) * static_cast<float>(to.scale());
    return tabulate_real(op, b, [&](float x) { return x > 0 ? of(x) : least; });
  }
};

struct elu : tabulated_curve<elu, i8> {
  static constexpr std::string_view name = "tfl.elu", builtin = "ELU";
  static float of(float x) { return x < 0 ? std::expm1(x) : x; }

  static value legalize(node_ref op, builder& b) {
    return tabulate_real(op, b, [](float x) { return x < 0 ? std::exp(x) - 1 : x; });
  }
};

struct gelu : tabulated_curve<gelu, i8, u8, i16> {
  static constexpr std::string_view name = "tfl.gelu", builtin = "GELU";
  bool uses_tanh = false;
  NPUC_ATTRIBUTES(uses_tanh)

  static gelu read(tflite::table options) { return {{}, options.get<std::uint8_t>(0) != 0}; }

  [[nodiscard]] float of(float x) const {
    constexpr auto root_of_half = static_cast<float>(std::numbers::sqrt2 / 2);
    constexpr auto root_of_2_over_pi = static_cast<float>(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    return 0.5F * x *
           (uses_tanh ? 1 + std::tanh(root_of_2_over_pi * (x + 0.044715F * x * x * x)) : std::erfc(x * -root_of_half));
  }
};

/// Its reference kernel works in 16-bit fixed point.
struct hard_swish : real_function<hard_swish> {
  static constexpr std::string_view name = "tfl.hard_swish", builtin = "HARD_SWISH";
  static float of(float x) { return x * std::clamp(x + 3, 0.0F, 6.0F) / 6; }

  struct scales_fit {
    static std::string text() { return "the input's scale must be below 128 times the result's"; }
    static finding holds(node_ref op) {
      return require(factor(op, op.result_type().scale()).shift >= fraction_bits, "they are {:g} and {:g}",
                     op.type(input).scale(), op.result_type().scale());
    }
  };

  using constraints = list<maps_activations<i8, u8>, scales_fit>;
  using emits = list<nn::table>;

  static value legalize(node_ref op, builder& b) {
    tensor_type const to = op.result_type();
    nn::multiplier const to_result = factor(op, to.scale());
    nn::multiplier const to_gate = factor(op, 3.0 / 32768);
    return nn::tabulate(b, op[input], to.element, [&, zero = op.type(input).zero_point()](std::int64_t stored) {
      std::int64_t const x = (stored - zero) * (1 << lift);
      std::int64_t const gated = gate(x, to_gate) * multiply(x, to_result) / (1 << fraction_bits);
      return shift_right(gated, to_result.shift - fraction_bits) + to.zero_point();
    });
  }

private:
  static constexpr int lift = 7, fraction_bits = 15;

  /// From the lifted input to another scale. LiteRT, the reference for u8, divides in float32.
  static nn::multiplier factor(node_ref op, double scale) {
    double const ratio = std::ldexp(op.type(input).scale(), -lift) / scale;
    return nn::narrowed(nn::multiplier_for(op.type(input).element == u8 ? static_cast<float>(ratio) : ratio));
  }
  static std::int64_t multiply(std::int64_t x, nn::multiplier by) { return nn::scale(x, {by.value, fraction_bits}); }

  /// The reference's rounding mask has 16 bits, so a longer shift gives 1 or -1, and never 0.
  static std::int64_t shift_right(std::int64_t x, int bits) {
    if (bits <= fraction_bits) return nn::fixed::shift_right(x, bits);
    return x < 0 ? -1 : 1;
  }

  /// From 0 at -3 to 1 at 3, in Q0.
  static std::int64_t gate(std::int64_t x, nn::multiplier by) {
    auto const doubled = [](std::int64_t y, int times) {
      return nn::output_range{}.finish(y * (1 << std::min(times, 16)), i16);
    };
    int const left = fraction_bits - by.shift;
    std::int64_t const ramp =
        left > 0 ? doubled(multiply(doubled(x, left - 1), by), 1) : shift_right(multiply(x, by), -left);
    return (ramp + (1 << fraction_bits)) >> 1;
  }
};

template <class Op> struct float_function : real_function<Op> {
  struct lies_between_8_bits {
    static std::string text() { return "it must lie between a DEQUANTIZE and a QUANTIZE of 8-bit data"; }
    static finding holds(node_ref /*op*/) { return {false, "it does not, or its result has another use"}; }
  };

  using constraints = list<lies_between_8_bits>;
  using emits = list<>;

  static value legalize(node_ref /*op*/, builder& /*b*/) { report_bug("no function of floats is supported"); }
};

struct square : float_function<square> {
  static constexpr std::string_view name = "tfl.square", builtin = "SQUARE";
  static float of(float x) { return x * x; }
};
struct sin : float_function<sin> {
  static constexpr std::string_view name = "tfl.sin", builtin = "SIN";
  static float of(float x) { return std::sin(x); }
};
struct cos : float_function<cos> {
  static constexpr std::string_view name = "tfl.cos", builtin = "COS";
  static float of(float x) { return std::cos(x); }
};
struct floor : float_function<floor> {
  static constexpr std::string_view name = "tfl.floor", builtin = "FLOOR";
  static float of(float x) { return std::floor(x); }
};
struct ceil : float_function<ceil> {
  static constexpr std::string_view name = "tfl.ceil", builtin = "CEIL";
  static float of(float x) { return std::ceil(x); }
};
/// Ties go to the even neighbour.
struct round : float_function<round> {
  static constexpr std::string_view name = "tfl.round", builtin = "ROUND";
  static float of(float x) { return x - std::remainder(x, 1.0F); }
};

}  // namespace npuc::tfl
