// Which lookup tables the NPU holds. A table takes 1, 2, 4 or 8 slots of 256 bytes, and starts at a multiple of its
// size. A new one replaces those that were used longest ago.
#pragma once

#include <npuc/targets/ethosu/emit/hazards.hpp>
#include <npuc/targets/ethosu/isa/common.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

namespace npuc::ethosu {

/// A table is known by where it was loaded from. Offsets are bytes in the table memory.
class table_memory {
public:
  /// Why a table must stay: an operation to come has asked for it, or the kernel that is being written uses it.
  enum class claim : std::uint8_t { none, expected, in_use };

  [[nodiscard]] std::optional<int> find(byte_range const& table) const {
    for (int offset = 0; offset < table_memory_bytes; offset += static_cast<int>(table.length))
      if (std::ranges::all_of(slots_of(slots_, offset, table), [&](slot const& s) { return s.table == table; }))
        return offset;
    return std::nullopt;
  }

  /// The best place among those that are held by less than `strength`.
  [[nodiscard]] std::optional<int> place_for(byte_range const& table, claim strength) const {
    std::optional<int> best;
    std::pair<claim, std::uint64_t> least{strength, 0};
    for (int offset = 0; offset < table_memory_bytes; offset += static_cast<int>(table.length)) {
      std::pair<claim, std::uint64_t> worth{};
      for (slot const& s : slots_of(slots_, offset, table)) worth = std::max(worth, {s.held_by, s.last_use});
      if (worth >= least) continue;
      least = worth;
      best = offset;
    }
    return best;
  }

  void hold(int offset, byte_range const& table, claim strength) {
    std::ranges::fill(slots_of(slots_, offset, table), slot{table, ++clock_, strength});
  }

  /// Ends the claims of a kernel, and forgets each table whose place or source it writes.
  void after_kernel(footprint const& writes) {
    for (slot& s : slots_)
      if (s.held_by == claim::in_use) s.held_by = claim::none;
    forget(writes);
  }

  void forget(footprint const& writes) {
    if (clock_ == 0) return;
    for (strided_bytes const& written : writes) {
      for (std::int64_t offset = 0; slot & s : slots_) {
        if (written.region == table_region && meet(written, strided({table_region, offset, slot_bytes}))) s = {};
        // A running kernel may still use this copy, so the slot does not become the first choice.
        if (written.region == s.table.region && meet(written, strided(s.table))) s = {.last_use = s.last_use};
        offset += slot_bytes;
      }
    }
  }

  void clear() { slots_ = {}; }

private:
  static constexpr int slot_bytes = 256;

  struct slot {
    byte_range table;
    std::uint64_t last_use = 0;
    claim held_by = claim::none;
  };

  template <class Slots>
  static auto slots_of(Slots& slots, int offset, byte_range const& table)
      -> std::span<std::remove_reference_t<decltype(slots[0])>> {
    return std::span(slots).subspan(offset / slot_bytes, table.length / slot_bytes);
  }

  std::array<slot, table_memory_bytes / slot_bytes> slots_{};
  std::uint64_t clock_ = 0;
};

}  // namespace npuc::ethosu
