// Where to cut weights into slices. A slice has one coding for its indices and, if zeros are coded as runs, one divisor
// for those; a new slice costs a header, and switching runs on or off a palette too. The cheapest cuts are a shortest
// path (Viterbi's algorithm) through groups of eight weights, which is the grain of the hardware's padding.
#pragma once

#include <npuc/targets/ethosu/weights/alphabet.hpp>

#include <boost/container/vector.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace npuc::ethosu::weights {

inline constexpr int run_divisor_count = 4;
inline constexpr int slice_header_bits = 23;

/// A slice lasts until the next one begins.
struct planned_slice {
  int begin = 0;
  int mode = 0;  // 0: no zero runs; else 1 + the divisor of the runs
};

namespace detail {

inline constexpr int group_size = 8;

/// What the runs of a group cost at each divisor, by the length of the open run modulo 8 and by which weights are zero.
struct run_step {
  std::array<std::uint8_t, run_divisor_count> bits;
  std::uint8_t phase;
};

inline constexpr auto run_steps = [] {
  std::array<std::array<run_step, 16>, 8> steps{};
  for (int phase = 0; phase < 8; ++phase)
    for (int zeros = 0; zeros < 16; ++zeros) {
      run_step& step = steps[phase][zeros];
      int run = phase;
      for (int k = 0; k < 4; ++k) {
        run = (zeros >> k & 1) != 0 ? run + 1 : 0;
        for (int divisor = 0; divisor < run_divisor_count; ++divisor)
          step.bits[divisor] += run == 0 ? 1 + divisor : run % (1 << divisor) == 0 ? 1 : 0;
      }
      step.phase = run % 8;
    }
  return steps;
}();

inline coding_costs lesser(coding_costs a, coding_costs const& b) {
  for (int k = 0; k < coding_count; ++k) a[k] = std::min(a[k], b[k]);
  return a;
}

inline std::int16_t least(coding_costs const& costs) {
  std::int16_t found = costs[0];
  for (int k = 0; k < coding_count; ++k) found = std::min(found, costs[k]);
  return found;
}

inline coding_costs group_costs(std::array<std::int16_t, group_size> const& group, alphabet const& letters) {
  coding_costs sum{};
#pragma GCC unroll 8
  for (std::int16_t const weight : group) add_to(sum, letters.costs[slot_of(weight)]);
  return sum;
}

/// `Modes` is 1 if zero runs are not considered.
template <int Modes> class slice_planner {
public:
  slice_planner(alphabet const& plain, alphabet const& runs) : plain_(plain), runs_(runs) {}

  std::vector<planned_slice> plan(sequence_view weights) {
    int const groups = ceil_div(static_cast<int>(weights.size()), group_size);
    boost::container::vector<column> trellis(groups, boost::container::default_init);
    column last{};
    last.entry = {static_cast<std::int16_t>(plain_.header.header_bits()),
                  static_cast<std::int16_t>(runs_.header.header_bits())};
    for (coding_costs& scores : last.scores) scores.fill(impossible_bits);
    for (int g = 0; g < groups; ++g) {
      std::array<std::int16_t, group_size> group;
      sequence_view const rest = weights.subspan(static_cast<std::size_t>(g) * group_size);
      if (rest.size() >= group_size) [[likely]] {
        std::copy_n(rest.begin(), group_size, group.begin());
      } else {
        group.fill(rest.back());
        std::ranges::copy(rest, group.begin());
      }
      advance(last, group);
      trellis[g] = last;
    }
    return trace_back(trellis);
  }

private:
  /// The bits of the cheapest path that is in each state after a group, and of the cheapest that opens a slice there,
  /// without and with runs. Only differences matter.
  struct column {
    std::array<coding_costs, Modes> scores;
    std::array<std::int16_t, 2> entry;
  };

  /// A header, and on average half a chunk of padding for the indices and for the runs.
  static constexpr std::array<int, 2> cut_bits{slice_header_bits + 5, slice_header_bits + 10};

  [[nodiscard]] int opening_bits(bool runs_before, bool runs) const {
    return cut_bits[runs ? 1 : 0] + (runs == runs_before ? 0 : (runs ? runs_ : plain_).header.header_bits());
  }

  static void relax(coding_costs& scores, std::int16_t entry, coding_costs const& costs, int shared_bits) {
    for (int k = 0; k < coding_count; ++k)
      scores[k] = static_cast<std::int16_t>(std::min(scores[k], entry) + costs[k] + shared_bits);
  }

  void advance(column& now, std::array<std::int16_t, group_size> const& group) {
    int const floor = Modes > 1 ? std::min(now.entry[0], now.entry[1]) : now.entry[0];  // keeps the scores small
    relax(now.scores[0], now.entry[0], group_costs(group, plain_), -floor);
    int const best_plain = least(now.scores[0]);
    now.entry[0] = static_cast<std::int16_t>(best_plain + opening_bits(false, false));
    if constexpr (Modes > 1) {
      unsigned zeros = 0;
#pragma GCC unroll 8
      for (int k = 0; k < group_size; ++k) zeros |= (group[k] == 0 ? 1U : 0U) << k;
      run_step const& low = run_steps[phase_][zeros % 16];
      run_step const& high = run_steps[low.phase][zeros / 16];
      phase_ = high.phase;
      coding_costs const costs = group_costs(group, runs_);
#pragma GCC unroll 4
      for (int divisor = 0; divisor < run_divisor_count; ++divisor)
        relax(now.scores[1 + divisor], now.entry[1], costs, low.bits[divisor] + high.bits[divisor] - floor);
      int const best_runs = least(lesser(lesser(now.scores[1], now.scores[2]), lesser(now.scores[3], now.scores[4])));
      now.entry[0] = static_cast<std::int16_t>(std::min<int>(now.entry[0], best_runs + opening_bits(true, false)));
      now.entry[1] = static_cast<std::int16_t>(
          std::min(best_plain + opening_bits(false, true), best_runs + opening_bits(true, true)));
    }
  }

  struct state {
    int mode, coding;
  };

  /// The cheapest state of `from`, when each mode is charged `extra_bits(mode)` more.
  static state cheapest(column const& from, auto extra_bits) {
    state best{};
    int best_bits = std::numeric_limits<int>::max();
    for (int mode = 0; mode < Modes; ++mode) {
      int const bits = least(from.scores[mode]) + extra_bits(mode);
      if (bits < best_bits) best_bits = bits, best.mode = mode;
    }
    coding_costs const& scores = from.scores[best.mode];
    best.coding = static_cast<int>(std::ranges::find(scores, least(scores)) - scores.begin());
    return best;
  }

  [[nodiscard]] std::vector<planned_slice> trace_back(boost::container::vector<column> const& trellis) const {
    std::vector<planned_slice> slices;
    state now = cheapest(trellis.back(), [](int) { return 0; });
    for (int g = static_cast<int>(trellis.size()) - 1; g > 0; --g) {
      column const& before = trellis[g - 1];
      bool const runs = now.mode != 0;
      if (before.scores[now.mode][now.coding] <= before.entry[runs ? 1 : 0]) continue;
      slices.push_back({g * group_size, now.mode});
      now = cheapest(before, [&](int mode) { return opening_bits(mode != 0, runs); });
    }
    slices.push_back({0, now.mode});
    std::ranges::reverse(slices);
    return slices;
  }

  alphabet const& plain_;
  alphabet const& runs_;
  int phase_ = 0;
};

/// A run belongs to the weight before it, so a cut between two slices with runs moves to the next weight that is not
/// zero, or to the last one: whichever leaves the zeros to the larger divisor. This may leave a slice empty.
inline void keep_runs_whole(std::vector<planned_slice>& slices, sequence_view weights) {
  for (std::size_t k = 1; k < slices.size(); ++k) {
    planned_slice const& before = slices[k - 1];
    int& cut = slices[k].begin;
    if (before.mode == 0 || slices[k].mode == 0) continue;
    int const end = k + 1 < slices.size() ? slices[k + 1].begin : static_cast<int>(weights.size());
    if (slices[k].mode > before.mode)
      while (cut > before.begin && weights[cut] == 0) --cut;
    else
      while (cut < end && weights[cut] == 0) ++cut;
  }
}

}  // namespace detail

/// Slices without zero runs, for at least one weight.
inline std::vector<planned_slice> plan_slices(sequence_view weights, alphabet const& plain) {
  return detail::slice_planner<1>(plain, plain).plan(weights);
}

/// Slices with and without zero runs.
inline std::vector<planned_slice> plan_slices(sequence_view weights, alphabet const& plain, alphabet const& runs) {
  auto slices = detail::slice_planner<1 + run_divisor_count>(plain, runs).plan(weights);
  detail::keep_runs_whole(slices, weights);
  return slices;
}

}  // namespace npuc::ethosu::weights
