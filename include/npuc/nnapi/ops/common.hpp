// What the converters share: sets of operand types, and fused activations.
#pragma once

#include <npuc/nnapi/call.hpp>
#include <npuc/ops/pad.hpp>
#include <npuc/tflite/ops/common.hpp>

namespace npuc::nnapi {

using enum operand_code;

inline operand_codes float_tensors() { return {tensor_float32, tensor_float16}; }
inline operand_codes quantised_tensors() { return {tensor_quant8_asymm, tensor_quant8_asymm_signed}; }

/// The tensors that networks compute with, and these others.
inline operand_codes activations(operand_codes others = {}) {
  others.insert(others.begin(), {tensor_float32, tensor_float16, tensor_quant8_asymm, tensor_quant8_asymm_signed});
  return others;
}

/// The type of a real scalar that goes with a tensor.
inline operand_code real_scalar_for(operand const& tensor) { return tensor.is_half() ? float16 : float32; }

/// NNAPI numbers them as TFLite does.
template <class Hal> tfl::fused_function fused_activation(call<Hal>& op, int slot) {
  return static_cast<tfl::fused_function>(op.integer(slot, "activation", 0, 3));
}

/// The axes that a constant list names. A negative one counts from the end.
inline per_axis<bool> named_axes(operand const& axes, int rank) {
  axes.expect_rank(1);
  per_axis<bool> is_named(rank);
  for (std::int64_t const axis : axes.elements()) {
    axes.expect(axis >= -rank && axis < rank, "must name axes from {} to {}, but it names {}", -rank, rank - 1, axis);
    is_named[(axis + rank) % rank] = true;
  }
  return is_named;
}

/// A shape without some axes. NNAPI keeps one element as [1].
inline extents without_axes(shape const& sizes, per_axis<bool> const& is_dropped) {
  extents kept;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    if (!is_dropped[axis]) kept.push_back(sizes[axis]);
  return kept.empty() ? extents{1} : kept;
}

inline extents padded(shape const& sizes, per_axis<nn::margin> const& margins) {
  extents grown = extents_of(sizes);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis)
    grown[axis] += std::int64_t{margins[axis].before} + margins[axis].after;
  return grown;
}

}  // namespace npuc::nnapi
