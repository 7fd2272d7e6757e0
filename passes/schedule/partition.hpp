// Cuts the sequence of work into cascades and plain units, for the fewest estimated cycles within a budget of SRAM.
// Every possible segment is sized and costed once. Then each budget is one shortest path over them.
#pragma once

#include <npuc/passes/memory/allocate.hpp>
#include <npuc/passes/schedule/cascade.hpp>

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace npuc {

/// The units from `first` to `last`: one plain unit, or a cascade that makes so many rows each round.
struct segment {
  int first = 0, last = 0, rows_a_round = 0;

  friend bool operator==(segment const&, segment const&) = default;
};

struct partition {
  std::vector<segment> cascades;
  double cycles = 0;
};

class partitioner {
public:
  /// `spill_cycles` is what each byte costs that does not fit a cache.
  partitioner(plan const& planned, std::vector<work_unit> const& units, memory_system const& system,
              double spill_cycles)
      : plan_(planned), units_(units), system_(system), spill_cycles_(spill_cycles), lives_(lifetimes_of(planned)),
        ending_at_(units.size()), dying_(planned.tasks.size() + 1) {
    std::vector<int> ids;
    for (int id = 0; id < std::ssize(lives_); ++id) {
      if (lives_[id].is_empty() || !counts(id)) continue;
      ids.push_back(id);
      dying_[lives_[id].last] += planned.buffers[id].size_bytes;
    }
    live_ = live_bytes(planned, lives_, ids);
    for (int at = 0; at < std::ssize(units); ++at) add_plain(at);
  }

  /// What the feature maps need without any cascade.
  [[nodiscard]] std::int64_t plain_bytes() const { return std::ranges::max(live_); }

  /// Sizes and costs the cascades that could help with a budget of this much or more.
  void consider_cascades(std::int64_t least_budget, bool is_thorough) {
    constexpr int longest_cascade = 32;
    for (int last = 0, crowded = -longest_cascade; last < std::ssize(units_); ++last) {
      if (ending_at_[last].front().sram_bytes + units_[last].staging_bytes > least_budget) crowded = last;
      for (int rows = 1; rows < units_[last].rows && last - crowded < longest_cascade;
           rows += std::max(1, is_thorough ? rows / 4 : rows - rows / 4 * 2))
        add_cascades(last, rows, longest_cascade);
    }
  }

  /// The least budget that needs no spilling.
  [[nodiscard]] std::int64_t least_bytes() const {
    std::vector<std::int64_t> least(units_.size() + 1, INT64_MAX);
    least[0] = 0;
    for (std::size_t last = 0; last < units_.size(); ++last)
      for (option const& each : ending_at_[last])
        least[last + 1] = std::min(least[last + 1], std::max(least[each.first], each.sram_bytes));
    return least.back();
  }

  /// Whether there is a partition within a budget: a cache can always spill.
  [[nodiscard]] bool fits(std::int64_t budget_bytes) const {
    return system_.has_cache() || budget_bytes >= least_bytes();
  }

  [[nodiscard]] partition best_within(std::int64_t budget_bytes) const {
    std::vector<std::pair<double, segment>> best(units_.size() + 1, {INFINITY, {}});
    best[0].first = 0;
    for (std::size_t last = 0; last < units_.size(); ++last) {
      for (option const& each : ending_at_[last]) {
        bool const fits = each.sram_bytes <= budget_bytes;
        if (!fits && (!system_.has_cache() || &each != ending_at_[last].data())) continue;
        double const cycles =
            best[each.first].first + each.cycles + (fits ? 0 : spill_cycles_ * static_cast<double>(each.sram_bytes));
        if (cycles < best[last + 1].first) best[last + 1] = {cycles, each};
      }
    }
    partition found{.cycles = best.back().first};
    for (std::size_t end = units_.size(); end > 0; end = best[end].second.first)
      if (best[end].second.rows_a_round != 0) found.cascades.push_back(best[end].second);
    std::ranges::reverse(found.cascades);
    return found;
  }

  [[nodiscard]] std::vector<cascade> cascades_of(std::vector<segment> const& segments) const {
    std::vector<cascade> found;
    for (segment const& each : segments) {
      cascade_builder builder(plan_, lives_, each.rows_a_round);
      for (int at = each.last; at >= each.first; --at) builder.grow(units_[at]);
      found.push_back(builder.finish([&](int id) { return counts(id); }));
    }
    return found;
  }

private:
  struct option : segment {
    std::int64_t sram_bytes = 0;
    double cycles = 0;
  };

  [[nodiscard]] bool counts(int id) const { return prefers_sram(plan_.buffers[id], system_); }

  /// The first option of a unit is itself, with its constants where they lie.
  void add_plain(int at) {
    work_unit const& unit = units_[at];
    std::int64_t const live = *std::max_element(live_.begin() + unit.tasks.first, live_.begin() + unit.tasks.end);
    ending_at_[at].push_back({{at, at}, live, unit.unstaged_cycles});
    if (unit.staging_bytes != 0)
      ending_at_[at].push_back({{at, at}, live + unit.staging_bytes, std::max(unit.cycles, unit.load_cycles)});
  }

  void add_cascades(int last, int rows_a_round, int longest) {
    cascade_builder builder(plan_, lives_, rows_a_round);
    std::int64_t live = live_[units_[last].tasks.first], constant_bytes = 0, most_plain = 0;
    double staged = 0, unstaged = 0, load = 0, plain = 0;
    for (int first = last; first >= 0 && last - first < longest && builder.grow(units_[first]); --first) {
      work_unit const& unit = units_[first];
      if (first != last) live += std::reduce(dying_.begin() + unit.tasks.first, dying_.begin() + unit.tasks.end);
      int const pace = builder.first().pace;
      double const stripes = ceil_div(unit.rows + (builder.first().lead[0] % pace != 0 ? pace - 1 : 0), pace);
      double const cycles =
          std::max(unit.cycles * round_up(pace, unit.row_granule) / pace, stripes * unit.least_stripe_cycles);
      staged += cycles + (stripes - 1) * unit.stripe_overhead_cycles;
      unstaged += std::max({cycles, unit.unstaged_cycles, stripes * unit.load_cycles}) +
                  (stripes - 1) * unit.stripe_overhead_cycles;
      load += unit.load_cycles;
      constant_bytes += unit.constant_bytes;
      plain += unit.unstaged_cycles;
      most_plain = std::max(most_plain, ending_at_[first].front().sram_bytes);

      std::int64_t const sram = live - saved_bytes(builder);
      // Stripes that are mostly overhead would save the last few bytes at any price.
      double const slowest = 3 * plain;
      if (sram < most_plain && unstaged <= slowest)
        ending_at_[last].push_back({{first, last, rows_a_round}, sram, unstaged});
      if (sram < most_plain && staged <= slowest && constant_bytes != 0)
        ending_at_[last].push_back(
            {{first, last, rows_a_round}, sram + constant_bytes, std::max(staged + load / 2, load)});
    }
  }

  [[nodiscard]] std::int64_t saved_bytes(cascade_builder const& builder) const {
    std::int64_t saved = 0;
    builder.for_each_ring([&](int id, int rows) {
      saved += plan_.buffers[id].size_bytes - round_up(rows * plan_.buffers[id].row_bytes(), buffer_alignment);
    });
    if (auto const overlap = builder.overlap([&](int id) { return counts(id); })) {
      std::int64_t const input = plan_.buffers[overlap->input].size_bytes,
                         output = plan_.buffers[overlap->output].size_bytes;
      saved += input + output - span_bytes(*overlap, input, output);
    }
    return saved;
  }

  plan const& plan_;
  std::vector<work_unit> const& units_;
  memory_system const& system_;
  double spill_cycles_;
  std::vector<lifetime> lives_;
  std::vector<std::vector<option>> ending_at_;  // by unit
  std::vector<std::int64_t> dying_, live_;      // bytes, by task
};

}  // namespace npuc
