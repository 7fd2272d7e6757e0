// The .tflite front end.
#pragma once

#include <npuc/tflite/container.hpp>
#include <npuc/tflite/import.hpp>
#include <npuc/tflite/ops/arithmetic.hpp>
#include <npuc/tflite/ops/batch_matmul.hpp>
#include <npuc/tflite/ops/blocks.hpp>
#include <npuc/tflite/ops/cast.hpp>
#include <npuc/tflite/ops/concatenation.hpp>
#include <npuc/tflite/ops/convolution.hpp>
#include <npuc/tflite/ops/curves.hpp>
#include <npuc/tflite/ops/div.hpp>
#include <npuc/tflite/ops/fully_connected.hpp>
#include <npuc/tflite/ops/gather.hpp>
#include <npuc/tflite/ops/logic.hpp>
#include <npuc/tflite/ops/lstm.hpp>
#include <npuc/tflite/ops/pad.hpp>
#include <npuc/tflite/ops/pool.hpp>
#include <npuc/tflite/ops/quantize.hpp>
#include <npuc/tflite/ops/rectifiers.hpp>
#include <npuc/tflite/ops/reduce.hpp>
#include <npuc/tflite/ops/repeat.hpp>
#include <npuc/tflite/ops/reshape.hpp>
#include <npuc/tflite/ops/resize.hpp>
#include <npuc/tflite/ops/roots.hpp>
#include <npuc/tflite/ops/shape.hpp>
#include <npuc/tflite/ops/slice.hpp>
#include <npuc/tflite/ops/softmax.hpp>
#include <npuc/tflite/ops/split.hpp>
#include <npuc/tflite/ops/squash.hpp>
#include <npuc/tflite/ops/strided_slice.hpp>
#include <npuc/tflite/ops/svdf.hpp>
#include <npuc/tflite/ops/transpose.hpp>
#include <npuc/tflite/ops/transpose_conv.hpp>
#include <npuc/tflite/tabulate_floats.hpp>

namespace npuc::tfl {

// clang-format off
using weighted_operators = list<
    average_pool_2d,
    batch_matmul,
    conv_2d,
    depthwise_conv_2d,
    fully_connected,
    max_pool_2d,
    resize_bilinear,
    resize_nearest_neighbor,
    transpose_conv>;

using element_operators = list<
    add, sub, mul, div, squared_difference, minimum, maximum, neg,
    relu, relu6, relu_0_to_1, relu_n1_to_1, leaky_relu, prelu, abs,
    logistic, tanh, softmax, exp, log, elu, gelu, hard_swish, sqrt, rsqrt,
    square, sin, cos, floor, ceil, round,
    quantize, dequantize, cast,
    comparisons, logical_and, logical_or, logical_not, select_op, select_v2,

    // Reductions
    mean, sum, reduce_max, reduce_min, reduce_all, reduce_any, arg_max, arg_min>;

using rearranging_operators = list<
    batch_to_space_nd,
    broadcast_to,
    concatenation,
    depth_to_space,
    expand_dims,
    fill,
    gather,
    mirror_pad,
    pack_op,
    pad,
    pad_v2,
    rank_op,
    reshape,
    reverse_v2,
    scatter_nd,
    shape_op,
    slice_op,
    space_to_batch_nd,
    space_to_depth,
    split,
    split_v,
    squeeze,
    strided_slice,
    tile,
    transpose_op,
    unpack_op>;

using recurrent_operators = list<
    lstm,
    sequence_lstm,
    svdf>;
// clang-format on

using operators = list<weighted_operators, element_operators, rearranging_operators, recurrent_operators>;

/// Rules on several source operators at once, which apply before placement.
using simplifications = list<tabulate_floats>;

/// To add an operator: `basic_front_end<list<my_operator, tfl::operators>>`.
template <class Operators> struct basic_front_end : container<> {
  using operators = Operators;
  using simplifications = tfl::simplifications;
  template <class Ops> using verdict_on = verdict_on_reading<Ops>;

  static source_model import(tflite::file const& source) { return import_model<Operators>(source); }
};

struct front_end : basic_front_end<tfl::operators> {};

}  // namespace npuc::tfl
