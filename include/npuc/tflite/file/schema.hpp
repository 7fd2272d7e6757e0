// The .tflite schema as data: the kind of each field of each table, in the order of the field ids. The verifier and the
// writer both walk it, so an options table of a later schema is one more row here.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

namespace npuc::tflite::schema {

inline constexpr char const* identifier = "TFL3";
inline constexpr std::uint32_t version = 3;

enum class kind : std::uint8_t {
  bits8,
  bits32,
  bits64,
  subgraph,  // a 32-bit subgraph index
  vector8,
  vector16,
  vector32,
  vector64,
  subgraphs,  // a vector of subgraph indices
  string,
  strings,
  one_table,
  tables,
  choice,  // a union's table; the field before it holds the tag
};
using enum kind;

constexpr bool is_scalar(kind of) { return of <= subgraph; }

/// The size of a scalar, or of one element of a vector.
constexpr std::size_t element_bytes(kind of) {
  switch (of) {
  case bits8:
  case vector8:
  case string: return 1;
  case vector16: return 2;
  case bits64:
  case vector64: return 8;
  default: return 4;
  }
}

/// The bytes that a field takes in its table.
constexpr std::size_t inline_bytes(kind of) { return is_scalar(of) ? element_bytes(of) : 4; }

struct layout;

struct field {
  kind is = bits8;
  layout const* members = nullptr;  // the layout of the tables that it points to; for a choice, several
  std::size_t member_count = 0;

  constexpr field() = default;
  constexpr field(kind plain) : is(plain) {}  // NOLINT(google-explicit-constructor): rows list bare kinds
  constexpr field(kind link, layout const* first, std::size_t count = 1)
      : is(link), members(first), member_count(count) {}
};

struct layout {
  static constexpr int max_fields = 17;

  int tag;  // within its union
  std::string_view name;
  int field_count;
  std::array<field, max_fields> fields;

  constexpr layout(int union_tag, std::string_view table_name, std::initializer_list<field> list)
      : tag(union_tag), name(table_name), field_count(static_cast<int>(list.size())) {
    std::ranges::copy(list, fields.begin());
  }
};

template <std::size_t N> constexpr field one_of(std::array<layout, N> const& members) {
  return {choice, members.data(), N};
}

/// Stands for each member of a union that is not listed: it has no fields, or it is newer than this list.
inline constexpr layout unlisted{0, "options", {}};

constexpr layout const& member_of(field const& link, int tag) {
  if (link.is != choice) return *link.members;
  std::span const members(link.members, link.member_count);
  auto const found = std::ranges::lower_bound(members, tag, {}, &layout::tag);
  return found != members.end() && found->tag == tag ? *found : unlisted;
}

inline constexpr auto builtin_options = std::to_array<layout>({
    {1, "Conv2DOptions", {bits8, bits32, bits32, bits8, bits32, bits32, bits8}},
    {2, "DepthwiseConv2DOptions", {bits8, bits32, bits32, bits32, bits8, bits32, bits32}},
    {3, "ConcatEmbeddingsOptions", {bits32, vector32, vector32}},
    {4, "LSHProjectionOptions", {bits8}},
    {5, "Pool2DOptions", {bits8, bits32, bits32, bits32, bits32, bits8}},
    {6, "SVDFOptions", {bits32, bits8, bits8}},
    {7, "RNNOptions", {bits8, bits8}},
    {8, "FullyConnectedOptions", {bits8, bits8, bits8, bits8, bits8, vector8}},
    {9, "SoftmaxOptions", {bits32}},
    {10, "ConcatenationOptions", {bits32, bits8}},
    {11, "AddOptions", {bits8, bits8}},
    {12, "L2NormOptions", {bits8}},
    {13, "LocalResponseNormalizationOptions", {bits32, bits32, bits32, bits32}},
    {14, "LSTMOptions", {bits8, bits32, bits32, bits8, bits8}},
    {15, "ResizeBilinearOptions", {bits32, bits32, bits8, bits8}},
    {16, "CallOptions", {subgraph}},
    {17, "ReshapeOptions", {vector32}},
    {18, "SkipGramOptions", {bits32, bits32, bits8}},
    {19, "SpaceToDepthOptions", {bits32}},
    {20, "EmbeddingLookupSparseOptions", {bits8}},
    {21, "MulOptions", {bits8}},
    {23, "GatherOptions", {bits32, bits32}},
    {27, "ReducerOptions", {bits8}},
    {28, "SubOptions", {bits8, bits8}},
    {29, "DivOptions", {bits8}},
    {30, "SqueezeOptions", {vector32}},
    {31, "SequenceRNNOptions", {bits8, bits8, bits8}},
    {32, "StridedSliceOptions", {bits32, bits32, bits32, bits32, bits32, bits8}},
    {35, "SplitOptions", {bits32}},
    {37, "CastOptions", {bits8, bits8}},
    {40, "ArgMaxOptions", {bits8}},
    {49, "TransposeConvOptions", {bits8, bits32, bits32, bits8, bits8}},
    {50, "SparseToDenseOptions", {bits8}},
    {55, "ShapeOptions", {bits8}},
    {57, "ArgMinOptions", {bits8}},
    {58, "FakeQuantOptions", {bits32, bits32, bits32, bits8}},
    {59, "PackOptions", {bits32, bits32}},
    {61, "OneHotOptions", {bits32}},
    {64, "UnpackOptions", {bits32, bits32}},
    {69, "BidirectionalSequenceLSTMOptions", {bits8, bits32, bits32, bits8, bits8, bits8}},
    {70, "BidirectionalSequenceRNNOptions", {bits8, bits8, bits8, bits8}},
    {71, "UnidirectionalSequenceLSTMOptions", {bits8, bits32, bits32, bits8, bits8, bits8}},
    {74, "ResizeNearestNeighborOptions", {bits8, bits8}},
    {75, "LeakyReluOptions", {bits32}},
    {77, "MirrorPadOptions", {bits8}},
    {79, "SplitVOptions", {bits32}},
    {80, "UniqueOptions", {bits8}},
    {87, "ReverseSequenceOptions", {bits32, bits32}},
    {92, "IfOptions", {subgraph, subgraph}},
    {93, "WhileOptions", {subgraph, subgraph}},
    {94, "DepthToSpaceOptions", {bits32}},
    {101, "BatchMatMulOptions", {bits8, bits8, bits8}},
    {102, "CumsumOptions", {bits8, bits8}},
    {103, "CallOnceOptions", {subgraph}},
    {106, "Conv3DOptions", {bits8, bits32, bits32, bits32, bits8, bits32, bits32, bits32}},
    {107, "HashtableOptions", {bits32, bits8, bits8}},
    {111, "VarHandleOptions", {string, string}},
    {114, "RandomOptions", {bits64, bits64}},
    {115, "BucketizeOptions", {vector32}},
    {116, "GeluOptions", {bits8}},
});

inline constexpr auto builtin_options_2 = std::to_array<layout>({
    {1, "StablehloConcatenateOptions", {bits64}},
    {2, "StablehloBroadcastInDimOptions", {vector64}},
    {3, "StablehloSliceOptions", {vector64, vector64, vector64}},
    {4,
     "StablehloConvolutionOptions",
     {vector64, vector64, vector64, vector64, vector8, bits64, bits64, vector64, bits64, bits64, vector64, bits64,
      bits64, vector64, bits64, bits64, vector32}},
    {5, "StablehloCustomCallOptions", {string, bits8, string, bits32, subgraphs, vector8}},
    {6, "StablehloReduceOptions", {vector64, subgraph}},
    {7, "StablehloScatterOptions", {bits8, vector64, vector64, vector64, bits64, bits8, subgraph}},
    {8, "StablehloCompareOptions", {bits32, bits32}},
    {9, "StablehloDynamicSliceOptions", {vector64}},
    {10, "StablehloPadOptions", {vector64, vector64, vector64}},
    {11, "StablehloIotaOptions", {bits64}},
    {12, "StablehloDotGeneralOptions", {vector64, vector64, vector64, vector64, vector32}},
    {13, "StablehloReduceWindowOptions", {vector64, vector64, vector64, vector64, vector64, subgraph}},
    {14, "StablehloSortOptions", {bits64, bits8, subgraph}},
    {15, "StablehloWhileOptions", {subgraph, subgraph}},
    {16, "StablehloGatherOptions", {vector64, vector64, vector64, bits64, vector64, bits8}},
    {17, "StablehloTransposeOptions", {vector64}},
    {19, "StablehloRngBitGeneratorOptions", {bits8}},
    {20, "ReduceWindowOptions", {bits32}},
    {21, "StableHLOCompositeOptions", {string, subgraph, vector8, bits8, bits32}},
    {23, "StablehloCaseOptions", {subgraphs}},
});

inline constexpr auto quantization_details = std::to_array<layout>({
    {1, "CustomQuantization", {vector8}},
    {2, "BlockwiseQuantization", {bits32, bits32, bits32, vector32}},
    {3, "MultiAxisQuantization", {bits32, bits32, bits32, vector32}},
});

inline constexpr auto sparse_indices = std::to_array<layout>({
    {1, "Int32Vector", {vector32}},
    {2, "Uint16Vector", {vector16}},
    {3, "Uint8Vector", {vector8}},
});
inline constexpr layout sparse_dimension{
    0, "DimensionMetadata", {bits8, bits32, bits8, one_of(sparse_indices), bits8, one_of(sparse_indices)}};
inline constexpr layout sparsity{0, "SparsityParameters", {vector32, vector32, {tables, &sparse_dimension}}};
inline constexpr layout variant_subtype{0, "VariantSubType", {vector32, bits8, bits8}};

// The tables that npuc looks into. Each has names for its field ids.

struct quantization {
  enum id : std::uint8_t { min, max, scale, zero_point, details_type, details, quantized_dimension };
  static constexpr layout fields{0,
                                 "QuantizationParameters",
                                 {vector32, vector32, vector32, vector64, bits8, one_of(quantization_details), bits32}};
};

struct tensor {
  enum id : std::uint8_t {
    shape,
    type,
    buffer,
    name,
    quantization,
    is_variable,
    sparsity,
    shape_signature,
    has_rank,
    variant_tensors,
    external_buffer
  };
  static constexpr layout fields{0,
                                 "Tensor",
                                 {vector32,
                                  bits8,
                                  bits32,
                                  string,
                                  {one_table, &schema::quantization::fields},
                                  bits8,
                                  {one_table, &schema::sparsity},
                                  vector32,
                                  bits8,
                                  {tables, &variant_subtype},
                                  bits32}};
};

struct operation {
  enum id : std::uint8_t {
    opcode_index,
    inputs,
    outputs,
    options_type,
    options,
    custom_options,
    custom_options_format,
    mutating_variable_inputs,
    intermediates,
    custom_options_offset,
    custom_options_size,
    options_2_type,
    options_2,
    debug_metadata_index
  };
  static constexpr layout fields{0,
                                 "Operator",
                                 {bits32, vector32, vector32, bits8, one_of(builtin_options), vector8, bits8, vector8,
                                  vector32, bits64, bits64, bits8, one_of(builtin_options_2), bits32}};
};

struct graph {
  enum id : std::uint8_t { tensors, inputs, outputs, operators, name, debug_metadata_index };
  static constexpr layout fields{
      0, "SubGraph", {{tables, &tensor::fields}, vector32, vector32, {tables, &operation::fields}, string, bits32}};
};

struct operator_code {
  enum id : std::uint8_t { deprecated_builtin_code, custom_code, version, builtin_code };
  static constexpr layout fields{0, "OperatorCode", {bits8, string, bits32, bits32}};
};

struct buffer {
  enum id : std::uint8_t { data, offset, size };
  static constexpr layout fields{0, "Buffer", {vector8, bits64, bits64}};
};

struct metadata {
  enum id : std::uint8_t { name, buffer };
  static constexpr layout fields{0, "Metadata", {string, bits32}};
};

struct tensor_map {
  enum id : std::uint8_t { name, tensor_index };
  static constexpr layout fields{0, "TensorMap", {string, bits32}};
};

struct signature {
  enum id : std::uint8_t { inputs, outputs, key, deprecated_tag, subgraph_index };
  static constexpr layout fields{
      0, "SignatureDef", {{tables, &tensor_map::fields}, {tables, &tensor_map::fields}, string, string, subgraph}};
};

inline constexpr layout external_group{0, "ExternalBufferGroup", {string}};
inline constexpr layout external_buffer{0, "ExternalBuffer", {bits32, bits32, bits64, bits64, string}};

struct model {
  enum id : std::uint8_t {
    version,
    operator_codes,
    subgraphs,
    description,
    buffers,
    metadata_buffer,
    metadata,
    signatures,
    external_groups,
    external_buffers
  };
  static constexpr layout fields{0,
                                 "Model",
                                 {bits32,
                                  {tables, &operator_code::fields},
                                  {tables, &graph::fields},
                                  string,
                                  {tables, &buffer::fields},
                                  vector32,
                                  {tables, &schema::metadata::fields},
                                  {tables, &signature::fields},
                                  {tables, &external_group},
                                  {tables, &external_buffer}}};
};

}  // namespace npuc::tflite::schema
