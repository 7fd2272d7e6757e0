// The waits between the NPU's two queues. Kernels and DMAs run in the background, and the hardware compares no
// addresses: two accesses that share a byte, one of them a write, need a wait unless a queue's length has ended the
// earlier one. Between kernels, feature maps are the business of `block_dependency.hpp`.
#pragma once

#include <npuc/base/memory_system.hpp>
#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/cost/kernel.hpp>
#include <npuc/targets/ethosu/emit/footprint.hpp>
#include <npuc/targets/ethosu/isa/common.hpp>

#include <boost/circular_buffer.hpp>

#include <optional>

namespace npuc::ethosu {

/// The table memory, numbered after the driver's regions. No two regions alias.
inline constexpr int table_region = 8;

/// The size of an operation's output in memory.
inline extent stored_shape(operation const& op) {
  std::array const sizes{op.ofm.shape.h, op.ofm.shape.w, op.ofm.shape.c};
  auto const [h, w, c] = stored_axes(op.transpose);
  return {sizes[h], sizes[w], sizes[c]};
}

/// What one kernel or DMA touches. Nothing writes to the constants, so reads of them are left out.
struct accesses {
  footprint maps;     // inputs, which BLOCKDEP holds back
  footprint streams;  // weights, scales, tables and a DMA's source, which it does not
  footprint writes;

  static bool can_change(int region) { return region != static_cast<int>(memory_area::constants); }

  void read(strided_bytes const& stream) {
    if (can_change(stream.region)) streams.push_back(stream);
  }

  /// All but its table.
  void add(operation const& op) {
    for (feature_map const* map : {&op.ifm, &op.ifm2})
      if (map->where == storage::memory && can_change(map->region)) add_box(maps, *map, {.end = map->shape});
    for (std::span<byte_range const> const ranges : {std::span<byte_range const>(op.weights), {op.scales}})
      for (byte_range const& range : ranges)
        if (range.length > 0) read(strided(range));
    if (op.ofm.where != storage::memory) return;
    ensure(can_change(op.ofm.region), "no operation writes to the constants");
    add_box(writes, op.ofm, {.end = stored_shape(op)});
  }

  void add(transfer const& dma) {
    auto const end = [&](byte_range row, std::int64_t transfer_axis::* stride, bool is_target) {
      bool const indexed = dma.index && dma.index->of_target == is_target;
      return strided(row, {indexed ? dma.index->most + 1 : dma.rows.count, dma.rows.*stride},
                     {dma.planes.count, dma.planes.*stride});
    };
    int const target = dma.target_region.value_or(table_region);
    ensure(can_change(target), "no DMA writes to the constants");
    read(end(dma.source, &transfer_axis::source_stride, false));
    writes.push_back(end({target, dma.target_offset, dma.source.length}, &transfer_axis::target_stride, true));
    if (!dma.index) return;
    std::int64_t const plane_bytes = std::int64_t{4} * dma.rows.count;
    read(strided({dma.index->region, dma.index->offset, plane_bytes},
                 {dma.planes.count, plane_bytes + dma.index->plane_gap_bytes}));
  }
};

/// For each queue that must be waited for, how many of its commands may stay unfinished.
struct waits {
  std::optional<int> kernels, dmas;
};

class hazard_tracker {
public:
  explicit hazard_tracker(int dmas_in_flight) : kernels_(kernels_in_flight), dmas_(dmas_in_flight) {}

  [[nodiscard]] waits before_dma(accesses const& dma) const {
    return {allowed(kernels_, dma, conflict), allowed(dmas_, dma, conflict)};
  }
  [[nodiscard]] waits before_kernel(accesses const& kernel) const {
    return {allowed(kernels_, kernel, feeds_streams), allowed(dmas_, kernel, conflict)};
  }

  void waited(waits const& done) {
    if (done.kernels) kernels_.erase_begin(kernels_.size() - *done.kernels);
    if (done.dmas) dmas_.erase_begin(dmas_.size() - *done.dmas);
  }
  void issued_dma(accesses const& dma) { dmas_.push_back(dma); }
  void issued_kernel(accesses const& kernel) { kernels_.push_back(kernel); }

  /// Whether another DMA might stall the commands behind it.
  [[nodiscard]] bool dma_queue_full() const { return dmas_.full(); }
  /// The last kernel, unless a wait has ended it.
  [[nodiscard]] accesses const* running_kernel() const { return kernels_.empty() ? nullptr : &kernels_.back(); }

private:
  using in_flight = boost::circular_buffer<accesses>;

  static bool feeds_streams(accesses const& earlier, accesses const& later) {
    return meet(earlier.writes, later.streams);
  }
  static bool conflict(accesses const& earlier, accesses const& later) {
    return feeds_streams(earlier, later) || meet(earlier.writes, later.maps) || meet(earlier.writes, later.writes) ||
           meet(earlier.maps, later.writes) || meet(earlier.streams, later.writes);
  }

  /// A queue finishes in order, so only its newest clash counts.
  static std::optional<int> allowed(in_flight const& queue, accesses const& later, auto clash) {
    for (std::size_t newer = 0; newer < queue.size(); ++newer)
      if (clash(queue[queue.size() - 1 - newer], later)) return static_cast<int>(newer);
    return std::nullopt;
  }

  in_flight kernels_, dmas_;
};

}  // namespace npuc::ethosu
