// Reading a .tflite file, and writing the compiled one.
#pragma once

#include <npuc/base/memory_system.hpp>
#include <npuc/ir/type.hpp>
#include <npuc/tflite/file/package.hpp>
#include <npuc/tflite/file/read.hpp>

namespace npuc::tfl {

inline tflite::tensor tensor_for(tensor_type const& type) {
  quantisation const quant = type.quant ? *type.quant : quantisation{};
  return {.type_code = tflite::type_code(type.element),
          .element = type.element,
          .shape = {type.shape.begin(), type.shape.end()},
          .size_bytes = type.size_bytes(),
          .scales = quant.scales,
          .zero_points = quant.zero_points,
          .quantized_dimension = quant.axis};
}

/// The notes in which a compiled file says what it was tuned for.
inline constexpr char const* system_note = "system_config";
inline constexpr char const* memory_mode_note = "memory_mode";

/// What does not depend on the operators.
template <class = void> struct container {
  static tflite::file read(byte_view data);
  static bytes write(tflite::file const& source, program const& compiled, memory_system const& system);

  static bool has_custom_operator(tflite::file const& source, std::string_view code) {
    return std::ranges::any_of(source.subgraphs, [&](tflite::subgraph const& graph) {
      return std::ranges::count(graph.operations, code, &tflite::operation::custom_code) != 0;
    });
  }
};

template <class Unused> tflite::file container<Unused>::read(byte_view data) {
  return value_or_refuse(tflite::read_file(data));
}
template <class Unused>
bytes container<Unused>::write(tflite::file const& source, program const& compiled, memory_system const& system) {
  return tflite::package(source, compiled, {{system_note, system.system_name}, {memory_mode_note, system.mode_name}});
}

}  // namespace npuc::tfl
