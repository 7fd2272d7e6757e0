// LOGISTIC and TANH. Their integer kernels fix the result's quantisation, whatever the tensor declares.
#pragma once

#include <npuc/tflite/ops/elements.hpp>

namespace npuc::tfl {

template <nn::curve Function> struct squash : real_function<squash<Function>> {
  static constexpr bool is_tanh = Function == nn::curve::tanh;
  static constexpr std::string_view name = is_tanh ? "tfl.tanh" : "tfl.logistic";
  static constexpr std::string_view builtin = is_tanh ? "TANH" : "LOGISTIC";
  using one_input::input;

  /// The logistic's tails are the float kernel's own.
  static float of(float x) {
    if (is_tanh) return std::tanh(x);
    return x > 16.619047F ? 1 : x < -9 ? std::exp(x) : 1 / (1 + std::exp(-x));
  }

  struct has_small_scale {
    static std::string text() { return "the input's scale must be below 2^17"; }
    static finding holds(node_ref op) {
      return require(op.type(input).scale() < 1 << 17, "it is {:g}", op.type(input).scale());
    }
  };

  using constraints = list<maps_activations<i8, u8, i16>, has_small_scale>;
  using emits = list<nn::table, nn::squash, scaled_ops>;

  static value legalize(op_ref<squash> const& op, builder& b) {
    tensor_type const from = op.type(input);
    if (from.element == i16) return of_i16(op, b);
    if (from.element == u8)
      return tabulate_real(op, b, [](float x) { return is_tanh ? of(x) : 1 / (1 + std::exp(-x)); });
    return nn::tabulate(b, op[input], i8,
                        [&](std::int64_t stored) { return of_i8(stored - from.zero_point(), from.scale()); });
  }

private:
  /// With a large scale, the reference's product of input and multiplier wraps in 32 bits.
  static value of_i16(node_ref op, builder& b) {
    nn::multiplier const scale = scale_of_i16(op.type(input).scale());
    if (scale.value <= 1 << 16) return b.add(nn::squash{{}, Function, scale}, {op[input]}, plain_result(op));
    return b.add(nn::squash{{}, Function}, {nn::formula(b).wrapping_product(op[input], scale.value)}, plain_result(op));
  }

  static nn::multiplier scale_of_i16(double scale) {
    std::optional<int> const exponent = power_of_two(scale);
    if (exponent == -12 || (is_tanh && exponent == -11)) return nn::squash_scale_for_power(*exponent);
    int shift = 0;
    while (std::ldexp(scale * 12288, shift) <= 16383.5 && shift <= 30) ++shift;
    return {static_cast<std::int32_t>(std::ldexp(scale * 12288, shift)), shift, nn::rounding::natural};
  }

  static std::int64_t of_i8(std::int64_t x, double scale) {
    nn::multiplier const to_q4 = nn::multiplier_for(std::ldexp(scale, 27));
    auto const radius = static_cast<std::int64_t>(std::min(std::ldexp(15, to_q4.shift - 4), 256.0));
    if (std::abs(x) >= radius) return x <= -radius ? -128 : 127;
    if (is_tanh) return nn::fixed::shift_right(nn::fixed::tanh(nn::scale(x, to_q4)), 24);
    return nn::fixed::shift_right(nn::fixed::logistic(nn::scale(x, to_q4)), 23) - 128;
  }
};

using logistic = squash<nn::curve::sigmoid>;
using tanh = squash<nn::curve::tanh>;

}  // namespace npuc::tfl
