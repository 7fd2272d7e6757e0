// The core level: operators that know neither the source format nor the target. Values are immutable integers, and
// every multiplier, zero point and rounding is explicit.
#pragma once

#include <npuc/ops/bitwise.hpp>
#include <npuc/ops/elementwise.hpp>
#include <npuc/ops/gather_rows.hpp>
#include <npuc/ops/matrix_product.hpp>
#include <npuc/ops/pad.hpp>
#include <npuc/ops/pool.hpp>
#include <npuc/ops/prelu.hpp>
#include <npuc/ops/reduce.hpp>
#include <npuc/ops/resize.hpp>
#include <npuc/ops/scan.hpp>
#include <npuc/ops/softmax.hpp>
#include <npuc/ops/state.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/ops/weighted.hpp>

namespace npuc::nn {

/// Those that `bufferize` turns into addresses and loops, so that no target has to lower them.
using structural_ops = list<builtin_ops, view, concat, scan, state_read, state_write>;

using core_ops =
    list<view, concat, scan, state_read, state_write, conv, depthwise, matmul, matrix_product, pool, resize, sum,
         binary, bitwise, rescale, leading_zeros, table, squash, softmax, prelu, reduce, arg_max, gather_rows>;

}  // namespace npuc::nn
