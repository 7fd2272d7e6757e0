// The cost of one DMA when nothing else runs.
#pragma once

#include <npuc/targets/ethosu/cost/traffic.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <algorithm>

namespace npuc::ethosu {

struct dma_cost : activity {};

/// The bytes that a DMA can have on their way. Where the NPU manages its own buffers, they grow with the MAC array.
constexpr int dma_buffer_bytes(npu_config const& config) {
  if (config.buffers.input == 0 || config.macs == 512) return 2048;
  if (config.macs > 512) return 4096;
  return config.macs == 256 ? 1664 : 1024;
}

inline double bytes_moved_by(transfer const& dma) {
  return 1.0 * dma.source.length * dma.rows.count * dma.planes.count;
}

inline dma_cost cost_of(transfer const& dma, platform const& on) {
  constexpr double table_bytes_per_cycle = 8;
  auto const timings = memory_timings(on);
  traffic moved(timings);
  bus_load load;
  double const rows = 1.0 * dma.rows.count * dma.planes.count;
  load.add_runs(dma.source.length, rows, on.config.beat_bytes);

  int const source = memory_of(dma.source.region, on.system);
  read_time const read = moved.read(source, load, dma_buffer_bytes(on.config));
  double write = bytes_moved_by(dma) / table_bytes_per_cycle;
  double tail = 0;
  if (dma.target_region) {
    int const target = memory_of(*dma.target_region, on.system);
    write = moved.write(target, load);
    tail = timings[target].write_delay;
  }
  double delay = timings[source].read_delay, read_indices = 0;
  if (dma.index) {
    constexpr int index_buffer_bytes = 256;
    int const holder = memory_of(dma.index->region, on.system);
    bus_load indices;
    indices.add_runs(4 * static_cast<std::int64_t>(rows), 1, on.config.beat_bytes);
    read_indices = moved.read(holder, indices, index_buffer_bytes).cycles;
    delay += timings[holder].read_delay;
  }
  double const passage = std::max({read.cycles, read_indices, write, moved.busiest()});
  double const work = std::max(passage, read.occupancy);
  return {activity_of(moved, delay + passage - work, work, tail)};
}

}  // namespace npuc::ethosu
