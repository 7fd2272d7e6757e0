// The functions of one tensor: the RELUs, ELU, HARD_SWISH, LOGISTIC, TANH, SOFTMAX and LOGICAL_NOT.
#pragma once

#include <npuc/nnapi/ops/common.hpp>
#include <npuc/tflite/ops/curves.hpp>
#include <npuc/tflite/ops/logic.hpp>
#include <npuc/tflite/ops/rectifiers.hpp>
#include <npuc/tflite/ops/softmax.hpp>
#include <npuc/tflite/ops/squash.hpp>

#include <numeric>

namespace npuc::nnapi {

/// The 256 codes of a quantised output must cover the reals from `least` to 1.
inline void expect_span(operand const& output, int least) {
  output.expect_quantisation((1.0 - least) / 256, lowest(output.type.element) - 128 * least);
}

/// `Op` may hide `takes` and `check` with its own.
template <class Op, class Source> struct activation {
  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({1});
    operand const x = op.input(0, {}, Op::takes());
    operand const y = op.output_like(x);
    Op::check(x, y);
    op.ir.define(y, op.ir.legalize(Source{}, {x}, y.type));
  }

  static operand_codes takes() { return activations(); }
  static void check(operand const& /*input*/, operand const& /*output*/) {}
};

template <class Source, std::int32_t Code> struct rectifier : activation<rectifier<Source, Code>, Source> {
  static constexpr std::int32_t code = Code;
  static void check(operand const& input, operand const& output) { output.expect_quantisation_of(input); }
};

using relu = rectifier<tfl::relu, operation_code("RELU")>;
using relu1 = rectifier<tfl::relu_n1_to_1, operation_code("RELU1")>;
using relu6 = rectifier<tfl::relu6, operation_code("RELU6")>;

template <class Source> struct squash : activation<squash<Source>, Source> {
  static constexpr std::int32_t code = operation_code(Source::builtin);
  static void check(operand const& /*input*/, operand const& output) { expect_span(output, Source::is_tanh ? -1 : 0); }
};

using logistic = squash<tfl::logistic>;
using tanh = squash<tfl::tanh>;

struct hard_swish : activation<hard_swish, tfl::hard_swish> {
  static constexpr std::int32_t code = operation_code("HARD_SWISH");
};

struct logical_not : activation<logical_not, tfl::logical_not> {
  static constexpr std::int32_t code = operation_code("LOGICAL_NOT");
  static operand_codes takes() { return {tensor_bool8}; }
};

struct elu {
  static constexpr std::int32_t code = operation_code("ELU");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({2});
    operand const x = op.input(0, {}, float_tensors());
    operand const y = op.output_like(x);
    float const alpha = op.number(1, "alpha", real_scalar_for(x));
    op.ir.define(y, real::apply(op.ir.b(), {.kind = real::curve::elu, .alpha = alpha}, op.ir.value_of(x)));
  }
};

struct softmax {
  static constexpr std::int32_t code = operation_code("SOFTMAX");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts(is_from_hal_1_2<Hal> ? std::vector{2, 3} : std::vector{2});
    operand const x = op.input(0, {}, activations());
    operand const y = op.output_like(x);
    expect_span(y, 0);
    float const beta = op.number(1, "beta", real_scalar_for(x));
    op.declared_input(1, "beta").expect(beta > 0, "must be positive, but it is {}", beta);

    // The source operator works along the last axis.
    per_axis<int> swapped(x.type.rank());
    std::iota(swapped.begin(), swapped.end(), 0);
    if (op.input_count() == 3) std::swap(swapped[op.axis(2, x.type.rank())], swapped.back());
    operand const rows = op.ir.holding(x, nn::transpose(op.ir.b(), op.ir.value_of(x), swapped));
    value const made = op.ir.legalize(tfl::softmax{{}, beta}, {rows}, {y.type.element, rows.type.shape, y.type.quant});
    op.ir.define(y, nn::transpose(op.ir.b(), made, swapped));
  }
};

}  // namespace npuc::nnapi
