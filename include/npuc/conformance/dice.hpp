// Seeded choices that are the same with every standard library.
#pragma once

#include <npuc/ir/window.hpp>

#include <numeric>
#include <random>

namespace npuc {

class dice {
public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}

  std::int64_t wide(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  int between(int low, int high) { return static_cast<int>(wide(low, high)); }
  bool one_in(int chances) { return between(1, chances) == 1; }
  template <class Range> auto among(Range const& range) { return range[wide(0, std::ssize(range) - 1)]; }

  /// Elements of up to 16 bits span their type.
  std::vector<std::int64_t> elements(tensor_type const& type) {
    std::vector<std::int64_t> drawn(type.count());
    for (std::int64_t& x : drawn)
      x = wide(std::max<std::int64_t>(lowest(type.element), -32768),
               std::min<std::int64_t>(highest(type.element), 65535));
    return drawn;
  }

  shape sizes(int rank, int largest) {
    shape drawn(rank);
    for (int& size : drawn) size = between(1, largest);
    return drawn;
  }

  /// Another shape with as many elements.
  shape regrouped(shape const& sizes) {
    shape drawn(between(1, 4), 1);
    std::int64_t left = element_count(sizes);
    for (int factor = 2; left > 1; ++factor)
      for (; left % factor == 0; left /= factor) drawn[wide(0, std::ssize(drawn) - 1)] *= factor;
    return drawn;
  }

  /// A reshape, a transpose or a reversal: a window that takes each element once.
  window rearrangement(shape const& sizes) {
    int const rank = static_cast<int>(sizes.size());
    if (rank == 0 || one_in(3)) return dense(regrouped(sizes));
    if (one_in(2)) return reverse(dense(sizes), between(0, rank - 1));
    per_axis<int> order(rank);
    std::iota(order.begin(), order.end(), 0);
    for (int axis = 1; axis < rank; ++axis) std::swap(order[axis], order[between(0, axis)]);
    return transpose(dense(sizes), order);
  }

  /// One step of any kind.
  window view(shape const& sizes) {
    if (sizes.empty() || one_in(2)) return rearrangement(sizes);
    int const axis = between(0, static_cast<int>(sizes.size()) - 1);
    int const begin = between(0, sizes[axis] - 1);
    if (sizes[axis] == 1) return broadcast(dense(sizes), with_axis(sizes, axis, between(2, 3)));
    if (one_in(4)) return select(dense(sizes), axis, begin);
    int const step = among(std::array{1, 1, 2, 3, -1, -2});
    int const most = 1 + (step > 0 ? (sizes[axis] - 1 - begin) / step : begin / -step);
    return slice(dense(sizes), axis, begin, between((most + 1) / 2, most), step);
  }

private:
  std::mt19937_64 engine_;
};

}  // namespace npuc
