// The time that moving bytes takes. A transfer is limited by bandwidth, by the transactions that a memory accepts at
// once, and by the bytes that the NPU's channel can have on their way.
#pragma once

#include <npuc/base/memory_system.hpp>
#include <npuc/targets/ethosu/variants.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace npuc::ethosu {

/// An NPU and the memories round it.
struct platform {
  npu_config const& config;
  memory_system const& system;
};

/// One value for SRAM, then one for the external memory.
template <class T> using by_memory = std::array<T, 2>;

/// Which memory holds a region, as an index of `by_memory`. The regions after the cache lie with the arena.
inline int memory_of(int region, memory_system const& system) {
  return system.is_external(static_cast<memory_area>(region)) ? 1 : 0;
}

/// `ceil_div` by a power of two, as microblocks and beats are. Divisions would dominate the choice of blocks.
template <class T> constexpr T whole_units(T value, int unit) {
  return (value + unit - 1) >> std::countr_zero(static_cast<unsigned>(unit));
}

/// What some runs of contiguous bytes ask of a memory port.
struct bus_load {
  double bytes = 0, transactions = 0;

  /// A run takes whole beats, and a transaction holds at most eight.
  void add_runs(std::int64_t length_bytes, double times, int beat_bytes) {
    std::int64_t const beats = whole_units(length_bytes, beat_bytes);
    bytes += times * static_cast<double>(beats * beat_bytes);
    transactions += times * static_cast<double>(whole_units(beats, 8));
  }
};

/// One memory as the NPU sees it. All times are NPU cycles.
struct memory_timing {
  double byte_cycles = 0, channel_byte_cycles = 0;  // for all channels together, and for one
  double read_delay = 0, write_delay = 0;
  double read_slot_cycles = 0, write_slot_cycles = 0;  // a transaction's latency over the number in flight
};

inline by_memory<memory_timing> memory_timings(platform const& on) {
  constexpr double interface_cycles = 16;    // the NPU's own share of a round trip
  constexpr double external_stretch = 1.25;  // flash and DRAM accept no requests for a fifth of the time
  constexpr int least_sram_slots = 8;
  double const channel_bytes = on.config.beat_bytes * std::max(1, on.config.macs / 512);
  auto const timing_of = [&](memory const& m, double stretch, int least_slots) {
    double const bandwidth = on.config.beat_bytes * m.clock_scale * m.ports;
    auto const slot_cycles = [&](int latency, int slots) {
      return slots > 0 ? stretch * latency / (m.ports * std::max(slots, least_slots)) : 0;
    };
    return memory_timing{.byte_cycles = 1 / bandwidth,
                         .channel_byte_cycles = 1 / std::min(bandwidth, channel_bytes),
                         .read_delay = stretch * m.read_latency + interface_cycles,
                         .write_delay = stretch * m.write_latency + interface_cycles,
                         .read_slot_cycles = slot_cycles(m.read_latency, m.reads_in_flight),
                         .write_slot_cycles = slot_cycles(m.write_latency, m.writes_in_flight)};
  };
  return {timing_of(on.system.sram, 1, least_sram_slots), timing_of(on.system.external, external_stretch, 1)};
}

struct read_time {
  double cycles = 0;     // from the first byte's arrival to the last's
  double occupancy = 0;  // for how long the channel's buffer is taken; cutting a read up does not shorten this
};

/// Times the transfers of one kernel or DMA, and sums what they ask of each memory.
class traffic {
public:
  explicit traffic(by_memory<memory_timing> const& timings) : timings_(&timings) {}

  read_time read(int memory, bus_load load, int buffer_bytes) {
    memory_timing const& timing = (*timings_)[memory];
    double const slots = load.transactions * timing.read_slot_cycles;
    double const occupancy = load.bytes / buffer_bytes * timing.read_delay;
    sums_[memory].read_bytes += load.bytes;
    sums_[memory].read_slots += slots;
    return {std::max({stream(memory, load), slots, occupancy - timing.read_delay}), occupancy};
  }

  double write(int memory, bus_load load) {
    double const slots = load.transactions * (*timings_)[memory].write_slot_cycles;
    sums_[memory].write_slots += slots;
    return std::max(stream(memory, load), slots);
  }

  [[nodiscard]] double busy(int memory) const {
    return std::max({sums_[memory].data, sums_[memory].read_slots, sums_[memory].write_slots});
  }
  [[nodiscard]] double busiest() const { return std::max(busy(0), busy(1)); }
  [[nodiscard]] double external_read_bytes() const { return sums_[1].read_bytes; }

private:
  struct totals {
    double read_bytes = 0, data = 0, read_slots = 0, write_slots = 0;
  };

  double stream(int memory, bus_load load) {
    sums_[memory].data += load.bytes * (*timings_)[memory].byte_cycles;
    return std::max(load.bytes * (*timings_)[memory].channel_byte_cycles, load.transactions);
  }

  by_memory<memory_timing> const* timings_;
  by_memory<totals> sums_{};
};

/// What one engine of the NPU does for one command: a wait that a neighbour can hide, the work, and another such wait.
struct activity {
  double lead = 0;
  double work = 0;  // cycles that cannot overlap a neighbour on the same engine
  double tail = 0;  // until the last byte is written
  double sram_busy = 0, external_busy = 0;
  double external_read_bytes = 0;

  [[nodiscard]] double alone() const { return lead + work + tail; }
};

inline activity activity_of(traffic const& moved, double lead, double work, double tail) {
  return {lead, work, tail, moved.busy(0), moved.busy(1), moved.external_read_bytes()};
}

}  // namespace npuc::ethosu
