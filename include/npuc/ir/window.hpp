// The one algebra of views. A window picks elements out of a dense, row-major source:
//
//   element [i, j, ...] of the window = source[offset + i * axes[0].stride + j * axes[1].stride + ...]
//
// Slicing, transposing, reversing, broadcasting and reshaping all make windows, and windows compose.
#pragma once

#include <npuc/ir/attribute.hpp>
#include <npuc/ir/type.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <utility>

namespace npuc {

struct strided_axis {
  int size = 1;
  std::int64_t stride = 0;  // elements; 0 repeats one element, and an axis of size 1 always has 0
  NPUC_ATTRIBUTES(size, stride)

  friend bool operator==(strided_axis const&, strided_axis const&) = default;
};

struct window {
  std::int64_t offset = 0;
  per_axis<strided_axis> axes;
  NPUC_ATTRIBUTES(offset, axes)

  void add_axis(int size, std::int64_t stride) { axes.push_back({size, size == 1 ? 0 : stride}); }
  friend bool operator==(window const&, window const&) = default;
};

inline shape shape_of(window const& of) {
  shape sizes;
  for (strided_axis const& axis : of.axes) sizes.push_back(axis.size);
  return sizes;
}

/// All of a source, in this shape.
inline window dense(shape const& sizes) {
  window all;
  std::int64_t stride = element_count(sizes);
  for (int const size : sizes) all.add_axis(size, stride /= std::max(size, 1));
  return all;
}

/// `count` indices of one axis, from `begin` in steps of `step`, which may be negative.
inline window slice(window of, int axis, int begin, int count, int step = 1) {
  strided_axis& cut = of.axes[axis];
  of.offset += begin * cut.stride;
  cut = {count, count == 1 ? 0 : cut.stride * step};
  return of;
}

/// One index of an axis, without the axis.
inline window select(window of, int axis, int index) {
  of.offset += index * of.axes[axis].stride;
  of.axes.erase(of.axes.begin() + axis);
  return of;
}

inline window reverse(window const& of, int axis) {
  return slice(of, axis, of.axes[axis].size - 1, of.axes[axis].size, -1);
}

/// Axis i of the result is axis `order[i]` of `of`.
inline window transpose(window const& of, per_axis<int> const& order) {
  window turned{of.offset};
  for (int const axis : order) turned.axes.push_back(of.axes[axis]);
  return turned;
}

/// Repeats axes of size 1, and adds leading axes, as NumPy does.
inline window broadcast(window of, shape const& sizes) {
  of.axes.insert(of.axes.begin(), sizes.size() - of.axes.size(), strided_axis{});
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) of.axes[axis].size = sizes[axis];
  return of;
}

/// Each element once: the inverse of `broadcast`, but for the rank.
inline window compact(window of) {
  for (strided_axis& axis : of.axes)
    if (axis.stride == 0) axis.size = 1;
  return of;
}

/// The same elements in the same order, on the fewest axes.
inline window coalesce(window const& of) {
  window joined{of.offset};
  for (strided_axis const& axis : of.axes) {
    if (axis.size == 1) continue;
    if (!joined.axes.empty() && joined.axes.back().stride == axis.size * axis.stride)
      joined.axes.back() = {joined.axes.back().size * axis.size, axis.stride};
    else
      joined.axes.push_back(axis);
  }
  return joined;
}

/// Whether the elements lie one after another.
inline bool is_contiguous(window const& of) {
  window const joined = coalesce(of);
  return joined.axes.empty() || (joined.axes.size() == 1 && joined.axes[0].stride == 1);
}

/// The lowest index that a window reaches, and one past the highest.
inline std::pair<std::int64_t, std::int64_t> reach(window const& of) {
  std::int64_t low = of.offset;
  std::int64_t high = of.offset;
  for (strided_axis const& axis : of.axes) (axis.stride < 0 ? low : high) += (axis.size - 1) * axis.stride;
  return {low, high + 1};
}

/// `outer` picks from what `inner` picked. Gives the window that does both at once, if there is one.
inline std::optional<window> compose(window const& outer, window const& inner) {
  // Write outer's offset and strides as digits, with inner's sizes as the radices. Stepping through outer is linear
  // in inner's coordinates exactly when no digit carries.
  window const radix = coalesce(inner);
  auto const digits_of = [&](std::int64_t index) {
    per_axis<std::int64_t> digits(radix.axes.size());
    for (std::size_t k = digits.size(); k-- > 0; index /= radix.axes[k].size) digits[k] = index % radix.axes[k].size;
    return digits;
  };
  per_axis<std::int64_t> const start = digits_of(outer.offset);
  per_axis<std::int64_t> low = start;
  per_axis<std::int64_t> high = start;
  window both{inner.offset};
  for (std::size_t k = 0; k < start.size(); ++k) both.offset += start[k] * radix.axes[k].stride;
  for (strided_axis const& axis : outer.axes) {
    per_axis<std::int64_t> const next = digits_of(outer.offset + axis.stride);
    std::int64_t stride = 0;
    for (std::size_t k = 0; k < start.size(); ++k) {
      std::int64_t const step = next[k] - start[k];
      (step < 0 ? low : high)[k] += step * (axis.size - 1);
      if (low[k] < 0 || high[k] >= radix.axes[k].size) return std::nullopt;
      stride += step * radix.axes[k].stride;
    }
    both.add_axis(axis.size, stride);
  }
  return both;
}

/// For a window that takes each element of `source` once: where each of those elements lands, in the source's shape.
inline std::optional<window> invert(window const& of, shape const& source) {
  window const landing = dense(shape_of(of));
  per_axis<int> order;
  for (int axis = 0; std::cmp_less(axis, of.axes.size()); ++axis)
    if (of.axes[axis].size != 1) order.push_back(axis);
  std::ranges::sort(order, {}, [&](int axis) { return std::pair(-std::abs(of.axes[axis].stride), axis); });

  window forward = transpose(of, order);
  window back = transpose(landing, order);
  for (int axis = 0; std::cmp_less(axis, order.size()); ++axis) {
    if (forward.axes[axis].stride >= 0) continue;
    forward = reverse(forward, axis);
    back = reverse(back, axis);
  }
  if (coalesce(forward) != coalesce(dense(source))) return std::nullopt;
  return compose(dense(source), back);
}

/// Calls `f` with the source index of each element, in order.
template <class F> void for_each_index(std::span<strided_axis const> axes, std::int64_t offset, F&& f) {
  if (axes.empty()) {
    f(offset);
  } else if (axes.size() == 1) {
    for (int i = 0; i < axes[0].size; ++i) f(offset + i * axes[0].stride);
  } else {
    for (int i = 0; i < axes[0].size; ++i) for_each_index(axes.subspan(1), offset + i * axes[0].stride, f);
  }
}
template <class F> void for_each_index(window const& of, F&& f) {
  window const joined = coalesce(of);
  for_each_index({joined.axes.data(), joined.axes.size()}, joined.offset, f);
}

}  // namespace npuc
