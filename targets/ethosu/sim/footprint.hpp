// Exactly which bytes an access touches. They are held as host addresses, so regions that alias need no special care.
#pragma once

#include <npuc/targets/ethosu/isa/common.hpp>
#include <npuc/targets/ethosu/sim/geometry.hpp>
#include <npuc/targets/ethosu/sim/runner.hpp>

#include <vector>

namespace npuc::ethosu::sim {

struct byte_run {
  std::int64_t begin = 0, end = 0;
};

struct footprint {
  std::string_view what;
  std::vector<byte_run> runs;  // in order and apart, once `settle` has run
  bool repeats = false;        // some byte is touched twice

  void add(std::int64_t begin, std::int64_t length) {
    if (!runs.empty() && runs.back().end == begin)
      runs.back().end += length;
    else if (length > 0)
      runs.push_back({begin, begin + length});
  }

  void settle() {
    if (runs.size() < 2) return;
    std::ranges::sort(runs, {}, &byte_run::begin);
    std::size_t last = 0;
    for (byte_run const run : std::span(runs).subspan(1)) {
      repeats |= run.begin < runs[last].end;
      if (run.begin <= runs[last].end)
        runs[last].end = std::max(runs[last].end, run.end);
      else
        runs[++last] = run;
    }
    runs.resize(last + 1);
  }
};

inline bool meet(footprint const& one, footprint const& other) {
  auto a = one.runs.begin(), b = other.runs.begin();
  while (a != one.runs.end() && b != other.runs.end()) {
    if (a->begin < b->end && b->begin < a->end) return true;
    ++(a->end <= b->begin ? a : b);
  }
  return false;
}

enum class access : bool { read, write };

/// The driver's regions, and after them the NPU's table memory.
class address_space {
public:
  static constexpr int table_region = 8;

  explicit address_space(std::span<region const> regions) {
    std::ranges::copy(regions.first(std::min<std::size_t>(regions.size(), table_region)), regions_.begin());
    regions_[table_region].data = tables_;
  }
  address_space(address_space const&) = delete;
  address_space& operator=(address_space const&) = delete;

  /// Unchecked: every access has had its footprint taken before a stream runs.
  [[nodiscard]] std::uint8_t* at(int region, std::int64_t offset) const {
    return regions_[static_cast<std::size_t>(region)].data.data() + offset;
  }
  [[nodiscard]] byte_view view(byte_range const& range) const {
    return {at(range.region, range.offset), static_cast<std::size_t>(range.length)};
  }

  /// Turns offsets in a region into addresses, and refuses those that the region does not allow.
  [[nodiscard]] footprint place(footprint offsets, int number, access kind) const {
    offsets.settle();
    if (offsets.runs.empty()) return offsets;
    region const& in = regions_[static_cast<std::size_t>(number)];
    if (offsets.runs.front().begin < 0 || offsets.runs.back().end > std::ssize(in.data))
      refuse("{} takes bytes {}..{}, outside {}, which has {} bytes", offsets.what, offsets.runs.front().begin,
             offsets.runs.back().end - 1,
             number == table_region ? "the table memory" : fmt::format("region {}", number), in.data.size());
    if (kind == access::write && in.is_constant)
      refuse("{} lies in region {}, which is constant", offsets.what, number);
    if (kind == access::write && offsets.repeats) refuse("{} writes some bytes twice", offsets.what);
    auto const origin = reinterpret_cast<std::intptr_t>(in.data.data());
    for (byte_run& run : offsets.runs) run = {run.begin + origin, run.end + origin};
    return offsets;
  }

  [[nodiscard]] footprint of(std::string_view what, byte_range const& range, access kind) const {
    footprint offsets{what};
    offsets.add(range.offset, range.length);
    return place(std::move(offsets), range.region, kind);
  }

  /// A write that reaches the last channel of a map in bricks may fill the spare lanes of the last brick too.
  [[nodiscard]] footprint of(std::string_view what, feature_map const& map, box const& part, access kind) const {
    auto [rows, columns, channels] = part;
    if (kind == access::write && map.bricks && channels.end == map.shape.c)
      channels.end = round_up(channels.end, brick_depth);
    std::int64_t const size = size_bytes(map.type), pixel_step = map.bricks ? brick_depth * size : map.stride_x;
    footprint offsets{what};
    for (int y = rows.begin; y < rows.end; ++y)
      for (int c = channels.begin, c_end = 0; c < channels.end; c = c_end) {
        c_end = map.bricks ? std::min(round_up(c + 1, brick_depth), channels.end) : channels.end;
        std::int64_t const length = (c_end - c) * size;
        for (int x = columns.begin, x_end = 0; x < columns.end; x = x_end) {
          x_end = length != pixel_step ? x + 1 : x < map.width0 ? std::min(map.width0, columns.end) : columns.end;
          offsets.add(pixel_offset(map, y, x) + channel_offset(map, c), length * (x_end - x));
        }
      }
    return place(std::move(offsets), map.region, kind);
  }

private:
  std::array<region, table_region + 1> regions_{};
  std::array<std::uint8_t, table_memory_bytes> tables_{};
};

}  // namespace npuc::ethosu::sim
