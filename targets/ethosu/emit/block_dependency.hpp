// BLOCKDEP: how far a kernel may start ahead of the end of the one before.
// With the value d, job j may read while the last d - j blocks of the previous kernel are unwritten. So if job j reads
// the block that is k from the end, d is at most j + k. Jobs and blocks are compared by their bytes, so the answer is
// exact through any change of view, layout or tiles.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/emit/footprint.hpp>
#include <npuc/targets/ethosu/emit/hazards.hpp>

#include <algorithm>
#include <array>
#include <span>

namespace npuc::ethosu {

/// An output's blocks, in the order in which they are made: through depth, then width, then height.
class block_walk {
public:
  block_walk(extent shape, extent block) : shape_(shape), block_(block) {}

  [[nodiscard]] std::int64_t count() const {
    return std::int64_t{ceil_div(shape_.h, block_.h)} * ceil_div(shape_.w, block_.w) * ceil_div(shape_.c, block_.c);
  }
  [[nodiscard]] box current() const {
    return {at_,
            {std::min(shape_.h, at_.h + block_.h), std::min(shape_.w, at_.w + block_.w),
             std::min(shape_.c, at_.c + block_.c)}};
  }
  void go_to_last() {
    for (auto const axis : axes) at_.*axis = last(axis);
  }

  /// Both say whether there was such a block.
  bool next() { return move(1); }
  bool previous() { return move(-1); }

private:
  static constexpr std::array axes{&extent::c, &extent::w, &extent::h};

  [[nodiscard]] int last(int extent::* axis) const { return (shape_.*axis - 1) / block_.*axis * block_.*axis; }

  /// Like an odometer: an axis that runs off its end wraps round and carries into the next.
  bool move(int direction) {
    return std::ranges::any_of(axes, [&](auto axis) {
      int const to = at_.*axis + direction * block_.*axis;
      bool const inside = to >= 0 && to < shape_.*axis;
      at_.*axis = inside ? to : to < 0 ? last(axis) : 0;
      return inside;
    });
  }

  extent shape_, block_, at_{0, 0, 0};
};

/// What the next kernel needs to know about an output.
struct written_map {
  feature_map map;
  extent block;
  bool in_order = true;  // neither transposed nor reversed
};

namespace detail {

/// The part of an input that one block of the output needs.
inline box input_box(operation const& op, feature_map const& map, box const& block) {
  if (is_resize(op.code) || (&map == &op.ifm2 && weights_are_ifm2(op))) return {.end = map.shape};
  box part = block;
  if (&map == &op.ifm && !is_elementwise(op.code)) {
    int const halve = op.upscale == upscaling::none ? 0 : 1;
    for (auto const& [axis, window] : {std::pair{&extent::h, op.y}, {&extent::w, op.x}}) {
      int const end = (block.end.*axis - 1) * window.stride + window.dilated() - window.pad_before;
      part.first.*axis = std::max(0, block.first.*axis * window.stride - window.pad_before) >> halve;
      part.end.*axis = std::min(map.shape.*axis, (end + halve) >> halve);
    }
    return part;
  }
  for (auto const axis : {&extent::h, &extent::w, &extent::c})
    if (map.shape.*axis == 1) part.first.*axis = 0, part.end.*axis = 1;
  return part;
}

/// The least k below `limit` for which `read` meets the block that is k from the end; else `limit`.
inline int blocks_after(footprint const& read, written_map const& written, int limit) {
  block_walk walk(written.map.shape, written.block);
  walk.go_to_last();
  footprint block;
  for (int k = 0; k < limit; ++k) {
    block.clear();
    add_box(block, written.map, walk.current());
    if (meet(read, block)) return k;
    if (!walk.previous()) break;
  }
  return limit;
}

}  // namespace detail

/// The largest safe value up to `most`, for a kernel that reads some of `written`. An operation that mixes depth takes
/// its IFM in jobs of `slice_depth` channels. Every other input is taken to be read as early as one block a job.
inline int safe_block_dependency(std::span<operation const> links, int slice_depth, written_map const& written,
                                 int most) {
  if (!written.in_order) return 0;
  operation const& head = links.front();
  footprint read;
  for (operation const& link : links) {
    for (feature_map const* map : {&link.ifm, &link.ifm2}) {
      if (map->where != storage::memory || map->region != written.map.region) continue;
      bool const sliced = map == &head.ifm && mixes_depth(head.code);
      block_walk walk(head.ofm.shape, head.blocks.block);
      for (int job = 0, channel = 0; job < most; ++job) {
        box part = detail::input_box(link, *map, walk.current());
        if (sliced) {
          part.first.c = channel;
          part.end.c = std::min(map->shape.c, channel + slice_depth);
          channel = part.end.c < map->shape.c ? part.end.c : 0;
        }
        read.clear();
        add_box(read, *map, part);
        most = job + detail::blocks_after(read, written, most - job);
        if (channel == 0 && !walk.next()) break;
      }
    }
  }
  return most;
}

}  // namespace npuc::ethosu
