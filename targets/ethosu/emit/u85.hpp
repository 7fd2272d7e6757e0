// How a U85 stream spells operations and DMAs. `u55_encoding` says what each member means.
#pragma once

#include <npuc/targets/ethosu/blocks/u85.hpp>
#include <npuc/targets/ethosu/emit/spelling.hpp>
#include <npuc/targets/ethosu/isa/u85.hpp>

#include <algorithm>
#include <span>

namespace npuc::ethosu {

struct u85_encoding {
  using isa = u85_isa;
  using timing = u85_timing;
  using registers = register_writer<isa>;

  static constexpr std::size_t longest_chain = 4;

  static void start(registers& /*to*/, npu_config const& /*config*/) {}
  static int table_bytes(operation const& op) { return op.function == activation::none ? 0 : table_of(op).size_bytes; }
  static bool overwrites_tables(operation const& /*op*/, npu_config const& /*config*/) { return false; }

  static void spell(registers& to, npu_config const& config, transfer const& dma) {
    speller spell(to, config);
    int const dimensions = dma.planes.count > 1 ? 3 : dma.rows.count > 1 || dma.index ? 2 : 1;
    spell.dma_row(dma, 0);
    to.set("DMA_SRC_REGION.dimensions", dimensions);
    to.set("DMA_SRC_REGION.indexed", dma.index && !dma.index->of_target);
    to.set("DMA_DST_REGION.indexed", dma.index && dma.index->of_target);
    to.set("DMA_SIZE0", dma.rows.count);
    if (dimensions > 1) {
      to.set("DMA_SRC_STRIDE0", dma.rows.source_stride);
      to.set("DMA_DST_STRIDE0", dma.rows.target_stride);
    }
    if (dimensions > 2) {
      to.set("DMA_SIZE1", dma.planes.count);
      to.set("DMA_SRC_STRIDE1", dma.planes.source_stride);
      to.set("DMA_DST_STRIDE1", dma.planes.target_stride);
    }
    if (!dma.index) return;
    to.set("DMA_IDX_REGION", dma.index->region);
    spell.address("DMA_IDX", dma.index->offset, 4);
    to.set("DMA_IDX_MAX", dma.index->most);
    if (dimensions > 2) to.set("DMA_IDX_SKIP1", dma.index->plane_gap_bytes);
  }

  static kernel_command spell(registers& to, npu_config const& config, std::span<operation const> links,
                              std::size_t link, int table_offset) {
    operation const& op = links[link];
    check_link(links, link);
    speller spell(to, config);
    // Each link, and whatever follows a chain, must set its inputs again.
    if (links.size() > 1) forget_inputs(to);
    spell.operand<ifm_fields>(op.ifm, op.ifm.shape);
    to.set("IFM_PRECISION.storage", storage_of(op.ifm));
    if (op.ifm2.where != storage::none) {
      spell.operand<ifm2_fields>(op.ifm2, op.ifm2.shape);
      to.set("IFM2_PRECISION.storage", storage_of(op.ifm2));
    }
    spell.operand<ofm_fields>(op.ofm, stored_shape(op));
    to.set("OFM_PRECISION.storage", storage_of(op.ofm));
    to.set("OFM_PRECISION.transpose", encoding_of(u85::transpositions, op.transpose));
    to.set("OFM_PRECISION.reverse", encoding_of(u85::reversals, op.reverse));
    if (link == 0) spell_head(to, spell, op, config);
    if (is_elementwise(op.code)) spell_elementwise(to, spell, op);
    spell_output_stage(to, spell, op, table_offset);

    kernel_command command = command_for(u85::kernel_commands, op.code);
    if (op.code == opcode::conv) command.mode = weights_are_ifm2(op) ? 1 : 0;
    return command;
  }

  /// What a chain does to the registers.
  static void after_chain(registers& to) { forget_inputs(to); }

private:
  static void check_link(std::span<operation const> links, std::size_t link) {
    operation const& op = links[link];
    ensure(!op.swapped, "U85 does not swap operands");
    ensure((op.ofm.where == storage::chained) == (link + 1 < links.size()), "all links but the last are chained");
    ensure(link == 0 ||
               (is_elementwise(op.code) && op.ofm.shape == links[0].ofm.shape && links[0].upscale == upscaling::none),
           "a chain goes on with elementwise operations of one size, without upscaling");
  }

  static void forget_inputs(registers& to) {
    to.forget(ofm_fields.size);
    for (map_fields const* map : {&ifm_fields, &ifm2_fields}) {
      for (field const* each : {&map->size, &map->zero_point, &map->region, &map->width0, &map->height0, &map->height1,
                                &map->stride_y, &map->stride_x, &map->stride_c})
        to.forget(*each);
      for (field const& base : map->base) to.forget(base);
    }
  }

  static int storage_of(feature_map const& map) {
    return encoding_of(u85::storages, map.where == storage::scalar ? storage::none : map.where);
  }

  static u85::table_function const& table_of(operation const& op) {
    auto const as_number = [](element_type type) { return type == element_type::boolean ? element_type::u8 : type; };
    auto const* const found = std::ranges::find_if(u85::table_functions, [&](u85::table_function const& table) {
      return table.function == op.function && table.input == as_number(table_input_of(op)) &&
             table.output == as_number(op.ofm.type);
    });
    ensure(found != u85::table_functions.end(), "U85 has a table between the types that it is given");
    return *found;
  }

  /// What a chain's first link decides for all.
  static void spell_head(registers& to, speller<isa>& spell, operation const& op, npu_config const& config) {
    spell.output_size(op);
    if (op.ifm.where == storage::scalar)
      to.set_once("IFM_DEPTH", 1);
    else
      to.set("IFM_DEPTH", op.ifm.shape.c);
    extent const area{op.blocks.microblock.h, op.blocks.microblock.w};
    to.set("ACC_FORMAT.microblock", encoding_of(u85::microblock_areas, area));
    to.set("ACC_FORMAT.width", op.wide_accumulator);
    to.set("ACC_FORMAT.input", encoding_of(u85::accumulator_inputs, op.start));
    to.set("ACC_FORMAT.no_output", op.ofm.where == storage::none);
    if (is_elementwise(op.code)) return;
    if (is_resize(op.code)) {
      spell_resize(to, spell, op);
      return;
    }
    spell.window(op);
    if (has_weights(op.code)) {
      to.set("WEIGHT_FORMAT.fast", op.format == weight_format::fast);
      to.set("WEIGHT_FORMAT.sparse", op.sparse);
    }
    if (op.weights[0].length > 0)
      spell.streams("WEIGHT_REGION", std::span(u85::weight_fields).first(config.cores), op.weights);
    if (op.scales[0].length > 0) spell.streams("SCALE_REGION", u85::scale_fields, op.scales);
  }

  static void spell_resize(registers& to, speller<isa>& spell, operation const& op) {
    spell.padding({}, {});
    to.set("IFM2_ZERO_POINT", 0);
    to.set("KERNEL_HEIGHT", op.ifm.shape.h);
    to.set("KERNEL_WIDTH", op.ifm.shape.w);
    spell_resize_axis(to, u85::resize_y_fields, op.resize_y, op.blocks.block.h);
    spell_resize_axis(to, u85::resize_x_fields, op.resize_x, op.blocks.block.w);
  }

  static void spell_resize_axis(registers& to, u85::resize_fields const& fields, resize_axis const& axis, int block) {
    to.set(fields.scale, axis.scale);
    to.set(fields.offset, axis.offset);
    to.set(fields.one_int, axis.step / axis.scale);
    to.set(fields.one_mod, axis.step % axis.scale);
    to.set(fields.block_int, (block - 1) * axis.step / axis.scale);
    to.set(fields.block_mod, (block - 1) * axis.step % axis.scale);
  }

  /// The rounding applies to records too; the multiplier and the shift do not.
  template <u85::scaling_fields const& Fields>
  static void spell_scaling(registers& to, scaling const& scale, bool rounding_only = false) {
    to.set(Fields.lift, scale.lift);
    to.set(Fields.round, encoding_of(u85::round_modes, scale.round));
    if (rounding_only) return;
    to.set(Fields.multiplier, scale.multiplier);
    to.set(Fields.shift, scale.shift);
  }

  static void spell_elementwise(registers& to, speller<isa>& spell, operation const& op) {
    spell.broadcast("IFM_BROADCAST.h", "IFM_BROADCAST.w", "IFM_BROADCAST.c", op.ifm, op.ofm.shape);
    to.set("IFM_BROADCAST.scalar", op.ifm.where == storage::scalar);
    spell_scaling<u85::ifm_scale_fields>(to, op.ifm_scale);
    if (is_unary(op.code)) {
      to.set_once("IFM2_BROADCAST.scalar", 0);
    } else {
      spell.broadcast("IFM2_BROADCAST.h", "IFM2_BROADCAST.w", "IFM2_BROADCAST.c", op.ifm2, op.ofm.shape);
      to.set("IFM2_BROADCAST.scalar", op.ifm2.where == storage::scalar);
    }
    if (!is_unary(op.code) || op.code == opcode::leaky_relu) spell_scaling<u85::ifm2_scale_fields>(to, op.ifm2_scale);
    for (feature_map const* map : {&op.ifm, &op.ifm2})
      if (map->where == storage::scalar) to.set("OP_SCALAR", map->scalar);
  }

  static void spell_output_stage(registers& to, speller<isa>& spell, operation const& op, int table_offset) {
    bool const records = op.scales[0].length > 0, has_table = op.function != activation::none;
    to.set("OFM_PRECISION.one_scale", !records);
    spell_scaling<u85::ofm_scale_fields>(to, op.ofm_scale, records);
    to.set("ACTIVATION.function", has_table ? table_of(op).number : 0);
    to.set("ACTIVATION.table", has_table ? table_offset / table_of(op).size_bytes : 0);
    to.set("ACTIVATION.no_clip", !is_clamped(op));
    spell.clamp(op);
  }
};

}  // namespace npuc::ethosu
