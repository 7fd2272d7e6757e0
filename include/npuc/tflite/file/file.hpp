// A .tflite file as plain data. Views point into the bytes that were read, which must outlive them.
// What npuc never looks at (shape signatures, ranges, sparsity and so on) stays in a `source` table, from which the
// writer copies it.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/element_type.hpp>
#include <npuc/tflite/file/table.hpp>

#include <cstdint>
#include <string_view>
#include <vector>

namespace npuc::tflite {

struct tensor {
  std::string_view name;
  std::int8_t type_code = 0;  // the schema's TensorType
  element_type element = element_type::opaque;
  std::vector<std::int32_t> shape;
  std::int64_t size_bytes = 0;  // -1 if the type has no fixed size, as with strings and resources
  std::uint32_t buffer = 0;
  bool is_variable = false;
  bool is_sparse = false;
  std::vector<float> scales;              // empty if the tensor is not quantised
  std::vector<std::int64_t> zero_points;  // one for each scale
  std::int32_t quantized_dimension = 0;   // with several scales, an axis of that length
  table source;
  std::int64_t bound = 0;  // in an outline, of indices and shifts: only what is from 0 and below this has a meaning
};

struct operation {
  std::int32_t builtin_code = 0;
  std::string_view custom_code;
  std::int32_t version = 1;
  std::vector<std::int32_t> inputs, outputs,
      intermediates;              // tensor indices; -1 is an omitted operand, never an output
  std::uint8_t options_type = 0;  // the schema's BuiltinOptions
  table options;
  byte_view custom_options;
  table source;
};

struct subgraph {
  std::string_view name;
  std::vector<tensor> tensors;
  std::vector<std::int32_t> inputs, outputs;
  std::vector<operation> operations;
  table source;
};

struct metadata_entry {
  std::string_view name;
  std::uint32_t buffer = 0;
};

struct named_tensor {
  std::string_view name;
  std::int32_t tensor = 0;
};

/// An entry point: a subgraph, with names for its inputs and outputs.
struct signature {
  std::string_view key;
  std::uint32_t subgraph = 0;
  std::vector<named_tensor> inputs, outputs;
};

struct file {
  std::string_view description;
  std::vector<subgraph> subgraphs;  // never empty; the first is the main one
  std::vector<byte_view> buffers;
  std::vector<metadata_entry> metadata;
  std::vector<std::uint32_t> metadata_buffers;  // the older, nameless form of metadata
  std::vector<signature> signatures;
  table source;
  /// If this only outlines the tensors and operators of a model in another format: that model's file.
  byte_view outlined;
};

}  // namespace npuc::tflite
