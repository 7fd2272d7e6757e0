// Reads a .tflite file, whatever its bytes. In the result:
//  - every tensor, buffer and subgraph index is in range;
//  - no dimension is negative, and a dense tensor's buffer is either empty or exactly `size_bytes` long;
//  - a quantised tensor has a zero point for each scale, and one scale or one for each index of its quantised axis.
// Whether an operator's operands, options and scales make sense is for its importer to say.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/result.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/file/file.hpp>
#include <npuc/tflite/file/metadata.hpp>
#include <npuc/tflite/file/schema.hpp>
#include <npuc/tflite/file/verify.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace npuc::tflite {

inline constexpr std::size_t max_rank = 32;
/// Of a tensor's dimensions other than 0, multiplied.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 40;

namespace detail {

inline void check_index(std::int64_t index, std::size_t count, std::string_view user, std::string_view used) {
  if (index < 0 || index >= static_cast<std::int64_t>(count)) [[unlikely]]
    refuse("the file is damaged: {} names {} {}, but there are {}", user, used, index, count);
}

/// A vector of bytes, or the stretch behind the flatbuffer that stands in for it. Its size is in the field after its
/// offset.
inline byte_view read_data(table from, int vector_id, int offset_id, byte_view whole) {
  auto const offset = from.get<std::uint64_t>(offset_id);
  auto const size = from.get<std::uint64_t>(offset_id + 1);
  if (offset <= 1) return from.get_bytes(vector_id);  // the converter writes 1 for "none"
  if (offset > whole.size() || size > whole.size() - offset)
    refuse("the file is truncated or damaged: it has {} bytes, but names {} bytes of data at offset {}", whole.size(),
           size, offset);
  return whole.subspan(offset, size);
}

inline std::int64_t checked_size_bytes(tensor const& of) {
  if (of.shape.size() > max_rank)
    refuse("tensor '{}' has {} dimensions; the limit is {}", printable(of.name), of.shape.size(), max_rank);
  std::int64_t elements = 1;
  for (std::int32_t const size : of.shape) {
    if (size < 0)
      refuse("tensor '{}' has the shape [{}]; export the model with fixed sizes", printable(of.name),
             fmt::join(of.shape, ", "));
    if (size > max_elements / elements)
      refuse("tensor '{}' has the shape [{}]; the limit is {} elements", printable(of.name), fmt::join(of.shape, ", "),
             max_elements);
    elements *= std::max(size, 1);
  }
  if (std::ranges::count(of.shape, 0) != 0) elements = 0;
  int const bits = type_of(of.type_code).bits;
  return bits != 0 ? ceil_div(elements * bits, 8) : -1;
}

inline void read_quantization(table from, tensor& into) {
  using field = schema::quantization;
  into.scales = from.get_vector<float>(field::scale);
  std::size_t const count = into.scales.size();
  if (count == 0) return;

  into.zero_points = from.get_vector<std::int64_t>(field::zero_point);
  if (into.zero_points.size() <= 1) into.zero_points.resize(count, into.zero_points.empty() ? 0 : into.zero_points[0]);
  if (into.zero_points.size() != count)
    refuse("tensor '{}' has {} scales but {} zero points", printable(into.name), count, into.zero_points.size());

  auto const axis = from.get<std::int32_t>(field::quantized_dimension);
  bool const is_axis = axis >= 0 && axis < std::ssize(into.shape);
  into.quantized_dimension = is_axis ? axis : 0;
  // Old converters gave a depthwise bias the axis of its weights, 3.
  bool const has_axis = is_axis || into.shape.size() == 1;
  if (count > 1 && (!has_axis || into.shape[into.quantized_dimension] != std::ssize(into.scales)))
    refuse("tensor '{}' has {} scales along axis {} of the shape [{}]; expected one, or one for each index",
           printable(into.name), count, axis, fmt::join(into.shape, ", "));
}

inline tensor read_tensor(table from, std::span<byte_view const> buffers) {
  using field = schema::tensor;
  tensor read{.name = from.get_string(field::name),
              .type_code = from.get<std::int8_t>(field::type),
              .shape = from.get_vector<std::int32_t>(field::shape),
              .buffer = from.get<std::uint32_t>(field::buffer),
              .is_variable = from.get<bool>(field::is_variable),
              .is_sparse = from.has(field::sparsity),
              .source = from};
  read.element = type_of(read.type_code).element;
  read.size_bytes = checked_size_bytes(read);
  read_quantization(child(from, field::quantization), read);

  if (from.get<std::uint32_t>(field::external_buffer) != 0)
    refuse("tensor '{}' keeps its data in another file; export the model with its weights inside",
           printable(read.name));
  check_index(read.buffer, buffers.size(), "a tensor", "buffer");
  std::int64_t const stored_bytes = std::ssize(buffers[read.buffer]);
  if (stored_bytes != 0 && read.size_bytes >= 0 && !read.is_sparse && stored_bytes != read.size_bytes)
    refuse("tensor '{}' has {} bytes of data, but {} [{}] takes {}", printable(read.name), stored_bytes,
           type_name(read), fmt::join(read.shape, ", "), read.size_bytes);
  return read;
}

/// An operation with only its codes and version filled in.
inline operation read_operator_code(table from) {
  using field = schema::operator_code;
  // Old files have only the 8-bit code; new ones hold 127 there for the codes that do not fit.
  return {.builtin_code = std::max<std::int32_t>(from.get<std::int8_t>(field::deprecated_builtin_code),
                                                 from.get<std::int32_t>(field::builtin_code)),
          .custom_code = from.get_string(field::custom_code),
          .version = from.get<std::int32_t>(field::version, 1)};
}

enum class omission : bool { refused, allowed };

inline std::vector<std::int32_t> read_tensor_list(table from, int id, subgraph const& graph, std::string_view user,
                                                  omission omitted = omission::refused) {
  std::vector<std::int32_t> list = from.get_vector<std::int32_t>(id);
  for (std::int32_t const index : list)
    if (index != -1 || omitted == omission::refused) check_index(index, graph.tensors.size(), user, "tensor");
  return list;
}

inline operation read_operation(table from, subgraph const& graph, std::span<operation const> codes, byte_view whole) {
  using field = schema::operation;
  auto const code = from.get<std::uint32_t>(field::opcode_index);
  check_index(code, codes.size(), "an operator", "operator code");
  operation read = codes[code];
  read.inputs = read_tensor_list(from, field::inputs, graph, "an operator's input", omission::allowed);
  read.outputs = read_tensor_list(from, field::outputs, graph, "an operator's output");
  read.intermediates =
      read_tensor_list(from, field::intermediates, graph, "an operator's intermediate", omission::allowed);
  read.options_type = from.get<std::uint8_t>(field::options_type);
  if (read.options_type != 0) read.options = child(from, field::options);
  read.custom_options = read_data(from, field::custom_options, field::custom_options_offset, whole);
  read.source = from;
  return read;
}

inline subgraph read_subgraph(table from, file const& model, std::span<operation const> codes, byte_view whole) {
  using field = schema::graph;
  subgraph read{.name = from.get_string(field::name), .source = from};
  read.tensors = map_children(from, field::tensors, [&](table each) { return read_tensor(each, model.buffers); });
  read.inputs = read_tensor_list(from, field::inputs, read, "a subgraph's input");
  read.outputs = read_tensor_list(from, field::outputs, read, "a subgraph's output");
  read.operations =
      map_children(from, field::operators, [&](table each) { return read_operation(each, read, codes, whole); });
  return read;
}

inline signature read_signature(table from, file const& model) {
  using field = schema::signature;
  signature read{.key = from.get_string(field::key), .subgraph = from.get<std::uint32_t>(field::subgraph_index)};
  auto const read_name = [&](table each) {
    named_tensor const named{each.get_string(schema::tensor_map::name),
                             each.get<std::int32_t>(schema::tensor_map::tensor_index)};
    check_index(named.tensor, model.subgraphs[read.subgraph].tensors.size(), "a signature", "tensor");
    return named;
  };
  read.inputs = map_children(from, field::inputs, read_name);
  read.outputs = map_children(from, field::outputs, read_name);
  return read;
}

inline void read_metadata(table from, file& into) {
  into.metadata = map_children(from, schema::model::metadata, [&](table each) {
    metadata_entry const entry{each.get_string(schema::metadata::name),
                               each.get<std::uint32_t>(schema::metadata::buffer)};
    check_index(entry.buffer, into.buffers.size(), "a metadata entry", "buffer");
    return entry;
  });
  into.metadata_buffers = from.get_vector<std::uint32_t>(schema::model::metadata_buffer);
  for (std::uint32_t const buffer : into.metadata_buffers)
    check_index(buffer, into.buffers.size(), "the metadata list", "buffer");
  if (find_metadata(into, "COMPRESSION_METADATA"))
    refuse("the model's weights are compressed for tflite-micro (COMPRESSION_METADATA); use the uncompressed model");
}

inline void check_counts(table model) {
  expect_within_limit(child_count(model, schema::model::subgraphs), max_subgraphs, "subgraphs");
  std::size_t tensors = 0, operators = 0;
  for (table const graph : children(model, schema::model::subgraphs)) {
    tensors += child_count(graph, schema::graph::tensors);
    operators += child_count(graph, schema::graph::operators);
  }
  expect_within_limit(tensors, max_tensors, "tensors");
  expect_within_limit(operators, max_operators, "operators");
}

inline file read_model(table from, byte_view whole) {
  using field = schema::model;
  if (auto const version = from.get<std::uint32_t>(field::version); version != schema::version)
    refuse("the model has schema version {}; only version {} is supported", version, schema::version);
  check_counts(from);
  file read{.description = from.get_string(field::description), .source = from};
  read.buffers = map_children(from, field::buffers, [&](table each) {
    return read_data(each, schema::buffer::data, schema::buffer::offset, whole);
  });
  if (read.buffers.empty()) read.buffers.emplace_back();  // buffer 0 is what tensors without data name
  read_metadata(from, read);
  std::vector<operation> const codes = map_children(from, field::operator_codes, read_operator_code);
  read.subgraphs =
      map_children(from, field::subgraphs, [&](table each) { return read_subgraph(each, read, codes, whole); });
  if (read.subgraphs.empty()) refuse("the model has no subgraph");
  read.signatures = map_children(from, field::signatures, [&](table each) { return read_signature(each, read); });
  return read;
}

}  // namespace detail

/// The result points into `data`, which must outlive it.
inline result<file> read_file(byte_view data) {
  return attempt([&] { return detail::read_model(detail::verified_model(data), data); });
}

}  // namespace npuc::tflite
