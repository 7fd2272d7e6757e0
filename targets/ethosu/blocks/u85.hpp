// Which microblocks and blocks a U85 can run. The first link of a chain decides for all.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/blocks/choose.hpp>
#include <npuc/targets/ethosu/cost/u85.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace npuc::ethosu {

struct u85_blocks {
  static constexpr extent largest{128, 128, 1024};

  /// What bypasses the MAC array takes the same time with any microblock, so it gets only the first.
  static traversals ways_to_run(operation const& op, npu_config const& config) {
    traversals ways;
    for (extent const unit : microblocks(config)) {
      if (allows(op, unit, false, config)) ways.push_back({step_of(op, unit), unit, false});
      if (is_streamed(op.code) && !ways.empty()) break;
      if (op.code == opcode::conv && !weights_are_ifm2(op) && allows(op, unit, true, config))
        ways.push_back({step_of(op, unit), unit, true});
    }
    return ways;
  }

  /// An elementwise block has no known limit. It is kept to what a convolution could hand it in a chain.
  static bool fits(operation const& op, block_config const& blocks, npu_config const& config) {
    extent const block = blocks.block;
    if (is_resize(op.code)) {
      int const columns = config.buffers.chaining / (96 * size_bytes(op.ifm.type)) - 2;
      return block.h == 1 && block.c <= 16 &&
             (block.w - 1) * op.resize_x.step <= std::max(0, columns) * op.resize_x.scale;
    }
    if (op.reverse == reversal::c && block.c > 16) return false;
    if (stored_axes(op.transpose)[2] != 2 && block.c > largest.w) return false;
    return u85_timing::accumulator_bytes(op, block, blocks.microblock) <= config.buffers.accumulators &&
           (is_elementwise(op.code) || input_bytes(op, blocks, config) <= config.buffers.input);
  }

private:
  /// The flat one comes first, so that rows of vectors tend to keep one microblock from operation to operation.
  static boost::container::static_vector<extent, 3> microblocks(npu_config const& config) {
    switch (config.macs) {
    case 128: return {{1, 2, 8}, {1, 1, 16}};
    case 256: return {{1, 4, 8}, {2, 2, 8}, {1, 2, 16}};
    case 512: return {{1, 4, 16}, {2, 2, 16}};
    case 1024: return {{1, 4, 32}, {2, 2, 32}, {2, 4, 16}};
    default: return {{1, 4, 64}, {2, 2, 64}, {4, 4, 16}};
    }
  }

  /// An axis that a transpose turns into the depth of bricks must fill whole ones.
  static extent step_of(operation const& op, extent unit) {
    if (is_resize(op.code)) return {1, 1, 16};
    int const brick_axis = op.ofm.bricks ? stored_axes(op.transpose)[2] : 2;
    return {brick_axis == 0 ? 16 : unit.h, brick_axis == 1 ? 16 : unit.w,
            is_elementwise(op.code) ? std::min(unit.c, 16) : unit.c};
  }

  static bool allows(operation const& op, extent unit, bool part_kernel, npu_config const& config) {
    bool const is_conv = op.code == opcode::conv;
    bool const weights_from_ifm2 = weights_are_ifm2(op);
    int const element = size_bytes(op.ifm.type);
    if (is_elementwise(op.code) || config.macs == 512) return true;
    if (config.macs > 512) return unit.c > 16 ? is_conv : !weights_from_ifm2;
    if (is_resize(op.code)) return true;
    if (!mixes_depth(op.code)) return (unit.c == 16) == (element == 1);
    bool const pointwise = op.y.taps == 1 && op.x.taps == 1 && !part_kernel;
    return unit.c == 8 || (is_conv && !weights_from_ifm2 && element == 2 && pointwise);
  }

  /// The input buffer is handed out in units of height, width and bytes, which depend on the size of a pixel.
  static extent input_unit(int pixel_bytes, extent microblock, npu_config const& config) {
    int const bytes = std::clamp<int>(static_cast<int>(std::bit_ceil(static_cast<unsigned>(pixel_bytes))), 16,
                                      config.macs == 128 ? 32 : 64);
    int const unit_bytes = config.macs / (config.macs <= 256 ? 4 : 8);
    switch (unit_bytes / bytes) {
    case 16: return {4, 4, bytes};
    case 8: return {2, 4, bytes};
    case 4: return microblock.h == 1 && microblock.w == 4 ? extent{1, 4, bytes} : extent{2, 2, bytes};
    default: return {1, unit_bytes / bytes, bytes};
    }
  }

  static std::int64_t input_bytes(operation const& op, block_config const& blocks, npu_config const& config) {
    int const element = size_bytes(op.ifm.type);
    bool const mixes = mixes_depth(op.code);
    int const depth = mixes ? u85_timing::slice_depth(op, blocks, config) : blocks.block.c;
    extent const unit = input_unit(depth * element, blocks.microblock, config);
    auto const reach = [&](window_axis const& axis, int size, int step) {
      return whole_units(buffered_positions(axis, size, op.upscale), step) * step;
    };
    int const pixel_bytes = whole_units((mixes ? std::min(depth, op.ifm.shape.c) : depth) * element, unit.c) * unit.c;
    return std::int64_t{reach(op.y, blocks.block.h, unit.h)} * reach(op.x, blocks.block.w, unit.w) * pixel_bytes;
  }
};

}  // namespace npuc::ethosu
