// QUANTIZED_LSTM: one step of LiteRT's integer cell. Its first 24 inputs, and their rules, are those of TFLite's LSTM.
// But the state comes in and goes out as ordinary operands, and scalars take the place of the intermediate tensors.
#pragma once

#include <npuc/nnapi/ops/common.hpp>
#include <npuc/tflite/ops/lstm.hpp>

namespace npuc::nnapi {

struct quantized_lstm : tfl::lstm_operator {
  static constexpr std::int32_t code = operation_code("QUANTIZED_LSTM");

  // As a source operator, it gives the new hidden state and the new cell state.

  static constexpr std::string_view name = "nnapi.quantized_lstm";
  static constexpr int results = 2;
  tfl::lstm_options options;
  NPUC_ATTRIBUTES(options)

  static bool needs_litert(node_ref /*op*/) { return true; }

  using constraints = list<tfl::lstm_weights_are_constant, tfl::lstm_cell_scale_is_a_power, tfl::lstm_suits_litert,
                           tfl::lstm_norm_fits>;

  static std::vector<value> legalize(op_ref<quantized_lstm> const& op, builder& b) {
    nn::lstm_state const after = nn::lstm_step(b, cell_of(op, op->options, true), op[input], {op[hidden], op[cell]});
    return {after.hidden, after.cell};
  }

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({32}, 3);
    std::vector<operand> given;
    for (port const& at : ports) {
      operand_codes const type{type_for(at.slot)};
      given.push_back(at.optional ? op.optional_input(at.slot, at.name, type) : op.input(at.slot, at.name, type));
    }
    check_groups(given);
    check_shapes(given);
    operand const& h = given[hidden.slot];
    operand const& c = given[cell.slot];
    operand const next_h = op.output(0, "hidden state", {h.code}, extents_of(h.type.shape));
    operand const next_c = op.output(1, "cell state", {c.code}, extents_of(c.type.shape));
    operand const output = op.output(2, {}, {h.code}, extents_of(h.type.shape));
    next_c.expect_quantisation_of(c);

    std::vector<value> const made =
        op.ir.legalize_all(quantized_lstm{{}, read_options(op, given)}, given, {next_h.type, next_c.type});
    op.ir.define(next_h, made[0]);
    op.ir.define(next_c, made[1]);
    op.ir.define(output, made[0]);
    op.deviation = litert_deviation;
  }

private:
  static constexpr int cell_clip = 24, projection_clip = 25, sum_scales = 26, unprojected_zero = 30,
                       unprojected_scale = 31;

  static operand_code type_for(int slot) {
    if (slot == input.slot || slot == hidden.slot) return tensor_quant8_asymm_signed;
    if (slot < peepholes || slot == projection) return tensor_quant8_symm;
    return slot >= biases && slot < hidden.slot ? tensor_int32 : tensor_quant16_symm;
  }

  static void check_groups(std::vector<operand> const& given) {
    using rules = list<tfl::lstm_has_three_gates, tfl::lstm_input_gate_is_whole, tfl::lstm_peepholes_are_whole,
                       tfl::lstm_projection_is_whole, tfl::lstm_norms_are_whole>;
    model pad;
    if (auto const objection = objection_to<rules>(sketch(builder(pad), quantized_lstm{}, given, {})))
      refuse("{}", *objection);
  }

  static void check_shapes(std::vector<operand> const& given) {
    for (int const slot : {input.slot, input_weights + 1, projection})
      if (given[slot]) given[slot].expect_rank(2);
    shape const& x = given[input.slot].type.shape;
    int const count = given[input_weights + 1].type.shape[0];
    int const outputs = given[projection] ? given[projection].type.shape[0] : count;
    for (int slot = input_weights; slot < cell_clip; ++slot) {
      if (slot == hidden.slot || slot == cell.slot)
        given[slot].expect_shape({x[0], slot == cell.slot ? count : outputs});
      else if (given[slot])
        given[slot].expect_shape(parameter_shape(slot, x[1], count, outputs));
    }
  }

  template <class Hal> static tfl::lstm_options read_options(call<Hal>& op, std::vector<operand> const& given) {
    auto const clip = [&](int slot, std::string_view role) {
      operand const declared = op.declared_input(slot, role);
      float const limit = declared ? op.number(slot, role) : 0;
      declared.expect(limit >= 0, "must not be negative, but it is {}", limit);
      return limit;
    };
    auto const scale = [&](int slot, std::string_view role) {
      float const step = op.number(slot, role);
      op.declared_input(slot, role).expect(std::isfinite(step) && step > 0, "must be positive, but it is {}", step);
      return step;
    };
    tfl::lstm_options found{.cell_clip = clip(cell_clip, "cell clip"),
                            .projection_clip = clip(projection_clip, "projection clip")};
    // Only a sum that is normalised has a scale of its own.
    for (int gate = 0; gate < 4; ++gate)
      found.inner_scales.push_back(given[norms + gate] ? scale(sum_scales + gate, "intermediate scale") : 0);
    found.inner_scales.push_back(scale(unprojected_scale, "hidden state's scale"));
    found.unprojected_zero = op.integer(unprojected_zero, "hidden state's zero point", INT8_MIN, INT8_MAX);
    return found;
  }
};

}  // namespace npuc::nnapi
