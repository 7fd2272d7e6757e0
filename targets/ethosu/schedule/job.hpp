// The schedule: hardware operations with their addresses, in order, and the constants that they read.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/passes/schedule/prefetch.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <boost/container/static_vector.hpp>

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

namespace npuc::ethosu {

/// A chain reads at most three maps from memory, and writes one.
template <class T> using per_map = boost::container::static_vector<T, 4>;

/// A feature map that lies in memory.
struct mapped_operand {
  int link = 0;
  feature_map operation::* map = nullptr;
  int buffer = 0;
  std::int64_t step_bytes = 0;  // each time round a loop
};

/// An axis beyond the NPU's three. The operations are repeated along it.
struct outer_axis {
  int size = 1;
  per_map<std::int64_t> stride_bytes;
};

/// Says that an address of a job counts from the start of something that a DMA may fetch, wherever that comes to lie.
struct relocation {
  enum class part : std::uint8_t { weights, scales, feature_map };
  part what = part::weights;
  int operand = 0;  // for a feature map
  /// A chunk of constants. With none it is the operand's buffer, which lies in slow memory and is only read.
  std::optional<int> chunk;
  int fetchable = 0;
};

/// One operation or chain, to be run at each index of its outer axes.
struct job {
  std::vector<operation> links;
  per_map<mapped_operand> operands;
  std::vector<outer_axis> outer;
  std::vector<relocation> relocations;
  std::optional<int> streams_buffer;  // holds weight streams that are made at run time
  std::optional<transfer> dma;        // runs in place of the operation, at the addresses of its maps
  bool is_turned = false;             // the image's height is the NPU's width
  task_range tasks;                   // of the plan, that it carries out

  [[nodiscard]] feature_map& map(mapped_operand const& of) { return links[of.link].*of.map; }
  [[nodiscard]] std::int64_t runs() const {
    std::int64_t count = 1;
    for (outer_axis const& axis : outer) count *= axis.size;
    return count;
  }
};

/// A job's DMA, at the addresses that its operation has.
inline transfer placed_at(transfer dma, operation const& maps) {
  dma.source = {maps.ifm.region, maps.ifm.base[0], dma.source.length};
  std::tie(dma.index->region, dma.index->offset) = std::tie(maps.ifm2.region, maps.ifm2.base[0]);
  std::tie(dma.target_region, dma.target_offset) = std::tie(maps.ofm.region, maps.ofm.base[0]);
  return dma;
}

/// The jobs of one `work_step`.
struct job_group {
  std::vector<job> jobs;
  int repeats = 1;
};

struct schedule {
  std::vector<job_group> groups;
  std::vector<task_range> tasks;            // by group
  std::vector<byte_range> fetchable_bytes;  // where each lies
  prefetch_plan prefetch;
};

}  // namespace npuc::ethosu
