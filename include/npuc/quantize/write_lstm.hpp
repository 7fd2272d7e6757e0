// Writes a `real.lstm` as UNIDIRECTIONAL_SEQUENCE_LSTM, where that operator means the same.
#pragma once

#include <npuc/quantize/integer_file.hpp>

namespace npuc::real {

/// The variables of a layer that the fused operator can stand for, or nothing. That operator starts at zero, keeps its
/// state from one invocation to the next, and shows it to nothing else. Its optional parts have only an int8 kernel.
inline std::optional<std::array<int, 2>> fused_variables(op_ref<lstm> const& op, element_type activations) {
  if (op->gate != lstm{}.gate || op->activation != lstm{}.activation ||
      (lstm::has_optional_parts(op) && activations != element_type::i8))
    return std::nullopt;
  graph const& g = op.graph();
  std::array<int, 2> variables{};
  for (int result = 0; result < 2; ++result) {
    place const first = rows_of(g, op[lstm::states[result]]);
    auto const read = op.producer<nn::state_read>(first.of);
    if (!read || (*read)->initial != 0 || !is_whole(g, first) || receivers(g, first.of).size() != 1)
      return std::nullopt;
    variables[result] = (*read)->variable;
    auto const writes_back = [&](use const& by) {
      auto const write = node_ref(g, by.user).as<nn::state_write>();
      if (!write || (*write)->variable != variables[result]) return false;
      place const last = rows_of(g, (*write)[nn::state_write::input]);
      return last.of == op.result(result) && is_contiguous(last.picks) &&
             last.picks.offset + g[first.of].type.count() == op.result_type(result).count();
    };
    std::vector<use> const users = receivers(g, op.result(result));
    if (std::ranges::none_of(users, writes_back) || (result == 1 && users.size() != 1)) return std::nullopt;
  }
  return variables;
}

/// What calibration found in the recipe's expansion of a cell.
struct inner_values {
  std::map<std::string, std::pair<format, range>, std::less<>> by_name;
  correlation input, state, unprojected;
};

namespace detail {

class lstm_writer {
public:
  lstm_writer(integer_file& out, op_ref<lstm> op, inner_values const& inner, tensor_id input)
      : out_(out), op_(std::move(op)), inner_(inner), input_(out.format_of(input)) {
    operands_[lstm::input.slot] = input;
  }

  tensor_id write(bool time_major) && {
    bool const projects = lstm::has(op_, lstm::projection);
    // LiteRT mishandles a zero point ahead of a projection, and in the projection's clip.
    format const unprojected = projects ? symmetric(input_.type, inner("hidden").second) : inner("hidden").first;
    format hidden = projects ? inner("projection").first : unprojected;
    if (projects && op_->projection_clip > 0) hidden = symmetric(input_.type, inner("projection").second);
    format cell = inner("cell").first;
    if (lstm::has_optional_parts(op_)) cell.scale = std::min(cell.scale, 0x1p-9F);
    if (hidden.type != input_.type || cell.type != element_type::i16 || !tfl::power_of_two(cell.scale))
      refuse("the recipe must give a fused LSTM its hidden type, and a cell of i16 with a power of two for its scale");

    std::vector<tensor_id> intermediates;
    for (int gate = 0; gate < 4; ++gate) intermediates.push_back(out_.add({0}, write_gate(gate, hidden)));
    intermediates.push_back(out_.add({0}, unprojected));
    if (projects) write_layer(lstm::projection, lstm::projection + 1, unprojected, inner_.unprojected);
    for (auto const& [state, how] : {std::pair(lstm::hidden, hidden), std::pair(lstm::cell, cell)}) {
      operands_[state.slot] = out_.add(op_.type(state).shape, how);
      out_.main().tensors.back().is_variable = true;
    }
    tensor_id const made =
        out_.compute("UNIDIRECTIONAL_SEQUENCE_LSTM", operands_,
                     with_axis(out_.shape_of(operands_[lstm::input.slot]), 2, op_.result_type().depth()), hidden,
                     {"UnidirectionalSequenceLSTMOptions",
                      {static_cast<int>(tfl::fused_function::tanh), to_bits(op_->cell_clip),
                       to_bits(op_->projection_clip), time_major ? 1 : 0}});
    out_.main().operations.back().intermediates = std::move(intermediates);
    return made;
  }

private:
  [[nodiscard]] std::pair<format, range> const& inner(std::string_view role) const {
    auto const found = inner_.by_name.find(role);
    if (found == inner_.by_name.end()) refuse("the recipe must name the inner value '{}' for a fused LSTM", role);
    return found->second;
  }
  [[nodiscard]] floats numbers(int slot) const {
    return slot >= 0 && lstm::has(op_, slot) ? known(op_, op_[lstm::ports[slot]]).value() : floats{};
  }

  void write_layer(int weights, int bias, format const& input, correlation const& among) {
    shape const sizes = op_.type(lstm::ports[weights]).shape;
    auto const made =
        out_.parameters(round_layer(numbers(weights), numbers(bias), sizes[0], false, input, among), sizes, input);
    operands_[weights] = made.first;
    if (bias >= 0) operands_[bias] = made.second;
  }

  float write_vector(int slot) {
    range holds;
    holds.include(numbers(slot));
    format const how = symmetric(element_type::i16, holds);
    operands_[slot] = out_.constant({lstm::units(op_)}, numbers(slot), how);
    return how.scale;
  }

  /// Gives the format of the gate's sum.
  format write_gate(int gate, format const& hidden) {
    format const plain{element_type::i16, 0x1p-12F};
    if (!lstm::has(op_, lstm::input_weights + gate)) return plain;
    bool const normalises = lstm::has(op_, lstm::norms + gate);
    write_layer(lstm::input_weights + gate, normalises ? -1 : lstm::biases + gate, input_, inner_.input);
    write_layer(lstm::recurrent_weights + gate, -1, hidden, inner_.state);
    if (gate != lstm::candidate && lstm::has(op_, lstm::peephole_of(gate))) write_vector(lstm::peephole_of(gate));
    if (!normalises) return plain;
    format const bias{element_type::i32, write_vector(lstm::norms + gate) / 1024};
    operands_[lstm::biases + gate] = out_.constant({lstm::units(op_)}, numbers(lstm::biases + gate), bias);
    return inner(std::string(standard_recipe::gate_names[gate]) + "_sum").first;
  }

  integer_file& out_;
  op_ref<lstm> op_;
  inner_values const& inner_;
  format input_;
  std::vector<tensor_id> operands_ = std::vector<tensor_id>(lstm::ports.size(), -1);
};

}  // namespace detail

inline tensor_id write_lstm(integer_file& out, op_ref<lstm> const& op, inner_values const& inner, tensor_id input,
                            bool time_major) {
  return detail::lstm_writer(out, op, inner, input).write(time_major);
}

}  // namespace npuc::real
