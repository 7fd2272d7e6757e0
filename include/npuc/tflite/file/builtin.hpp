// The names and codes of TFLite's operators and tensor types.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/tflite/file/file.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace npuc::tflite {

/// By builtin code.
// clang-format off
inline constexpr auto builtin_names = std::to_array<std::string_view>({
    "ADD", "AVERAGE_POOL_2D", "CONCATENATION", "CONV_2D", "DEPTHWISE_CONV_2D", "DEPTH_TO_SPACE", "DEQUANTIZE",
    "EMBEDDING_LOOKUP", "FLOOR", "FULLY_CONNECTED", "HASHTABLE_LOOKUP", "L2_NORMALIZATION", "L2_POOL_2D",
    "LOCAL_RESPONSE_NORMALIZATION", "LOGISTIC", "LSH_PROJECTION", "LSTM", "MAX_POOL_2D", "MUL", "RELU", "RELU_N1_TO_1",
    "RELU6", "RESHAPE", "RESIZE_BILINEAR", "RNN", "SOFTMAX", "SPACE_TO_DEPTH", "SVDF", "TANH", "CONCAT_EMBEDDINGS",
    "SKIP_GRAM", "CALL", "CUSTOM", "EMBEDDING_LOOKUP_SPARSE", "PAD", "UNIDIRECTIONAL_SEQUENCE_RNN", "GATHER",
    "BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND", "TRANSPOSE", "MEAN", "SUB", "DIV", "SQUEEZE",
    "UNIDIRECTIONAL_SEQUENCE_LSTM", "STRIDED_SLICE", "BIDIRECTIONAL_SEQUENCE_RNN", "EXP", "TOPK_V2", "SPLIT",
    "LOG_SOFTMAX", "DELEGATE", "BIDIRECTIONAL_SEQUENCE_LSTM", "CAST", "PRELU", "MAXIMUM", "ARG_MAX", "MINIMUM", "LESS",
    "NEG", "PADV2", "GREATER", "GREATER_EQUAL", "LESS_EQUAL", "SELECT", "SLICE", "SIN", "TRANSPOSE_CONV",
    "SPARSE_TO_DENSE", "TILE", "EXPAND_DIMS", "EQUAL", "NOT_EQUAL", "LOG", "SUM", "SQRT", "RSQRT", "SHAPE", "POW",
    "ARG_MIN", "FAKE_QUANT", "REDUCE_PROD", "REDUCE_MAX", "PACK", "LOGICAL_OR", "ONE_HOT", "LOGICAL_AND", "LOGICAL_NOT",
    "UNPACK", "REDUCE_MIN", "FLOOR_DIV", "REDUCE_ANY", "SQUARE", "ZEROS_LIKE", "FILL", "FLOOR_MOD", "RANGE",
    "RESIZE_NEAREST_NEIGHBOR", "LEAKY_RELU", "SQUARED_DIFFERENCE", "MIRROR_PAD", "ABS", "SPLIT_V", "UNIQUE", "CEIL",
    "REVERSE_V2", "ADD_N", "GATHER_ND", "COS", "WHERE", "RANK", "ELU", "REVERSE_SEQUENCE", "MATRIX_DIAG", "QUANTIZE",
    "MATRIX_SET_DIAG", "ROUND", "HARD_SWISH", "IF", "WHILE", "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5",
    "SCATTER_ND", "SELECT_V2", "DENSIFY", "SEGMENT_SUM", "BATCH_MATMUL", "PLACEHOLDER_FOR_GREATER_OP_CODES", "CUMSUM",
    "CALL_ONCE", "BROADCAST_TO", "RFFT2D", "CONV_3D", "IMAG", "REAL", "COMPLEX_ABS", "HASHTABLE", "HASHTABLE_FIND",
    "HASHTABLE_IMPORT", "HASHTABLE_SIZE", "REDUCE_ALL", "CONV_3D_TRANSPOSE", "VAR_HANDLE", "READ_VARIABLE",
    "ASSIGN_VARIABLE", "BROADCAST_ARGS", "RANDOM_STANDARD_NORMAL", "BUCKETIZE", "RANDOM_UNIFORM", "MULTINOMIAL", "GELU",
    "DYNAMIC_UPDATE_SLICE", "RELU_0_TO_1", "UNSORTED_SEGMENT_PROD", "UNSORTED_SEGMENT_MAX", "UNSORTED_SEGMENT_SUM",
    "ATAN2", "UNSORTED_SEGMENT_MIN", "SIGN", "BITCAST", "BITWISE_XOR", "RIGHT_SHIFT", "STABLEHLO_LOGISTIC",
    "STABLEHLO_ADD", "STABLEHLO_DIVIDE", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_RESHAPE",
    "STABLEHLO_CLAMP", "STABLEHLO_CONCATENATE", "STABLEHLO_BROADCAST_IN_DIM", "STABLEHLO_CONVOLUTION",
    "STABLEHLO_SLICE", "STABLEHLO_CUSTOM_CALL", "STABLEHLO_REDUCE", "STABLEHLO_ABS", "STABLEHLO_AND",
    "STABLEHLO_COSINE", "STABLEHLO_EXPONENTIAL", "STABLEHLO_FLOOR", "STABLEHLO_LOG", "STABLEHLO_MINIMUM",
    "STABLEHLO_NEGATE", "STABLEHLO_OR", "STABLEHLO_POWER", "STABLEHLO_REMAINDER", "STABLEHLO_RSQRT", "STABLEHLO_SELECT",
    "STABLEHLO_SUBTRACT", "STABLEHLO_TANH", "STABLEHLO_SCATTER", "STABLEHLO_COMPARE", "STABLEHLO_CONVERT",
    "STABLEHLO_DYNAMIC_SLICE", "STABLEHLO_DYNAMIC_UPDATE_SLICE", "STABLEHLO_PAD", "STABLEHLO_IOTA",
    "STABLEHLO_DOT_GENERAL", "STABLEHLO_REDUCE_WINDOW", "STABLEHLO_SORT", "STABLEHLO_WHILE", "STABLEHLO_GATHER",
    "STABLEHLO_TRANSPOSE", "DILATE", "STABLEHLO_RNG_BIT_GENERATOR", "REDUCE_WINDOW", "STABLEHLO_COMPOSITE",
    "STABLEHLO_SHIFT_LEFT", "STABLEHLO_CBRT", "STABLEHLO_CASE",
});
// clang-format on

/// In a constant expression, a name that TFLite does not have fails to compile.
constexpr std::int32_t builtin_code(std::string_view name) {
  auto const* const found = std::ranges::find(builtin_names, name);
  if (found == builtin_names.end()) refuse("TFLite has no builtin operator named {}", name);
  return static_cast<std::int32_t>(found - builtin_names.begin());
}

inline constexpr std::int32_t custom_builtin_code = builtin_code("CUSTOM");

/// Text from a file, made fit for a message of one line.
inline std::string printable(std::string_view text) {
  constexpr std::size_t max_length = 200;
  std::string shown(text.substr(0, max_length));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text.size() > max_length ? shown + "..." : shown;
}

/// CONV_2D and so on, or a custom operator's own name.
inline std::string operator_name(operation const& op) {
  if (op.builtin_code == custom_builtin_code && !op.custom_code.empty()) return printable(op.custom_code);
  auto const index = static_cast<std::size_t>(op.builtin_code);
  return index < builtin_names.size() ? std::string(builtin_names[index]) : fmt::format("BUILTIN_{}", op.builtin_code);
}

/// Whether an operator may do more than compute its results from its operands' elements.
constexpr bool may_have_effects(std::int32_t code) {
  constexpr std::array some{custom_builtin_code,
                            builtin_code("DELEGATE"),
                            builtin_code("CALL"),
                            builtin_code("CALL_ONCE"),
                            builtin_code("IF"),
                            builtin_code("WHILE"),
                            builtin_code("RANDOM_UNIFORM"),
                            builtin_code("RANDOM_STANDARD_NORMAL"),
                            builtin_code("MULTINOMIAL")};
  return code < 0 || code >= builtin_code("STABLEHLO_LOGISTIC") || std::ranges::find(some, code) != some.end();
}

/// Whether tflite-micro's kernel may ask for a scratch buffer, which the runtime puts wherever no tensor is live.
constexpr bool may_request_scratch(std::int32_t code) {
  constexpr std::array never{builtin_code("QUANTIZE"),  builtin_code("DEQUANTIZE"),  builtin_code("RESHAPE"),
                             builtin_code("SQUEEZE"),   builtin_code("EXPAND_DIMS"), builtin_code("CONCATENATION"),
                             builtin_code("REVERSE_V2")};
  return std::ranges::find(never, code) == never.end();
}

struct tensor_type {
  std::string_view name;
  int bits = 0;  // of one element; 0 if that is not fixed
  element_type element = element_type::opaque;
};

/// By type code.
inline constexpr auto tensor_types = std::to_array<tensor_type>({
    {"FLOAT32", 32, element_type::f32},
    {"FLOAT16", 16},
    {"INT32", 32, element_type::i32},
    {"UINT8", 8, element_type::u8},
    {"INT64", 64, element_type::i64},
    {"STRING", 0},
    {"BOOL", 8, element_type::boolean},
    {"INT16", 16, element_type::i16},
    {"COMPLEX64", 64},
    {"INT8", 8, element_type::i8},
    {"FLOAT64", 64},
    {"COMPLEX128", 128},
    {"UINT64", 64},
    {"RESOURCE", 0},
    {"VARIANT", 0},
    {"UINT32", 32},
    {"UINT16", 16, element_type::u16},
    {"INT4", 4},
    {"BFLOAT16", 16},
    {"INT2", 2},
    {"UINT4", 4},
    {"FLOAT8_E4M3FN", 8},
    {"FLOAT8_E5M2", 8},
});

inline constexpr auto resource_type_code =
    static_cast<std::int8_t>(std::ranges::find(tensor_types, "RESOURCE", &tensor_type::name) - tensor_types.begin());

constexpr tensor_type type_of(std::int8_t code) {
  auto const index = static_cast<std::uint8_t>(code);
  return index < tensor_types.size() ? tensor_types[index] : tensor_type{"UNKNOWN"};
}

/// INT8, FLOAT32 and so on.
constexpr std::string_view type_name(tensor const& of) { return type_of(of.type_code).name; }

constexpr std::int8_t type_code(element_type element) {
  auto const* const found = std::ranges::find(tensor_types, element, &tensor_type::element);
  if (element == element_type::opaque) report_bug("an opaque element has no single type code");
  return static_cast<std::int8_t>(found - tensor_types.begin());
}

}  // namespace npuc::tflite
