// Layer normalisation of i16 rows, from operators of at most 32 bits:
//
//   result = gain * (x - mean x) / stddev x + offset
//
// A row's sum of squares has up to 46 bits. So it is taken twice: coarsely, to find the shift that brings the
// deviations to a norm just under 2^15, and then exactly, from the shifted ones. That sum indexes one table of the
// inverse square root, and the shift cancels in the quotient. Any number of rows takes the same 15 operations.
#pragma once

#include <npuc/ops/formula.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace npuc::nn {

/// The longest row that `layer_norm` takes.
inline constexpr int longest_normalised_row = 1 << 14;

namespace detail {

inline constexpr int deviation_fraction_bits = 14;
inline constexpr int norm_squared_bits = 30;
inline constexpr int inverse_root_step_bits = norm_squared_bits - 9;  // the table has 2^9 stretches
/// Point j is this over sqrt(j). The first four saturate; only a row that is all but constant reaches them.
inline constexpr double inverse_root_numerator = 2 * 32767.0;

inline integers inverse_root_points() {
  integers points(interpolation_points);
  for (int j = 0; j < interpolation_points; ++j)
    points[j] = std::llround(inverse_root_numerator / std::sqrt(std::max(j, 4)));
  return points;
}

/// `x - mean x`, as i16, times the power of two that keeps each row's sum of squares just below 2^30.
inline value scaled_deviations(builder& b, value rows) {
  using enum element_type;
  formula const f(b);
  tensor_type const type = b.type(rows);
  int const count = type.depth();
  int const count_bits = std::bit_width(static_cast<unsigned>(count - 1));
  constexpr int one = 1 << deviation_fraction_bits;

  value const mean = b.add(sum{.scale = multiplier_for(double{one} / count)}, {rows}, {i32, {type.shape[0], 1}});
  value const deviations = f.sub(f.mul(rows, f(one, i16)), mean);
  // With what rounding can have dropped added back, this bounds the sum of squares over 2^count_bits.
  value const squares = f.mul(deviations, deviations, 2 * deviation_fraction_bits + count_bits);
  value const headroom = f.leading_zeros(f.add(f.row_sums(squares), f(count / 2 + 1)));
  int const excess_bits = 32 + count_bits + 2 * deviation_fraction_bits - norm_squared_bits;
  value const shift = f.apply({.kind = arithmetic::sub, .scale = {1, 1, rounding::natural}}, f(excess_bits), headroom);
  return f.apply({arithmetic::shift_right}, deviations, shift, i16);
}

}  // namespace detail

/// Normalises each row of `x`, which is i16 [batch, groups, count]. `gains` and `offsets` are [groups, count], in
/// units of the result, which is i16.
inline value layer_norm(builder& b, value x, std::span<double const> gains, std::span<double const> offsets) {
  using enum element_type;
  using namespace detail;
  formula const f(b);
  shape const sizes = b.type(x).shape;
  value const deviations = scaled_deviations(b, reshape(b, x, {sizes[0] * sizes[1], sizes[2]}));
  value const norm_squared = f.row_sums(f.mul(deviations, deviations));
  value const index = f.add_and_shift(norm_squared, f(-(1 << (norm_squared_bits - 1))), norm_squared_bits - 16, i16);
  value const normalised = reshape(b, f.mul(deviations, f.interpolate(index, inverse_root_points())), sizes);

  auto const fixed = [&](std::span<double const> reals, double factor) {
    integers rounded;
    rounded.reserve(reals.size());
    for (double const real : reals) rounded.push_back(std::llround(std::clamp(real * factor, -0x1p30, 0x1p30)));
    return b.constant({i32, {sizes[1], sizes[2]}}, rounded);
  };
  double const unit = std::sqrt(std::ldexp(sizes[2], -inverse_root_step_bits)) / inverse_root_numerator;
  auto const [least, most] = std::ranges::minmax(gains);
  int exponent = 0;
  std::frexp(std::max(-least, most) * unit, &exponent);
  int const shift = std::clamp(30 - exponent, 0, 62);
  value const offset = fixed(offsets, 1);
  return f.apply({}, f.mul(normalised, fixed(gains, std::ldexp(unit, shift)), shift), offset, i16);
}

}  // namespace npuc::nn
