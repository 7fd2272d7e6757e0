// The 32-bit fixed-point functions that define TFLite's 8-bit softmax, logistic and tanh.
// "Qk" is a signed 32-bit number with k integer bits. Each step's rounding shows in the results, so none may change.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

namespace npuc::nn::fixed {

inline constexpr std::int64_t almost_one = INT32_MAX;  // in Q0

constexpr std::int64_t saturate(std::int64_t x) { return std::clamp<std::int64_t>(x, INT32_MIN, INT32_MAX); }

/// Qa times Qb gives Q(a + b).
constexpr std::int64_t multiply(std::int64_t a, std::int64_t b) { return saturate((a * b + (1 << 30)) >> 31); }

/// `x / 2^bits`, with ties away from zero.
constexpr std::int64_t shift_right(std::int64_t x, int bits) {
  std::int64_t const half = (std::int64_t{1} << bits) >> 1;
  return x >= 0 ? (x + half) >> bits : -((half - x) >> bits);
}

/// exp(x) in Q0, for x <= 0 with this many integer bits, at most 5.
constexpr std::int64_t exp_of_negative(std::int64_t x, int integer_bits) {
  if (x == 0) return almost_one;
  // A Taylor series about -1/8 covers x modulo 1/4. Each higher bit of x then contributes a constant factor.
  int const fraction_bits = 31 - integer_bits;
  std::int64_t const quarter = std::int64_t{1} << (fraction_bits - 2);
  std::int64_t const rest = (x & (quarter - 1)) - quarter;
  std::int64_t const t = rest * (1 << integer_bits) + (1 << 28);
  std::int64_t const square = multiply(t, t);
  constexpr std::int64_t third = 715827883;
  constexpr std::int64_t exp_of_minus_eighth = 1895147668;
  std::int64_t const higher_terms =
      shift_right(multiply(shift_right(multiply(square, square), 2) + multiply(square, t), third) + square, 1);
  std::int64_t y = exp_of_minus_eighth + multiply(exp_of_minus_eighth, t + higher_terms);

  constexpr std::array<std::int64_t, 7> exp_of_minus_power{1672461947, 1302514674, 790015084, 290630308,
                                                           39332535,   720401,     242};
  for (int power = -2; power < integer_bits; ++power)
    if (((rest - x) >> (fraction_bits + power) & 1) != 0) y = multiply(y, exp_of_minus_power[power + 2]);
  return y;
}

/// Newton's iteration for a reciprocal starts from 48/17 - 32/17 d, in Q2, and takes three steps.
inline constexpr std::int64_t newton_intercept = 1515870810;
inline constexpr std::int64_t newton_slope = -1010580540;
inline constexpr int newton_steps = 3;

/// 2 / (1 + x) in Q2, for x in [0, 1] in Q0.
constexpr std::int64_t two_over_one_plus(std::int64_t x) {
  std::int64_t const half_denominator = (x + almost_one + 1) / 2;
  std::int64_t y = newton_intercept + multiply(half_denominator, newton_slope);
  for (int step = 0; step < newton_steps; ++step)
    y += saturate(4 * multiply(y, (1 << 29) - multiply(half_denominator, y)));
  return y;
}

/// 1 / (1 + x) in Q0.
constexpr std::int64_t one_over_one_plus(std::int64_t x) { return saturate(2 * two_over_one_plus(x)); }

/// Both take Q4 and give Q0.
inline std::int64_t logistic(std::int64_t x) {
  if (x == 0) return 1 << 30;
  std::int64_t const y = one_over_one_plus(exp_of_negative(-std::abs(x), 4));
  return x > 0 ? y : almost_one - y;
}
inline std::int64_t tanh(std::int64_t x) {
  if (x == 0) return 0;
  std::int64_t const y = saturate(4 * (two_over_one_plus(exp_of_negative(-std::abs(x), 5)) - (1 << 29)));
  return x > 0 ? y : -y;
}

}  // namespace npuc::nn::fixed
