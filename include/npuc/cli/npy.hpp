// NumPy's .npy files, versions 1 to 3: little-endian arrays in C order, of the element types that npuc has.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/bytes.hpp>
#include <npuc/base/element_type.hpp>
#include <npuc/base/result.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace npuc::cli {

struct npy_array {
  element_type element = element_type::i8;
  std::vector<std::int64_t> shape;
  bytes data;

  friend bool operator==(npy_array const&, npy_array const&) = default;
};

namespace detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// NumPy's codes, by `element_type`.
inline constexpr auto npy_types = std::to_array<std::string_view>({"i1", "u1", "i2", "u2", "i4", "i8", "b1", "f4"});

inline std::string_view without_leading(std::string_view text, std::string_view unwanted) {
  return text.substr(std::min(text.find_first_not_of(unwanted), text.size()));
}

/// The header is a Python dictionary. Returns its text from the start of this key's value.
inline std::string_view npy_value(std::string_view header, std::string_view key) {
  std::size_t const at = header.find(key);
  if (at == std::string_view::npos) refuse("the .npy header has no '{}'; save the array again with numpy.save", key);
  return without_leading(header.substr(at + key.size()), "'\": ");
}

inline element_type npy_element(std::string_view value) {
  std::string_view const type = value.substr(0, value.find_first_of("'\"\n"));
  std::string_view const code = without_leading(type, "<>|=");
  auto const* const found = std::ranges::find(npy_types, code);
  if (found == npy_types.end())
    refuse("the .npy array has the type '{}'; convert it with astype() to int8, uint8, int16, uint16, int32, int64, "
           "bool or float32",
           type.starts_with('[') ? "record" : type.substr(0, 16));
  auto const element = static_cast<element_type>(found - npy_types.begin());
  if (type.starts_with('>') && size_bytes(element) > 1)
    refuse("the .npy array is big-endian; convert it with astype('<{}')", code);
  return element;
}

inline std::vector<std::int64_t> npy_shape(std::string_view value) {
  std::vector<std::int64_t> shape;
  for (value = without_leading(value, "( "); !value.starts_with(')');) {
    std::int64_t size = 0;
    auto const [end, failure] = std::from_chars(value.data(), value.data() + value.size(), size);
    if (failure != std::errc{} || size < 0)
      refuse("the .npy header's shape is not a tuple of sizes; save the array again with numpy.save");
    shape.push_back(size);
    value = without_leading(value.substr(static_cast<std::size_t>(end - value.data())), "L, ");  // Python 2 wrote 3L
  }
  return shape;
}

/// In floating point, which cannot overflow, and is exact for any array that fits in memory.
inline double npy_size_bytes(npy_array const& array) {
  double size = size_bytes(array.element);
  for (std::int64_t const length : array.shape) size *= static_cast<double>(length);
  return size;
}

}  // namespace detail

inline bool is_npy(byte_view file) {
  return file.size() >= detail::npy_magic.size() &&
         std::ranges::equal(file.first(detail::npy_magic.size()), bytes_of(detail::npy_magic));
}

inline result<npy_array> read_npy(byte_view file) {
  return attempt([&] {
    if (!is_npy(file)) refuse("the file is not a .npy array; save one with numpy.save");
    byte_view rest = file.subspan(detail::npy_magic.size());
    auto const take = [&](std::size_t count) {
      if (count > rest.size())
        refuse("the .npy file is truncated: it ends within its header, after {} bytes", file.size());
      return std::exchange(rest, rest.subspan(count)).data();
    };
    int const version = *take(2);
    if (version < 1 || version > 3) refuse("the .npy file has version {}; only 1 to 3 are supported", version);
    std::size_t const header_bytes = version == 1 ? load<std::uint16_t>(take(2)) : load<std::uint32_t>(take(4));
    std::string_view const header(reinterpret_cast<char const*>(take(header_bytes)), header_bytes);

    npy_array array{detail::npy_element(detail::npy_value(header, "descr")),
                    detail::npy_shape(detail::npy_value(header, "shape"))};
    if (!detail::npy_value(header, "fortran_order").starts_with("False"))
      refuse("the .npy array is in Fortran order; convert it with numpy.ascontiguousarray");
    if (detail::npy_size_bytes(array) != static_cast<double>(rest.size()))
      refuse("the .npy file is truncated or damaged: it has {} bytes of data, but {} [{}] takes {:.0f}", rest.size(),
             name_of(array.element), fmt::join(array.shape, ", "), detail::npy_size_bytes(array));
    array.data.assign(rest.begin(), rest.end());
    return array;
  });
}

/// Version 1, which every NumPy reads.
inline bytes write_npy(npy_array const& array) {
  if (array.element == element_type::opaque)
    refuse("a .npy file cannot hold this tensor's type; write it as raw bytes");
  ensure(detail::npy_size_bytes(array) == static_cast<double>(array.data.size()), "an array's data fills its shape");
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_bytes(array.element) == 1 ? '|' : '<',
                                   detail::npy_types[static_cast<std::size_t>(array.element)],
                                   fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  constexpr std::size_t lead_bytes = detail::npy_magic.size() + 4;  // with the version and the header's length
  constexpr std::size_t data_alignment = 64;
  header.resize(round_up(lead_bytes + header.size() + 1, data_alignment) - lead_bytes, ' ');
  header.back() = '\n';

  bytes file(detail::npy_magic.begin(), detail::npy_magic.end());
  append(file, bytes_of(std::array<std::uint16_t, 2>{1, static_cast<std::uint16_t>(header.size())}));
  append(file, bytes_of(header));
  append(file, array.data);
  return file;
}

}  // namespace npuc::cli
