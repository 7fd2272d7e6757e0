// In what order a target runs a plan's tasks, and what it fetches for them. A report joins this to the device's trace,
// whose kernels and fetches must come in the same order.
#pragma once

#include <npuc/ir/plan.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace npuc {

/// Kernels in a row that carry out the same tasks.
struct kernel_run {
  task_range tasks;
  std::int64_t kernels = 1;
  std::vector<int> fetchables;  // that they read
};

/// A kernel, or a whole loop or cascade.
struct run_step {
  std::vector<kernel_run> runs;
  int repeats = 1;
};

/// Constants that a DMA brings into SRAM.
struct fetched_block {
  std::int64_t offset = 0, size_bytes = 0;
  int step = 0;  // from which they take room
};

struct run_order {
  std::vector<run_step> steps;
  std::vector<std::optional<fetched_block>> fetches;  // by fetchable; none: it is read where it lies
};

}  // namespace npuc
