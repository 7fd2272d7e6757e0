// Writes a .tflite file. A member of `file` is written as it stands; every other field is copied from the `source`
// table, so reading and writing loses nothing. Operator codes are made afresh, one for each kind of operator in use.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/tflite/file/builder.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/file/file.hpp>
#include <npuc/tflite/file/schema.hpp>

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace npuc::tflite {

/// Of each buffer's data within the file. The NPU's driver refuses less.
inline constexpr std::size_t buffer_alignment = 16;

namespace detail {

class file_writer {
public:
  explicit file_writer(file const& model) : model_(model), out_(expected_bytes(model)) {}

  bytes write() {
    using field = schema::model;
    // These tables have no `source` of their own: they are built from the members of `file` alone.
    for (int const id : {field::operator_codes, field::buffers, field::metadata, field::signatures})
      for (table const each : children(model_.source, id))
        require_known_fields(each, *field::fields.fields[id].members);

    // A flatbuffer grows towards its start, so the bulk data comes last in the file.
    link const buffers = add_all(model_.buffers);
    link const subgraphs = add_all(model_.subgraphs);
    return out_.finish(
        out_.add_table(field::fields, model_.source,
                       {{field::version, schema::version},
                        {field::operator_codes, add_all(codes_)},
                        {field::subgraphs, subgraphs},
                        {field::description, out_.add_string(model_.description)},
                        {field::buffers, buffers},
                        {field::metadata_buffer, out_.add_vector_if_any(model_.metadata_buffers)},
                        {field::metadata, model_.metadata.empty() ? 0 : add_all(model_.metadata)},
                        {field::signatures, model_.signatures.empty() ? 0 : add_all(model_.signatures)}}));
  }

private:
  struct operator_code {
    std::int32_t builtin_code, version;
    std::string_view custom_code;
    friend auto operator<=>(operator_code const&, operator_code const&) = default;
  };

  static std::size_t expected_bytes(file const& model) {
    std::size_t size = 4096;
    for (byte_view const data : model.buffers) size += data.size() + 48;
    for (subgraph const& graph : model.subgraphs)
      for (tensor const& each : graph.tensors) size += 256 + each.name.size() + 12 * each.scales.size();
    return size;
  }

  template <class T> link add_all(std::vector<T> const& items) {
    return out_.add_tables(items, [this](T const& item) { return add(item); });
  }

  link add(byte_view data) {
    return out_.add_table(schema::buffer::fields, {},
                          {{schema::buffer::data, out_.add_bytes_if_any(data, buffer_alignment)}});
  }

  link add(subgraph const& graph) {
    using field = schema::graph;
    return out_.add_table(field::fields, graph.source,
                          {{field::tensors, add_all(graph.tensors)},
                           {field::inputs, out_.add_vector(graph.inputs)},
                           {field::outputs, out_.add_vector(graph.outputs)},
                           {field::operators, add_all(graph.operations)},
                           {field::name, out_.add_string(graph.name)}});
  }

  link add(tensor const& each) try {
    using field = schema::tensor;
    return out_.add_table(field::fields, each.source,
                          {{field::shape, out_.add_vector(each.shape)},
                           {field::type, each.type_code},
                           {field::buffer, each.buffer},
                           {field::name, out_.add_string(each.name)},
                           {field::quantization, add_quantization(each)},
                           {field::is_variable, each.is_variable ? 1 : 0}});
  } catch (refusal const& reason) {
    refuse("tensor '{}': {}", printable(each.name), reason.what());
  }

  link add_quantization(tensor const& of) {
    using field = schema::quantization;
    table const source = child(of.source, schema::tensor::quantization);
    if (of.scales.empty() && source.field_count() == 0) return 0;
    return out_.add_table(field::fields, source,
                          {{field::scale, out_.add_vector_if_any(of.scales)},
                           {field::zero_point, out_.add_vector_if_any(of.zero_points)},
                           {field::quantized_dimension, of.quantized_dimension}});
  }

  link add(operation const& op) try {
    using field = schema::operation;
    constexpr std::size_t flexbuffer_alignment = 8;
    schema::layout const& options = member_of(field::fields.fields[field::options], op.options_type);
    return out_.add_table(field::fields, op.source,
                          {{field::opcode_index, code_index(op)},
                           {field::inputs, out_.add_vector(op.inputs)},
                           {field::outputs, out_.add_vector(op.outputs)},
                           {field::intermediates, out_.add_vector_if_any(op.intermediates)},
                           {field::options_type, op.options_type},
                           {field::options, op.options.start != nullptr ? out_.add_table(options, op.options) : 0},
                           {field::custom_options, out_.add_bytes_if_any(op.custom_options, flexbuffer_alignment)},
                           {field::custom_options_offset, 0},
                           {field::custom_options_size, 0}});
  } catch (refusal const& reason) {
    refuse("operator {}: {}", operator_name(op), reason.what());
  }

  std::int64_t code_index(operation const& op) {
    auto const [entry, is_new] =
        code_indices_.try_emplace({op.builtin_code, op.version, op.custom_code}, std::ssize(codes_));
    if (is_new) codes_.push_back(entry->first);
    return entry->second;
  }

  link add(operator_code const& code) {
    using field = schema::operator_code;
    constexpr std::int32_t highest_old_code = builtin_code("PLACEHOLDER_FOR_GREATER_OP_CODES");
    return out_.add_table(field::fields, {},
                          {{field::deprecated_builtin_code, std::min(code.builtin_code, highest_old_code)},
                           {field::custom_code, out_.add_string(code.custom_code)},
                           {.id = field::version, .value = code.version, .schema_default = 1},
                           {field::builtin_code, code.builtin_code}});
  }

  link add(metadata_entry const& entry) {
    using field = schema::metadata;
    return out_.add_table(field::fields, {},
                          {{field::name, out_.add_string(entry.name)}, {field::buffer, entry.buffer}});
  }

  link add(signature const& entry) {
    using field = schema::signature;
    return out_.add_table(field::fields, {},
                          {{field::inputs, add_all(entry.inputs)},
                           {field::outputs, add_all(entry.outputs)},
                           {field::key, out_.add_string(entry.key)},
                           {field::subgraph_index, entry.subgraph}});
  }

  link add(named_tensor const& named) {
    using field = schema::tensor_map;
    return out_.add_table(field::fields, {},
                          {{field::name, out_.add_string(named.name)}, {field::tensor_index, named.tensor}});
  }

  file const& model_;
  builder out_;
  std::vector<operator_code> codes_;  // in order of first use
  std::map<operator_code, std::int64_t> code_indices_;
};

}  // namespace detail

/// Refuses, by name, a table with a field that is newer than the schema here.
inline bytes write_file(file const& model) { return detail::file_writer(model).write(); }

}  // namespace npuc::tflite
