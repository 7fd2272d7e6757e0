// A .tflite file as plain data. Views point into the bytes that were read, which must outlive them.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/element_type.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace npuc::tflite {

/// A flatbuffer table that the reader has verified, or an absent one, whose fields all have their defaults.
struct table {
  std::uint8_t const* start = nullptr;

  /// The scalar field with this id in the schema.
  template <class T> [[nodiscard]] T get(int id, T fallback = {}) const {
    if (start == nullptr) return fallback;
    std::uint8_t const* const vtable = start - load<std::int32_t>(start);
    int const slot = 4 + 2 * id;
    auto const offset = slot < load<std::uint16_t>(vtable) ? load<std::uint16_t>(vtable + slot) : 0;
    return offset != 0 ? load<T>(start + offset) : fallback;
  }
};

struct tensor {
  std::string_view name;
  std::int8_t type_code = 0;  // the schema's TensorType
  element_type element = element_type::opaque;
  std::vector<std::int32_t> shape;
  std::int64_t size_bytes = 0;  // -1 if the type has no fixed size, as with strings and resources
  std::uint32_t buffer = 0;
  bool is_variable = false;
  bool is_sparse = false;
  std::vector<float> scales;  // empty if the tensor is not quantised
  std::vector<std::int64_t> zero_points;
  std::int32_t quantized_dimension = 0;
};

struct operation {
  std::int32_t builtin_code = 0;
  std::string_view custom_code;
  std::int32_t version = 1;
  std::vector<std::int32_t> inputs, outputs, intermediates;  // tensor indices; -1 is an omitted operand
  std::uint8_t options_type = 0;                             // the schema's BuiltinOptions
  table options;
  byte_view custom_options;
};

struct subgraph {
  std::string_view name;
  std::vector<tensor> tensors;
  std::vector<std::int32_t> inputs, outputs;
  std::vector<operation> operations;
};

struct metadata_entry {
  std::string_view name;
  std::uint32_t buffer = 0;
};

struct file {
  std::string_view description;
  std::vector<subgraph> subgraphs;  // never empty; the first is the main one
  std::vector<byte_view> buffers;
  std::vector<metadata_entry> metadata;
};

}  // namespace npuc::tflite
