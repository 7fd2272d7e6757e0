// The registers that both families spell alike. Whatever cannot matter to an operation is left as it stands.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/emit/hazards.hpp>
#include <npuc/targets/ethosu/emit/registers.hpp>
#include <npuc/targets/ethosu/isa/common.hpp>

#include <algorithm>
#include <bit>
#include <span>

namespace npuc::ethosu {

template <class Commands> kernel_command const& command_for(Commands const& commands, opcode code) {
  auto const found = std::ranges::find(commands, code, &kernel_command::code);
  ensure(found != commands.end(), "the family has a command for each operation that it is given");
  return *found;
}

template <class Isa> class speller {
public:
  using name = named<Isa>;

  speller(register_writer<Isa>& registers, npu_config const& config) : to_(registers), config_(config) {}

  /// A 16-bit register that is read as a feature map's type.
  [[gnu::always_inline]] void typed(name const& field, std::int64_t number, element_type type) {
    std::int64_t const least = std::max<std::int64_t>(lowest(type), INT16_MIN);
    std::int64_t const most = std::min<std::int64_t>(highest(type), is_signed(type) ? INT16_MAX : UINT16_MAX);
    if (number < least || number > most) [[unlikely]]
      refuse("{} holds {}..{} for {}, but {} is needed", field.name, least, most, name_of(type), number);
    to_.set(field, number);
  }

  [[gnu::always_inline]] void address(name const& field, std::int64_t offset, std::int64_t alignment) {
    if (offset >> config_.address_bits != 0) [[unlikely]]
      refuse("{} has {} bits on {}, but {} is needed", field.name, config_.address_bits, config_.name, offset);
    ensure((offset & (alignment - 1)) == 0, "addresses and lengths are aligned as the hardware needs");
    to_.set(field, offset);
  }

  /// The type and zero point of an operand, and its place if that is in memory.
  template <map_fields const& Fields> void operand(feature_map const& map, extent stored) {
    to_.set(Fields.is_signed, is_signed(map.type));
    to_.set(Fields.size, std::countr_zero(static_cast<unsigned>(size_bytes(map.type))));
    typed(Fields.zero_point, map.zero_point, map.type);
    if (map.where != storage::memory && map.where != storage::chained) return;
    to_.set(Fields.bricks, map.bricks || map.where == storage::chained);
    to_.set(Fields.region, map.region);
    if (map.where == storage::memory) place<Fields>(map, stored);
  }

  void output_size(operation const& op) {
    to_.set("OFM_HEIGHT", op.ofm.shape.h);
    to_.set("OFM_WIDTH", op.ofm.shape.w);
    to_.set("OFM_DEPTH", op.ofm.shape.c);
    to_.set("OFM_BLK_HEIGHT", op.blocks.block.h);
    to_.set("OFM_BLK_WIDTH", op.blocks.block.w);
    to_.set("OFM_BLK_DEPTH", op.blocks.block.c);
    to_.set("IFM_UPSCALE", encoding_of(upscalings, op.upscale));
  }

  void window(operation const& op) {
    constexpr int longest_stride = 3;
    if (int const stride = std::max(op.y.stride, op.x.stride); stride > longest_stride)
      refuse("KERNEL_STRIDE holds 1..{}, but {} is needed", longest_stride, stride);
    padding(op.y, op.x);
    to_.set("KERNEL_HEIGHT", op.y.dilated());
    to_.set("KERNEL_WIDTH", op.x.dilated());
    to_.set("KERNEL_STRIDE.y", op.y.stride);
    to_.set("KERNEL_STRIDE.x", op.x.stride);
    to_.set("KERNEL_STRIDE.dilation_y", op.y.dilation);
    to_.set("KERNEL_STRIDE.dilation_x", op.x.dilation);
    to_.set("KERNEL_STRIDE.part_kernel", op.blocks.part_kernel);
  }

  void padding(window_axis const& y, window_axis const& x) {
    to_.set("IFM_PAD_TOP", y.pad_before);
    to_.set("IFM_PAD_BOTTOM", y.pad_after);
    to_.set("IFM_PAD_LEFT", x.pad_before);
    to_.set("IFM_PAD_RIGHT", x.pad_after);
  }

  /// One stream of weights or records for each of `fields`. They share a region.
  void streams(name const& region, std::span<stream_fields const> fields, std::span<byte_range const> ranges) {
    to_.set(region, ranges[0].region);
    for (std::size_t i = 0; i < fields.size(); ++i) {
      address(fields[i].length, ranges[i].length, 16);
      if (ranges[i].length == 0) {
        to_.set_once(fields[i].base, 0);
        continue;
      }
      ensure(ranges[i].region == ranges[0].region, "the streams of all cores lie in one region");
      address(fields[i].base, ranges[i].offset, 16);
    }
  }

  void clamp(operation const& op) {
    if (is_clamped(op)) {
      typed("ACTIVATION_MIN", op.clamp_min, op.ofm.type);
      typed("ACTIVATION_MAX", op.clamp_max, op.ofm.type);
    } else {
      to_.set_once("ACTIVATION_MIN", INT16_MIN);
      to_.set_once("ACTIVATION_MAX", INT16_MAX);
    }
  }

  /// Sets the three bits of a BROADCAST register.
  [[gnu::always_inline]] void broadcast(name const& h, name const& w, name const& c, feature_map const& map,
                                        extent ofm) {
    bool const stored = map.where == storage::memory;
    to_.set(h, stored && map.shape.h < ofm.h);
    to_.set(w, stored && map.shape.w < ofm.w);
    to_.set(c, stored && map.shape.c < ofm.c);
  }

  /// The first row of a DMA. `table_address` is where the DMA finds the table memory.
  void dma_row(transfer const& dma, int table_address) {
    int const alignment = dma.target_region ? config_.dma_alignment : 16;
    ensure(dma.source.length > 0, "a DMA moves some bytes");
    to_.set("DMA_SRC_REGION.region", dma.source.region);
    to_.set("DMA_DST_REGION.region", dma.target_region.value_or(internal_region));
    to_.set("DMA_DST_REGION.internal", !dma.target_region);
    bool const is_linear = !dma.index && dma.rows.count == 1 && dma.planes.count == 1;
    address("DMA_SRC", dma.source.offset, is_linear ? config_.dma_alignment : 1);
    address("DMA_DST", dma.target_offset + (dma.target_region ? 0 : table_address), is_linear ? alignment : 1);
    address("DMA_LENGTH", dma.source.length, is_linear ? alignment : 1);
  }

private:
  template <map_fields const& Fields> void place(feature_map const& map, extent stored) {
    std::int64_t const unit = map.bricks ? 16 : size_bytes(map.type);
    bool const has_right = map.width0 < stored.w;
    tile_size(Fields.width0, map.width0, stored.w);
    tile_size(Fields.height0, map.height0, stored.h);
    if (has_right)
      tile_size(Fields.height1, map.height1, stored.h);
    else
      to_.set_once(Fields.height1, Fields.height1.most());
    address(Fields.base[0], map.base[0], unit);
    tile_base(Fields.base[1], has_right, map.base[1], unit);
    tile_base(Fields.base[2], map.height0 < stored.h, map.base[2], unit);
    tile_base(Fields.base[3], has_right && map.height1 < stored.h, map.base[3], unit);
    stride(Fields.stride_y, stored.h > 1, map.stride_y, unit);
    stride(Fields.stride_x, !map.bricks && stored.w > 1, map.stride_x, map.bricks ? 1 : unit);
    stride(Fields.stride_c, map.bricks && stored.c > 16, map.stride_c, map.bricks ? unit : 1);
  }

  /// A tile that does not cut the map may have any size that covers it, and the largest lasts longest.
  [[gnu::always_inline]] void tile_size(name const& field, int size, int map_size) {
    std::int64_t const held = to_.last(field).value_or(0);
    to_.set(field, size < map_size ? size : held >= map_size ? held : field.most());
  }

  [[gnu::always_inline]] void tile_base(name const& field, bool used, std::int64_t base, std::int64_t unit) {
    if (used)
      address(field, base, unit);
    else
      to_.set_once(field, 0);
  }

  /// A stride that no element takes may be anything, as long as it is aligned.
  [[gnu::always_inline]] void stride(name const& field, bool used, std::int64_t bytes, std::int64_t unit) {
    if (used) {
      ensure((bytes & (unit - 1)) == 0, "strides are aligned as the hardware needs");
      to_.set(field, bytes);
    } else if (auto const held = to_.last(field); !held || (*held & (unit - 1)) != 0) {
      to_.set(field, round_up(std::abs(bytes), 16));
    }
  }

  register_writer<Isa>& to_;
  npu_config const& config_;
};

}  // namespace npuc::ethosu
