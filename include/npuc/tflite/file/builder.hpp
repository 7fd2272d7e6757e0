// Builds flatbuffer tables by the schema's layouts. A table is a copy of one that was read, with some fields replaced.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/tflite/file/schema.hpp>
#include <npuc/tflite/file/table.hpp>
#include <npuc/tflite/file/verify.hpp>

#include <boost/core/noncopyable.hpp>
#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace npuc::tflite::detail {

/// Names something that has been built. 0 is nothing.
using link = flatbuffers::uoffset_t;

/// A scalar or a link. As in any flatbuffer, a field that has its default value is left out.
struct field_value {
  int id = 0;
  std::int64_t value = 0;
  std::int64_t schema_default = 0;
};

/// A field that the schema does not list may be a link, so it cannot be copied.
inline void require_known_fields(table source, schema::layout const& shape) {
  for (int id = shape.field_count; id < source.field_count(); ++id)
    if (source.has(id))
      refuse("field {} of the {} table is newer than the TFLite schema that npuc knows, and cannot be copied; export "
             "the model with an older converter",
             id, shape.name);
}

/// Lets a flatbuffer grow in memory that can be given away, since a copy of a large file would be the peak of a run.
struct vector_allocator final : flatbuffers::Allocator {
  bytes latest, outgrown;

  std::uint8_t* allocate(std::size_t size) override {
    outgrown = std::exchange(latest, bytes(size));
    return latest.data();
  }
  void deallocate(std::uint8_t* /*memory*/, std::size_t /*size*/) override { outgrown = bytes(); }
};

class builder : boost::noncopyable {
public:
  explicit builder(std::size_t expected_bytes) : out_(std::min(expected_bytes, max_file_bytes), &memory_) {}

  link add_table(schema::layout const& shape, table source, std::initializer_list<field_value> replaced = {}) {
    return add_table(shape, source, std::span(replaced));
  }
  link add_table(schema::layout const& shape, table source, std::span<field_value const> replaced) {
    require_known_fields(source, shape);
    std::array<std::optional<std::int64_t>, schema::layout::max_fields> values;
    for (int id = 0; id < shape.field_count; ++id)
      if (source.has(id) && std::ranges::count(replaced, id, &field_value::id) == 0)
        values[id] = copy_field(shape.fields[id], source, id);
    for (field_value const& each : replaced)
      if (each.value != each.schema_default) values[each.id] = each.value;

    link const start = out_.StartTable();
    for (std::size_t const size : {8, 4, 1})  // the widest first, which needs the least padding
      for (int id = 0; id < shape.field_count; ++id)
        if (auto const& value = values[id]; value && inline_bytes(shape.fields[id].is) == size)
          add_field(shape.fields[id].is, id, *value);
    return out_.EndTable(start);
  }

  /// A vector of the tables that `add_one` makes of each item.
  template <class Range, class AddOne> link add_tables(Range const& items, AddOne add_one) {
    std::vector<flatbuffers::Offset<void>> links;
    links.reserve(std::size(items));
    for (auto const& item : items) links.emplace_back(add_one(item));
    return out_.CreateVector(links).o;
  }

  template <class T> link add_vector(std::vector<T> const& values) { return add_elements<T>(bytes_of(values)); }
  template <class T> link add_vector_if_any(std::vector<T> const& values) {
    return values.empty() ? 0 : add_vector(values);
  }

  link add_bytes_if_any(byte_view data, std::size_t alignment) {
    if (data.empty()) return 0;
    out_.ForceVectorAlignment(data.size(), 1, alignment);
    return add_elements<std::uint8_t>(data);
  }

  /// A view of nothing at all, unlike "", leaves the field out.
  link add_string(std::string_view text) {
    require_room(text.size());
    return text.data() != nullptr ? out_.CreateString(text.data(), text.size()).o : 0;
  }

  bytes finish(link root) {
    out_.Finish(flatbuffers::Offset<void>(root), schema::identifier);
    bytes file = std::move(memory_.latest);
    file.erase(file.begin(), file.end() - out_.GetSize());  // it grew from the end
    return file;
  }

private:
  void require_room(std::size_t size_bytes) const {
    constexpr std::size_t kept_for_tables = std::size_t{64} << 20;
    if (out_.GetSize() + size_bytes > max_file_bytes - kept_for_tables)
      refuse("the output would be too large for a .tflite file, which holds under 2 GiB");
  }

  template <class T> link add_elements(byte_view data) {
    require_room(data.size());
    T* elements = nullptr;
    link const made = out_.CreateUninitializedVector(data.size() / sizeof(T), &elements).o;
    std::ranges::copy(data, reinterpret_cast<std::uint8_t*>(elements));
    return made;
  }

  std::int64_t copy_field(schema::field const& field, table source, int id) {
    using enum schema::kind;
    switch (field.is) {
    case bits8: return source.get<std::int8_t>(id);
    case bits32:
    case subgraph: return source.get<std::int32_t>(id);
    case bits64: return source.get<std::int64_t>(id);
    case vector8: return add_elements<std::uint8_t>(source.get_bytes(id));
    case vector16: return add_vector(source.get_vector<std::int16_t>(id));
    case vector32:
    case subgraphs: return add_vector(source.get_vector<std::int32_t>(id));
    case vector64: return add_vector(source.get_vector<std::int64_t>(id));
    case string: return add_string(source.get_string(id));
    case tables: return add_tables(children(source, id), [&](table each) { return add_table(*field.members, each); });
    case one_table: return add_table(*field.members, child(source, id));
    case choice: return add_table(member_of(field, source.get<std::uint8_t>(id - 1)), child(source, id));
    case schema::strings: break;  // no .tflite table has them
    }
    report_bug("a field has one of the schema's kinds");
  }

  void add_field(schema::kind is, int id, std::int64_t value) {
    auto const slot = flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(id));
    if (!is_scalar(is))
      out_.AddOffset(slot, flatbuffers::Offset<void>(static_cast<link>(value)));
    else if (is == schema::bits8)
      out_.AddElement(slot, static_cast<std::int8_t>(value));
    else if (is == schema::bits64)
      out_.AddElement(slot, value);
    else
      out_.AddElement(slot, static_cast<std::int32_t>(value));
  }

  vector_allocator memory_;
  flatbuffers::FlatBufferBuilder out_;
};

}  // namespace npuc::tflite::detail
