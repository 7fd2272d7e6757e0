// Access to flatbuffer tables by field id. No access leaves the file, even one that takes a field for another type.
#pragma once

#include <npuc/base/bytes.hpp>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

namespace npuc::tflite {

/// A flatbuffer table that the reader has verified, or an absent one, whose fields all have their defaults.
struct table {
  std::uint8_t const* start = nullptr;
  std::uint8_t const* file_end = nullptr;

  /// The scalar field with this id in the schema.
  template <class T> [[nodiscard]] T get(int id, T fallback = {}) const {
    std::uint8_t const* const at = within_file(start, offset_of(id), sizeof(T));
    if (at == nullptr) return fallback;
    if constexpr (std::is_same_v<T, bool>) return *at != 0;
    return load<T>(at);
  }

  /// A vector of scalars, such as RESHAPE's new shape. An absent one is empty.
  template <class T> [[nodiscard]] std::vector<T> get_vector(int id) const {
    byte_view const data = get_bytes(id, sizeof(T));
    std::vector<T> values(data.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), data.data(), data.size());
    return values;
  }

  [[nodiscard]] byte_view get_bytes(int id, std::size_t element_bytes = 1) const {
    std::uint8_t const* const length = target_of(id);
    if (length == nullptr) return {};
    std::uint64_t const size = std::uint64_t{load<std::uint32_t>(length)} * element_bytes;
    std::uint8_t const* const data = within_file(length, word_bytes, size);
    return data != nullptr ? byte_view(data, size) : byte_view();
  }

  [[nodiscard]] std::string_view get_string(int id) const {
    byte_view const data = get_bytes(id);
    return {reinterpret_cast<char const*>(data.data()), data.size()};
  }

  [[nodiscard]] bool has(int id) const { return offset_of(id) != 0; }

  /// One more than the highest id that may be present.
  [[nodiscard]] int field_count() const { return start != nullptr ? load<std::uint16_t>(vtable()) / 2 - 2 : 0; }

  /// Where the field lies, counted from `start`; 0 if it is absent.
  [[nodiscard]] std::size_t offset_of(int id) const {
    return id < field_count() ? load<std::uint16_t>(vtable() + 4 + 2 * std::ptrdiff_t{id}) : 0;
  }

  /// The first word of the vector, string or table that the field points to.
  [[nodiscard]] std::uint8_t const* target_of(int id) const {
    std::uint8_t const* const link = within_file(start, offset_of(id), word_bytes);
    return link != nullptr ? within_file(link, load<std::uint32_t>(link), word_bytes) : nullptr;
  }

  static constexpr std::size_t word_bytes = 4;  // of a link or a length

private:
  [[nodiscard]] std::uint8_t const* vtable() const { return start - load<std::int32_t>(start); }

  [[nodiscard]] std::uint8_t const* within_file(std::uint8_t const* base, std::uint64_t offset,
                                                std::uint64_t size) const {
    return offset != 0 && offset + size <= static_cast<std::uint64_t>(file_end - base) ? base + offset : nullptr;
  }
};

/// The length of a vector of tables.
inline std::size_t child_count(table parent, int id) {
  return parent.get_bytes(id, table::word_bytes).size() / table::word_bytes;
}

// These are safe only on a field that the schema declares so, since only then has the reader verified its target.

inline table child(table parent, int id) { return {parent.target_of(id), parent.file_end}; }

/// What `convert` makes of each table of a vector.
template <class Convert> auto map_children(table parent, int id, Convert convert) {
  byte_view const links = parent.get_bytes(id, table::word_bytes);
  std::vector<std::invoke_result_t<Convert, table>> converted;
  converted.reserve(links.size() / table::word_bytes);
  for (std::size_t at = 0; at < links.size(); at += table::word_bytes)
    converted.push_back(convert(table{&links[at] + load<std::uint32_t>(&links[at]), parent.file_end}));
  return converted;
}

inline std::vector<table> children(table parent, int id) {
  return map_children(parent, id, [](table each) { return each; });
}

inline std::vector<std::string_view> strings(table parent, int id) {
  return map_children(parent, id, [](table each) {
    return std::string_view(reinterpret_cast<char const*>(each.start + table::word_bytes),
                            load<std::uint32_t>(each.start));
  });
}

}  // namespace npuc::tflite
