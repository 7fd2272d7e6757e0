// Raw memory. Every format that npuc reads or writes is little-endian, as is every host that it supports.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace npuc {

static_assert(std::endian::native == std::endian::little, "npuc needs a little-endian host");

using bytes = std::vector<std::uint8_t>;
using byte_view = std::span<std::uint8_t const>;

/// Reads or writes a value at any alignment.
template <class T> T load(std::uint8_t const* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}
template <class T> void store(std::uint8_t* to, T value) { std::memcpy(to, &value, sizeof value); }

/// The bytes of a contiguous range.
template <class Range> byte_view bytes_of(Range const& range) {
  return {reinterpret_cast<std::uint8_t const*>(std::data(range)), std::size(range) * sizeof(*std::data(range))};
}

inline void append(bytes& to, byte_view more) { to.insert(to.end(), more.begin(), more.end()); }

}  // namespace npuc
