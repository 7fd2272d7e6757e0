// The one search for a schedule. For a range of budgets it partitions the work into cascades, places the buffers, and
// plans the fetching of constants into what is left. Each result is a point of SRAM against cycles, and the goal picks
// one.
//
// With a limit, or for the whole curve, the budgets are a fixed ladder whatever the limit, and each plan on the front
// that fits is costed from its real commands. So more SRAM never gives a slower plan. By default a few budgets do.
#pragma once

#include <npuc/base/sort.hpp>
#include <npuc/framework/tradeoff.hpp>
#include <npuc/passes/schedule/partition.hpp>
#include <npuc/passes/schedule/prefetch.hpp>

#include <bit>
#include <functional>
#include <vector>

namespace npuc {

/// What the search asks of a target. Both functions see `compilation::plan` with the cascades and addresses on trial.
struct schedule_costs {
  std::vector<work_unit> units;
  double spill_cycles = 0;  // for each byte of a feature map that does not fit the cache
  std::function<workload()> describe_work;
  std::function<double(prefetch_plan const&)> exact_cycles;
};

namespace detail {

class schedule_search {
public:
  schedule_search(compilation& job, schedule_costs const& target)
      : job_(job), target_(target), system_(job.context.system),
        limit_(system_.sram_limit_bytes.value_or(INT64_MAX) - job.program.cpu_state_bytes),
        partitions_(job.plan, target.units, system_, target.spill_cycles) {}

  prefetch_plan run() && {
    bool const is_thorough = job_.context.is_thorough;
    if (is_thorough || job_.context.optimise == goal::size)
      try_ladder();
    else
      try_a_few();
    // Small operations take about as long as their commands take to arrive, which only the real commands show.
    constexpr std::size_t tiny_units = 8, few_units = 64;
    std::size_t const units = job_.plan.loops.empty() ? target_.units.size() : SIZE_MAX;
    if (units > tiny_units) keep_front(found_);
    if (is_thorough || units <= few_units) cost_exactly();
    for (candidate& each : found_) each.sram_bytes += job_.program.cpu_state_bytes;

    job_.tradeoff.assign(found_.begin(), found_.end());
    candidate const* const picked = pick_from_front(found_, job_.context);
    candidate const& chosen = picked != nullptr ? *picked : found_.front();
    job_.chosen = chosen;
    apply(layouts_[chosen.layout]);
    target_.describe_work();
    (system_.has_cache() ? job_.program.cache_bytes : job_.program.arena_bytes) =
        chosen.sram_bytes - job_.program.cpu_state_bytes;
    check_limits(job_);
    return chosen.prefetch;
  }

private:
  /// Where the feature maps lie.
  struct layout {
    std::vector<segment> cascades;
    std::int64_t cache_bytes = 0;

    friend bool operator==(layout const&, layout const&) = default;
  };
  struct candidate : tradeoff_point {
    std::size_t layout = 0;
    prefetch_plan prefetch;
  };

  /// The next size of a ladder that has this many rungs from one power of two to the next.
  static std::int64_t rung_above(std::int64_t size, int rungs) {
    auto const step = std::max<std::int64_t>(
        buffer_alignment, static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size))) / rungs);
    return (size / step + 1) * step;
  }

  [[nodiscard]] bool is_past_limit(std::int64_t sram_bytes) const {
    return sram_bytes > limit_ && !job_.options.trace_tradeoff;
  }

  void try_ladder() {
    partitions_.consider_cascades(0, true);
    std::int64_t const least = partitions_.least_bytes();
    bool const is_smallest = job_.context.optimise == goal::size && !job_.options.trace_tradeoff;
    // A cache can be smaller still, and then feature maps spill from it.
    if (system_.has_cache() && (!is_smallest || limit_ < least))
      for (std::int64_t budget = 0; budget < least; budget = rung_above(std::max(budget, least / 16), 2))
        try_budget(budget, budget, is_smallest ? 0 : ladder_rungs);
    // Placement can miss the bound, so the smallest plan may come from a budget a little above the least.
    std::int64_t const last = is_smallest ? least + least / 4 : INT64_MAX;
    std::vector<segment> const plain = partitions_.best_within(INT64_MAX).cascades;
    for (std::int64_t budget = least; budget <= last; budget = rung_above(budget, budget < 2 * least ? 16 : 8)) {
      try_budget(budget, INT64_MAX, is_smallest ? 0 : ladder_rungs);
      if (budget > partitions_.plain_bytes() && partitions_.best_within(budget).cascades == plain) break;
    }
    // Those plans spill nothing. Where a partition counted on spilling, all may be too large for the cache.
    auto const fits = [&](candidate const& of) { return of.sram_bytes <= limit_; };
    if (system_.has_cache() && std::ranges::none_of(found_, fits)) try_budget(limit_, limit_, 0);
  }

  /// The plain plan; those that leave more and more of a cache to the constants; and the smallest that costs little.
  void try_a_few() {
    constexpr int rungs = 2;
    std::int64_t const plain = partitions_.plain_bytes();
    std::int64_t const top = std::min(plain, limit_);
    if (plain <= limit_) try_budget(INT64_MAX, limit_, rungs);
    partitions_.consider_cascades(top / 2, false);
    if (plain > limit_)
      for (std::int64_t const budget : {top, top - top / 8, top - top / 3}) try_budget(budget, budget, rungs);

    double const enough = partitions_.best_within(limit_).cycles * (1 + speed_tolerance(job_.context) / 2);
    std::int64_t frugal = 0;
    for (std::int64_t budget = top - top / 8;
         budget > top / 8 && partitions_.fits(budget) && partitions_.best_within(budget).cycles <= enough;
         budget -= budget / 8 + 1)
      frugal = budget;
    if (frugal != 0) try_budget(frugal, limit_, rungs);
  }

  /// Tries one partition with room for constants from none up to all that they want, or with 0 rungs only none.
  void try_budget(std::int64_t budget_bytes, std::int64_t cache_bytes, int rungs) {
    layout const trial{partitions_.best_within(budget_bytes).cascades, system_.has_cache() ? cache_bytes : 0};
    if (std::ranges::count(layouts_, trial) != 0) return;
    layouts_.push_back(trial);
    apply(trial);
    occupancy const sram = occupancy_of(job_.plan, system_.sram_area());
    // The smallest plan is kept even if it is too large, to say what would do.
    auto const is_smaller = [&](candidate const& other) { return other.sram_bytes <= sram.peak(); };
    if (is_past_limit(sram.peak()) && std::ranges::any_of(found_, is_smaller)) return;
    workload const work = target_.describe_work();
    prefetcher planner(work, sram);
    auto const try_capacity = [&](std::int64_t capacity_bytes) {
      prefetch_plan made = planner.plan_for(capacity_bytes);
      bool const is_new = capacity_bytes == 0 || made.fetches != found_.back().prefetch.fetches;
      // The runtime takes no empty scratch tensor.
      if (is_new)
        found_.push_back({{std::max(made.sram_bytes, buffer_alignment), made.cycles}, layouts_.size() - 1, made});
      return made.wants_more && !is_past_limit(made.sram_bytes);
    };
    bool wants_more = try_capacity(0);
    for (std::int64_t capacity = sram.peak(); wants_more && (capacity <= limit_ || job_.context.is_thorough);
         capacity = rung_above(capacity, rungs)) {
      wants_more = try_capacity(capacity);
      if (rungs == 0) return;
    }
    if (wants_more && !job_.context.is_thorough && sram.peak() < limit_ && system_.sram_limit_bytes)
      try_capacity(limit_);
  }

  void apply(layout const& chosen) {
    set_cascades(job_.plan, partitions_.cascades_of(chosen.cascades));
    allocate_buffers(job_, system_.has_cache() ? chosen.cache_bytes : INT64_MAX);
  }

  /// Leaves out what is past the limit, unless the whole curve is wanted; and in a quick search, what is clearly slow.
  void cost_exactly() {
    sort_stably(found_, std::less{}, &candidate::sram_bytes);
    while (found_.size() > 1 && is_past_limit(found_.back().sram_bytes)) found_.pop_back();
    double const fastest = std::ranges::min(found_ | std::views::transform(&candidate::cycles));
    constexpr double margin = 1.15, command_cycles = 4000;
    if (!job_.context.is_thorough && job_.context.optimise != goal::size)
      std::erase_if(found_, [&](candidate const& of) { return of.cycles > margin * fastest + command_cycles; });
    sort_stably(found_, std::less{}, &candidate::layout);
    for (std::size_t applied = layouts_.size(); candidate & each : found_) {
      if (std::exchange(applied, each.layout) != each.layout) {
        apply(layouts_[each.layout]);
        target_.describe_work();
      }
      each.cycles = target_.exact_cycles(each.prefetch);
    }
    keep_front(found_);
  }

  static constexpr int ladder_rungs = 8;

  compilation& job_;
  schedule_costs const& target_;
  memory_system const& system_;
  std::int64_t limit_;
  partitioner partitions_;
  std::vector<layout> layouts_;
  std::vector<candidate> found_;
};

}  // namespace detail

/// Leaves the chosen cascades and addresses in the plan, with the target's work described for them last.
inline prefetch_plan search_schedule(compilation& job, schedule_costs const& target) {
  return detail::schedule_search(job, target).run();
}

}  // namespace npuc
