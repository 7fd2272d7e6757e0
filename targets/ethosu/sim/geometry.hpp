// Where things are: an element in memory, a block in its OFM, and the part of an input that a block needs.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <algorithm>
#include <array>

namespace npuc::ethosu::sim {

inline constexpr int brick_depth = 16;

constexpr std::int64_t pixel_offset(feature_map const& map, int y, int x) {
  std::size_t tile = 0;
  if (x >= map.width0) {
    x -= map.width0;
    tile = 1;
  }
  if (int const height = tile == 0 ? map.height0 : map.height1; y >= height) {
    y -= height;
    tile += 2;
  }
  return map.base[tile] + y * map.stride_y + x * (map.bricks ? brick_depth * size_bytes(map.type) : map.stride_x);
}

constexpr std::int64_t channel_offset(feature_map const& map, int c) {
  if (!map.bricks) return c * size_bytes(map.type);
  return c / brick_depth * map.stride_c + c % brick_depth * size_bytes(map.type);
}

/// Half open.
struct range {
  int begin = 0, end = 0;
};
/// Rows, columns and channels.
using box = std::array<range, 3>;

constexpr box whole(extent shape) { return {{{0, shape.h}, {0, shape.w}, {0, shape.c}}}; }
constexpr extent extent_of(box const& part) {
  return {part[0].end - part[0].begin, part[1].end - part[1].begin, part[2].end - part[2].begin};
}

constexpr bool stores_in_order(operation const& op) {
  return op.transpose == axis_order::hwc && op.reverse == reversal::none;
}

/// Where a part of the result lies once it is reversed or transposed.
constexpr box stored_box(operation const& op, box part) {
  if (op.reverse != reversal::none) {
    auto const axis = static_cast<std::size_t>(op.reverse) - 1;
    int const size = whole(op.ofm.shape)[axis].end;
    part[axis] = {size - part[axis].end, size - part[axis].begin};
  }
  auto const [h, w, c] = part;
  switch (op.transpose) {
  case axis_order::whc: return {w, h, c};
  case axis_order::hcw: return {h, c, w};
  case axis_order::wch: return {w, c, h};
  case axis_order::chw: return {c, h, w};
  case axis_order::cwh: return {c, w, h};
  default: return part;
  }
}

/// The OFM with the shape that it has in memory.
constexpr feature_map stored_ofm(operation const& op) {
  feature_map map = op.ofm;
  map.shape = extent_of(stored_box(op, whole(map.shape)));
  return map;
}

constexpr extent block_grid(operation const& op) {
  extent const shape = op.ofm.shape, block = op.blocks.block;
  return {ceil_div(shape.h, block.h), ceil_div(shape.w, block.w), ceil_div(shape.c, block.c)};
}

/// Blocks run through the depth, then the width, then the height.
constexpr box block_box(operation const& op, std::int64_t index) {
  extent const grid = block_grid(op), shape = op.ofm.shape, block = op.blocks.block;
  auto const along = [](std::int64_t place, int step, int size) {
    return range{static_cast<int>(place) * step, std::min(static_cast<int>(place + 1) * step, size)};
  };
  return {along(index / grid.c / grid.w, block.h, shape.h), along(index / grid.c % grid.w, block.w, shape.w),
          along(index % grid.c, block.c, shape.c)};
}

/// The two inputs that one output of a resize lies between, and how far it is from the first, out of `scale`.
struct sample {
  int first = 0, second = 0, fraction = 0;
};

constexpr sample sample_at(resize_axis const& axis, int output, int input_size) {
  std::int64_t const position = std::int64_t{output} * axis.step + axis.offset + axis.scale;  // now not negative
  auto const after = static_cast<int>(position / axis.scale);
  return {std::clamp(after - 1, 0, input_size - 1), std::clamp(after, 0, input_size - 1),
          static_cast<int>(position % axis.scale)};
}

/// What `op` reads of `input`, its IFM or IFM2, to make the part `output` of its result.
constexpr box input_box(operation const& op, feature_map const& input, box const& output) {
  box part = whole(input.shape);
  if (&input == &op.ifm2 && weights_are_ifm2(op)) return {part[0], output[2], part[2]};
  if (is_elementwise(op.code) || &input == &op.ifm2) {
    for (std::size_t axis = 0; axis < part.size(); ++axis)
      if (part[axis].end != 1) part[axis] = output[axis];
    return part;
  }
  int const factor = op.upscale == upscaling::none ? 1 : 2;
  auto const along = [&](window_axis const& window, resize_axis const& resize, range outputs, int size) -> range {
    if (is_resize(op.code))
      return {sample_at(resize, outputs.begin, size).first, sample_at(resize, outputs.end - 1, size).second + 1};
    int const end = (outputs.end - 1) * window.stride + window.dilated() - window.pad_before;
    return {std::max(outputs.begin * window.stride - window.pad_before, 0) / factor,
            std::min(ceil_div(std::max(end, 0), factor), size)};
  };
  return {along(op.y, op.resize_y, output[0], input.shape.h), along(op.x, op.resize_x, output[1], input.shape.w),
          mixes_depth(op.code) ? part[2] : output[2]};
}

}  // namespace npuc::ethosu::sim
