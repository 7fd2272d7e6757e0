// QUANTIZE and DEQUANTIZE. In NNAPI one side of each is always a float, so no target runs them, and TFLite's
// operators stay in the graph as they are, for the evaluator.
#pragma once

#include <npuc/nnapi/ops/common.hpp>
#include <npuc/tflite/ops/quantize.hpp>

namespace npuc::nnapi {

struct quantize {
  static constexpr std::int32_t code = operation_code("QUANTIZE");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({1});
    operand const x = op.input(0, {}, float_tensors());
    operand const y = op.output(0, {}, quantised_tensors(), extents_of(x.type.shape));
    op.ir.define(y, op.ir.b().add(tfl::quantize{}, {op.ir.value_of(x)}, y.type));
  }
};

struct dequantize {
  static constexpr std::int32_t code = operation_code("DEQUANTIZE");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({1});
    operand const x = op.input(
        0, {}, {tensor_quant8_asymm, tensor_quant8_asymm_signed, tensor_quant8_symm, tensor_quant8_symm_per_channel});
    operand const y = op.output(0, {}, float_tensors(), extents_of(x.type.shape));

    // The source operator takes one scale. So it only removes the zero point, and a product applies the scales.
    builder& b = op.ir.b();
    tensor_type unscaled = x.type;
    unscaled.quant = std::make_shared<quantisation const>(quantisation{{1}, {x.type.zero_point()}});
    value const steps = b.add(tfl::dequantize{}, {op.ir.labelled(op.ir.value_of(x), unscaled)}, y.type);
    shape const each = with_axis(shape(x.type.rank(), 1), x.quant.axis, static_cast<int>(x.quant.scales.size()));
    op.ir.define(y, real::apply(b, real::arithmetic::mul, steps, real::constant_of(b, each, x.quant.scales)));
  }
};

}  // namespace npuc::nnapi
