// DIV: of i32 towards zero, and of 8 bits by the reference's reciprocal. Division by zero is undefined.
#pragma once

#include <npuc/tflite/ops/arithmetic.hpp>

#include <bit>

namespace npuc::tfl {

struct div : two_inputs {
  static constexpr std::string_view name = "tfl.div", builtin = "DIV";
  fused_function fused = fused_function::none;
  NPUC_ATTRIBUTES(fused)

  static div read(tflite::table options) { return {{}, read_fused(options, 0)}; }

  /// The reference ends with a shift by `scale.shift - 31 + log2(divisor) + the dividend's spare sign bits`.
  struct shift_is_defined {
    static std::string text() {
      return "on 8 bits the scales must keep the reference's last shift within 0..31, past which its results are "
             "nonsense "
             "that differs between CPUs: dividend / (divisor * result) must be about 64 to 2^23";
    }
    static finding holds(node_ref op) {
      if (op.result_type().element == i32) return {};
      auto const bits = [&](port const& of) {
        return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(farthest(op.type(of)))));
      };
      int const shift = nn::multiplier_for(factor(op)).shift;
      return require(shift >= bits(lhs) && shift + bits(rhs) <= 32, "it is {:g}", factor(op));
    }
  };

  using constraints = list<has_type<lhs, i8, u8, i32>, takes_two_numbers, fuses_a_clamp, shift_is_defined>;
  using emits = list<nn::table, nn::leading_zeros, scaled_ops>;

  static value legalize(op_ref<div> const& op, builder& b) {
    tensor_type const result = op.result_type();
    if (result.element == i32)
      return b.add(nn::binary{.kind = nn::arithmetic::div, .output = integer_clamp(op->fused)}, spread_operands(op, b),
                   plain_result(op));

    nn::formula const f(b);
    nn::multiplier const scale = nn::multiplier_for(factor(op));
    auto const of_divisor = [&, zero = op.type(rhs).zero_point()](std::int64_t (*function)(std::int64_t)) {
      return nn::tabulate(b, op[rhs], i32,
                          [&](std::int64_t stored) { return function(stored == zero ? 1 : stored - zero); });
    };
    value const sign = of_divisor([](std::int64_t y) -> std::int64_t { return y < 0 ? -1 : 1; });
    value const x = f.mul(f.enter(op[lhs], {op.type(lhs).zero_point()}), sign);
    value const spare = f.sub(f.leading_zeros(f.max(x, f.complement(x))), f(1));
    value const inverse = of_divisor(reciprocal);
    value const quotient = f.mul(f.mul(f.shift_left(x, spare), inverse, 31), f(scale.value), 31);
    // One less below zero, so that ties round away from it.
    value const nudged = f.add(quotient, f.add_and_shift(quotient, f(-(1 << 30)), 31));
    value const shift = f.add(spare, f.add(of_divisor(exponent), f(scale.shift - 31)));
    return spread(op, b,
                  f.apply({.kind = nn::arithmetic::shift_right, .output = output_of(result, op->fused)}, nudged, shift,
                          result.element));
  }

private:
  static double factor(node_ref op) { return op.type(lhs).scale() / (op.type(rhs).scale() * op.result_type().scale()); }

  static std::int64_t exponent(std::int64_t y) {
    return static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(std::abs(y)))) - 1;
  }
  /// Of the magnitude without its exponent, in Q0.
  static std::int64_t reciprocal(std::int64_t y) {
    return nn::fixed::one_over_one_plus((std::abs(y) << (31 - exponent(y))) - (std::int64_t{1} << 31));
  }
};

}  // namespace npuc::tfl
