// The memory that an NPU's driver hands it.
#pragma once

#include <cstdint>
#include <span>

namespace npuc {

/// What one of the driver's base pointers points to. Regions may overlap.
struct region {
  std::span<std::uint8_t> data;
  bool is_constant = false;
  std::int64_t address = 0;  // aligned as well as it is on the device, and no better
};

}  // namespace npuc
