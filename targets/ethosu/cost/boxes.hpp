// The boxes in which an operation moves a feature map, and the bus load that they make.
// The boxes form a grid, so each axis is cut on its own, and pieces of one length are counted rather than listed.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/cost/traffic.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>

namespace npuc::ethosu {

/// The hardware works through a kernel in pieces that span at most this many positions on each axis.
inline constexpr int subkernel_span = 8;

/// The pieces along one axis.
class axis_cut {
public:
  struct piece {
    int length, count;
  };

  axis_cut() = default;
  /// `total` in steps of `step`, the last one shorter.
  axis_cut(int total, int step) {
    if (total <= step) {
      add(total, 1);
      return;
    }
    add(step, total / step);
    if (total % step != 0) add(total % step, 1);
  }

  /// Only a huge padded kernel gives more lengths than there is room for; the rest then pass for the last one.
  void add(int length, int count) {
    count_ += count;
    sum_ += std::int64_t{length} * count;
    longest_ = std::max(longest_, length);
    if (pieces_.size() == most_lengths || (!pieces_.empty() && pieces_.back().length == length))
      pieces_.back().count += count;
    else
      pieces_.push_back({length, count});
  }

  [[nodiscard]] auto begin() const { return pieces_.begin(); }
  [[nodiscard]] auto end() const { return pieces_.end(); }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int longest() const { return longest_; }
  [[nodiscard]] double sum() const { return static_cast<double>(sum_); }

private:
  static constexpr std::size_t most_lengths = 12;

  boost::container::static_vector<piece, most_lengths> pieces_;
  std::int64_t sum_ = 0;
  int count_ = 0, longest_ = 0;
};

/// `count` pieces of one length.
inline axis_cut repeated(int length, int count) {
  axis_cut cut;
  cut.add(length, count);
  return cut;
}

/// The input that the blocks along one axis reach, once for each piece of the kernel, without the padding.
inline axis_cut window_reach(window_axis const& window, int outputs, int block, int inputs, bool upscaled) {
  int const halve = upscaled ? 1 : 0;
  int const pitch = block * window.stride;
  axis_cut cut;
  for (int tap = 0; tap < window.dilated(); tap += subkernel_span) {
    for (int first = 0, alike = 0; first < outputs; first += alike * block) {
      int const start = first * window.stride + tap - window.pad_before;
      int const end = start + (std::min(block, outputs - first) - 1) * window.stride +
                      std::min(subkernel_span, window.dilated() - tap);
      alike = 1;
      if (int const room = (inputs << halve) - end; start >= 0 && room >= pitch && (pitch & halve) == 0)
        alike = std::clamp((outputs - first) / block, 1, room / pitch + 1);
      cut.add(std::max(1, std::min(inputs, (end + halve) >> halve) - (std::max(0, start) >> halve)), alike);
    }
  }
  return cut;
}

struct map_load {
  bus_load bus;
  double pixel_cycles = 0;  // NHWC is packed and unpacked at one pixel a cycle
};

/// The load of moving every box of a grid `passes` times.
inline map_load load_of(feature_map const& map, axis_cut const& rows, axis_cut const& columns, axis_cut const& depths,
                        double passes, int beat_bytes) {
  std::int64_t const element = size_bytes(map.type);
  map_load load;
  auto const add_rows = [&](std::int64_t pixel_bytes, double times) {
    for (auto const [width, count] : columns) load.bus.add_runs(pixel_bytes * width, times * count, beat_bytes);
  };
  for (auto const [depth, count] : depths) {
    double const lines = passes * count * rows.sum();
    if (map.bricks) {
      add_rows(16 * element, lines * whole_units(depth, 16));
      continue;
    }
    if (map.stride_x == depth * element)
      add_rows(depth * element, lines);
    else
      load.bus.add_runs(depth * element, lines * columns.sum(), beat_bytes);
    load.pixel_cycles += lines * columns.sum();
  }
  return load;
}

}  // namespace npuc::ethosu
