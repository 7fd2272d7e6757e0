// Places buffers in one memory. Each goes to the lowest gap, in a few different orders, and the smallest result is
// kept. The search stops at the liveness bound, which no placement can beat.
#pragma once

#include <npuc/passes/memory/occupancy.hpp>

#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

namespace npuc {

struct packing {
  std::vector<std::pair<int, std::int64_t>> offsets;  // by buffer
  double left_out_traffic = 0;  // the bytes moved to and from those that did not fit under the limit
  std::int64_t peak_bytes = 0, bound_bytes = 0;
};

/// The least that the two buffers of an overlap span together.
inline std::int64_t span_bytes(buffer_overlap const& of, std::int64_t input_bytes, std::int64_t output_bytes) {
  return std::clamp(std::ranges::min(of.lead_bytes) + input_bytes, output_bytes, input_bytes + output_bytes);
}

/// The bytes of these buffers that are live at each time, with every overlap used in full.
inline std::vector<std::int64_t> live_bytes(plan const& planned, std::vector<lifetime> const& lives,
                                            std::vector<int> const& ids) {
  std::vector<std::int64_t> live(planned.tasks.size() + 2);
  std::vector<std::int64_t> sizes(planned.buffers.size());
  auto const add = [&](int first, int end, std::int64_t size) {
    live[first] += size;
    live[end] -= size;
  };
  for (int const id : ids) add(lives[id].first, lives[id].last + 1, sizes[id] = planned.buffers[id].stored_bytes());
  for (cascade const& c : planned.cascades) {
    if (!c.overlap) continue;
    std::int64_t const input = sizes[c.overlap->input], output = sizes[c.overlap->output];
    if (input != 0 && output != 0)
      add(c.tasks.first, c.tasks.end, span_bytes(*c.overlap, input, output) - input - output);
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  return live;
}

namespace detail {

class packer {
public:
  packer(plan const& planned, std::vector<lifetime> const& lives, std::int64_t limit_bytes)
      : plan_(planned), lives_(lives), limit_bytes_(limit_bytes), has_overlap_(planned.buffers.size()) {
    for (cascade const& c : planned.cascades) {
      if (!c.overlap) continue;
      overlaps_[{c.overlap->input, c.overlap->output}] = c.overlap->lead_bytes;
      has_overlap_[c.overlap->input] = has_overlap_[c.overlap->output] = true;
    }
  }

  [[nodiscard]] packing pack_in_order(std::vector<int> const& ids) const {
    packing made;
    occupancy used(plan_.tasks.size());
    for (int const id : ids) {
      std::int64_t const size = plan_.buffers[id].stored_bytes();
      std::vector<byte_interval> taken = used.taken(lives_[id].first, lives_[id].last);
      for (byte_interval& other : has_overlap_[id] ? taken : std::span<byte_interval>{}) allow_overlap(other, id, size);
      std::ranges::sort(taken);
      if (std::int64_t const offset = lowest_gap(taken, size, plan_.buffers[id].alignment_bytes);
          offset + size <= limit_bytes_) {
        used.take({offset, offset + size, has_overlap_[id] ? id : -1}, lives_[id]);
        made.offsets.emplace_back(id, offset);
      } else {
        made.left_out_traffic += plan_.buffers[id].passes * static_cast<double>(size);
      }
    }
    made.peak_bytes = used.peak();
    return made;
  }

private:
  /// An output may start `lead[0]` below its input's start, or end `lead[1]` above its end. Shrinks what `other` takes,
  /// perhaps to less than nothing, so that a buffer of this size misses it exactly there.
  void allow_overlap(byte_interval& other, int id, std::int64_t size) const {
    byte_interval const whole = other;
    if (auto const lead = overlaps_.find({other.owner, id}); lead != overlaps_.end())
      other = {whole.begin - lead->second[0] + size, whole.end + lead->second[1] - size};
    else if (auto const back = overlaps_.find({id, other.owner}); back != overlaps_.end())
      other = {whole.end - back->second[1], whole.begin + back->second[0]};
    other = {std::max(other.begin, whole.begin), std::min(other.end, whole.end)};
  }

  plan const& plan_;
  std::vector<lifetime> const& lives_;
  std::int64_t limit_bytes_;
  std::map<std::pair<int, int>, by_direction<std::int64_t>> overlaps_;
  std::vector<bool> has_overlap_;  // by buffer
};

}  // namespace detail

/// Places as many of these buffers as fit under the limit.
inline packing pack(plan const& planned, std::vector<lifetime> const& lives, std::vector<int> ids,
                    std::int64_t limit_bytes) {
  std::vector<std::int64_t> const live = live_bytes(planned, lives, ids);
  std::int64_t const bound = std::ranges::max(live);
  detail::packer const packer(planned, lives, limit_bytes);
  packing best{.left_out_traffic = INFINITY};
  std::vector<int> best_order;
  auto const is_done = [&] { return best.left_out_traffic == 0 && best.peak_bytes <= bound; };
  auto const try_order = [&] {
    packing made = packer.pack_in_order(ids);
    if (std::pair(made.left_out_traffic, made.peak_bytes) < std::pair(best.left_out_traffic, best.peak_bytes)) {
      best = made;
      best_order = ids;
    }
    return made;
  };
  auto const try_by = [&](auto priority) {
    if (is_done()) return;
    std::vector<std::pair<decltype(priority(0)), int>> ranked;
    ranked.reserve(ids.size());
    for (int const id : ids) ranked.emplace_back(priority(id), -id);
    std::ranges::sort(ranked, std::greater{});
    std::ranges::transform(ranked, ids.begin(), [](auto const& entry) { return -entry.second; });
    try_order();
  };
  auto const size = [&](int id) { return planned.buffers[id].stored_bytes(); };
  auto const length = [&](int id) { return std::int64_t{lives[id].last - lives[id].first + 1}; };
  auto const crowding = [&](int id) {
    return *std::max_element(live.begin() + lives[id].first, live.begin() + lives[id].last + 1);
  };
  try_by([&](int id) { return std::pair(size(id), std::int64_t{0}); });
  try_by([&](int id) { return std::pair(crowding(id), size(id)); });
  try_by([&](int id) { return std::pair(crowding(id), length(id)); });
  try_by([&](int id) { return std::pair(size(id) * length(id), std::int64_t{0}); });
  if (best.left_out_traffic != 0) {
    try_by([&](int id) { return planned.buffers[id].passes * static_cast<double>(size(id)); });
    try_by([&](int id) { return std::pair(std::llround(planned.buffers[id].passes), size(id)); });
  }

  // Then whatever sticks out above the bound moves half way to the front, again and again.
  constexpr std::size_t most_placements = 3000;
  ids = best_order;
  packing last = best;
  for (std::size_t placed = 0; !is_done() && last.left_out_traffic == 0 && placed < most_placements;
       placed += ids.size() + 32) {
    auto const highest =
        std::ranges::max_element(last.offsets, {}, [&](auto const& at) { return at.second + size(at.first); });
    auto const position = highest - last.offsets.begin();
    std::rotate(ids.begin() + position / 2, ids.begin() + position, ids.begin() + position + 1);
    last = try_order();
  }
  best.bound_bytes = std::min(bound, best.peak_bytes);
  return best;
}

}  // namespace npuc
