// Writes views and concatenations as TFLite operators, within the limits of tflite-micro's kernels.
#pragma once

#include <npuc/quantize/integer_file.hpp>

#include <numeric>

namespace npuc::real {

inline tensor_id write_reshape(integer_file& out, tensor_id from, shape const& sizes) {
  return out.shape_of(from) == sizes ? from
                                     : out.share("RESHAPE", {from, out.indices(sizes)}, sizes, out.format_of(from));
}

/// The parts must have one format.
inline tensor_id write_concat(integer_file& out, std::vector<tensor_id> parts, int axis) {
  constexpr std::size_t most_parts = 10;
  while (parts.size() > 1) {
    std::vector<tensor_id> groups;
    for (std::size_t first = 0; first < parts.size(); first += most_parts) {
      std::span const group = std::span(parts).subspan(first, std::min(most_parts, parts.size() - first));
      shape sizes = with_axis(out.shape_of(group[0]), axis, 0);
      for (tensor_id const part : group) sizes[axis] += out.shape_of(part)[axis];
      groups.push_back(group.size() == 1 ? group[0]
                                         : out.compute("CONCATENATION", {group.begin(), group.end()}, sizes,
                                                       out.format_of(group[0]), {"ConcatenationOptions", {axis}}));
    }
    parts = std::move(groups);
  }
  return parts.at(0);
}

namespace detail {

/// A window as a slice of each axis of its source, and then a transposition.
struct aligned_window {
  shape source, begin, count, step;
  per_axis<int> order;  // of the source's axes that have more than one index picked
};

inline std::optional<aligned_window> align(shape const& source, window const& picks) {
  constexpr std::size_t highest_rank = 4;
  if (source.size() > highest_rank) return std::nullopt;
  window const all = dense(source);
  aligned_window found{source, {}, shape(source.size(), 1), shape(source.size(), 1)};
  for (auto const [size, stride] : all.axes)
    found.begin.push_back(size == 1 ? 0 : static_cast<int>(picks.offset / stride % size));
  for (strided_axis const& picked : picks.axes) {
    if (picked.size == 1) continue;
    auto const along = std::ranges::find_if(
        all.axes, [&](auto const& axis) { return axis.size > 1 && picked.stride % axis.stride == 0; });
    auto const axis = static_cast<int>(along - all.axes.begin());
    if (picked.stride == 0 || along == all.axes.end() || found.count[axis] != 1) return std::nullopt;
    std::int64_t const step = picked.stride / along->stride, last = found.begin[axis] + (picked.size - 1) * step;
    if (last < 0 || last >= along->size) return std::nullopt;
    found.count[axis] = picked.size;
    found.step[axis] = static_cast<int>(step);
    found.order.push_back(axis);
  }
  return found;
}

/// The shape of the source in which each stride of a window is a step along an axis of its own, if any shape is so.
inline shape shape_for(std::int64_t count, window picks) {
  std::ranges::sort(picks.axes, std::greater{}, [](strided_axis const& axis) { return std::abs(axis.stride); });
  shape sizes;
  auto const cut_at = [&](std::int64_t unit) {
    if (unit != count) sizes.push_back(static_cast<int>(std::exchange(count, unit) / unit));
  };
  for (strided_axis const& axis : picks.axes) cut_at(std::gcd(count, axis.stride));
  cut_at(1);
  return sizes;
}

inline tensor_id write_aligned(integer_file& out, tensor_id from, aligned_window const& cut) {
  format const how = out.format_of(from);
  from = write_reshape(out, from, cut.source);
  if (cut.count != cut.source || std::ranges::count(cut.step, -1) != 0) {
    shape end;
    std::int64_t to_the_start = 0;
    for (std::size_t axis = 0; axis < cut.source.size(); ++axis) {
      end.push_back(cut.begin[axis] + (cut.count[axis] - 1) * cut.step[axis] + (cut.step[axis] > 0 ? 1 : -1));
      if (end.back() < 0) to_the_start |= 1 << axis;
    }
    from = out.share("STRIDED_SLICE", {from, out.indices(cut.begin), out.indices(end), out.indices(cut.step)},
                     cut.count, how, {"StridedSliceOptions", {0, to_the_start}});
  }
  if (std::ranges::is_sorted(cut.order)) return from;
  per_axis<int> order = cut.order;
  for (int axis = 0; std::cmp_less(axis, cut.count.size()); ++axis)
    if (cut.count[axis] == 1) order.insert(order.begin(), axis);
  return out.share("TRANSPOSE", {from, out.indices(order)}, shape_of(transpose(dense(cut.count), order)), how);
}

}  // namespace detail

inline tensor_id write_view(integer_file& out, tensor_id from, window const& picks) {
  shape const sizes = shape_of(picks), source = out.shape_of(from);
  std::int64_t const count = element_count(source);
  if (is_contiguous(picks) && element_count(sizes) == count) return write_reshape(out, from, sizes);
  std::optional<detail::aligned_window> cut = detail::align(source, picks);
  if (!cut) cut = detail::align(detail::shape_for(count, coalesce(picks)), coalesce(picks));
  if (cut) return write_reshape(out, detail::write_aligned(out, from, *cut), sizes);

  // Repeats, and what has too many axes, go index by index.
  auto along =
      std::ranges::find_if(picks.axes, [](strided_axis const& axis) { return axis.size > 1 && axis.stride == 0; });
  if (along == picks.axes.end())
    along = std::ranges::find_if(picks.axes, [](strided_axis const& axis) { return axis.size > 1; });
  auto const axis = static_cast<int>(along - picks.axes.begin());
  std::vector<tensor_id> parts;
  for (int index = 0; index < along->size; ++index)
    parts.push_back(write_view(out, from, slice(picks, axis, index, 1)));
  return write_concat(out, std::move(parts), axis);
}

}  // namespace npuc::real
