// Which microblocks and blocks an Ethos-U85 takes. These are the limits that Vela keeps; the true ones may be wider.
#pragma once

#include <npuc/targets/ethosu/sim/legality.hpp>
#include <npuc/targets/ethosu/sim/u85_weights.hpp>

namespace npuc::ethosu::sim {
namespace detail {

/// Whether the operation leaves the MAC array alone.
constexpr bool u85_bypasses_macs(operation const& op) {
  return is_elementwise(op.code) || (op.code == opcode::no_pool && op.ofm.where == storage::none);
}

/// A variant has microblocks of depth 16, and all but the 512 also have its usual ones, of another depth.
inline bool u85_takes_microblock(operation const& op, npu_config const& config) {
  extent const unit = op.blocks.microblock;
  int const usual_depth = config.microblock.c, size = size_bytes(op.ifm.type);
  if (unit.c != usual_depth && unit.c != 16) return false;
  if (u85_bypasses_macs(op) || usual_depth == 16) return true;
  bool const usual = unit.c == usual_depth;
  if (weights_are_ifm2(op)) return usual;
  if (usual_depth > 16) return op.code == opcode::conv || !usual;
  if (op.code == opcode::conv)
    return usual || (size == 2 && op.y.taps == 1 && op.x.taps == 1 && !op.blocks.part_kernel);
  return is_resize(op.code) || usual == (size > 1 || op.code == opcode::reduce_sum);
}

/// The IFM buffer is filled in units of `macs / 4` or `macs / 8` bytes. Here `c` is their depth in bytes.
inline extent u85_input_unit(operation const& op, npu_config const& config, int depth_bytes) {
  int const c = depth_bytes <= 16 ? 16 : depth_bytes <= 32 || config.macs == 128 ? 32 : 64;
  int const pixels = (config.macs <= 256 ? config.macs / 4 : config.macs / 8) / c;
  int const h = pixels == 16 ? 4 : pixels >= 4 ? 2 : 1;
  bool const flat = pixels == 4 && op.blocks.microblock.h == 1 && op.blocks.microblock.w == 4;
  return flat ? extent{1, 4, c} : extent{h, pixels / h, c};
}

inline void check_u85_buffers(operation const& op, npu_config const& config) {
  extent const block = op.blocks.block;
  int const accumulator_bytes = block.h * block.w * round_up(block.c, 16) * (op.wide_accumulator ? 8 : 4);
  require(accumulator_bytes <= config.buffers.accumulators,
          "the block needs {} bytes of accumulators, but there are {}", accumulator_bytes, config.buffers.accumulators);

  int const size = size_bytes(op.ifm.type), depth = mixes_depth(op.code) ? u85_input_block(op, config) : block.c;
  extent const unit = u85_input_unit(op, config, depth * size);
  auto const bytes_for = [&](int rows, int columns, int channels) {
    return extent{round_up(rows, unit.h), round_up(columns, unit.w), round_up(channels * size, unit.c)}.volume();
  };
  std::int64_t const input_bytes =
      std::min(bytes_for(buffered_size(op, op.y, block.h), buffered_size(op, op.x, block.w),
                         mixes_depth(op.code) ? std::min(depth, op.ifm.shape.c) : depth),
               bytes_for(op.ifm.shape.h, op.ifm.shape.w, op.ifm.shape.c));
  require(input_bytes <= config.buffers.input, "the block needs {} bytes of IFM buffer, but there are {}", input_bytes,
          config.buffers.input);
}

inline void check_u85_resize_block(operation const& op, npu_config const& config) {
  extent const block = op.blocks.block;
  int const columns = config.buffers.chaining / (96 * size_bytes(op.ifm.type)) - 2;
  require(block.h == 1 && block.c <= 16 && (block.w - 1) * op.resize_x.step <= columns * op.resize_x.scale,
          "the block {}x{}x{} of a resize must be 1 high, at most 16 deep and span at most {} input columns", block.h,
          block.w, block.c, columns);
}

}  // namespace detail

/// `op` is the first link of a chain, whose block the others share.
inline void check_u85_block(operation const& op, npu_config const& config) {
  extent unit = op.blocks.microblock;
  require(detail::u85_takes_microblock(op, config), "{} has no microblock {}x{} for {} on {}", config.name, unit.h,
          unit.w, name_of(op.code), name_of(op.ifm.type));
  if (is_resize(op.code)) {
    detail::check_u85_resize_block(op, config);
    return;
  }
  if (detail::u85_bypasses_macs(op)) unit.c = std::min(unit.c, 16);
  check_block_shape(op, unit, size_bytes(op.ifm.type) == 4 && is_one_of(op.code, opcode::max_pool, opcode::min_pool));

  extent const stored = extent_of(stored_box(op, whole(op.blocks.block)));
  bool const moves_depth = !is_one_of(op.transpose, axis_order::hwc, axis_order::whc);
  require(stored.h <= 128 && stored.w <= 128 && (!moves_depth || !op.ofm.bricks || stored.c % brick_depth == 0),
          "the block is {}x{}x{} once transposed, but must be within 128x128 and fill whole bricks", stored.h, stored.w,
          stored.c);
  require(op.reverse != reversal::c || stored.c <= 16,
          "the block depth is {}, but at most 16 when channels are reversed", stored.c);
  if (!is_elementwise(op.code)) detail::check_u85_buffers(op, config);
}

}  // namespace npuc::ethosu::sim
