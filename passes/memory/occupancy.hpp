// Which bytes of one memory are taken at which times.
#pragma once

#include <npuc/passes/memory/liveness.hpp>

#include <algorithm>
#include <compare>
#include <cstdint>
#include <vector>

namespace npuc {

struct byte_interval {
  std::int64_t begin = 0, end = 0;
  int owner = -1;

  friend auto operator<=>(byte_interval const&, byte_interval const&) = default;
};

/// The lowest offset at which `size` bytes miss all that is taken. Sorts `taken`. The alignment is a power of 2.
inline std::int64_t lowest_gap(std::vector<byte_interval>& taken, std::int64_t size, std::int64_t alignment = 1) {
  std::ranges::sort(taken);
  std::int64_t offset = 0;
  for (byte_interval const& bytes : taken) {
    if (bytes.begin - offset >= size) break;
    offset = std::max(offset, (bytes.end + alignment - 1) & -alignment);
  }
  return offset;
}

class occupancy {
public:
  explicit occupancy(std::size_t times) : born_at_(times + 1), older_at_(times + 1) {}

  void take(byte_interval bytes, lifetime const& during) {
    born_at_[during.first].push_back(bytes);
    for (int time = during.first + 1; time <= during.last; ++time) older_at_[time].push_back(bytes);
    peak_ = std::max(peak_, bytes.end);
  }

  /// All that is taken at any time from `first` to `last`.
  [[nodiscard]] std::vector<byte_interval> taken(int first, int last) const {
    std::vector<byte_interval> found = older_at_[first];
    for (int time = first; time <= last; ++time)
      found.insert(found.end(), born_at_[time].begin(), born_at_[time].end());
    return found;
  }

  [[nodiscard]] std::int64_t peak() const { return peak_; }

private:
  std::vector<std::vector<byte_interval>> born_at_, older_at_;
  std::int64_t peak_ = 0;
};

/// What the plan's buffers take of one area.
inline occupancy occupancy_of(plan const& planned, memory_area area) {
  occupancy used(planned.tasks.size());
  std::vector<lifetime> const lives = lifetimes_of(planned);
  for (auto life = lives.begin(); buffer const& b : planned.buffers)
    if (lifetime const& during = *life++; !during.is_empty() && b.area == area)
      used.take({b.offset, b.offset + b.stored_bytes()}, during);
  return used;
}

}  // namespace npuc
