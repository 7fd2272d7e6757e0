// The rules that suit core operators to the NPU, those that take them to kernels, and those that then join kernels.
#pragma once

#include <npuc/passes/legalize/expand_arg_max.hpp>
#include <npuc/passes/legalize/expand_depth_multiplier.hpp>
#include <npuc/passes/legalize/expand_fraction.hpp>
#include <npuc/passes/legalize/expand_padded_average.hpp>
#include <npuc/passes/legalize/expand_resize.hpp>
#include <npuc/passes/legalize/expand_softmax.hpp>
#include <npuc/passes/legalize/expand_wrapping.hpp>
#include <npuc/passes/legalize/fit_windows.hpp>
#include <npuc/passes/legalize/reduce_by_halves.hpp>
#include <npuc/passes/optimize/absorb_padding.hpp>
#include <npuc/passes/optimize/compose_views.hpp>
#include <npuc/passes/optimize/fold_elementwise.hpp>
#include <npuc/passes/optimize/merge_slices.hpp>
#include <npuc/passes/optimize/plan_copies.hpp>
#include <npuc/passes/optimize/prune_channels.hpp>
#include <npuc/passes/optimize/rejoin_slices.hpp>
#include <npuc/targets/ethosu/lower/activation.hpp>
#include <npuc/targets/ethosu/lower/elementwise.hpp>
#include <npuc/targets/ethosu/lower/fit_sum.hpp>
#include <npuc/targets/ethosu/lower/fuse.hpp>
#include <npuc/targets/ethosu/lower/matrix_product.hpp>
#include <npuc/targets/ethosu/lower/narrow_sum.hpp>
#include <npuc/targets/ethosu/lower/prelu.hpp>
#include <npuc/targets/ethosu/lower/reduce.hpp>
#include <npuc/targets/ethosu/lower/shuffle.hpp>
#include <npuc/targets/ethosu/lower/wide.hpp>
#include <npuc/targets/ethosu/lower/windowed.hpp>
#include <npuc/targets/ethosu/ops/gather.hpp>
#include <npuc/targets/ethosu/support/limits.hpp>

namespace npuc::ethosu {

// clang-format off
using optimisations = list<
    absorb_paddings<convolution_limits::padding>,
    prune_channels<nn::conv>,
    prune_channels<nn::matmul>>;

using lowerings = list<
    elementwise_folds,
    finish_wide_results,

    expand_depth_multiplier,
    expand_padded_average<pool_limits>,
    fit_windows<nn::conv, convolution_limits>,
    fit_windows<nn::depthwise, convolution_limits>,
    separate_maximum<pool_limits>,
    fit_windows<nn::pool, pool_limits>,
    lower_weighted<nn::conv>,
    lower_weighted<nn::depthwise>,
    lower_weighted<nn::matmul>,
    lower_pool,
    product_lowerings,
    lower_resize,
    resize_by_phases,
    resize_by_elements,

    expand_softmax,
    reduce_min_by_max,
    lower_reduce,
    reduce_by_halves,
    lower_arg_max,
    expand_arg_max,
    lower_prelu,
    expand_prelu,
    centre_wide_sum,
    lower_sum,
    lower_binary,
    fit_sum,
    widen_binary,
    lower_bitwise,
    expand_wrapping,
    widen_offset_input,
    lower_rescale,
    widen_to_64_bits,
    rescale_by_product,
    lower_leading_zeros,
    lower_table,
    expand_fraction,
    lower_squash,
    lower_gather>;

using fusions = list<
    compose_views,
    rejoin_slices,
    fuse_clamp,
    fuse_byte_table,
    spread_byte_table,
    fuse_wide_table,
    fuse_curve,
    narrow_operand_scales,
    merge_slices<kernel_op>,

    interleave_by_transposing,
    shuffle_by_convolution,
    store_between_views>;
// clang-format on

}  // namespace npuc::ethosu
