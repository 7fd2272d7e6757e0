// Decodes the streams of Ethos-U55 and U65.
//
// AVERAGE is `sum_pool` without padding and `average_pool` with it. The operand scaling of ADD and SUB becomes
// `ifm_scale` and `ifm2_scale`, each with the map that it applies to, whatever `swapped` says.
#pragma once

#include <npuc/targets/ethosu/isa/decode.hpp>
#include <npuc/targets/ethosu/isa/u55.hpp>

namespace npuc::ethosu {
namespace decoding {

struct u55_reader : reader {
  using isa = u55_isa;
  using name = u55::name;
  static constexpr auto const& kernel_commands = u55::kernel_commands;

  [[nodiscard]] int get(name const& of) const { return registers[of]; }

  void write(raw_command const& raw, bool /*in_chain*/) {
    constexpr name parallel_mode = "PARALLEL_MODE";
    registers.set(raw.code, raw.value);
    if (raw.code != parallel_mode.code) return;
    if (!config->has_parallel_mode) refuse("{} has no PARALLEL_MODE", config->name);
    registers.expect(parallel_mode, config->cores);
  }

  [[nodiscard]] transfer read_transfer() const {
    registers.expect(name("DMA_SRC_REGION.dimensions"), 1);
    registers.expect(name("DMA_DST_REGION.dimensions"), 1);
    transfer copy = linear_transfer();
    if (!copy.target_region) copy.target_offset -= u55::table_address(*config);
    return copy;
  }

  [[nodiscard]] operation read_operation(kernel_command const& starts, bool /*in_chain*/) const {
    if (config->cores > 1) registers.expect(name("PARALLEL_MODE"), config->cores);
    operation op{.code = starts.code, .ofm = operand(ofm_fields, storage::memory, ofm_shape())};
    op.blocks = {{get("OFM_BLK_HEIGHT"), get("OFM_BLK_WIDTH"), get("OFM_BLK_DEPTH")}, config->microblock};
    op.wide_accumulator = registers.meaning(name("ACC_FORMAT.width"), std::array{false, true});
    op.block_dependency = get("BLOCKDEP");
    op.shram = {.input_end = get("IFM_IB_END"), .accumulator_start = get("AB_START")};
    if (is_elementwise(op.code)) {
      read_operands(op);
    } else {
      op.ifm = operand(ifm_fields, storage::memory, window(op));
      if (op.code == opcode::average_pool && !is_padded(op)) op.code = opcode::sum_pool;
    }
    if (has_weights(op.code)) streams(op.weights, "WEIGHT_REGION", u55::weight_fields);
    read_output_scale(op);
    read_activation(op);
    return op;
  }

  void read_operands(operation& op) const {
    registers.expect(name("IFM_UPSCALE"), 0);
    op.ifm = operand(ifm_fields, storage::memory, op.ofm.shape);
    if (is_unary(op.code)) return;
    op.swapped = get("IFM2_BROADCAST.swapped") != 0;
    if (get("IFM2_BROADCAST.scalar") != 0) {
      op.ifm2 = operand(ifm2_fields, storage::scalar, {});
      op.ifm2.scalar = registers.as(op.ifm2.type, name("IFM2_SCALAR"));
    } else {
      op.ifm2 = operand(ifm2_fields, storage::memory, ifm2_shape(op.ofm.shape));
      op.shram.ifm2_start = get("IFM2_IB_START");
    }
    if (op.code == opcode::add || op.code == opcode::sub) read_operand_scales(op);
  }

  void read_operand_scales(operation& op) const {
    using enum u55::operand_scaling;
    auto const mode = registers.meaning(name("IFM_PRECISION.operand_scaling"), std::array{neither, first, second});
    op.ifm_scale = {static_cast<std::uint32_t>(registers.wide(name("OPA_SCALE.multiplier"))), get("OPA_SCALE.shift")};
    if (mode == neither) {
      if (op.ifm_scale.multiplier > 0xFFFF || op.ifm_scale.shift != 0)
        refuse("OPA_SCALE is ({}, {}), but this mode takes a 16-bit multiplier and no shift", op.ifm_scale.multiplier,
               op.ifm_scale.shift);
      op.ifm2_scale.multiplier = static_cast<std::uint32_t>(get("OPB_SCALE"));
    } else {
      op.ifm_scale.round = registers.meaning(name("IFM_PRECISION.round"), u55::round_modes);
      op.ifm_scale.lift = u55::operand_lift(op.ifm.type);
      op.ifm2_scale.multiplier = 1U << (op.ifm_scale.lift - 1);
    }
    if ((mode == second) != op.swapped) std::swap(op.ifm_scale, op.ifm2_scale);
  }

  /// Without the `one_scale` bit, an operation that can scale reads records, and any other does not scale.
  void read_output_scale(operation& op) const {
    using enum opcode;
    op.ofm_scale.round = registers.meaning(name("OFM_PRECISION.round"), u55::round_modes);
    if (get("OFM_PRECISION.one_scale") != 0) {
      op.ofm_scale.multiplier = static_cast<std::uint32_t>(registers.wide(name("OFM_SCALE.multiplier")));
      op.ofm_scale.shift = get("OFM_SCALE.shift");
    } else if (has_weights(op.code)) {
      streams(op.scales, "SCALE_REGION", u55::scale_fields);
    } else if (!is_one_of(op.code, max_pool, average_pool, min, max, clz, shl, shr)) {
      refuse("scale records on {} are not established", name_of(op.code));
    }
  }

  void read_activation(operation& op) const {
    int const function = get("ACTIVATION.function"), slot = function - u55::first_table_function;
    if (function == u55::tanh_function || function == u55::sigmoid_function) {
      op.function = function == u55::tanh_function ? activation::tanh : activation::sigmoid;
    } else if (slot >= 0 && slot < table_memory_bytes / u55::table_slot_bytes) {
      op.function = activation::table;
      op.table_offset = slot * u55::table_slot_bytes;
    } else if (function != 0) {
      registers.refuse_value(name("ACTIVATION.function"));
    }
    bool const narrows = op.function == activation::table && op.ofm.type == element_type::i32;
    registers.expect(name("ACTIVATION.range"), narrows ? u55::int8_range : 0);
    clamp(op);
  }
};

}  // namespace decoding

struct u55_decoder {
  using isa = u55_isa;
  static constexpr auto const& kernel_commands = u55::kernel_commands;
  static constexpr auto const& rows = u55_rows;

  static std::vector<command> decode(std::span<std::uint32_t const> words, npu_config const& config) {
    return decoding::decode<decoding::u55_reader>(words, config);
  }
};

}  // namespace npuc::ethosu
