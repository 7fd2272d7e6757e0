// One kernel or DMA of a command stream, at its estimated time.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace npuc {

/// What a cycle is spent on, or spent waiting for.
enum class bottleneck : std::uint8_t {
  macs,
  output_stage,  // scaling, activation and elementwise arithmetic
  sram,
  external,  // flash or DRAM
  dma,
  commands,  // fetching and decoding them
  latency,   // setting up, and filling and draining the pipeline
};

constexpr auto names_of(bottleneck /*tag*/) {
  return std::to_array<std::string_view>({"macs", "output_stage", "sram", "external", "dma", "commands", "latency"});
}

using by_bottleneck = std::array<double, names_of(bottleneck{}).size()>;

/// The last two are DMAs that only prepare for other work.
enum class work_kind : std::uint8_t { kernel, gather, fetch, table };

constexpr auto names_of(work_kind /*tag*/) {
  return std::to_array<std::string_view>({"kernel", "gather", "fetch", "table"});
}

struct timed_work {
  work_kind kind = work_kind::kernel;
  double start = 0, end = 0;  // in cycles
  /// What a kernel or a gather adds to the time of those before it. Over a stream these sum to its cycles.
  by_bottleneck added_cycles{};
  double macs = 0, moved_bytes = 0;             // of a kernel, and of a DMA
  double sram_cycles = 0, external_cycles = 0;  // for how long it keeps each memory busy

  [[nodiscard]] bool computes() const { return kind == work_kind::kernel || kind == work_kind::gather; }
};

}  // namespace npuc
