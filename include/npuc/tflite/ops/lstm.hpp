// UNIDIRECTIONAL_SEQUENCE_LSTM and the one-step LSTM, as an `nn::lstm_cell`. A plain cell in the sequence operator has
// tflite-micro's arithmetic. Only LiteRT runs the others, so they have its arithmetic, but for sigmoid and tanh.
#pragma once

#include <npuc/ops/lstm_step.hpp>
#include <npuc/tflite/ops/lstm_operands.hpp>

namespace npuc::tfl {

/// What the two operators share.
struct lstm_operator : lstm_ports {
  using emits = list<nn::lstm_ops, nn::state_write>;

protected:
  static constexpr char const* litert_deviation =
      "has only LiteRT for a reference, whose sigmoid and tanh are not the NPU's: it differs by up to 2 steps in one "
      "time step";

  static nn::lstm_cell cell_of(node_ref op, lstm_options const& options, bool needs_litert) {
    auto const format = [&](port const& at) {
      return nn::activation_format{scale_of(op, at.slot), op.type(at).zero_point()};
    };
    nn::lstm_cell made{.forget_gate = gate_of(op, options, 1),
                       .candidate = gate_of(op, options, 2),
                       .output_gate = gate_of(op, options, 3),
                       .input = format(input),
                       .hidden = format(hidden),
                       .unprojected = format(hidden),
                       .cell_scale = scale_of(op, cell.slot),
                       .cell_clip = options.cell_clip};
    if (has_input_gate(op)) made.input_gate = gate_of(op, options, 0);
    if (has(op, projection))
      made.projection = {matrix_of(op, projection), values_of(op, projection + 1), options.projection_clip};
    if (needs_litert) {
      made.arithmetic = nn::lstm_arithmetic::litert;
      made.unprojected = {options.inner_scales[lstm_options::unprojected],
                          static_cast<std::int32_t>(options.unprojected_zero)};
    }
    return made;
  }

  static nn::lstm_state read_state(node_ref op, builder& b, int batch) {
    return {nn::reshape(b, op[hidden], {batch, op.result_type().depth()}),
            nn::reshape(b, op[cell], {batch, units(op)})};
  }
  static void write_state(node_ref op, builder& b, nn::lstm_state last) {
    nn::write_back(b, op[hidden], last.hidden);
    nn::write_back(b, op[cell], last.cell);
  }

private:
  static float scale_of(node_ref op, int slot) { return static_cast<float>(op.type(ports[slot]).scale()); }
  static integers values_of(node_ref op, int slot) {
    return has(op, slot) ? constant_values(op, ports[slot]) : integers{};
  }
  static nn::cell_matrix matrix_of(node_ref op, int slot) {
    return {op.producer<constant>(ports[slot]).value()->data, scale_of(op, slot)};
  }
  static std::optional<nn::cell_vector> vector_of(node_ref op, int slot) {
    return has(op, slot) ? std::optional(nn::cell_vector{values_of(op, slot), scale_of(op, slot)}) : std::nullopt;
  }

  static nn::lstm_gate gate_of(node_ref op, lstm_options const& options, int index) {
    constexpr int candidate = 2;  // it has no peephole
    nn::lstm_gate gate{.input = matrix_of(op, input_weights + index),
                       .recurrent = matrix_of(op, recurrent_weights + index),
                       .bias = values_of(op, biases + index),
                       .norm = vector_of(op, norms + index)};
    if (index != candidate) gate.peephole = vector_of(op, peepholes + std::min(index, candidate));
    if (gate.norm) gate.sum_scale = options.inner_scales[index];
    return gate;
  }
};

struct sequence_lstm : lstm_operator {
  static constexpr std::string_view name = "tfl.sequence_lstm", builtin = "UNIDIRECTIONAL_SEQUENCE_LSTM";
  lstm_options options;
  bool time_major = false;
  NPUC_ATTRIBUTES(options, time_major)

  static sequence_lstm read(tflite::table fields, std::span<tensor_type const> intermediates) {
    return {{}, lstm_options::read(fields, intermediates), fields.get<bool>(3)};
  }

  [[nodiscard]] int batch_axis() const { return time_major ? 1 : 0; }
  static bool needs_litert(node_ref op) { return has_optional_parts(op); }

  using constraints = lstm_constraints<3>;

  static std::optional<std::string> deviation(op_ref<sequence_lstm> const& op) {
    return needs_litert(op) ? std::optional<std::string>(litert_deviation) : std::nullopt;
  }

  static value legalize(op_ref<sequence_lstm> const& op, builder& b) {
    per_axis<int> const time_first = op->time_major ? per_axis<int>{0, 1, 2} : per_axis<int>{1, 0, 2};
    value const sequence = nn::transpose(b, op[input], time_first);
    nn::lstm_state const first = read_state(op, b, b.type(sequence).shape[1]);
    auto const [outputs, last] = nn::lstm_sequence(b, cell_of(op, op->options, needs_litert(op)), sequence, first);
    write_state(op, b, last);
    return nn::transpose(b, outputs, time_first);
  }
};

struct lstm : lstm_operator {
  static constexpr std::string_view name = "tfl.lstm", builtin = "LSTM";
  lstm_options options;
  NPUC_ATTRIBUTES(options)

  static lstm read(tflite::table fields, std::span<tensor_type const> intermediates) {
    return {{}, lstm_options::read(fields, intermediates)};
  }

  static int batch_axis() { return 0; }
  static bool needs_litert(node_ref /*op*/) { return true; }

  using constraints = lstm_constraints<2>;

  static std::optional<std::string> deviation(op_ref<lstm> const& /*op*/) { return litert_deviation; }

  static value legalize(op_ref<lstm> const& op, builder& b) {
    nn::lstm_state const before = read_state(op, b, op.type(input).shape[0]);
    nn::lstm_state const after = nn::lstm_step(b, cell_of(op, op->options, true), op[input], before);
    write_state(op, b, after);
    return after.hidden;
  }
};

}  // namespace npuc::tfl
