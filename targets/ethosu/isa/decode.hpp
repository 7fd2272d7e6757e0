// The part of decoding that the families share. A decoder refuses what an `operation` cannot say; whether the hardware
// can do what it does say is the simulator's business.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/isa/registers.hpp>

namespace npuc::ethosu::decoding {

using common = named<common_isa>;

/// The registers of one NPU, read as the parts of an operation.
struct reader {
  npu_config const* config = nullptr;
  register_file registers;

  /// An NPU with 32 address bits ignores the rest.
  [[nodiscard]] std::int64_t address(field const& of, bool used = true) const {
    std::int64_t const value = registers.wide(of, used);
    if (config->address_bits > 32) return value;
    if (of.coded == coding::twos_complement) return static_cast<std::int32_t>(value);
    return static_cast<std::uint32_t>(value);
  }

  /// The type and the zero point, which even a map that is not in memory has.
  [[nodiscard]] feature_map operand(map_fields const& fields, storage where, extent shape) const {
    using enum element_type;
    static constexpr std::array signed_types{i8, i16, i32, i64};
    static constexpr std::array unsigned_types{u8, u16};
    feature_map map{.where = where, .bricks = registers[fields.bricks] != 0, .shape = shape};
    map.type = registers[fields.is_signed] != 0 ? registers.meaning(fields.size, signed_types)
                                                : registers.meaning(fields.size, unsigned_types);
    map.zero_point = registers.as(map.type, fields.zero_point);
    if (where == storage::memory || where == storage::chained) map.region = registers[fields.region];
    if (where != storage::memory) return map;
    map.width0 = registers[fields.width0];
    map.height0 = registers[fields.height0];
    bool const has_right = map.width0 < shape.w;
    map.height1 = static_cast<int>(registers.wide(fields.height1, has_right));
    std::array const used{true, has_right, map.height0 < shape.h, has_right && map.height1 < shape.h};
    for (std::size_t tile = 0; tile < map.base.size(); ++tile) map.base[tile] = address(fields.base[tile], used[tile]);
    map.stride_y = address(fields.stride_y, shape.h > 1);
    map.stride_x = address(fields.stride_x, !map.bricks && shape.w > 1);
    map.stride_c = address(fields.stride_c, map.bricks && shape.c > 16);
    return map;
  }

  [[nodiscard]] int get(common const& of) const { return registers[of]; }
  [[nodiscard]] extent ofm_shape() const { return {get("OFM_HEIGHT"), get("OFM_WIDTH"), get("OFM_DEPTH")}; }

  [[nodiscard]] extent broadcast(extent shape, field const& h, field const& w, field const& c) const {
    return {registers[h] != 0 ? 1 : shape.h, registers[w] != 0 ? 1 : shape.w, registers[c] != 0 ? 1 : shape.c};
  }
  [[nodiscard]] extent ifm2_shape(extent ofm) const {
    return broadcast(ofm, common("IFM2_BROADCAST.h"), common("IFM2_BROADCAST.w"), common("IFM2_BROADCAST.c"));
  }

  /// Fills in the window of an operation whose OFM is known, and returns the size of the IFM that it implies.
  extent window(operation& op) const {
    auto const axis = [](int dilated, int stride, int dilation, int before, int after) {
      if ((dilated - 1) % dilation != 0) refuse("a kernel with dilation 2 cannot have the even size {}", dilated);
      return window_axis{(dilated - 1) / dilation + 1, stride, dilation, before, after};
    };
    op.y = axis(get("KERNEL_HEIGHT"), get("KERNEL_STRIDE.y"), get("KERNEL_STRIDE.dilation_y"), get("IFM_PAD_TOP"),
                get("IFM_PAD_BOTTOM"));
    op.x = axis(get("KERNEL_WIDTH"), get("KERNEL_STRIDE.x"), get("KERNEL_STRIDE.dilation_x"), get("IFM_PAD_LEFT"),
                get("IFM_PAD_RIGHT"));
    registers.expect(common("KERNEL_STRIDE.small_subkernels"), 0);
    op.blocks.part_kernel = get("KERNEL_STRIDE.part_kernel") != 0;
    op.upscale = registers.meaning(common("IFM_UPSCALE"), upscalings);
    auto const input_size = [&](window_axis const& along, int outputs) {
      int const size = along.reach(outputs);
      if (size < 1) refuse("the padding leaves no rows or columns of the IFM");
      return op.upscale == upscaling::none ? size : ceil_div(size, 2);
    };
    return {input_size(op.y, op.ofm.shape.h), input_size(op.x, op.ofm.shape.w), get("IFM_DEPTH")};
  }

  void clamp(operation& op) const {
    op.clamp_min = registers.as(op.ofm.type, common("ACTIVATION_MIN"));
    op.clamp_max = registers.as(op.ofm.type, common("ACTIVATION_MAX"));
  }

  /// A stream of weights or records for each core that the family has registers for.
  void streams(std::span<byte_range> into, common const& region, std::span<stream_fields const> fields) const {
    for (std::size_t core = 0; core < fields.size() && core < static_cast<std::size_t>(config->cores); ++core)
      if (std::int64_t const length = registers.wide(fields[core].length); length != 0)
        into[core] = {get(region), address(fields[core].base), length};
    if (into[0].length == 0) refuse("{} is 0", fields[0].length.name);
  }

  /// The first row of a transfer. The target's offset is the address in the NPU's own memory, if it lies there.
  [[nodiscard]] transfer linear_transfer() const {
    registers.expect(common("DMA_SRC_REGION.internal"), 0);
    transfer copy{.source = {get("DMA_SRC_REGION.region"), address(common("DMA_SRC")), address(common("DMA_LENGTH"))},
                  .target_offset = address(common("DMA_DST"))};
    if (get("DMA_DST_REGION.internal") == 0)
      copy.target_region = get("DMA_DST_REGION.region");
    else
      registers.expect(common("DMA_DST_REGION.region"), internal_region);
    return copy;
  }
};

/// Decodes a stream. `Family` is a `reader` with the family's `isa`, its `kernel_commands`, and these members:
/// `write(raw_command, bool in_chain)`, `read_operation(kernel_command, bool in_chain)` and `read_transfer()`.
template <class Family> std::vector<command> decode(std::span<std::uint32_t const> words, npu_config const& config) {
  using isa = typename Family::isa;
  using name = named<isa>;
  Family family{{.config = &config}};
  std::vector<command> commands;
  kernel chain;
  walk_stream<isa>(words, [&](raw_command const& raw) {
    bool const in_chain = !chain.links.empty();
    if (is_register(raw.code)) return family.write(raw, in_chain);
    auto const is = [&](name const& wanted) { return raw.code == wanted.code; };
    auto const add = [&](auto action) {
      commands.push_back({commands.empty() ? 0 : commands.back().end_word, raw.end_word, std::move(action)});
    };
    auto const value = static_cast<int>(raw.value);
    if (kernel_command const* const starts = find_kernel_command(Family::kernel_commands, raw)) {
      chain.links.push_back(family.read_operation(*starts, in_chain));
      if (chain.links.back().ofm.where != storage::chained) add(std::exchange(chain, {}));
    } else if (is("DMA_WAIT")) {
      add(wait{queue::dma, value, static_cast<int>(chain.links.size())});
    } else if (in_chain) {
      refuse("{} stands inside a chain, where only DMA_WAIT may", info_of<isa>(raw.code).name);
    } else if (is("KERNEL_WAIT")) {
      add(wait{queue::kernel, value});
    } else if (is("DMA_START")) {
      add(family.read_transfer());
    } else if (is("STOP")) {
      add(stop{});
    } else if (!is("PMU_MASK")) {
      refuse("{} {} is not supported", info_of<isa>(raw.code).name, raw.value);
    }
  });
  return commands;
}

}  // namespace npuc::ethosu::decoding
