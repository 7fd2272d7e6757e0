// How a U55 or U65 stream spells operations and DMAs. The members are also the list of what `stream_writer` asks of a
// family's encoding.
#pragma once

#include <npuc/targets/ethosu/blocks/u55.hpp>
#include <npuc/targets/ethosu/emit/spelling.hpp>
#include <npuc/targets/ethosu/isa/u55.hpp>

#include <span>

namespace npuc::ethosu {

struct u55_encoding {
  using isa = u55_isa;
  using timing = u55_timing;  // for the depth of a job
  using registers = register_writer<isa>;

  static constexpr std::size_t longest_chain = 1;

  /// What a stream begins with.
  static void start(registers& to, npu_config const& config) {
    if (config.has_parallel_mode) to.set("PARALLEL_MODE", config.cores);
  }

  /// The size of an operation's table, or 0. Tanh and sigmoid are built in.
  static int table_bytes(operation const& op) {
    if (op.function != activation::table) return 0;
    return size_bytes(op.ofm.type) == 2 ? table_memory_bytes : u55::table_slot_bytes * size_bytes(op.ofm.type);
  }

  /// Whether an operation destroys what the table memory holds.
  static bool overwrites_tables(operation const& op, npu_config const& config) {
    return u55_blocks::overwrites_tables(op, config);
  }

  static void spell(registers& to, npu_config const& config, transfer const& dma) {
    ensure(dma.rows.count == 1 && dma.planes.count == 1 && !dma.index, "a DMA on U55 or U65 is linear");
    speller(to, config).dma_row(dma, u55::table_address(config));
  }

  /// Sets the registers of `links[link]`, all but BLOCKDEP, and returns the command that starts it.
  static kernel_command spell(registers& to, npu_config const& config, std::span<operation const> links,
                              std::size_t link, int table_offset) {
    operation const& op = links[link];
    ensure(op.ifm.where == storage::memory && op.ofm.where == storage::memory && op.transpose == axis_order::hwc &&
               op.reverse == reversal::none && op.start == accumulator_input::reset && op.clamp == clamping::usual &&
               op.format == weight_format::standard && !op.sparse && op.ofm_scale.lift == 0,
           "an operation for U55 or U65 uses nothing that only U85 has");
    speller spell(to, config);
    spell.operand<ifm_fields>(op.ifm, op.ifm.shape);
    spell.operand<ofm_fields>(op.ofm, op.ofm.shape);
    spell.output_size(op);
    to.set("IFM_DEPTH", op.ifm.shape.c);
    to.set("IFM_PRECISION.operand_scaling", static_cast<int>(scaled_operand(op)));

    shram_layout const banks = u55_blocks::layout(op, op.blocks, config);
    ensure(u55_blocks::holds(banks, op), "an operation's block fits SHRAM");
    to.set("IFM_IB_END", banks.input_end);
    to.set("AB_START", banks.accumulator_start);
    if (is_elementwise(op.code))
      spell_elementwise(to, spell, op, banks);
    else
      spell_windowed(to, spell, op, config);
    spell_output_stage(to, spell, op, table_offset);
    return command_for(u55::kernel_commands, op.code);
  }

private:
  static bool adds(operation const& op) { return op.code == opcode::add || op.code == opcode::sub; }

  static u55::operand_scaling scaled_operand(operation const& op) {
    if (!adds(op) || op.ifm_scale.lift + op.ifm2_scale.lift == 0) return u55::operand_scaling::neither;
    return (op.ifm_scale.lift > 0) != op.swapped ? u55::operand_scaling::first : u55::operand_scaling::second;
  }

  static void spell_windowed(registers& to, speller<isa>& spell, operation const& op, npu_config const& config) {
    ensure(op.code != (is_padded(op) ? opcode::sum_pool : opcode::average_pool),
           "a pool divides exactly if it is padded");
    spell.window(op);
    to.set("ACC_FORMAT.width", op.wide_accumulator);
    auto const cores = static_cast<std::size_t>(config.cores);
    if (op.weights[0].length > 0)
      spell.streams("WEIGHT_REGION", std::span(u55::weight_fields).first(cores), op.weights);
    if (op.scales[0].length > 0) spell.streams("SCALE_REGION", std::span(u55::scale_fields).first(cores), op.scales);
  }

  static void spell_elementwise(registers& to, speller<isa>& spell, operation const& op, shram_layout const& banks) {
    ensure(op.ifm.shape == op.ofm.shape, "only IFM2 broadcasts on U55 and U65");
    to.set_once("ACC_FORMAT.width", 0);
    if (is_unary(op.code)) return;
    bool const scalar = op.ifm2.where == storage::scalar;
    spell.operand<ifm2_fields>(op.ifm2, op.ifm2.shape);
    spell.broadcast("IFM2_BROADCAST.h", "IFM2_BROADCAST.w", "IFM2_BROADCAST.c", op.ifm2, op.ofm.shape);
    to.set("IFM2_BROADCAST.swapped", op.swapped);
    to.set("IFM2_BROADCAST.scalar", scalar);
    if (scalar) {
      spell.typed("IFM2_SCALAR", op.ifm2.scalar, op.ifm2.type);
      to.set_once("IFM2_IB_START", banks.ifm2_start);
    } else {
      to.set("IFM2_IB_START", banks.ifm2_start);
    }
    if (adds(op)) spell_operand_scales(to, op);
  }

  /// Either both operands have a 16-bit multiplier, or one has a full scale and the other a fixed shift.
  static void spell_operand_scales(registers& to, operation const& op) {
    bool const second_is_scaled = op.ifm2_scale.lift > 0;
    scaling const& a = second_is_scaled ? op.ifm2_scale : op.ifm_scale;
    scaling const& b = second_is_scaled ? op.ifm_scale : op.ifm2_scale;
    to.set("OPA_SCALE.multiplier", a.multiplier);
    to.set("OPA_SCALE.shift", a.shift);
    if (a.lift == 0) {
      ensure(a.shift == 0 && b.shift == 0 && a.multiplier <= UINT16_MAX, "operand scales without a lift have 16 bits");
      ensure(!op.swapped || a.multiplier == b.multiplier, "swapped operands have equal 16-bit scales");
      to.set("OPB_SCALE", b.multiplier);
    } else {
      ensure(a.lift == u55::operand_lift(op.ifm.type) && a.round == round_mode::twice &&
                 b == scaling{.multiplier = 1U << (a.lift - 1)},
             "the operand without a scale is shifted by one bit less than the other's lift");
      to.set_once("OPB_SCALE", 0);
    }
  }

  static void spell_output_stage(registers& to, speller<isa>& spell, operation const& op, int table_offset) {
    bool const records = op.scales[0].length > 0;
    bool const unscaled = is_one_of(op.code, opcode::min, opcode::max, opcode::clz, opcode::shr, opcode::shl);
    to.set("OFM_PRECISION.one_scale", !records && !unscaled);
    to.set("OFM_PRECISION.round", encoding_of(u55::round_modes, op.ofm_scale.round));
    if (!records) {
      to.set("OFM_SCALE.multiplier", op.ofm_scale.multiplier);
      to.set("OFM_SCALE.shift", op.ofm_scale.shift);
    }
    bool const wide = size_bytes(op.ofm.type) == 4, has_table = op.function == activation::table;
    to.set("ACTIVATION.function", function_of(op.function, table_offset));
    to.set("ACTIVATION.range", wide && has_table ? u55::int8_range : 0);
    spell.clamp(op);
  }

  static int function_of(activation function, int table_offset) {
    switch (function) {
    case activation::table: return u55::first_table_function + table_offset / u55::table_slot_bytes;
    case activation::tanh: return u55::tanh_function;
    case activation::sigmoid: return u55::sigmoid_function;
    default: return 0;
    }
  }
};

}  // namespace npuc::ethosu
