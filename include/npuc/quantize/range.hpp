// The range of a value, and how far past the samples it may go.
#pragma once

#include <npuc/real/elementwise.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace npuc::real {

/// That a scale has to cover. What is below its negative only stands for "less than all", as the padding of a maximum
/// does, and may saturate.
inline constexpr float largest_number = 1e30F;

/// It always holds 0.
struct range {
  float low = 0, high = 0;

  void include(range const& other) { *this = {std::min(low, other.low), std::max(high, other.high)}; }
  /// A number that is not finite makes the range infinite.
  void include(std::span<float const> numbers) {
    constexpr std::size_t lanes = 4;
    std::array<float, lanes> lows{}, highs{}, faults{};
    auto const take = [&](std::size_t lane, float x) {
      lows[lane] = std::min(lows[lane], x);
      highs[lane] = std::max(highs[lane], x);
      faults[lane] += x * 0;
    };
    std::size_t at = 0;
    for (; at + lanes <= numbers.size(); at += lanes)
      for (std::size_t lane = 0; lane < lanes; ++lane) take(lane, numbers[at + lane]);
    for (; at < numbers.size(); ++at) take(0, numbers[at]);
    for (std::size_t lane = 0; lane < lanes; ++lane) include({lows[lane], faults[lane] == 0 ? highs[lane] : infinity});
  }
  [[nodiscard]] float magnitude() const { return std::max(-low, high); }
};

/// Other inputs go further than a few samples did. How much further shows in the gaps between the farthest that were
/// seen: those of a bounded value lie close together.
class range_estimate {
public:
  void include(std::span<float const> numbers) {
    range these;
    these.include(numbers);
    if (these.magnitude() > largest_number) {
      these = {};
      for (float const& each : numbers)
        if (!(each < -largest_number)) these.include({&each, 1});
    }
    keep(lows_, -these.low);
    keep(highs_, these.high);
    ++times_;
    count_ += numbers.size();
  }

  [[nodiscard]] range expected() const { return {-reach(lows_), reach(highs_)}; }

private:
  using farthest = std::array<float, 5>;  // in falling order

  static void keep(farthest& kept, float next) {
    if (next > kept.back())
      for (float& each : kept)
        if (next > each) std::swap(each, next);
  }

  /// Takes the tail to be exponential, and stops where clipping it costs as much as the coarser steps of eight bits.
  [[nodiscard]] float reach(farthest const& kept) const {
    std::size_t const last = std::min(times_, kept.size()) - 1;
    if (times_ < 2 || highs_[0] == infinity || kept[0] == kept[last]) return kept[0];
    float const tail = std::accumulate(kept.begin(), kept.begin() + last, 0.F) / static_cast<float>(last) - kept[last];
    float const odds = 12.F * 255 * 255 * tail / (lows_[0] + highs_[0]) / static_cast<float>(count_);
    return odds > 1 ? kept[0] + std::min(tail * std::log(odds), kept[0]) : kept[0];
  }

  farthest lows_{}, highs_{};
  std::size_t times_ = 0, count_ = 0;
};

}  // namespace npuc::real
