// The rules that take core operators to kernels, and those that then join kernels.
#pragma once

#include <npuc/passes/legalize/expand_depth_multiplier.hpp>
#include <npuc/passes/legalize/expand_softmax.hpp>
#include <npuc/passes/optimize/compose_views.hpp>
#include <npuc/passes/optimize/merge_slices.hpp>
#include <npuc/targets/ethosu/lower/activation.hpp>
#include <npuc/targets/ethosu/lower/elementwise.hpp>
#include <npuc/targets/ethosu/lower/windowed.hpp>

namespace npuc::ethosu {

// clang-format off
using lowerings = list<
    expand_depth_multiplier,
    lower_weighted<nn::conv>,
    lower_weighted<nn::depthwise>,
    lower_weighted<nn::matmul>,
    lower_pool,

    expand_softmax,
    lower_sum,
    lower_binary,
    lower_rescale,
    lower_leading_zeros,
    lower_table,
    lower_squash>;

using fusions = list<
    compose_views,
    fuse_table,
    fuse_curve,
    merge_slices<kernel_op>>;
// clang-format on

}  // namespace npuc::ethosu
