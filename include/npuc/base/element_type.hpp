// The types of tensor elements, and integers of those types in memory.
#pragma once

#include <npuc/base/bytes.hpp>

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>

namespace npuc {

/// `opaque` is whatever npuc only passes through: strings, resources, half floats and so on.
enum class element_type : std::uint8_t { i8, u8, i16, u16, i32, i64, boolean, f32, opaque };

constexpr auto names_of(element_type /*tag*/) {
  return std::to_array<std::string_view>({"i8", "u8", "i16", "u16", "i32", "i64", "bool", "f32", "opaque"});
}
constexpr std::string_view name_of(element_type type) { return names_of(type)[static_cast<std::size_t>(type)]; }

/// Calls `f` with a zero of the C++ type that holds the bits of one element.
template <class F> constexpr decltype(auto) with_storage_type(element_type type, F&& f) {
  switch (type) {
  case element_type::i8: return f(std::int8_t{});
  case element_type::i16: return f(std::int16_t{});
  case element_type::u16: return f(std::uint16_t{});
  case element_type::i32:
  case element_type::f32: return f(std::int32_t{});
  case element_type::i64: return f(std::int64_t{});
  default: return f(std::uint8_t{});
  }
}

constexpr int size_bytes(element_type type) {
  return with_storage_type(type, [](auto zero) { return int{sizeof zero}; });
}
constexpr std::int64_t lowest(element_type type) {
  return with_storage_type(type, [](auto zero) -> std::int64_t { return std::numeric_limits<decltype(zero)>::min(); });
}
constexpr std::int64_t highest(element_type type) {
  return with_storage_type(type, [](auto zero) -> std::int64_t { return std::numeric_limits<decltype(zero)>::max(); });
}
constexpr bool is_signed(element_type type) { return lowest(type) < 0; }

inline std::int64_t load(element_type type, std::uint8_t const* from) {
  return with_storage_type(type, [&](auto zero) -> std::int64_t { return load<decltype(zero)>(from); });
}
/// Stores the low bits of `value`.
inline void store(element_type type, std::uint8_t* to, std::int64_t value) {
  with_storage_type(type, [&](auto zero) { store(to, static_cast<decltype(zero)>(value)); });
}

}  // namespace npuc
