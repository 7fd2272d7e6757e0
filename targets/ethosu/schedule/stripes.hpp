// Cuts a job into stripes of rows, for a cascade. An image that is a ring of rows wraps round through a second tile.
#pragma once

#include <npuc/ir/plan.hpp>
#include <npuc/targets/ethosu/schedule/job.hpp>

#include <algorithm>
#include <vector>

namespace npuc::ethosu {

/// Whether a job's height is these rows of an image, and any run of them can be made alone.
inline bool can_stripe(job const& of, int rows) {
  operation const& head = of.links.front();
  operation const& last = of.links.back();
  // An average divides only if it is padded, which an inner stripe is not unless the width is.
  bool const keeps_dividing = head.code != opcode::average_pool || head.x.pad_before + head.x.pad_after > 0;
  bool const has_plain_inputs = head.upscale == upscaling::none && !is_resize(head.code) &&
                                (is_elementwise(head.code) || head.ifm2.where == storage::none);
  return of.outer.empty() && !of.streams_buffer && last.ofm.shape.h == rows && keeps_dividing && has_plain_inputs &&
         last.transpose == axis_order::hwc && last.reverse == reversal::none;
}

/// The part of a job that makes `count` rows from `first`.
inline job rows_of(job whole, int first, int count, plan const& planned) {
  window_axis& y = whole.links.front().y;
  feature_map const* const windowed = is_elementwise(whole.links.front().code) ? nullptr : &whole.links.front().ifm;
  int const top = first * y.stride - y.pad_before;
  int const bottom = top + (count - 1) * y.stride + y.dilated();
  int const input_rows = whole.links.front().ifm.shape.h;
  y.pad_before = std::max(0, -top);
  y.pad_after = windowed != nullptr ? std::max(0, bottom - input_rows) : 0;

  for (mapped_operand const& operand : whole.operands) {
    feature_map& map = whole.map(operand);
    if (&map != windowed && map.shape.h == 1) continue;  // broadcast
    int row = &map == windowed ? std::max(0, top) : first;
    map.shape.h = &map == windowed ? std::min(bottom, input_rows) - row : count;
    int const ring = planned.buffers[operand.buffer].ring_rows;
    if (ring != 0) row %= ring;
    if (ring != 0 && row + map.shape.h > ring) {
      map.base[2] = map.base[0];
      map.height0 = ring - row;
    }
    map.base[0] += row * map.stride_y;
  }
  for (operation& link : whole.links)
    for (feature_map* map : {&link.ifm, &link.ifm2, &link.ofm})
      if (map->where == storage::chained) map->shape.h = count;
  return whole;
}

/// A second input is not known to take tiles, so a stripe is cut again wherever one would wrap round.
inline void append_stripe(std::vector<job>& to, job const& whole, int first, int count, plan const& planned,
                          bool upwards) {
  for (mapped_operand const& operand : whole.operands) {
    int const ring = planned.buffers[operand.buffer].ring_rows;
    if (operand.map != &operation::ifm2 || ring == 0 || first % ring + count <= ring) continue;
    int const before = ring - first % ring;
    std::array parts{std::pair(first, before), std::pair(first + before, count - before)};
    if (upwards) std::ranges::reverse(parts);
    for (auto const& [from, rows] : parts) append_stripe(to, whole, from, rows, planned, upwards);
    return;
  }
  to.push_back(rows_of(whole, first, count, planned));
}

}  // namespace npuc::ethosu
