// The registers that only resizing, and a convolution whose streams are made at run time, need.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <bit>
#include <numeric>
#include <utility>

namespace npuc::ethosu {

inline void set_up_resize(operation& made, op_ref<kernel_op> const& op) {
  auto const in_lowest_terms = [](nn::sampling_axis const& along) {
    int const common = std::gcd(std::gcd(along.step, along.offset), nn::sampling_axis::unit);
    return resize_axis{nn::sampling_axis::unit / common, along.step / common, along.offset / common};
  };
  made.resize_y = in_lowest_terms(op->resize_y);
  made.resize_x = in_lowest_terms(op->resize_x);
  // The unit does not divide, and it hands on its sums shifted left by 16 bits.
  made.ofm_scale = {1, 16 + std::countr_zero(static_cast<unsigned>(made.resize_y.scale * made.resize_x.scale)),
                    round_mode::symmetric};
  shape const from = op.type(kernel_op::input).shape;
  made.ifm.shape = {from[1], from[2], from[3]};
}

/// The streams' order is depth-first, for one block that takes every channel.
inline void set_up_streams(operation& made, op_ref<kernel_op> const& op, npu_config const& config) {
  for (int at = 0, begin = 0; int const end : op->stream_ends) {
    byte_range& stream = at < config.cores ? made.weights[at] : made.scales[at - config.cores];
    if (end > begin) stream = {0, begin, end - begin};
    begin = end;
    ++at;
  }
  made.blocks = {{1, 1, round_up(op.result_type().depth(), config.cores * config.microblock.c)}, config.microblock};
}

}  // namespace npuc::ethosu
