// AVERAGE_POOL_2D, MAX_POOL_2D and MEAN.
#pragma once

#include <npuc/nnapi/ops/window.hpp>
#include <npuc/tflite/ops/pool.hpp>
#include <npuc/tflite/ops/reduce.hpp>

namespace npuc::nnapi {

template <class Source> struct pool_2d {
  static constexpr std::int32_t code = operation_code(Source::builtin);

  template <class Hal> static void convert(call<Hal>& op) {
    window_arguments const given(op, {.own_scalars = 2});
    tfl::sliding const& window = given.window;
    // No window may lie wholly in the padding.
    auto const past = [](int one, int other) { return std::min(std::max(one, other), INT32_MAX - 1) + 1; };
    int const width = op.integer(given.first_own_slot, "filter width", past(window.left, window.right));
    int const height = op.integer(given.first_own_slot + 1, "filter height", past(window.top, window.bottom));
    operand const x = given.image(op);
    operand const y = given.output(op, x, given.slid(x, height, width, x.type.depth()));
    y.expect_quantisation_of(x);
    given.define(op.ir, y, op.ir.legalize(Source{{}, window, height, width, given.fused}, {x}, y.type));
  }
};

using average_pool_2d = pool_2d<tfl::average_pool_2d>;
using max_pool_2d = pool_2d<tfl::max_pool_2d>;

struct mean {
  static constexpr std::int32_t code = operation_code("MEAN");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({3});
    operand const x = op.input(0, {}, activations());
    operand const axes = op.input(1, "axes", {tensor_int32});
    per_axis<bool> const is_reduced = named_axes(axes, x.type.rank());
    extents kept = extents_of(x.type.shape);
    for (int axis = 0; axis < x.type.rank(); ++axis)
      if (is_reduced[axis]) kept[axis] = 1;
    bool const keeps_axes = op.integer(2, "keep_dims") > 0;
    operand const y = op.output_in_units_of(x, keeps_axes ? kept : without_axes(x.type.shape, is_reduced));
    op.ir.define(y, op.ir.legalize(tfl::mean{}, {x, axes}, y.type));
  }
};

}  // namespace npuc::nnapi
