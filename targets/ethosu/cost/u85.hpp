// The rates and buffers of U85. `u55_timing` says what each member means.
#pragma once

#include <npuc/targets/ethosu/cost/kernel.hpp>

#include <algorithm>
#include <array>
#include <bit>

namespace npuc::ethosu {

struct u85_timing {
  static constexpr int jobs_in_flight = 8;

  static read_buffers buffers(npu_config const& config) {
    return {.streamed = dma_buffer_bytes(config),
            .windowed = by_macs<int>(config, {1664, 2048, 2048, 4096, 4096}),
            .weights = by_macs<int>(config, {2048, 2048, 4096, 6656, 8192}),
            .fast_weights = by_macs<int>(config, {2048, 2048, 4096, 3328, 4096}),
            .scales = 256};
  }

  static int slice_depth(operation const& op, block_config const& blocks, npu_config const& config) {
    int const element = size_bytes(op.ifm.type);
    if (blocks.part_kernel) return 16;
    if (element == 4 || (!op.sparse && blocks.microblock.c == 16 && config.macs <= 256)) return 32;
    return op.sparse && element == 1 ? 128 : 64;
  }

  static extent microblock(operation const& /*op*/, block_config const& blocks, npu_config const& /*config*/) {
    return blocks.microblock;
  }

  /// The MAC array skips empty taps and channels, but the decoders must produce them.
  static auto mac_rate(operation const& op, block_config const& blocks, npu_config const& config, int taps) {
    int const depth = op.ifm.shape.c, group = blocks.microblock.c;
    bool const mixes = mixes_depth(op.code);
    double const steps = 1.0 * taps * size_bytes(op.ifm.type) * (mixes ? whole_units(depth, op.sparse ? 16 : 8) : 1);
    double channel_cycles = 0, group_cycles = 0;  // of decoding
    if (op.weights[0].length > 0) {
      bool const fast = op.format == weight_format::fast;
      double const decoders = fast ? 1 : config.cores;
      if (!fast) channel_cycles = 1.0 * taps * (mixes ? whole_units(depth, op.sparse ? 2 : 1) : 1) / (8 * decoders);
      group_cycles = padded_weights(op, blocks, config, taps) * group / (32 * decoders);
    }
    return [=](double places, int channels) {
      return std::max(whole_units(channels, group) * std::max(steps * places, group_cycles), channels * channel_cycles);
    };
  }

  static double output_rate(operation const& op, npu_config const& config) {
    int const from = size_bytes(op.ifm.type), to = size_bytes(op.ofm.type);
    bool const binary32 = is_elementwise(op.code) && op.ifm2.where != storage::none && from == 4;
    bool const unstored32 = op.ofm.where != storage::memory && (from == 4 || to == 4);
    bool const reordered = op.transpose != axis_order::hwc || op.reverse != reversal::none;
    if (op.code == opcode::div) return 33;
    if (unstored32 || (binary32 && to < 4)) return 128.0 / config.macs;
    if (to == 8) return by_macs<double>(config, {1, 0.5, 0.5, 0.5, 0.25});
    if (binary32) return by_macs<double>(config, {1, 0.5, 0.25, 0.25, 0.125});
    double const least = (reordered ? 128.0 : 64.0) / config.macs;
    if (to == 1) return least;
    return std::max(least, to / (config.macs == 2048 ? 32.0 : 16.0));  // the port's width
  }

  /// What bypasses the MAC array does not wait for a whole block.
  static double handover_elements(operation const& op, extent block, npu_config const& config) {
    auto const whole = static_cast<double>(block.volume());
    return is_streamed(op.code) ? std::min(whole, 1.0 * dma_buffer_bytes(config) / size_bytes(op.ifm.type)) : whole;
  }

  static double accumulator_conflict(operation const& op, extent block, extent microblock, npu_config const& config) {
    if (op.code != opcode::conv) return 0;
    double const bytes = accumulator_bytes(op, block, microblock);
    return std::clamp(2 - config.buffers.accumulators / bytes, 0.0, 1.0);
  }

  static double accumulator_bytes(operation const& op, extent block, extent microblock) {
    double const places = 1.0 * whole_units(block.h, microblock.h) * whole_units(block.w, microblock.w);
    return places * microblock.h * microblock.w * round_up(block.c, 16) * (op.wide_accumulator ? 8 : 4);
  }

private:
  /// The entry for 128, 256, 512, 1024 or 2048 MACs.
  template <class T> static T by_macs(npu_config const& config, std::array<T, 5> const& entries) {
    return entries.at(std::countr_zero(static_cast<unsigned>(config.macs / 128)));
  }

  /// The weights of one output channel in the stream, padding included.
  static double padded_weights(operation const& op, block_config const& blocks, npu_config const& config, int taps) {
    int const depth = op.ifm.shape.c;
    if (!mixes_depth(op.code)) return ceil_div(taps, 10) * by_macs<int>(config, {10, 10, 12, 16, 16});
    if (!blocks.part_kernel) return 1.0 * taps * round_up(depth, slice_depth(op, blocks, config));
    if (op.sparse) return 1.0 * round_up(taps, 10) * round_up(depth, 16);
    return size_bytes(op.ifm.type) == 1 ? 1.0 * round_up(taps, 5) * round_up(depth, 16)
                                        : 1.0 * round_up(taps, 10) * round_up(depth, 8);
  }
};

}  // namespace npuc::ethosu
