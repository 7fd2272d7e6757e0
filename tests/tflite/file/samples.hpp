// Small models to read, damage and package.
#pragma once

#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/file/file.hpp>

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace npuc::tflite::samples {

inline constexpr std::array<std::uint8_t, 6> weights{1, 2, 3, 4, 5, 6};
inline constexpr std::string_view author = "someone";

inline tensor int8_tensor(std::string_view name, std::vector<std::int32_t> shape) {
  return {.name = name,
          .type_code = type_code(element_type::i8),
          .shape = std::move(shape),
          .scales = {0.5F},
          .zero_points = {-3}};
}

/// in -> FULLY_CONNECTED -> a -> SVDF (with state) -> b -> `last` -> out, and a second subgraph.
inline file chain(std::string_view last = "TANH") {
  subgraph main{.tensors = {int8_tensor("in", {1, 3}), int8_tensor("weights", {2, 3}), int8_tensor("a", {1, 2}),
                            int8_tensor("state", {1, 2}), int8_tensor("b", {1, 2}), int8_tensor("out", {1, 2})},
                .inputs = {0},
                .outputs = {5},
                .operations = {{.builtin_code = builtin_code("FULLY_CONNECTED"), .inputs = {0, 1, -1}, .outputs = {2}},
                               {.builtin_code = builtin_code("SVDF"), .inputs = {2, -1, 3}, .outputs = {4}},
                               {.builtin_code = builtin_code(last), .version = 2, .inputs = {4}, .outputs = {5}}}};
  main.tensors[1].buffer = 1;
  main.tensors[3].is_variable = true;
  subgraph other{.name = "other", .tensors = {int8_tensor("x", {4})}, .inputs = {0}, .outputs = {0}};
  return {.description = "a chain",
          .subgraphs = {main, other},
          .buffers = {{}, weights, bytes_of(author)},
          .metadata = {{"author", 2}},
          .signatures = {{"serve", 0, {{"audio", 0}}, {{"score", 5}}}, {"pass", 1, {{"x", 0}}, {{"y", 0}}}}};
}

}  // namespace npuc::tflite::samples
