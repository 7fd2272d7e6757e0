// The part of TOSA's flatbuffer schema that version 1.0 has. Version 1.1 only appends to it.
#pragma once

#include <npuc/tflite/file/schema.hpp>

#include <algorithm>
#include <array>
#include <string_view>

namespace npuc::tosa::schema {

inline constexpr std::string_view identifier = "TOSA";

/// By code. An operator's code is also the tag of its attribute table.
// clang-format off
inline constexpr auto operator_names = std::to_array<std::string_view>({
    "UNKNOWN", "ARGMAX", "AVG_POOL2D", "CONV2D", "CONV3D", "DEPTHWISE_CONV2D", "FFT2D", "MATMUL", "MAX_POOL2D",
    "RFFT2D", "TRANSPOSE_CONV2D", "CLAMP", "ERF", "SIGMOID", "TANH", "ADD", "ARITHMETIC_RIGHT_SHIFT", "BITWISE_AND",
    "BITWISE_OR", "BITWISE_XOR", "INTDIV", "LOGICAL_AND", "LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT", "LOGICAL_OR",
    "LOGICAL_XOR", "MAXIMUM", "MINIMUM", "MUL", "POW", "SUB", "TABLE", "ABS", "BITWISE_NOT", "CEIL", "CLZ", "COS",
    "EXP", "FLOOR", "LOG", "LOGICAL_NOT", "NEGATE", "RECIPROCAL", "RSQRT", "SIN", "SELECT", "EQUAL", "GREATER",
    "GREATER_EQUAL", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PRODUCT", "REDUCE_SUM", "CONCAT",
    "PAD", "RESHAPE", "REVERSE", "SLICE", "TILE", "TRANSPOSE", "GATHER", "SCATTER", "RESIZE", "CAST", "RESCALE",
    "CONST", "IDENTITY", "CUSTOM", "COND_IF", "WHILE_LOOP", "VARIABLE", "VARIABLE_WRITE", "VARIABLE_READ",
    "CONST_SHAPE"});
// clang-format on

consteval std::uint32_t operator_code(std::string_view name) {
  auto const code = static_cast<std::uint32_t>(std::ranges::find(operator_names, name) - operator_names.begin());
  return operator_names.at(code) == name ? code : 0;  // a name that is not there does not compile
}

enum class data_type : std::uint32_t { unknown, boolean, int4, int8, int16, int32, int48, fp32, fp16, bf16, shape };

using tflite::schema::layout;
using enum tflite::schema::kind;

struct version {
  enum : int { major_number, minor_number, patch_number };
  static constexpr layout fields{0, "Version", {bits32, bits32, bits32, bits8}};
};

struct tensor {
  enum : int { name, shape, type, data, variable, is_unranked, variable_name, offset, size };
  static constexpr layout fields{
      0, "TosaTensor", {string, vector32, bits32, vector8, bits8, bits8, string, bits64, bits64}};
};

struct shape {
  enum : int { name, rank, data };
  static constexpr layout fields{0, "TosaShape", {string, bits32, vector8}};
};

/// No attribute table has a table in it, and `table` checks the bounds of all other fields as it reads them.
inline constexpr std::array attributes{layout{0, "attribute", {}}};

struct operation {
  enum : int { code, attribute_type, attribute, inputs, outputs };
  static constexpr layout fields{0, "TosaOperator", {bits32, bits8, one_of(attributes), strings, strings}};
};

struct block {
  enum : int { name, operators, tensors, inputs, outputs, shapes };
  static constexpr layout fields{
      0,
      "TosaBasicBlock",
      {string, {tables, &operation::fields}, {tables, &tensor::fields}, strings, strings, {tables, &shape::fields}}};
};

struct region {
  enum : int { name, blocks };
  static constexpr layout fields{0, "TosaRegion", {string, {tables, &block::fields}}};
};

struct graph {
  enum : int { version, regions };
  static constexpr layout fields{0, "TosaGraph", {{one_table, &schema::version::fields}, {tables, &region::fields}}};
};

}  // namespace npuc::tosa::schema
