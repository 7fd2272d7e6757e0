// LOGISTIC and TANH. Their integer kernels fix the result's quantisation, whatever the tensor declares.
#pragma once

#include <npuc/tflite/ops/common.hpp>

namespace npuc::tfl {

/// What brings an i16 in units of 2^exponent to the units of `nn::squash`.
inline nn::multiplier squash_scale_for_power(int exponent) {
  int const shift = exponent + 12;
  return {3 << std::max(shift, 0), std::max(-shift, 0), nn::rounding::natural};
}

template <nn::curve Function> struct squash : one_input {
  static constexpr bool is_tanh = Function == nn::curve::tanh;
  static constexpr std::string_view name = is_tanh ? "tfl.tanh" : "tfl.logistic";
  static constexpr std::string_view builtin = is_tanh ? "TANH" : "LOGISTIC";

  struct has_small_scale {
    static std::string text() { return "the input's scale must be below 2 for i16, and below 8 for i8"; }
    static finding holds(node_ref op) {
      tensor_type const type = op.type(input);
      return require(type.element == u8 || type.scale() < (type.element == i16 ? 2 : 8), "it is {:g}", type.scale());
    }
  };

  using constraints = list<is_activation<input, i8, u8, i16>, is_activation_like<the_result, input>,
                           result_has_shape_of<input>, has_small_scale>;
  using emits = list<nn::table, nn::squash>;

  static value legalize(op_ref<squash> const& op, builder& b) {
    tensor_type const from = op.type(input);
    tensor_type const to = op.result_type();
    if (from.element == i16)
      return b.add(nn::squash{{}, Function, scale_of_i16(from.scale())}, {op[input]}, plain_result(op));
    return nn::tabulate(b, op[input], to.element, [&](std::int64_t stored) {
      std::int64_t const x = stored - from.zero_point();
      return from.element == i8 ? of_i8(x, from.scale()) : of_u8(x, from.scale(), to.scale()) + to.zero_point();
    });
  }

private:
  static nn::multiplier scale_of_i16(double scale) {
    std::optional<int> const exponent = power_of_two(scale);
    if (exponent == -12 || (is_tanh && exponent == -11)) return squash_scale_for_power(*exponent);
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

  static std::int64_t of_u8(std::int64_t x, double scale, double result_scale) {
    float const real = static_cast<float>(scale) * static_cast<float>(x);
    float const y = is_tanh ? std::tanh(real) : 1 / (1 + std::exp(-real));
    return std::llround(std::clamp(y * (1 / static_cast<float>(result_scale)), -1e9F, 1e9F));
  }
};

using logistic = squash<nn::curve::sigmoid>;
using tanh = squash<nn::curve::tanh>;

}  // namespace npuc::tfl
