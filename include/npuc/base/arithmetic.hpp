// Rounding of sizes. Both take a non-negative value and a positive unit.
#pragma once

#include <concepts>
#include <type_traits>

namespace npuc {

template <std::integral T> constexpr T ceil_div(T value, std::type_identity_t<T> unit) {
  return (value + unit - 1) / unit;
}

template <std::integral T> constexpr T round_up(T value, std::type_identity_t<T> unit) {
  return ceil_div(value, unit) * unit;
}

}  // namespace npuc
