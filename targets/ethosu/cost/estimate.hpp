// The estimated time of a whole command stream, whichever compiler wrote it. The stream is taken to be legal and free
// of races: its blocks, lengths, waits and BLOCKDEP are trusted.
#pragma once

#include <npuc/targets/ethosu/cost/kernel.hpp>
#include <npuc/targets/ethosu/cost/timeline.hpp>
#include <npuc/targets/ethosu/cost/transfer.hpp>
#include <npuc/targets/ethosu/isa/command.hpp>

#include <cmath>
#include <cstdint>
#include <span>
#include <variant>

namespace npuc::ethosu {

/// What the runtime and the driver take to hand one more job to the NPU.
inline constexpr double handover_cycles = 2000;

struct stream_estimate {
  double cycles = 0;
  int kernel_operations = 0, dmas = 0;   // each link of a chain is an operation
  std::int64_t external_read_bytes = 0;  // with the commands themselves
  double kernel_cycles = 0;              // the sum of the kernels' work
  by_memory<double> busy_cycles{};
};

template <class Timing>
stream_estimate estimate_stream(std::span<command const> commands, platform const& on,
                                timeline::history* record = nullptr) {
  stream_estimate estimate;
  timeline line(on, record);
  double external_bytes = 0;
  auto const count = [&](activity const& cost) {
    external_bytes += cost.external_read_bytes;
    estimate.busy_cycles[0] += cost.sram_busy;
    estimate.busy_cycles[1] += cost.external_busy;
  };
  for (command const& each : commands) {
    std::size_t const words = each.end_word - each.word;
    line.read_words(words);
    if (on.system.constants_external) external_bytes += 4 * static_cast<double>(words);
    if (auto const* const chain = std::get_if<kernel>(&each.action)) {
      kernel_cost const cost = cost_of<Timing>(chain->links, on);
      line.issue(cost, chain->links.back().block_dependency);
      count(cost);
      estimate.kernel_cycles += cost.work;
      estimate.kernel_operations += static_cast<int>(chain->links.size());
    } else if (auto const* const dma = std::get_if<transfer>(&each.action)) {
      dma_cost const cost = cost_of(*dma, on);
      line.issue(cost);
      count(cost);
      ++estimate.dmas;
    } else if (auto const* const stall = std::get_if<wait>(&each.action)) {
      line.wait_for(stall->on, stall->unfinished);
    }
  }
  estimate.cycles = line.finish();
  estimate.external_read_bytes = std::llround(external_bytes);
  return estimate;
}

}  // namespace npuc::ethosu
