// SRAM against cycles, and the one rule by which a plan is picked from that curve.
#pragma once

#include <npuc/base/sort.hpp>
#include <npuc/framework/context.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace npuc {

struct tradeoff_point {
  std::int64_t sram_bytes = 0;
  double cycles = 0;
};

/// Keeps the plans that no other beats in both, from the smallest to the fastest. `Plan` derives from `tradeoff_point`.
template <class Plan> void keep_front(std::vector<Plan>& plans) {
  sort_stably(plans, std::less{}, [](tradeoff_point const& of) { return std::pair(of.sram_bytes, of.cycles); });
  std::vector<Plan> front;
  for (Plan& each : plans)
    if (front.empty() || each.cycles < front.back().cycles) front.push_back(std::move(each));
  plans = std::move(front);
}

/// The share of its cycles that a plan may lose to save SRAM.
inline double speed_tolerance(context const& where) { return where.system.spends_limit ? 0 : 0.01; }

/// The smallest plan on a front; or the smallest that is as fast as the fastest within the limit, but for the
/// tolerance. Null if none fits. A higher limit never picks a slower plan from the same front.
template <class Plan> Plan* pick_from_front(std::vector<Plan>& front, context const& where) {
  auto const too_large =
      std::ranges::upper_bound(front, where.system.sram_limit_bytes.value_or(INT64_MAX), {}, &Plan::sram_bytes);
  if (too_large == front.begin()) return nullptr;
  if (where.optimise == goal::size) return &front.front();
  double const enough = std::prev(too_large)->cycles * (1 + speed_tolerance(where));
  return &*std::ranges::find_if(front, [&](tradeoff_point const& of) { return of.cycles <= enough; });
}

}  // namespace npuc
