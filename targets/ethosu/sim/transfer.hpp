// DMA: what a transfer may touch, and what it does.
#pragma once

#include <npuc/targets/ethosu/sim/footprint.hpp>
#include <npuc/targets/ethosu/sim/weights.hpp>

#include <cstring>

namespace npuc::ethosu::sim {

constexpr int target_region_of(transfer const& copy) {
  return copy.target_region.value_or(address_space::table_region);
}

constexpr std::int64_t index_offset(transfer const& copy, int plane, int row) {
  return copy.index->offset + plane * (4 * copy.rows.count + copy.index->plane_gap_bytes) + 4 * row;
}

inline void check_transfer(transfer const& copy, npu_config const& config) {
  bool const linear = copy.rows.count == 1 && copy.planes.count == 1 && !copy.index;
  if (copy.source.length == 0 || copy.rows.count == 0 || copy.planes.count == 0) refuse("the DMA is empty");
  if (!linear && !copy.target_region) refuse("a strided DMA into the table memory is not established");
  if (copy.index && (copy.index->offset | copy.index->plane_gap_bytes) % 4 != 0)
    refuse("the DMA's indices are not aligned to 4 bytes");
  int const unit = config.address_bits == 32 ? config.dma_alignment : 1, target_unit = copy.target_region ? unit : 16;
  if (copy.source.offset % unit != 0 || (copy.target_offset | copy.source.length) % target_unit != 0)
    refuse("the DMA of {} bytes from {} to {} is not aligned to {} bytes", copy.source.length, copy.source.offset,
           copy.target_offset, target_unit);
}

struct transfer_footprints {
  std::vector<footprint> reads;
  footprint written;
};

/// An indexed end counts as all the rows that it could reach.
inline transfer_footprints footprints_of(transfer const& copy, address_space const& memory) {
  auto const end = [&](std::string_view what, bool target) {
    bool const indexed = copy.index && copy.index->of_target == target;
    std::int64_t const rows = indexed ? copy.index->most + 1 : copy.rows.count;
    if (rows * copy.planes.count > most_elements)
      refuse("the DMA has too many rows to simulate: {}", rows * copy.planes.count);
    auto const stride = target ? &transfer_axis::target_stride : &transfer_axis::source_stride;
    footprint offsets{what};
    for (int plane = 0; plane < copy.planes.count; ++plane)
      for (std::int64_t row = 0; row < rows; ++row)
        offsets.add((target ? copy.target_offset : copy.source.offset) + plane * (copy.planes.*stride) +
                        row * (copy.rows.*stride),
                    copy.source.length);
    return target ? memory.place(std::move(offsets), target_region_of(copy), access::write)
                  : memory.place(std::move(offsets), copy.source.region, access::read);
  };
  transfer_footprints touched{{end("the DMA's source", false)}, end("the DMA's target", true)};
  if (copy.index) {
    footprint indices{"the DMA's indices"};
    for (int plane = 0; plane < copy.planes.count; ++plane)
      indices.add(index_offset(copy, plane, 0), 4 * copy.rows.count);
    touched.reads.push_back(memory.place(std::move(indices), copy.index->region, access::read));
  }
  return touched;
}

inline void run_transfer(transfer const& copy, address_space const& memory) {
  for (int plane = 0; plane < copy.planes.count; ++plane)
    for (int row = 0; row < copy.rows.count; ++row) {
      int source_row = row, target_row = row;
      if (copy.index) {
        auto const index = load<std::int32_t>(memory.at(copy.index->region, index_offset(copy, plane, row)));
        if (index < 0 || index > copy.index->most) refuse("the DMA index {} is outside 0..{}", index, copy.index->most);
        (copy.index->of_target ? target_row : source_row) = index;
      }
      std::int64_t const from =
          copy.source.offset + plane * copy.planes.source_stride + source_row * copy.rows.source_stride;
      std::int64_t const to =
          copy.target_offset + plane * copy.planes.target_stride + target_row * copy.rows.target_stride;
      std::memcpy(memory.at(target_region_of(copy), to), memory.at(copy.source.region, from),
                  static_cast<std::size_t>(copy.source.length));
    }
}

}  // namespace npuc::ethosu::sim
