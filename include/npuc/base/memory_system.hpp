// The memories round an NPU, and what lies in which. They change a program's speed and size, never its results.
#pragma once

#include <npuc/base/result.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace npuc {

enum class memory_kind : std::uint8_t { sram, dram, on_chip_flash, off_chip_flash };

struct memory {
  memory_kind kind = memory_kind::sram;
  double clock_scale = 1;  // bandwidth of one port, in port widths per NPU cycle
  int ports = 1;
  int read_latency = 0, write_latency = 0;        // NPU cycles
  int reads_in_flight = 0, writes_in_flight = 0;  // on each port
};

/// What a program addresses. The values are the Ethos-U driver's region numbers. The model's inputs and outputs have
/// areas of their own only on request, and those lie in the same memory as the arena.
enum class memory_area : std::uint8_t { constants, arena, cache, inputs, outputs };

constexpr bool is_separate_io(memory_area area) { return area == memory_area::inputs || area == memory_area::outputs; }

struct memory_system {
  std::string system_name, mode_name;
  double clock_hz = 0;
  memory sram, external;
  bool constants_external = true;  // the commands lie with the constants
  bool arena_external = false;     // then the NPU has an SRAM of its own, the cache
  /// The most SRAM that feature maps and buffers may take: the cache if there is one, else the arena.
  std::optional<std::int64_t> sram_limit_bytes;
  bool spends_limit = false;  // the user has offered all of it: any gain in speed is worth its bytes

  [[nodiscard]] bool has_cache() const { return arena_external; }
  [[nodiscard]] memory_area sram_area() const { return has_cache() ? memory_area::cache : memory_area::arena; }
  [[nodiscard]] bool is_external(memory_area area) const {
    return area == memory_area::constants ? constants_external : area != memory_area::cache && arena_external;
  }
  [[nodiscard]] memory const& holding(memory_area area) const { return is_external(area) ? external : sram; }

  /// Sets a limit that may be spent in full.
  void offer_sram(std::int64_t size_bytes, int address_bits, std::string_view npu_name) {
    std::int64_t const reach_bytes = std::int64_t{1} << address_bits;
    if (size_bytes < 0 || size_bytes > reach_bytes)
      refuse("the arena cache size is {}; expected 0 to {} bytes on {}", size_bytes, reach_bytes, npu_name);
    sram_limit_bytes = size_bytes;
    spends_limit = true;
  }
};

}  // namespace npuc
