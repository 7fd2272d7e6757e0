// Integer rescaling: a real factor as a multiplier and a shift, with TFLite's roundings.
#pragma once

#include <npuc/ir/attribute.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace npuc::nn {

enum class rounding : std::uint8_t {
  twice,    // to nearest at bit 31 with ties up, then to nearest with ties away from zero
  natural,  // once, to nearest with ties up
};
constexpr auto names_of(rounding /*tag*/) { return std::to_array<std::string_view>({"twice", "natural"}); }

/// The factor `value / 2^shift`.
struct multiplier {
  std::int32_t value = 1;
  int shift = 0;
  rounding round = rounding::twice;
  NPUC_ATTRIBUTES(value, shift, round)

  [[nodiscard]] bool is_one() const { return shift >= 0 && shift < 31 && value == 1 << shift; }
  [[nodiscard]] bool is_valid() const { return value >= 0 && shift >= 0 && shift < 64; }
  friend bool operator==(multiplier const&, multiplier const&) = default;
};

__extension__ using wide_integer = __int128;

/// What rounding adds to a product ahead of the shift.
inline std::int64_t nudge(multiplier by, bool is_negative) {
  std::int64_t const half = by.shift > 0 ? std::int64_t{1} << (by.shift - 1) : 0;
  if (by.round != rounding::twice || by.shift <= 31) return half;
  return is_negative ? half - (1 << 30) : half + (1 << 30);
}

/// `x * by`, rounded, and saturated far outside any tensor's range.
inline std::int64_t scale(wide_integer x, multiplier by) {
  if (auto const narrow = static_cast<std::int32_t>(x); narrow == x)  // then 64 bits do, and are quicker
    return (std::int64_t{narrow} * by.value + nudge(by, narrow < 0)) >> by.shift;
  constexpr wide_integer limit = wide_integer{1} << 62;
  return static_cast<std::int64_t>(std::clamp((x * by.value + nudge(by, x < 0)) >> by.shift, -limit, limit));
}

/// The same function in the smallest numbers, so that a power of two is only a shift. Rounding twice pins the bits.
inline multiplier in_lowest_terms(multiplier by) {
  if (by.round == rounding::twice && by.shift > 31) return by;
  int const spare = std::min(std::countr_zero(static_cast<std::uint32_t>(by.value)), by.shift);
  int const shift = by.shift - spare;
  return {by.value != 0 ? by.value >> spare : 0, shift, shift > 31 ? rounding::natural : rounding::twice};
}

/// The 31-bit multiplier nearest to a positive factor. One that is too large comes out with a negative shift.
inline multiplier multiplier_for(double factor) {
  int exponent = 0;
  std::int64_t value = std::llround(std::ldexp(std::frexp(factor, &exponent), 31));
  if (value == std::int64_t{1} << 31) {
    value /= 2;
    ++exponent;
  }
  if (exponent < -31) return {0, 31};
  return {static_cast<std::int32_t>(value), 31 - exponent};
}

/// What the reference kernels make of a multiplier when their accumulator has 64 bits: 15 bits, rounded once.
inline multiplier narrowed(multiplier full) {
  auto const value = std::min<std::int64_t>((std::int64_t{full.value} + (1 << 15)) >> 16, 32767);
  return {static_cast<std::int32_t>(value), full.shift - 16, rounding::natural};
}

}  // namespace npuc::nn
