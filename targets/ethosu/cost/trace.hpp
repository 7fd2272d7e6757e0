// When each kernel and DMA of a stream runs, and what holds it back. The times are those of `estimate_stream`.
#pragma once

#include <npuc/base/timed_work.hpp>
#include <npuc/targets/ethosu/cost/estimate.hpp>

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

namespace npuc::ethosu {

namespace detail {

inline double& cycles_of(timed_work& work, bottleneck cause) {
  return work.added_cycles[static_cast<std::size_t>(cause)];
}

/// Shares out the cycles from `since` to the kernel's end. Until it is issued, the stream waits for DMAs or is being
/// read; then blocks flow at the pace of the slowest stage; the rest is latency.
inline void share_out(timed_work& to, double since, timeline::passage const& ran, kernel_cost const& cost,
                      bottleneck slowest) {
  auto const spend_until = [&](double time, bottleneck cause) {
    time = std::max(since, std::min(time, ran.end));
    cycles_of(to, cause) += time - since;
    since = time;
  };
  spend_until(ran.dma_stall_end, bottleneck::dma);
  spend_until(ran.issued, bottleneck::commands);
  spend_until(ran.start + cost.work - cost.flow, bottleneck::latency);
  spend_until(ran.end - cost.tail, slowest);
  spend_until(ran.end, bottleneck::latency);
}

}  // namespace detail

/// In the order of the commands.
template <class Timing> std::vector<timed_work> trace_stream(std::span<command const> commands, platform const& on) {
  timeline::history history;
  double const cycles = estimate_stream<Timing>(commands, on, &history).cycles;
  std::vector<timed_work> trace;
  auto const add = [&](work_kind kind, timeline::passage const& ran, activity const& cost) -> timed_work& {
    return trace.emplace_back(timed_work{.kind = kind,
                                         .start = ran.start,
                                         .end = ran.end,
                                         .sram_cycles = cost.sram_busy,
                                         .external_cycles = cost.external_busy});
  };
  auto next_kernel = history.kernels.begin(), next_dma = history.dmas.begin();
  double counted = 0;  // the cycles that have been shared out
  for (command const& each : commands) {
    if (auto const* const chain = std::get_if<kernel>(&each.action)) {
      kernel_model<Timing> const model(chain->links, on);
      block_config const& blocks = chain->links.front().blocks;
      kernel_cost const cost = model(blocks);
      timed_work& made = add(work_kind::kernel, *next_kernel, cost);
      detail::share_out(made, counted, *next_kernel++, cost, model.slowest_stage(blocks));
      for (operation const& link : chain->links) made.macs += macs_of(link);
    } else if (auto const* const dma = std::get_if<transfer>(&each.action)) {
      work_kind const kind = dma->index ? work_kind::gather : dma->target_region ? work_kind::fetch : work_kind::table;
      timed_work& made = add(kind, *next_dma++, cost_of(*dma, on));
      made.moved_bytes = bytes_moved_by(*dma);
      if (made.computes()) detail::cycles_of(made, bottleneck::dma) = std::max(0.0, made.end - counted);
    }
    if (!trace.empty() && trace.back().computes()) counted = std::max(counted, trace.back().end);
  }
  if (auto const last = std::find_if(trace.rbegin(), trace.rend(), std::mem_fn(&timed_work::computes));
      last != trace.rend())
    detail::cycles_of(*last, bottleneck::commands) += cycles - counted;
  return trace;
}

}  // namespace npuc::ethosu
