// The numbers and names that Android's Neural Networks API gives to operations, operand types and lifetimes.
#pragma once

#include <npuc/base/element_type.hpp>
#include <npuc/base/result.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace npuc::nnapi {

enum class hal_version : std::uint8_t { v1_0, v1_1, v1_2, v1_3 };

inline std::string name_of(hal_version version) { return fmt::format("HAL 1.{}", static_cast<int>(version)); }

enum class operand_lifetime : std::int32_t {
  temporary_variable,
  subgraph_input,
  subgraph_output,
  constant_copy,
  constant_reference,
  no_value,
  subgraph_reference,
};

inline constexpr auto lifetime_names =
    std::to_array<std::string_view>({"TEMPORARY_VARIABLE", "SUBGRAPH_INPUT", "SUBGRAPH_OUTPUT", "CONSTANT_COPY",
                                     "CONSTANT_REFERENCE", "NO_VALUE", "SUBGRAPH"});

enum class operand_code : std::int32_t {
  float32,
  int32,
  uint32,
  tensor_float32,
  tensor_int32,
  tensor_quant8_asymm,
  bool8,
  tensor_quant16_symm,
  tensor_float16,
  tensor_bool8,
  float16,
  tensor_quant8_symm_per_channel,
  tensor_quant16_asymm,
  tensor_quant8_symm,
  tensor_quant8_asymm_signed,
  subgraph,
};

enum class scaling : std::uint8_t { none, asymmetric, symmetric, per_channel };

struct operand_kind {
  std::string_view name;
  hal_version since;
  element_type stored;  // a half float is stored as its bits
  nnapi::scaling scaling = scaling::none;

  [[nodiscard]] constexpr bool is_tensor() const { return name.starts_with("TENSOR"); }
};

/// By operand code.
inline constexpr auto operand_kinds = [] {
  using enum element_type;
  using enum hal_version;
  return std::to_array<operand_kind>({
      {"FLOAT32", v1_0, f32},
      {"INT32", v1_0, i32},
      {"UINT32", v1_0, i32},
      {"TENSOR_FLOAT32", v1_0, f32},
      {"TENSOR_INT32", v1_0, i32},
      {"TENSOR_QUANT8_ASYMM", v1_0, u8, scaling::asymmetric},
      {"BOOL", v1_2, boolean},
      {"TENSOR_QUANT16_SYMM", v1_2, i16, scaling::symmetric},
      {"TENSOR_FLOAT16", v1_2, u16},
      {"TENSOR_BOOL8", v1_2, boolean},
      {"FLOAT16", v1_2, u16},
      {"TENSOR_QUANT8_SYMM_PER_CHANNEL", v1_2, i8, scaling::per_channel},
      {"TENSOR_QUANT16_ASYMM", v1_2, u16, scaling::asymmetric},
      {"TENSOR_QUANT8_SYMM", v1_2, i8, scaling::symmetric},
      {"TENSOR_QUANT8_ASYMM_SIGNED", v1_3, i8, scaling::asymmetric},
      {"SUBGRAPH", v1_3, opaque},
  });
}();

/// The codes from here on are a vendor's own.
inline constexpr std::int32_t first_vendor_code = 10000;

constexpr operand_kind kind_of(operand_code code) {
  auto const index = static_cast<std::size_t>(code);
  return index < operand_kinds.size() ? operand_kinds[index]
                                      : operand_kind{"a vendor's type", hal_version::v1_0, element_type::opaque};
}

/// By operation code.
// clang-format off
inline constexpr auto operation_names = std::to_array<std::string_view>({
    "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE", "DEQUANTIZE",
    "EMBEDDING_LOOKUP", "FLOOR", "FULLY_CONNECTED", "HASHTABLE_LOOKUP", "L2_NORMALIZATION", "L2_POOL_2D",
    "LOCAL_RESPONSE_NORMALIZATION", "LOGISTIC", "LSH_PROJECTION", "LSTM", "MAX_POOL_2D", "MUL", "RELU", "RELU1",
    "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RNN", "SOFTMAX", "SPACE_TO_DEPTH", "SVDF", "TANH",

    "BATCH_TO_SPACE_ND", "DIV", "MEAN", "PAD", "SPACE_TO_BATCH_ND", "SQUEEZE", "STRIDED_SLICE", "SUB", "TRANSPOSE",

    "ABS", "ARGMAX", "ARGMIN", "AXIS_ALIGNED_BBOX_TRANSFORM", "BIDIRECTIONAL_SEQUENCE_LSTM",
    "BIDIRECTIONAL_SEQUENCE_RNN", "BOX_WITH_NMS_LIMIT", "CAST", "CHANNEL_SHUFFLE", "DETECTION_POSTPROCESSING", "EQUAL",
    "EXP", "EXPAND_DIMS", "GATHER", "GENERATE_PROPOSALS", "GREATER", "GREATER_EQUAL", "GROUPED_CONV_2D",
    "HEATMAP_MAX_KEYPOINT", "INSTANCE_NORMALIZATION", "LESS", "LESS_EQUAL", "LOG", "LOGICAL_AND", "LOGICAL_NOT",
    "LOGICAL_OR", "LOG_SOFTMAX", "MAXIMUM", "MINIMUM", "NEG", "NOT_EQUAL", "PAD_V2", "POW", "PRELU", "QUANTIZE",
    "QUANTIZED_16BIT_LSTM", "RANDOM_MULTINOMIAL", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN",
    "REDUCE_PROD", "REDUCE_SUM", "ROI_ALIGN", "ROI_POOLING", "RSQRT", "SELECT", "SIN", "SLICE", "SPLIT", "SQRT", "TILE",
    "TOPK_V2", "TRANSPOSE_CONV_2D", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN",
    "RESIZE_NEAREST_NEIGHBOR",

    "QUANTIZED_LSTM", "IF", "WHILE", "ELU", "HARD_SWISH", "FILL", "RANK",
});
// clang-format on

/// In a constant expression, a name that NNAPI does not have fails to compile.
constexpr std::int32_t operation_code(std::string_view name) {
  auto const* const found = std::ranges::find(operation_names, name);
  if (found == operation_names.end()) refuse("NNAPI has no operation named {}", name);
  return static_cast<std::int32_t>(found - operation_names.begin());
}

inline std::string operation_name(std::int32_t code) {
  auto const index = static_cast<std::size_t>(code);
  return index < operation_names.size() ? std::string(operation_names[index]) : fmt::format("code {}", code);
}

/// The first HAL that has an operation. Each added its own after those of the last; a vendor's may be in any.
constexpr hal_version first_hal_with(std::int32_t code) {
  constexpr std::array firsts{operation_code("BATCH_TO_SPACE_ND"), operation_code("ABS"),
                              operation_code("QUANTIZED_LSTM")};
  if (code >= first_vendor_code) return hal_version::v1_0;
  return static_cast<hal_version>(std::ranges::upper_bound(firsts, code) - firsts.begin());
}

}  // namespace npuc::nnapi
