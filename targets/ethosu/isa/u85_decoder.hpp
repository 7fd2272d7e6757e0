// Decodes the streams of Ethos-U85, apart from those that branch.
#pragma once

#include <npuc/targets/ethosu/isa/decode.hpp>
#include <npuc/targets/ethosu/isa/u85.hpp>

namespace npuc::ethosu {
namespace decoding {

struct u85_reader : reader {
  using isa = u85_isa;
  using name = u85::name;
  static constexpr auto const& kernel_commands = u85::kernel_commands;

  [[nodiscard]] int get(name const& of) const { return registers[of]; }

  /// Whether each link of a chain has its own value of a register.
  static bool belongs_to_link(std::string_view register_name) {
    constexpr auto parts = std::to_array<std::string_view>(
        {"PRECISION", "ZERO_POINT", "WIDTH0", "HEIGHT0", "HEIGHT1", "REGION", "BASE", "STRIDE", "SCALE", "BROADCAST"});
    if (register_name.starts_with("ACTIVATION") || register_name == "OP_SCALAR") return true;
    if (!register_name.starts_with("IFM") && !register_name.starts_with("OFM")) return false;
    std::string_view const rest = register_name.substr(register_name.find('_') + 1);
    return std::ranges::any_of(parts, [&](std::string_view part) { return rest.starts_with(part); });
  }

  void write(raw_command const& raw, bool in_chain) {
    if (in_chain && !registers.holds(raw.code, raw.value) && !belongs_to_link(info_of<isa>(raw.code).name))
      refuse("{} changes inside a chain", info_of<isa>(raw.code).name);
    registers.set(raw.code, raw.value);
  }

  /// A link of a chain leaves the inputs' registers and the output's precision undefined. Vela now sets them anew for a
  /// first link too, but published programs from its earlier versions do not.
  void forget_maps() {
    for (map_fields const* map : {&ifm_fields, &ifm2_fields}) {
      for (field const* of : {&map->size, &map->zero_point, &map->region, &map->width0, &map->height0, &map->height1,
                              &map->stride_y, &map->stride_x, &map->stride_c})
        registers.forget(*of);
      for (field const& base : map->base) registers.forget(base);
    }
    registers.forget(ofm_fields.size);
  }

  [[nodiscard]] transfer read_transfer() const {
    auto const axis = [&](name const& count, name const& source, name const& target) {
      return transfer_axis{get(count), address(source), address(target)};
    };
    transfer copy = linear_transfer();
    int const dimensions = get("DMA_SRC_REGION.dimensions");
    if (dimensions > 3) registers.refuse_value(name("DMA_SRC_REGION.dimensions"));
    if (dimensions > 1) copy.rows = axis("DMA_SIZE0", "DMA_SRC_STRIDE0", "DMA_DST_STRIDE0");
    if (dimensions > 2) copy.planes = axis("DMA_SIZE1", "DMA_SRC_STRIDE1", "DMA_DST_STRIDE1");
    bool const gathers = get("DMA_SRC_REGION.indexed") != 0, scatters = get("DMA_DST_REGION.indexed") != 0;
    if (gathers && scatters) refuse("a transfer is indexed at both ends");
    if (!gathers && !scatters) return copy;
    if (dimensions == 1) refuse("an indexed transfer of one dimension is not established");
    copy.index = {scatters, get("DMA_IDX_REGION"), address(name("DMA_IDX")),
                  dimensions > 2 ? address(name("DMA_IDX_SKIP1")) : 0, get("DMA_IDX_MAX")};
    return copy;
  }

  operation read_operation(kernel_command const& starts, bool in_chain) {
    operation op{.code = starts.code};
    read_output(op);
    read_accumulators(op);
    if (is_elementwise(op.code)) {
      read_operands(op, in_chain);
    } else if (is_resize(op.code)) {
      read_resize(op);
    } else {
      op.ifm = stored(ifm_fields, "IFM_PRECISION.storage", window(op));
      bool const ifm2_weights = op.code == opcode::conv && starts.mode == 1;
      if (ifm2_weights && op.start == accumulator_input::ifm2) refuse("IFM2 is both weights and accumulator input");
      if (has_weights(op.code)) read_weights(op, ifm2_weights);
      if (op.start == accumulator_input::ifm2) op.ifm2 = stored(ifm2_fields, "IFM2_PRECISION.storage", op.ofm.shape);
    }
    if (in_chain || op.ofm.where == storage::chained) forget_maps();
    return op;
  }

  [[nodiscard]] feature_map stored(map_fields const& fields, name const& where, extent shape) const {
    return operand(fields, registers.meaning(where, u85::storages), shape);
  }

  [[nodiscard]] scaling scale(u85::scaling_fields const& fields) const {
    return {static_cast<std::uint32_t>(registers[fields.multiplier]), registers[fields.shift],
            registers.meaning(fields.round, u85::round_modes), registers[fields.lift]};
  }

  void read_output(operation& op) const {
    op.ofm = stored(ofm_fields, "OFM_PRECISION.storage", ofm_shape());
    registers.expect(name("ACC_FORMAT.no_output"), op.ofm.where == storage::none ? 1 : 0);
    op.transpose = registers.meaning(name("OFM_PRECISION.transpose"), u85::transpositions);
    op.reverse = registers.meaning(name("OFM_PRECISION.reverse"), u85::reversals);
    op.ofm_scale = scale(u85::ofm_scale_fields);
    if (get("OFM_PRECISION.one_scale") == 0 && op.ofm.where != storage::none)
      streams(op.scales, "SCALE_REGION", u85::scale_fields);

    if (int const number = get("ACTIVATION.function"); number != 0) {
      auto const* const table = std::ranges::find(u85::table_functions, number, &u85::table_function::number);
      if (table == u85::table_functions.end()) registers.refuse_value(name("ACTIVATION.function"));
      if (table->output != op.ofm.type)
        refuse("the table gives {}, but the OFM is {}", name_of(table->output), name_of(op.ofm.type));
      op.function = table->function;
      op.table_offset = get("ACTIVATION.table") * table->size_bytes;
      if (table->input != table_input_of(op)) op.table_input = table->input;
    }
    clamp(op);
    if (bool const clips = get("ACTIVATION.no_clip") == 0; clips != is_clamped(op))
      op.clamp = clips ? clamping::always : clamping::never;
  }

  void read_accumulators(operation& op) const {
    extent microblock = registers.meaning(name("ACC_FORMAT.microblock"), u85::microblock_areas);
    microblock.c = config->macs / (8 * microblock.h * microblock.w);
    op.blocks = {{get("OFM_BLK_HEIGHT"), get("OFM_BLK_WIDTH"), get("OFM_BLK_DEPTH")}, microblock};
    op.wide_accumulator = registers.meaning(name("ACC_FORMAT.width"), std::array{false, true});
    op.start = registers.meaning(name("ACC_FORMAT.input"), u85::accumulator_inputs);
    op.block_dependency = get("BLOCKDEP");
  }

  void read_weights(operation& op, bool from_ifm2) const {
    op.format = get("WEIGHT_FORMAT.fast") != 0 ? weight_format::fast : weight_format::standard;
    op.sparse = get("WEIGHT_FORMAT.sparse") != 0;
    if (from_ifm2)
      op.ifm2 = stored(ifm2_fields, "IFM2_PRECISION.storage", {1, op.ofm.shape.c, op.ifm.shape.c});
    else
      streams(op.weights, "WEIGHT_REGION", u85::weight_fields);
  }

  [[nodiscard]] feature_map input(map_fields const& fields, name const& where, name const& scalar, extent shape) const {
    feature_map map = stored(fields, where, shape);
    registers.expect(scalar, map.where == storage::none ? 1 : 0);
    if (map.where == storage::none) {
      map.where = storage::scalar;
      map.shape = {};
      map.scalar = get("OP_SCALAR");
    }
    return map;
  }

  /// The later links of a chain run with the first one's upscaling, depth and accumulator input, and ignore them.
  void read_operands(operation& op, bool in_chain) const {
    op.ifm = input(ifm_fields, "IFM_PRECISION.storage", "IFM_BROADCAST.scalar",
                   broadcast(op.ofm.shape, name("IFM_BROADCAST.h"), name("IFM_BROADCAST.w"), name("IFM_BROADCAST.c")));
    op.ifm_scale = scale(u85::ifm_scale_fields);
    if (!is_unary(op.code))
      op.ifm2 = input(ifm2_fields, "IFM2_PRECISION.storage", "IFM2_BROADCAST.scalar", ifm2_shape(op.ofm.shape));
    if (!is_unary(op.code) || op.code == opcode::leaky_relu) op.ifm2_scale = scale(u85::ifm2_scale_fields);
    if (in_chain) {
      op.start = accumulator_input::reset;
      return;
    }
    registers.expect(name("IFM_UPSCALE"), 0);
    if (op.ifm.where == storage::memory) registers.expect(name("IFM_DEPTH"), op.ifm.shape.c);
  }

  void read_resize(operation& op) const {
    for (name const& unused : std::to_array<name>(
             {"IFM_PAD_TOP", "IFM_PAD_LEFT", "IFM_PAD_RIGHT", "IFM_PAD_BOTTOM", "IFM_UPSCALE", "IFM2_ZERO_POINT"}))
      registers.expect(unused, 0);
    op.ifm = stored(ifm_fields, "IFM_PRECISION.storage", {get("KERNEL_HEIGHT"), get("KERNEL_WIDTH"), get("IFM_DEPTH")});
    auto const axis = [&](u85::resize_fields const& fields, int block) {
      int const outputs = registers[fields.scale],
                step = registers[fields.one_int] * outputs + registers[fields.one_mod];
      registers.expect(fields.one_mod, step % outputs);
      registers.expect(fields.block_int, (block - 1) * step / outputs);
      registers.expect(fields.block_mod, (block - 1) * step % outputs);
      return resize_axis{outputs, step, registers[fields.offset]};
    };
    op.resize_y = axis(u85::resize_y_fields, op.blocks.block.h);
    op.resize_x = axis(u85::resize_x_fields, op.blocks.block.w);
  }
};

}  // namespace decoding

struct u85_decoder {
  using isa = u85_isa;
  static constexpr auto const& kernel_commands = u85::kernel_commands;
  static constexpr auto const& rows = u85_rows;

  static std::vector<command> decode(std::span<std::uint32_t const> words, npu_config const& config) {
    return decoding::decode<decoding::u85_reader>(words, config);
  }
};

}  // namespace npuc::ethosu
