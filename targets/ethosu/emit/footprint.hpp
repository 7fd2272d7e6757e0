// The bytes that a box of a feature map or a DMA touches, and whether two such sets meet.
// Slices that interleave, like the time steps of a batch-major sequence, are told apart.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace npuc::ethosu {

/// `count` copies, `stride` bytes apart.
struct repetition {
  std::int64_t count = 1, stride = 0;
};

/// A run of bytes, repeated along up to two axes.
struct strided_bytes {
  int region = 0;
  std::int64_t first = 0, span = 0;  // from the lowest byte to the highest
  repetition outer, inner;           // `outer` has the larger stride; one that is not in use has the stride 0

  /// One copy along the outer axis.
  [[nodiscard]] strided_bytes element() const {
    return {region, first, span - (outer.count - 1) * outer.stride, inner, {}};
  }
};

/// Strides may have any sign and order. Axes along which the runs touch are merged into the run.
inline strided_bytes strided(byte_range run, repetition a = {}, repetition b = {}) {
  strided_bytes set{run.region, run.offset, run.length, {}, {}};
  if (std::abs(a.stride) > std::abs(b.stride)) std::swap(a, b);
  for (auto const [count, stride] : {a, b}) {
    if (count == 1) continue;
    if (set.outer.count > 1 || std::abs(stride) > set.span)
      set.inner = std::exchange(set.outer, {count, std::abs(stride)});
    set.first += (count - 1) * std::min<std::int64_t>(stride, 0);
    set.span += (count - 1) * std::abs(stride);
  }
  return set;
}

namespace detail {

inline bool spans_meet(strided_bytes const& a, strided_bytes const& b) {
  return a.first < b.first + b.span && b.first < a.first + a.span;
}

/// For sets whose spans meet. Peels the axis with the largest stride, from both sets at once if they share it.
inline bool copies_meet(strided_bytes const& a, strided_bytes const& b, int& budget) {
  if (a.outer.stride < b.outer.stride) return copies_meet(b, a, budget);
  std::int64_t const stride = a.outer.stride;
  if (stride == 0) return true;
  bool const shared = b.outer.stride == stride;
  strided_bytes copy = a.element();
  strided_bytes const other = shared ? b.element() : b;
  std::int64_t const gap = other.first - copy.first - copy.span;  // a copy must move further than this
  std::int64_t const nearest = gap >= 0 ? gap / stride + 1 : 1 - ceil_div(-gap, stride);
  for (std::int64_t i = std::max(nearest, shared ? 1 - b.outer.count : 0); i < a.outer.count; ++i) {
    copy.first = a.first + i * stride;
    if (!spans_meet(copy, other)) break;
    --budget;
    if (budget < 0 || copies_meet(copy, other, budget)) return true;
  }
  return false;
}

}  // namespace detail

/// Exact, unless unrelated strides make that take hundreds of steps; the answer is then yes.
inline bool meet(strided_bytes const& a, strided_bytes const& b) {
  int budget = 256;
  return a.region == b.region && detail::spans_meet(a, b) && detail::copies_meet(a, b, budget);
}

using footprint = boost::container::small_vector<strided_bytes, 4>;

inline bool meet(footprint const& a, footprint const& b) {
  for (strided_bytes const& x : a)
    for (strided_bytes const& y : b)
      if (meet(x, y)) return true;
  return false;
}

/// The elements from `first` up to, but without, `end`.
struct box {
  extent first{0, 0, 0}, end;
};

/// Adds a box of a map in memory, tile by tile. Bricks count whole, as the hardware may write their spare lanes.
inline void add_box(footprint& to, feature_map const& map, box const& part) {
  std::int64_t const element = size_bytes(map.type);
  auto const add_tile = [&](std::int64_t base, int y, int y_end, int x, int x_end) {
    if (y >= y_end || x >= x_end) return;
    repetition const rows{y_end - y, map.stride_y};
    base += y * map.stride_y;
    if (map.bricks) {
      int const brick = part.first.c / 16;
      to.push_back(strided({map.region, base + brick * map.stride_c + 16 * element * x, 16 * element * (x_end - x)},
                           rows, {ceil_div(part.end.c, 16) - brick, map.stride_c}));
    } else {
      to.push_back(
          strided({map.region, base + x * map.stride_x + element * part.first.c, element * (part.end.c - part.first.c)},
                  rows, {x_end - x, map.stride_x}));
    }
  };
  auto const add_column = [&](int tile, int height, int x, int x_end) {
    add_tile(map.base[tile], part.first.h, std::min(part.end.h, height), x, x_end);
    if (part.end.h > height)
      add_tile(map.base[tile + 2], std::max(part.first.h - height, 0), part.end.h - height, x, x_end);
  };
  add_column(0, map.height0, part.first.w, std::min(part.end.w, map.width0));
  if (part.end.w > map.width0)
    add_column(1, map.height1, std::max(part.first.w - map.width0, 0), part.end.w - map.width0);
}

}  // namespace npuc::ethosu
