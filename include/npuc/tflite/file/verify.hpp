// Checks the structure of a .tflite file against the schema: every table, vector and string lies inside the file.
#pragma once

#include <npuc/base/limits.hpp>
#include <npuc/tflite/file/schema.hpp>
#include <npuc/tflite/file/table.hpp>

#include <flatbuffers/flatbuffers.h>

#include <cstdint>

namespace npuc::tflite {

/// Many links may lead to one table or vector, so a small file can stand for a huge model. Counted at every use, its
/// contents may come to four times its size, and this much more.
inline constexpr std::int64_t max_shared_bytes = std::int64_t{64} << 20;

namespace detail {

class structure_verifier {
public:
  using layout = schema::layout;

  explicit structure_verifier(byte_view data)
      : data_(data), bounds_(data.data(), data.size(), /*max_depth=*/16, /*max_tables=*/max_file_bytes),
        budget_bytes_(4 * std::ssize(data) + max_shared_bytes) {}

  table verified_root(layout const& model) {
    table const root = open(follow(data_.data(), model), model);
    if (&model == &schema::model::fields) subgraph_count_ = child_count(root, schema::model::subgraphs);
    verify_fields(root, model);
    return root;
  }

private:
  void require(bool holds, layout const& where) const {
    if (!holds) [[unlikely]]
      refuse("the file is truncated or damaged: its {} bytes do not hold a whole {} table; copy or export it again",
             data_.size(), where.name);
  }

  void spend(std::size_t size_bytes) {
    budget_bytes_ -= static_cast<std::int64_t>(size_bytes);
    if (budget_bytes_ < 0)
      refuse("the file is damaged: its tables share so much data that it would unfold to over four times its size");
  }

  [[nodiscard]] std::size_t position(std::uint8_t const* at) const {
    return static_cast<std::size_t>(at - data_.data());
  }

  [[nodiscard]] std::uint8_t const* follow(std::uint8_t const* link, layout const& where) const {
    std::size_t const offset = bounds_.VerifyOffset(position(link));
    require(offset != 0, where);
    return link + offset;
  }

  table open(std::uint8_t const* start, layout const& shape) {
    require(bounds_.VerifyTableStart(start) && bounds_.EndTable(), shape);
    table const opened{start, data_.data() + data_.size()};
    require(opened.field_count() >= 0, shape);
    spend(32 + 2 * static_cast<std::size_t>(opened.field_count()));
    return opened;
  }

  void verify_fields(table parent, layout const& shape) {
    for (int id = 0; id < std::min(shape.field_count, parent.field_count()); ++id) {
      if (!parent.has(id)) continue;
      schema::field const& field = shape.fields[id];
      std::size_t const at = position(parent.start) + parent.offset_of(id);
      require(bounds_.Verify(at, inline_bytes(field.is)), shape);
      if (field.is == schema::subgraph) verify_subgraph_index(&data_[at], shape);
      if (!is_scalar(field.is)) verify_target(parent, shape, id, follow(&data_[at], shape));
    }
  }

  void verify_target(table parent, layout const& shape, int id, std::uint8_t const* target) {
    schema::field const& field = shape.fields[id];
    if (field.is == schema::one_table || field.is == schema::choice) {
      layout const& member = member_of(field, parent.get<std::uint8_t>(id - 1));
      verify_fields(open(target, member), member);
      return;
    }
    require(bounds_.VerifyVectorOrString(target, element_bytes(field.is)), shape);
    byte_view const elements = parent.get_bytes(id, element_bytes(field.is));
    spend(elements.size());
    if (field.is != schema::tables && field.is != schema::subgraphs && field.is != schema::strings) return;
    for (std::size_t at = 0; at < elements.size(); at += table::word_bytes) {
      if (field.is == schema::subgraphs)
        verify_subgraph_index(&elements[at], shape);
      else if (field.is == schema::strings)
        verify_string(follow(&elements[at], shape), shape);
      else
        verify_fields(open(follow(&elements[at], *field.members), *field.members), *field.members);
    }
  }

  void verify_string(std::uint8_t const* start, layout const& where) {
    require(bounds_.VerifyVectorOrString(start, 1), where);
    spend(load<std::uint32_t>(start));
  }

  void verify_subgraph_index(std::uint8_t const* at, layout const& where) const {
    if (load<std::uint32_t>(at) >= subgraph_count_)
      refuse("the file is damaged: a {} table names subgraph {}, but there are {}", where.name, load<std::int32_t>(at),
             subgraph_count_);
  }

  byte_view data_;
  flatbuffers::Verifier bounds_;
  std::int64_t budget_bytes_;
  std::size_t subgraph_count_ = 0;
};

}  // namespace detail

/// The root table of a flatbuffer of any schema, with all that `root` reaches from it verified.
inline table verified_root(byte_view data, schema::layout const& root) {
  if (data.size() > max_file_bytes) refuse("the file has {} bytes; the limit is 2 GiB", data.size());
  return detail::structure_verifier(data).verified_root(root);
}

namespace detail {

/// The Model table, with all that the schema reaches from it verified.
inline table verified_model(byte_view data) {
  if (data.empty()) refuse("the file is empty; expected a .tflite model");
  if (data.size() < 2 * table::word_bytes)
    refuse("the file is truncated, or not a .tflite model: it has only {} bytes", data.size());
  if (!flatbuffers::BufferHasIdentifier(data.data(), schema::identifier))
    refuse("the file is not a .tflite model: bytes 4 to 7 are not \"{}\"; convert the model to TFLite first",
           schema::identifier);
  return verified_root(data, schema::model::fields);
}

}  // namespace detail
}  // namespace npuc::tflite
