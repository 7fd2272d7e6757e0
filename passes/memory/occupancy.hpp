// Which bytes of one memory are taken at which times.
#pragma once

#include <npuc/passes/memory/liveness.hpp>

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>
#include <span>
#include <vector>

namespace npuc {

struct byte_interval {
  std::int64_t begin = 0, end = 0;
  int owner = -1;  // with none, it may be joined to its neighbours

  friend auto operator<=>(byte_interval const&, byte_interval const&) = default;
};

/// The lowest offset, from the given one, at which `size` bytes miss all that is taken. That is sorted, and the
/// alignment is a power of 2.
inline std::int64_t lowest_gap(std::span<byte_interval const> taken, std::int64_t size, std::int64_t alignment = 1,
                               std::int64_t offset = 0) {
  for (byte_interval const& bytes : taken) {
    if (bytes.begin - offset >= size) break;
    offset = std::max(offset, (bytes.end + alignment - 1) & -alignment);
  }
  return offset;
}

/// A segment tree over time. So neither a long life nor thousands of buffers side by side make placement quadratic.
class occupancy {
public:
  explicit occupancy(std::size_t times) : leaves_(std::bit_ceil(times + 1)), periods_(2 * leaves_) {}

  void take(byte_interval bytes, lifetime const& during) {
    for_each_period(during.first, during.last, [&](std::size_t at) {
      add(periods_[at].throughout, bytes);
      while (at > 0 && add(periods_[at].sometime, bytes)) at /= 2;
    });
    peak_ = std::max(peak_, bytes.end);
  }

  /// All that is taken at any time from `first` to `last`, in no order, and some of it more than once.
  [[nodiscard]] std::vector<byte_interval> taken(int first, int last) const {
    constexpr std::size_t usual_count = 16;
    std::vector<byte_interval> found;
    found.reserve(usual_count);
    auto const note = [&](intervals const& more) {
      for (byte_interval const& bytes : more) found.push_back(bytes);
    };
    for_each_period(first, last, [&](std::size_t at) { note(periods_[at].sometime); });
    for (std::size_t early = (leaves_ + first) / 2, late = (leaves_ + last) / 2; early > 0; early /= 2, late /= 2) {
      note(periods_[early].throughout);
      if (late != early) note(periods_[late].throughout);
    }
    return found;
  }

  [[nodiscard]] std::int64_t peak() const { return peak_; }

private:
  /// First those without an owner, in order and apart.
  using intervals = boost::container::small_vector<byte_interval, 2>;
  /// Period n is made of the periods 2n and 2n + 1. What is taken throughout one is not noted in its parts.
  struct period {
    intervals throughout, sometime;
  };

  /// Calls `f` with each of the fewest periods that make up these times.
  void for_each_period(int first, int last, auto f) const {
    for (std::size_t begin = leaves_ + first, end = leaves_ + last + 1; begin < end; begin /= 2, end /= 2) {
      if (begin % 2 == 1) f(begin++);
      if (end % 2 == 1) f(--end);
    }
  }

  /// Whether anything changed.
  static bool add(intervals& to, byte_interval bytes) {
    auto const is_before = [&](byte_interval const& other) {
      return bytes.owner >= 0 || (other.owner < 0 && other.end < bytes.begin);
    };
    auto const is_after = [&](byte_interval const& other) { return other.owner >= 0 || other.begin > bytes.end; };
    auto const first = std::partition_point(to.begin(), to.end(), is_before);
    auto const end = std::find_if(first, to.end(), is_after);
    if (first == end) {
      to.insert(first, bytes);
      return true;
    }
    byte_interval const joined{std::min(first->begin, bytes.begin), std::max(std::prev(end)->end, bytes.end)};
    if (joined == *first) return false;
    *first = joined;
    to.erase(std::next(first), end);
    return true;
  }

  std::size_t leaves_;
  std::vector<period> periods_;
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
