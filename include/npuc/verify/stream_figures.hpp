// What command streams do in one invocation. Times are estimates; the rest is counted.
#pragma once

#include <npuc/base/memory_system.hpp>

#include <array>
#include <cstdint>

namespace npuc {

/// Each operand of each operation and DMA counts once, however often the NPU's blocks read it.
struct area_traffic {
  double feature_map_read_bytes = 0, feature_map_write_bytes = 0;
  double weight_read_bytes = 0, weight_write_bytes = 0;  // with scales and tables
};

struct stream_figures {
  double cycles = 0;
  double kernel_cycles = 0, sram_cycles = 0, external_cycles = 0;  // for how long each is busy
  std::int64_t kernel_operations = 0, dmas = 0, external_read_bytes = 0;
  double macs = 0;                        // of convolutions
  std::array<area_traffic, 3> traffic{};  // by `memory_area`

  /// The regions after the cache lie with the arena.
  area_traffic& in_region(int region) {
    return traffic[region <= static_cast<int>(memory_area::cache) ? region : static_cast<int>(memory_area::arena)];
  }
};

}  // namespace npuc
