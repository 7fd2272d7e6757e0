// What rules and constraints may know besides the graph.
#pragma once

#include <npuc/base/memory_system.hpp>

#include <any>
#include <cstdint>
#include <set>

namespace npuc {

enum class goal : std::uint8_t { performance, size };

struct context {
  std::any target_config;  // points at the target's `config`
  memory_system system;
  goal optimise = goal::performance;
  int tolerance = 0;     // by how many steps an operator may differ from the reference
  std::set<int> pinned;  // for simplifications: the source operators that the user keeps on the CPU
  /// What one rewrite may spend on speed. The driver tries several amounts.
  std::int64_t spare_sram_bytes = 64 << 10;
  bool is_frugal = false;    // not even a few bytes go to speed; the driver tries this last
  bool is_thorough = false;  // every plan is to be weighed: there is a limit to meet, or a curve to show

  template <class Config> [[nodiscard]] Config const& config() const {
    return *std::any_cast<Config const*>(target_config);
  }
};

}  // namespace npuc
