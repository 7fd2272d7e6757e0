// The operations of two tensors that broadcast: ADD, SUB, MUL, MAXIMUM, MINIMUM, PRELU, LOGICAL_AND and LOGICAL_OR.
#pragma once

#include <npuc/nnapi/ops/common.hpp>
#include <npuc/tflite/ops/arithmetic.hpp>
#include <npuc/tflite/ops/quantize.hpp>
#include <npuc/tflite/ops/rectifiers.hpp>

namespace npuc::nnapi {

struct broadcast_operands {
  operand first, second, output;

  template <class Hal>
  broadcast_operands(call<Hal>& op, operand_codes const& allowed)
      : first(op.input(0, {}, allowed)), second(op.input(1, {}, {first.code})),
        output(op.output_like(first, common_shape())) {}

private:
  [[nodiscard]] extents common_shape() const {
    std::optional<shape> const sizes = nn::common_shape(first.type.shape, second.type.shape);
    second.expect(sizes.has_value(), "must broadcast with the shape [{}], but it has [{}]",
                  fmt::join(first.type.shape, ", "), fmt::join(second.type.shape, ", "));
    return extents_of(sizes.value());
  }
};

template <class Source> struct arithmetic {
  static constexpr std::int32_t code = operation_code(Source::builtin);

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({3});
    auto const [x, y, result] = broadcast_operands(op, activations({tensor_int32}));
    tfl::fused_function const fused = fused_activation(op, 2);
    op.declared_input(2, "activation")
        .expect(x.code != tensor_int32 || fused == tfl::fused_function::none, "must be NONE for TENSOR_INT32");
    op.ir.define(result, op.ir.legalize(Source{{}, fused}, {x, y}, result.type));
  }
};

using add = arithmetic<tfl::add>;
using sub = arithmetic<tfl::sub>;
using mul = arithmetic<tfl::mul>;

/// Unlike TFLite's, they first bring both inputs to the output's scale.
template <class Source> struct extreme {
  static constexpr std::int32_t code = operation_code(Source::builtin);

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({2});
    broadcast_operands given(op, activations({tensor_int32}));
    tensor_type const& result = given.output.type;
    for (operand* const input : {&given.first, &given.second}) {
      if (!result.quant || *input->type.quant == *result.quant) continue;
      tensor_type const rescaled{result.element, input->type.shape, result.quant};
      *input = op.ir.holding(*input, op.ir.legalize(tfl::quantize{}, {*input}, rescaled));
    }
    op.ir.define(given.output, op.ir.legalize(Source{}, {given.first, given.second}, result));
  }
};

using maximum = extreme<tfl::maximum>;
using minimum = extreme<tfl::minimum>;

struct prelu {
  static constexpr std::int32_t code = operation_code("PRELU");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({2});
    auto const [x, alpha, result] = broadcast_operands(op, activations());
    op.ir.define(result, op.ir.legalize(tfl::prelu{}, {x, alpha}, result.type));
  }
};

/// Any byte but 0 is true, so the result is clamped.
template <nn::arithmetic Kind> struct connective {
  static constexpr std::int32_t code = operation_code(Kind == nn::arithmetic::max ? "LOGICAL_OR" : "LOGICAL_AND");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({2});
    auto const [x, y, result] = broadcast_operands(op, {tensor_bool8});
    value const first = op.ir.value_of(x);
    value const second = op.ir.value_of(y);
    op.ir.define(result,
                 nn::formula(op.ir.b()).apply({.kind = Kind, .output = {0, 0, 1}}, first, second, result.type.element));
  }
};

using logical_and = connective<nn::arithmetic::min>;
using logical_or = connective<nn::arithmetic::max>;

}  // namespace npuc::nnapi
