// What .tflite files call the kinds of `real::` operator.
#pragma once

#include <npuc/real/ops.hpp>

namespace npuc::real {

inline std::string_view name_in_files(arithmetic kind) {
  return std::to_array<std::string_view>({"ADD", "SUB", "MUL", "DIV", "MINIMUM", "MAXIMUM"})[index_of(kind)];
}

/// A clamp has several.
inline std::string_view name_in_files(curve kind) {
  return std::to_array<std::string_view>(
      {{}, "LOGISTIC", "TANH", "EXP", "LOG", "SQRT", "RSQRT", "ABS", "ELU", "LEAKY_RELU", "HARD_SWISH", "GELU", "GELU"})
      [index_of(kind)];
}

inline std::string_view name_in_files(reduction kind) {
  return std::to_array<std::string_view>({"MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"})[index_of(kind)];
}

}  // namespace npuc::real
