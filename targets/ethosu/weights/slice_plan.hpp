// Where to cut weights into slices. A slice has one coding for its indices and, if zeros are coded as runs, one divisor
// for those; a new slice costs a header, and switching runs on or off a palette too. The cheapest cuts are a shortest
// path (Viterbi's algorithm) through small groups of weights.
#pragma once

#include <npuc/targets/ethosu/weights/alphabet.hpp>

#include <boost/container/vector.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <vector>

namespace npuc::ethosu::weights {

inline constexpr int run_divisor_count = 4;
inline constexpr int slice_header_bits = 23;

/// A slice lasts until the next one begins.
struct planned_slice {
  int begin = 0;
  int mode = 0;  // 0: no zero runs; else 1 + the divisor of the runs
};

/// About what the runs take if the zeros lie at random among the other weights.
constexpr int scattered_run_bits(int zeros, int others) {
  int bits = others + zeros;
  for (int divisor = 1; divisor < run_divisor_count; ++divisor)
    bits = std::min(bits, others * (1 + divisor) + ceil_div(zeros, 1 << divisor));
  return bits;
}

namespace detail {

/// What four weights cost in runs, at each divisor. The table is by the phase, which is the length of the open run
/// modulo 8, and by which of the weights are zero.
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
  std::int16_t found = std::numeric_limits<std::int16_t>::max();
  for (int k = 0; k < coding_count; ++k) found = std::min(found, costs[k]);
  return found;
}

/// `Modes` is 1 if zero runs are not considered.
template <int Modes> class slice_planner {
public:
  slice_planner(alphabet const& plain, alphabet const& runs) : plain_(plain), runs_(runs) {}

  std::vector<planned_slice> plan(sequence_view weights) {
    std::size_t const whole_groups = weights.size() / group_size;
    columns trellis(1 + ceil_div(weights.size(), group_size), boost::container::default_init);
    trellis[0].entry = {plain_.header.header_bits(), runs_.header.header_bits()};
    for (coding_costs& scores : trellis[0].scores) scores.fill(impossible_bits);

    std::array<std::int16_t, group_size> last_group{};
    last_group.fill(weights.back());
    std::ranges::copy(weights.subspan(whole_groups * group_size), last_group.begin());
    for (std::size_t g = 0; g + 1 < trellis.size(); ++g)
      advance(trellis[g], g < whole_groups ? &weights[g * group_size] : last_group.data(), trellis[g + 1]);
    return trace_back(trellis);
  }

private:
  /// Eight is the grain of the hardware's padding. Where zeros are rare, finer cuts than 32 gain next to nothing.
  static constexpr int group_size = Modes > 1 ? 8 : 32;

  /// Between two groups: the bits of the cheapest path that is in each state, and of the cheapest that opens a slice
  /// here, without and with runs. Only differences matter.
  struct column {
    std::array<coding_costs, Modes> scores;
    std::array<int, 2> entry;
  };
  using columns = boost::container::vector<column>;

  /// A header, and on average half a chunk of padding for the indices and for the runs.
  static constexpr std::array<int, 2> cut_bits{slice_header_bits + 5, slice_header_bits + 10};

  [[nodiscard]] int opening_bits(bool runs_before, bool runs) const {
    return cut_bits[runs ? 1 : 0] + (runs == runs_before ? 0 : (runs ? runs_ : plain_).header.header_bits());
  }

  static coding_costs group_costs(std::int16_t const* group, alphabet const& letters) {
    coding_costs sum{};
#pragma GCC unroll 8
    for (int k = 0; k < group_size; ++k) add_to(sum, letters.costs[slot_of(group[k])]);
    return sum;
  }

  /// Each state either goes on with its slice or opens one.
  static coding_costs relaxed(coding_costs scores, int entry, coding_costs const& costs, int shared_bits) {
    for (int k = 0; k < coding_count; ++k)
      scores[k] =
          static_cast<std::int16_t>(std::min(scores[k], static_cast<std::int16_t>(entry)) + costs[k] + shared_bits);
    return scores;
  }

  void advance(column const& before, std::int16_t const* group, column& after) {
    auto const [plain_entry, runs_entry] = before.entry;
    int const floor = Modes > 1 ? std::min(plain_entry, runs_entry) : plain_entry;  // keeps the scores small
    after.scores[0] = relaxed(before.scores[0], plain_entry, group_costs(group, plain_), -floor);
    int const best_plain = least(after.scores[0]);
    after.entry = {best_plain + opening_bits(false, false), best_plain + opening_bits(false, true)};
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
        after.scores[1 + divisor] =
            relaxed(before.scores[1 + divisor], runs_entry, costs, low.bits[divisor] + high.bits[divisor] - floor);
      int const best_runs =
          least(lesser(lesser(after.scores[1], after.scores[2]), lesser(after.scores[3], after.scores[4])));
      after.entry[0] = std::min(after.entry[0], best_runs + opening_bits(true, false));
      after.entry[1] = std::min(after.entry[1], best_runs + opening_bits(true, true));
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
      if (bits >= best_bits) continue;
      best_bits = bits;
      best.mode = mode;
    }
    coding_costs const& scores = from.scores[best.mode];
    best.coding = static_cast<int>(std::ranges::find(scores, least(scores)) - scores.begin());
    return best;
  }

  [[nodiscard]] std::vector<planned_slice> trace_back(columns const& trellis) const {
    std::vector<planned_slice> slices;
    state now = cheapest(trellis.back(), [](int) { return 0; });
    for (int g = static_cast<int>(trellis.size()) - 2; g > 0; --g) {
      column const& before = trellis[g];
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
