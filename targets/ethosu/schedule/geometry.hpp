// Maps axes of any number, size and stride to the NPU's height, width and depth, and to loops round those.
//
// Without a window or bricks the mapping is free: axes that run on in every operand are joined, and a long one may be
// cut up again. So there can be several geometries, among which the cost model chooses.
#pragma once

#include <npuc/base/sort.hpp>
#include <npuc/targets/ethosu/schedule/job.hpp>
#include <npuc/targets/ethosu/support/limits.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <tuple>
#include <vector>

namespace npuc::ethosu {

/// An axis that all operands share. Strides are in bytes, by operand; the output's is the last.
using shared_axis = outer_axis;

struct geometry {
  per_map<std::int64_t> offsets;
  shared_axis h, w, c;
  std::vector<shared_axis> outer;
  bool transposes = false;  // the output's neighbours lie along `w`, and the inputs' along `c`
};

/// What an operation lets the mapping do.
struct freedom {
  /// Whether an axis can be the depth. Empty if `c` is already chosen.
  std::function<bool(shared_axis const&)> can_be_depth;
  int negative_axes = 0;    // how many of height and width the output may run backwards along
  bool transposes = false;  // whether it can store width and depth exchanged
};

namespace detail {

inline shared_axis unit_axis(std::size_t operands) { return {1, per_map<std::int64_t>(operands)}; }

inline shared_axis times(shared_axis axis, int size, std::int64_t factor) {
  for (std::int64_t& stride : axis.stride_bytes) stride *= factor;
  axis.size = size;
  return axis;
}

inline void advance(per_map<std::int64_t>& offsets, shared_axis const& along, std::int64_t count) {
  for (std::size_t operand = 0; operand < offsets.size(); ++operand)
    offsets[operand] += count * along.stride_bytes[operand];
}

/// Drops axes of size 1, and joins each two that run on in every operand.
inline std::vector<shared_axis> joined(std::vector<shared_axis> const& axes) {
  std::vector<shared_axis> found;
  for (shared_axis const& axis : axes) {
    if (axis.size == 1) continue;
    if (!found.empty() && found.back().stride_bytes == times(axis, 1, axis.size).stride_bytes)
      found.back() = times(axis, found.back().size * axis.size, 1);
    else
      found.push_back(axis);
  }
  return found;
}

/// The best divisor of `size` up to `most`, by a score; 1 if there is none.
template <class Score> int best_divisor(int size, int most, Score score) {
  int best = 1;
  for (int divisor = 2; divisor <= std::min(most, size - 1); ++divisor)
    if (size % divisor == 0 && (best == 1 || score(divisor) > score(best))) best = divisor;
  return best;
}

/// Makes the two longest of these axes height and width, and the others loops.
inline geometry with_pixel_axes(geometry made, std::vector<shared_axis> axes, int negative_axes) {
  std::vector<std::size_t> longest(axes.size());
  std::iota(longest.begin(), longest.end(), 0);
  sort_stably(longest, std::greater{}, [&](std::size_t at) { return axes[at].size; });
  std::vector<bool> is_inner(axes.size());
  for (int taken = 0; std::size_t const at : longest) {
    bool const is_negative = axes[at].stride_bytes.back() < 0;
    if (taken == 2 || (is_negative && negative_axes <= 0)) continue;
    is_inner[at] = true;
    ++taken;
    if (is_negative) --negative_axes;
  }

  made.h = made.w = unit_axis(made.offsets.size());
  for (std::size_t at = 0; at < axes.size(); ++at) {
    if (is_inner[at])
      made.h = std::exchange(made.w, axes[at]);
    else
      made.outer.push_back(axes[at]);
  }
  return made;
}

/// A row of pixels as a rectangle near a square, with even sides if it can: that fills microblocks and allows large
/// blocks.
inline void add_folded(std::vector<geometry>& found, geometry flat) {
  int const pixels = flat.w.size;
  int const width = best_divisor(
      pixels, 64, [&](int w) { return std::tuple(w % 2 == 0, pixels / w % 2 == 0, std::min(w, pixels / w), w); });
  if (flat.h.size != 1 || width == 1 || flat.w.stride_bytes.back() < 0) return;
  flat.h = times(flat.w, pixels / width, width);
  flat.w.size = width;
  found.push_back(std::move(flat));
}

/// Where the inputs run along one axis and the output along another, the last, those are depth and width.
inline void add_transposed(std::vector<geometry>& found, geometry made, std::vector<shared_axis> axes,
                           freedom const& allowed) {
  shared_axis const width = axes.back();
  axes.pop_back();
  auto const depth = std::ranges::find_if(axes, [&](shared_axis axis) {
    return std::exchange(axis.stride_bytes.back(), width.stride_bytes.back()) > 0 && allowed.can_be_depth(axis);
  });
  if (depth == axes.end()) return;
  made.c = *depth;
  axes.erase(depth);
  made = with_pixel_axes(made, axes, 0);
  if (made.h.size > made.w.size) std::swap(made.h, made.w);
  if (made.h.size > 1) made.outer.push_back(made.h);
  made.h = std::exchange(made.w, width);
  made.transposes = true;
  found.push_back(std::move(made));
}

}  // namespace detail

/// For operands whose last three axes are height, width and depth already.
inline geometry fixed_geometry(per_map<std::int64_t> const& offsets, std::vector<shared_axis> axes) {
  while (axes.size() < 3) axes.insert(axes.begin(), detail::unit_axis(offsets.size()));
  auto const h = axes.end() - 3;
  return {offsets, h[0], h[1], h[2], detail::joined({axes.begin(), h})};
}

/// The geometries worth trying. Their axes may still be too long: see `within_limits`.
inline std::vector<geometry> free_geometries(per_map<std::int64_t> const& offsets, std::vector<shared_axis> axes,
                                             freedom const& allowed) {
  using namespace detail;
  geometry start{.offsets = offsets, .c = unit_axis(offsets.size())};
  if (!allowed.can_be_depth) {
    start.c = axes.back();
    axes.pop_back();
  }
  for (shared_axis& axis : axes) {
    if (axis.stride_bytes.front() >= 0) continue;
    advance(start.offsets, axis, axis.size - 1);  // inputs are read forwards
    axis = times(axis, axis.size, -1);
  }
  sort_stably(axes, std::greater{}, [](shared_axis const& axis) { return std::abs(axis.stride_bytes.back()); });
  axes = joined(axes);
  if (allowed.can_be_depth && !axes.empty() && allowed.can_be_depth(axes.back())) {
    start.c = axes.back();
    axes.pop_back();
  }

  std::vector<geometry> found{with_pixel_axes(start, axes, allowed.negative_axes)};
  constexpr int deepest_block = 128;
  if (allowed.can_be_depth && axes.size() < 2 && start.c.size > deepest_block) {
    int const depth = best_divisor(start.c.size, deepest_block, [](int c) { return std::pair(c % 16 == 0, c); });
    if (depth >= 8) {
      axes.push_back(times(start.c, start.c.size / depth, depth));
      start.c.size = depth;
      found.push_back(with_pixel_axes(start, axes, allowed.negative_axes));
    }
  }
  if (!allowed.can_be_depth || found.back().w.size > 64) add_folded(found, found.back());
  if (allowed.transposes && allowed.can_be_depth && start.c.size == 1 && !axes.empty())
    add_transposed(found, start, axes, allowed);
  return found;
}

/// The same elements, in pieces whose axes all fit the registers.
inline std::vector<geometry> within_limits(geometry whole) {
  for (shared_axis geometry::* const axis : {&geometry::h, &geometry::w, &geometry::c}) {
    int const size = (whole.*axis).size;
    if (size <= largest_extent) continue;
    geometry rest = whole;
    whole.outer.push_back(detail::times(whole.*axis, size / largest_extent, largest_extent));
    (whole.*axis).size = largest_extent;
    std::vector<geometry> pieces = within_limits(whole);
    (rest.*axis).size = size % largest_extent;
    detail::advance(rest.offsets, rest.*axis, size - size % largest_extent);
    if (size % largest_extent != 0) std::ranges::move(within_limits(rest), std::back_inserter(pieces));
    return pieces;
  }
  return {whole};
}

}  // namespace npuc::ethosu
