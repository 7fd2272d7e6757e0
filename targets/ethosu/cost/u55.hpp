// The rates and buffers of U55 and U65. The members are also the list of what a family's timing must supply.
#pragma once

#include <npuc/targets/ethosu/cost/kernel.hpp>

#include <algorithm>
#include <array>
#include <bit>

namespace npuc::ethosu {

struct u55_timing {
  /// How many jobs can be between their request for input and their end in the MAC array.
  static constexpr int jobs_in_flight = 4;

  static read_buffers buffers(npu_config const& config) {
    int const each = 2048 * config.cores;
    return {.streamed = each, .windowed = each, .weights = each, .fast_weights = each, .scales = 256 * config.cores};
  }

  /// The input channels that an operation which mixes depth takes at a time.
  static int slice_depth(operation const& op, block_config const& blocks, npu_config const& /*config*/) {
    return blocks.part_kernel || size_bytes(op.ifm.type) == 2 ? 16 : 32;
  }

  /// What the MAC array computes in one step. A 2x2 array lies flat for a convolution of one row.
  static extent microblock(operation const& op, block_config const& /*blocks*/, npu_config const& config) {
    bool const one_row = op.code == opcode::conv && op.ofm.shape.h == 1 && op.y.taps == 1 && op.ofm.shape.w % 2 == 0;
    return one_row && config.microblock.h == 2 ? extent{1, 4, config.microblock.c} : config.microblock;
  }

  /// For one piece of the kernel: a function from a block's microblock places and channels to its MAC cycles.
  static auto mac_rate(operation const& op, block_config const& blocks, npu_config const& config, int taps) {
    struct rate {
      int group_channels;
      double repeats, steps, step_cycles;
      double decode_cycles, stall_cycles;  // of one step; a block of one place stalls between its steps

      double operator()(double places, int channels) const {
        double const groups = whole_units(channels, group_channels);
        double const stalls = groups == 1 ? steps : (steps - 1) * groups;
        return repeats * (steps * groups * std::max(decode_cycles, step_cycles * places) +
                          (places > 1 ? 0 : stalls * stall_cycles));
      }
    };
    int const element = size_bytes(op.ifm.type), depth = op.ifm.shape.c;
    int const group = config.microblock.c * config.cores;
    auto const weighted = [&](int repeats, int steps, int step_cycles) {
      return rate{group, 1.0 * repeats, 1.0 * steps, 1.0 * step_cycles, 4.0 * config.microblock.c, stall(op, config)};
    };
    if (op.code == opcode::depthwise) return weighted(1, ceil_div(taps, 4), 4 * element);
    if (!mixes_depth(op.code)) return rate{group, 1, 1.0 * std::max(4, taps), 1.0 * element, 0, 0};
    if (blocks.part_kernel) return weighted(ceil_div(depth, 8), ceil_div(taps * element, 4), 4);
    return weighted(whole_units(depth, slice_depth(op, blocks, config)), taps, 4);
  }

  /// Cycles of the output stage for each element.
  static double output_rate(operation const& op, npu_config const& config) {
    int const column = std::countr_zero(static_cast<unsigned>(config.macs / 32));
    double const table_rate = 1.0 / config.cores;
    return std::max(output_rates(op).at(column), op.function == activation::none ? 0 : table_rate);
  }

  /// The elements that one stage hands to the next at a time.
  static double handover_elements(operation const& /*op*/, extent block, npu_config const& /*config*/) {
    return static_cast<double>(block.volume());
  }

  /// The share of a block that waits for the accumulators of the block before. SHRAM always holds two blocks.
  static double accumulator_conflict(operation const& /*op*/, extent /*block*/, extent /*microblock*/,
                                     npu_config const& /*config*/) {
    return 0;
  }

private:
  static double stall(operation const& op, npu_config const& config) {
    if (config.macs == 32) return op.wide_accumulator ? 7 : 3;
    return op.wide_accumulator && config.macs <= 128 ? 3 : 2;
  }

  /// For 32, 64, 128, 256 and 512 MACs.
  static std::array<double, 5> output_rates(operation const& op) {
    bool const adds = op.code == opcode::add || op.code == opcode::sub;
    if (is_elementwise(op.code) && size_bytes(op.ifm.type) == 4) {
      if (op.ifm2.where == storage::none) return {2, 1, 0.75, 0.625, 0.3125};
      return {3, 1.5, 1.25, 1.125, 0.5625};
    }
    if (op.code == opcode::mul && size_bytes(op.ofm.type) == 4) return {3, 1.5, 0.75, 0.5, 0.25};
    if (op.code == opcode::mul || (op.wide_accumulator && !is_elementwise(op.code)))
      return {3, 1.5, 0.75, 0.375, 0.1875};
    if (adds && op.ifm_scale.lift + op.ifm2_scale.lift > 0) return {6, 3, 1.5, 0.75, 0.375};
    if (adds) return {4, 2, 1, 0.5, 0.25};
    if (op.code == opcode::max_pool) return {1, 0.5, 0.25, 0.125, 0.0625};
    return {2, 1, 0.5, 0.25, 0.125};
  }
};

}  // namespace npuc::ethosu
