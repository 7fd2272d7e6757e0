// The rules that an operation must keep on either family. A rule is either a limit of the hardware, or the edge of what
// is established about it: no stream that is known to work goes beyond.
#pragma once

#include <npuc/targets/ethosu/sim/geometry.hpp>
#include <npuc/targets/ethosu/sim/output_stage.hpp>

namespace npuc::ethosu::sim {

/// Refuses unless a rule holds. The message says what was found.
template <class... Args> void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) [[unlikely]]
    refuse(format, std::forward<Args>(args)...);
}

/// Refuses a use of the hardware whose effect is unknown.
inline void exclude(bool found, operation const& op, std::string_view use) {
  require(!found, "{} with {} is not established", name_of(op.code), use);
}

constexpr bool is_pool(opcode code) { return !has_weights(code) && !is_resize(code) && !is_elementwise(code); }

inline void check_map(std::string_view what, feature_map const& map) {
  require(map.shape.volume() <= most_elements, "{} is too large to simulate: {}x{}x{}", what, map.shape.h, map.shape.w,
          map.shape.c);
  if (map.where == storage::scalar)
    require(map.scalar >= lowest(map.type) && map.scalar <= highest(map.type), "the scalar {} is outside {}",
            map.scalar, name_of(map.type));
  if (map.where != storage::memory) return;
  int const unit = map.bricks ? 16 : size_bytes(map.type);
  for (std::int64_t const bytes :
       {map.base[0], map.base[1], map.base[2], map.base[3], map.stride_y, map.bricks ? map.stride_c : map.stride_x})
    require(bytes % unit == 0, "{} has the base or stride {}, which is not aligned to {} bytes", what, bytes, unit);
}

inline void check_window(operation const& op) {
  require(op.ifm.where == storage::memory, "{} needs its IFM in memory", name_of(op.code));
  require(mixes_depth(op.code) || op.ifm.shape.c == op.ofm.shape.c, "{} has the IFM depth {}, but the OFM depth {}",
          name_of(op.code), op.ifm.shape.c, op.ofm.shape.c);
  exclude(op.blocks.part_kernel && op.code != opcode::conv, op, "part-kernel order");
  for (window_axis const& axis : {op.y, op.x}) {
    require(axis.stride <= 3, "the stride is {}, but at most 3", axis.stride);
    exclude(axis.stride > 1 && op.upscale != upscaling::none, op, "both upscaling and a stride");
    exclude(is_pool(op.code) && axis.dilation > 1, op, "dilation");
    exclude(is_pool(op.code) && std::max(axis.pad_before, axis.pad_after) >= axis.taps, op, "a window of only padding");
  }
  if (!is_pool(op.code)) return;
  std::int64_t const area = std::int64_t{op.y.taps} * op.x.taps;
  bool const fits = op.code == opcode::average_pool
                        ? std::max(op.y.taps, op.x.taps) <= 8
                        : (op.y.taps <= 256 || op.code == opcode::arg_max_y) && area <= 65536;
  require(fits, "the window of {}x{} is too large for {}", op.y.taps, op.x.taps, name_of(op.code));
  exclude(op.upscale == upscaling::zeros && op.code != opcode::sum_pool, op, "upscaling by zeros");
  exclude(op.code == opcode::average_pool && (!is_identity(op.ofm_scale) || op.scales[0].length != 0), op,
          "an output scale");
  exclude(op.code == opcode::reduce_sum && (area > 1 || op.ofm.shape.c > 1 || op.upscale != upscaling::none), op,
          "a window, upscaling or several output channels");
}

inline void check_common_rules(operation const& op) {
  check_map("the IFM", op.ifm);
  check_map("IFM2", op.ifm2);
  check_map("the OFM", op.ofm);
  if (!is_elementwise(op.code)) check_window(op);
  for (std::span<byte_range const> const streams : {std::span<byte_range const>(op.weights), {op.scales}})
    for (byte_range const& stream : streams)
      require((stream.offset | stream.length) % 16 == 0, "the stream of {} bytes at {} is not aligned to 16 bytes",
              stream.length, stream.offset);
  if (!is_clamped(op) || op.ofm.where == storage::none) return;
  element_type const type = op.function == activation::table ? table_input_of(op) : op.ofm.type;
  require(op.clamp_min <= op.clamp_max && op.clamp_min <= highest(type) && op.clamp_max >= lowest(type),
          "the clamp {}..{} holds no value of {}", op.clamp_min, op.clamp_max, name_of(type));
}

/// A block is a whole number of `unit`s, and cuts the depth only between bricks unless `cuts_bricks`.
inline void check_block_shape(operation const& op, extent unit, bool cuts_bricks = false) {
  extent const block = op.blocks.block;
  require(block.h % unit.h == 0 && block.w % unit.w == 0 && block.c % unit.c == 0,
          "the block {}x{}x{} is not a multiple of the microblock {}x{}x{}", block.h, block.w, block.c, unit.h, unit.w,
          unit.c);
  require(cuts_bricks || block.c % brick_depth == 0 || block.c >= op.ofm.shape.c,
          "the block depth {} is not a multiple of 16, and does not cover the OFM's {}", block.c, op.ofm.shape.c);
}

/// How many rows or columns of the IFM are buffered for a block of this size: those of one subkernel.
constexpr int buffered_size(operation const& op, window_axis const& axis, int block) {
  int const size = (block - 1) * axis.stride + std::min(axis.dilated(), 8);
  return op.upscale == upscaling::none ? size : ceil_div(size + (op.upscale == upscaling::nearest ? 1 : 0), 2);
}

}  // namespace npuc::ethosu::sim
