// IEEE 754 half floats, to and from the 16 bits that hold them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace npuc {

inline constexpr int half_fraction_bits = 10, least_half_exponent = -14;
inline constexpr int half_sign = 0x8000, half_infinity = 0x7C00;

inline float widen_half(std::int64_t bits) {
  auto const magnitude = static_cast<int>(bits & (half_sign - 1));
  int const binade = std::max((magnitude >> half_fraction_bits) - 1, 0);
  auto const steps = static_cast<float>(magnitude - (binade << half_fraction_bits));
  float size = std::ldexp(steps, binade + least_half_exponent - half_fraction_bits);
  if (magnitude == half_infinity) size = std::numeric_limits<float>::infinity();
  if (magnitude > half_infinity) size = std::numeric_limits<float>::quiet_NaN();
  return (bits & half_sign) != 0 ? -size : size;
}

/// To nearest, with ties to even. A carry out of the fraction raises the exponent, as far as infinity.
inline std::int64_t round_to_half(float number) {
  if (std::isnan(number)) return half_infinity | (1 << (half_fraction_bits - 1));
  float const size = std::min(std::abs(number), 0x1p16F);
  int const exponent = std::max(std::ilogb(size), least_half_exponent);
  float const steps = std::ldexp(size, half_fraction_bits - exponent);
  auto const rounded = static_cast<int>(steps - std::remainder(steps, 1.F));
  return (std::signbit(number) ? half_sign : 0) + ((exponent - least_half_exponent) << half_fraction_bits) + rounded;
}

}  // namespace npuc
