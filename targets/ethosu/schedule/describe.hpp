// A schedule in the terms that a report knows.
#pragma once

#include <npuc/ir/run_order.hpp>
#include <npuc/targets/ethosu/schedule/job.hpp>

namespace npuc::ethosu {

inline run_order describe_runs(schedule const& made) {
  run_order order;
  for (job_group const& group : made.groups) {
    run_step& step = order.steps.emplace_back(run_step{.repeats = group.repeats});
    for (job const& each : group.jobs) {
      kernel_run& run = step.runs.emplace_back(kernel_run{each.tasks, each.runs()});
      for (relocation const& part : each.relocations) run.fetchables.push_back(part.fetchable);
    }
  }
  order.fetches.resize(made.prefetch.fetches.size());
  for (std::size_t index = 0; index < order.fetches.size(); ++index)
    if (std::optional<fetch> const& planned = made.prefetch.fetches[index])
      order.fetches[index] = fetched_block{planned->offset, made.fetchable_bytes[index].length, planned->step};
  return order;
}

}  // namespace npuc::ethosu
