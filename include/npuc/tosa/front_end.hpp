// The TOSA front end: the integer profile of version 1.0 or 1.1, with int4, int16 and double rounding. What it writes
// is a .tflite file with one operator, and with the model's inputs and outputs.
#pragma once

#include <npuc/tflite/front_end.hpp>
#include <npuc/tosa/import.hpp>
#include <npuc/tosa/ops/arithmetic.hpp>
#include <npuc/tosa/ops/convolution.hpp>
#include <npuc/tosa/ops/gather.hpp>
#include <npuc/tosa/ops/layout.hpp>
#include <npuc/tosa/ops/logic.hpp>
#include <npuc/tosa/ops/matmul.hpp>
#include <npuc/tosa/ops/pool.hpp>
#include <npuc/tosa/ops/reduce.hpp>
#include <npuc/tosa/ops/rescale.hpp>
#include <npuc/tosa/ops/resize.hpp>

namespace npuc::tosa {

/// Those whose sums a RESCALE may finish.
using accumulating_operators = list<conv2d, conv3d, depthwise_conv2d, transpose_conv2d, matmul, resize>;

// clang-format off
using operators = list<
    accumulating_operators, avg_pool2d, max_pool2d,
    rescale, cast, clamp, table_op,
    add, sub, mul, intdiv, maximum, minimum, abs, negate, clz,
    logical_left_shift, logical_right_shift, arithmetic_right_shift,
    bitwise_and, bitwise_or, bitwise_xor, bitwise_not,
    logical_and, logical_or, logical_xor, logical_not, equal, greater, greater_equal, select_op,
    reduce_sum, reduce_max, reduce_min, reduce_all, reduce_any, argmax,
    concat, identity, pad, reshape, reverse_op, slice_op, tile, transpose_op, gather, scatter>;
// clang-format on

using simplifications = boost::mp11::mp_transform<finish_sums, accumulating_operators>;

/// What does not depend on the operators.
template <class = void> struct container {
  static constexpr std::string_view format = "TOSA";

  static bool recognises(byte_view data) { return is_tosa(data) || is_tosa_dialect(data); }
  static file read(byte_view data);
  static tflite::file outline(file const& source);
  static bytes write(file const& source, program const& compiled, memory_system const& system) {
    return tfl::container<>::write(outline(source), compiled, system);
  }
};

template <class Unused> file container<Unused>::read(byte_view data) { return read_file(data); }

/// Marks the tensors that end up as indices or as shifts.
inline void bound_operands(file const& source, tflite::subgraph& main) {
  constexpr auto moves = std::to_array<std::string_view>({"CAST", "IDENTITY", "RESHAPE", "SLICE", "TILE", "TRANSPOSE"});
  for (operation const& op : source.operations | std::views::reverse) {
    if (op.inputs.empty() || op.outputs.empty()) continue;
    tensor_type const& first = source.tensors[op.inputs[0]].type;
    std::int64_t const inherited = main.tensors[op.outputs[0]].bound;
    if (inherited > 0 && std::ranges::count(moves, op.name) != 0) main.tensors[op.inputs[0]].bound = inherited;
    if (op.inputs.size() < 2) continue;
    if (op.name.ends_with("_SHIFT")) main.tensors[op.inputs[1]].bound = std::int64_t{8} * size_bytes(first.element);
    if ((op.name == "GATHER" || op.name == "SCATTER") && first.rank() > 1)
      main.tensors[op.inputs[1]].bound = first.shape[1];
  }
}

template <class Unused> tflite::file container<Unused>::outline(file const& source) {
  tflite::subgraph main{.inputs = source.inputs, .outputs = output_tensors(source)};
  for (tensor const& each : source.tensors) {
    main.tensors.push_back(tfl::tensor_for(each.type));
    main.tensors.back().name = each.name;
  }
  for (int const output : source.outputs) main.tensors.push_back(main.tensors[output]);
  for (operation const& op : source.operations)
    main.operations.push_back({.builtin_code = tflite::custom_builtin_code,
                               .custom_code = op.name,
                               .inputs = op.inputs,
                               .outputs = op.outputs});
  bound_operands(source, main);
  return {.subgraphs = {std::move(main)}, .buffers = {byte_view{}}, .outlined = source.content};
}

/// To add an operator: `basic_front_end<list<my_operator, tosa::operators>>`.
template <class Operators> struct basic_front_end : container<> {
  using operators = Operators;
  using simplifications = tosa::simplifications;

  static source_model import(file const& source) { return import_model<Operators>(source); }
};

struct front_end : basic_front_end<tosa::operators> {};

}  // namespace npuc::tosa
