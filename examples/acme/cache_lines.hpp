#pragma once

#include <npuc/passes/memory/allocate.hpp>

namespace acme {

inline constexpr std::int64_t cache_line_bytes = 64;

/// No two buffers share a line of the CPU's cache, so the driver can flush or drop each by itself.
struct pad_to_cache_lines : npuc::pass_defaults {
  static constexpr std::string_view name = "pad-to-cache-lines";
  using needs = npuc::list<npuc::bufferized>;
  using breaks = npuc::list<npuc::allocated>;

  static void run(npuc::compilation& job);
};

}  // namespace acme
