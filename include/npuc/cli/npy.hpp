// NumPy's .npy files, versions 1 to 3: whatever their byte order and their order of axes, they are read as
// little-endian arrays in C order. float16 and float64 become float32, and a byte string becomes its bytes.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/bytes.hpp>
#include <npuc/base/element_type.hpp>
#include <npuc/base/half.hpp>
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

/// How the file stores an element, and what it is read as.
struct npy_storage {
  element_type element = element_type::u8;
  std::int64_t size_bytes = 1;
  bool is_big_endian = false, is_string = false;
};

inline npy_storage npy_storage_of(std::string_view value) {
  auto const is_past_type = [](char c) { return c <= '\'' || c > '~'; };  // a quotation mark, or nothing printable
  std::string_view const type(value.begin(), std::ranges::find_if(value, is_past_type));
  std::string_view const code = without_leading(type, "<>|=");
  bool const is_big_endian = type.starts_with('>');
  if (code == "f2" || code == "f8") return {element_type::f32, code[1] - '0', is_big_endian};
  if (npy_storage string{.is_string = true};
      code.starts_with('S') &&
      std::from_chars(code.data() + 1, code.data() + code.size(), string.size_bytes).ec == std::errc{} &&
      string.size_bytes >= 0)
    return string;
  auto const* const found = std::ranges::find(npy_types, code);
  if (found == npy_types.end())
    refuse("the .npy array has the type '{}'; convert it with astype() to int8, uint8, int16, uint16, int32, int64, "
           "bool or float32",
           type.starts_with('[') ? "record"
           : code == "O"         ? "object"
                                 : type.substr(0, 16));
  auto const element = static_cast<element_type>(found - npy_types.begin());
  return {element, size_bytes(element), is_big_endian};
}

inline std::vector<std::int64_t> npy_shape(std::string_view value) {
  constexpr std::size_t most_axes = 64;  // as in NumPy
  std::vector<std::int64_t> shape;
  for (value = without_leading(value, "( "); !value.starts_with(')');) {
    std::int64_t size = 0;
    auto const [end, failure] = std::from_chars(value.data(), value.data() + value.size(), size);
    if (failure != std::errc{} || size < 0)
      refuse("the .npy header's shape is not a tuple of sizes; save the array again with numpy.save");
    if (shape.size() == most_axes) refuse("the .npy array has more axes than the limit of {}; reshape it", most_axes);
    shape.push_back(size);
    value = without_leading(value.substr(static_cast<std::size_t>(end - value.data())), "L, ");  // Python 2 wrote 3L
  }
  return shape;
}

/// In floating point, which cannot overflow, and is exact for any array that fits in memory.
inline double npy_size_bytes(std::vector<std::int64_t> const& shape, std::int64_t element_bytes) {
  auto size = static_cast<double>(element_bytes);
  for (std::int64_t const length : shape) size *= static_cast<double>(length);
  return size;
}

/// From Fortran's order, in which the first index is the quickest to change.
inline bytes in_c_order(byte_view data, std::vector<std::int64_t> shape, std::int64_t element_bytes) {
  std::erase(shape, 1);
  bytes ordered(data.size());
  for (std::int64_t from = 0; from * element_bytes < std::ssize(data); ++from) {
    std::int64_t to = 0, rest = from;
    for (std::int64_t const length : shape) to = to * length + std::exchange(rest, rest / length) % length;
    std::copy_n(&data[from * element_bytes], element_bytes, &ordered[to * element_bytes]);
  }
  return ordered;
}

/// From float16 or float64.
inline bytes as_float32(byte_view data, std::int64_t element_bytes) {
  bytes floats(data.size() / element_bytes * sizeof(float));
  for (std::size_t index = 0; index * sizeof(float) < floats.size(); ++index) {
    std::uint8_t const* const from = &data[index * element_bytes];
    store(&floats[index * sizeof(float)],
          element_bytes == 2 ? widen_half(load<std::uint16_t>(from)) : static_cast<float>(load<double>(from)));
  }
  return floats;
}

/// Version 1, which every NumPy reads.
inline bytes npy_file(std::string_view type, std::vector<std::int64_t> const& shape, byte_view data) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr std::size_t lead_bytes = npy_magic.size() + 4;  // with the version and the header's length
  constexpr std::size_t data_alignment = 64;
  header.resize(round_up(lead_bytes + header.size() + 1, data_alignment) - lead_bytes, ' ');
  header.back() = '\n';

  bytes file(npy_magic.begin(), npy_magic.end());
  append(file, bytes_of(std::array<std::uint16_t, 2>{1, static_cast<std::uint16_t>(header.size())}));
  append(file, bytes_of(header));
  append(file, data);
  return file;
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

    detail::npy_storage const stored = detail::npy_storage_of(detail::npy_value(header, "descr"));
    npy_array array{stored.element, detail::npy_shape(detail::npy_value(header, "shape"))};
    if (double const size = detail::npy_size_bytes(array.shape, stored.size_bytes);
        size != static_cast<double>(rest.size()))
      refuse("the .npy file is truncated or damaged: it has {} bytes of data, but {} [{}] takes {:.0f}", rest.size(),
             name_of(array.element), fmt::join(array.shape, ", "), size);
    array.data = detail::npy_value(header, "fortran_order").starts_with("False")
                     ? bytes(rest.begin(), rest.end())
                     : detail::in_c_order(rest, array.shape, stored.size_bytes);
    if (stored.is_big_endian)
      for (auto element = array.data.begin(); element != array.data.end(); element += stored.size_bytes)
        std::reverse(element, element + stored.size_bytes);
    if (stored.is_string)
      array.shape.push_back(stored.size_bytes);
    else if (stored.size_bytes != size_bytes(array.element))
      array.data = detail::as_float32(array.data, stored.size_bytes);
    return array;
  });
}

inline bytes write_npy(npy_array const& array) {
  if (array.element == element_type::opaque)
    refuse("a .npy file cannot hold this tensor's type; write it as raw bytes");
  ensure(detail::npy_size_bytes(array.shape, size_bytes(array.element)) == static_cast<double>(array.data.size()),
         "an array's data fills its shape");
  return detail::npy_file(fmt::format("{}{}", size_bytes(array.element) == 1 ? '|' : '<',
                                      detail::npy_types[static_cast<std::size_t>(array.element)]),
                          array.shape, array.data);
}

}  // namespace npuc::cli
