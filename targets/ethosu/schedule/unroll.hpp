// Writes a schedule out as commands. Only here do loops unroll, by moving the addresses of operations already made.
#pragma once

#include <npuc/targets/ethosu/schedule/back_end.hpp>
#include <npuc/targets/ethosu/schedule/job.hpp>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>
#include <vector>

namespace npuc::ethosu {

class unroller {
public:
  unroller(schedule const& of, memory_system const& system)
      : schedule_(of), sram_region_(static_cast<int>(system.sram_area())) {}

  /// Writes the steps that come next, as long as their tasks lie before `end_task`.
  void write_until(int end_task, command_writer& out) {
    auto const belongs = [&](std::size_t step) {
      return step < schedule_.tasks.size() && schedule_.tasks[step].first < end_task;
    };
    for (; belongs(step_); ++step_) {
      constexpr std::size_t tables_ahead = 12;  // steps
      operation const* next_table = nullptr;
      for (std::size_t step = step_ + tables_ahead; step > step_; --step)
        for (operation const& link :
             belongs(step) ? schedule_.groups[step].jobs[0].links : std::span<operation const>{})
          if (link.table_source.length > 0) next_table = &link;
      write_group(schedule_.groups[step_], out, next_table);
    }
  }

private:
  void write_group(job_group const& group, command_writer& out, operation const* next_table) {
    std::int64_t total = 0, done = 0;
    for (job const& each : group.jobs) total += each.runs() * group.repeats;
    start_fetches(std::nullopt, out);
    for (int repeat = 0; repeat < group.repeats; ++repeat) {
      for (job const& each : group.jobs) {
        for (std::int64_t run = 0, runs = each.runs(); run < runs; ++run) {
          if (each.dma)
            out.copy(placed_at(*each.dma, placed(each, repeat, run)[0]));
          else
            out.run(placed(each, repeat, run));
          // The next table goes ahead of any weights, while the DMA is free.
          if (++done == total && next_table != nullptr) out.load_table(*next_table);
          start_fetches(done == total ? INFINITY : static_cast<double>(done) / static_cast<double>(total), out);
        }
      }
    }
  }

  std::span<operation const> placed(job const& of, int repeat, std::int64_t run) {
    links_ = of.links;
    for (std::size_t index = 0; mapped_operand const& operand : of.operands) {
      std::int64_t& base = (links_[operand.link].*operand.map).base[0];
      base += repeat * operand.step_bytes;
      for (std::int64_t rest = run; outer_axis const& axis : of.outer | std::views::reverse) {
        base += rest % axis.size * axis.stride_bytes[index];
        rest /= axis.size;
      }
      ++index;
    }
    return links_;
  }

  /// Fetches are planned in the order in which they start.
  void start_fetches(std::optional<double> progress, command_writer& out) {
    for (; fetchable_ < schedule_.prefetch.fetches.size(); ++fetchable_) {
      std::optional<fetch> const& planned = schedule_.prefetch.fetches[fetchable_];
      if (!planned) continue;
      if (std::pair(planned->step, planned->progress) > std::pair(static_cast<int>(step_), progress)) return;
      out.copy({schedule_.fetchable_bytes[fetchable_], sram_region_, planned->offset});
    }
  }

  schedule const& schedule_;
  int sram_region_;
  std::size_t step_ = 0, fetchable_ = 0;
  std::vector<operation> links_;
};

}  // namespace npuc::ethosu
