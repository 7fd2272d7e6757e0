// Traces TFLite's own recurrent operators, which keep their state in variable tensors.
#pragma once

#include <npuc/quantize/trace_layers.hpp>

namespace npuc::real::recurrent {

/// Where the operands of one direction of a layer stand.
using slot_map = std::vector<int>;

/// Gives the hidden state after each step, in the order of the input, and writes the last states back.
template <class Cell>
value add_layer(call const& op, Cell const& cell, slot_map const& slots, value sequence, bool backwards = false) {
  std::vector<value> operands;
  for (int const slot : slots) operands.push_back(op.optional(slot));
  operands.resize(Cell::ports.size());
  operands[Cell::input.slot] = backwards ? reverse_time(op.b, sequence) : sequence;
  for (port const& state : Cell::states) {
    if (!op.b.producer(op[slots[state.slot]]).template is<nn::state_read>())
      refuse("its {} must be a variable tensor of its own", state.name);
    operands[state.slot] = op.reshape(op[slots[state.slot]], {op.b.type(sequence).shape[1], -1});
  }
  node_ref const layer = add_cell(op.b, cell, std::move(operands));
  for (int result = 0; port const& state : Cell::states) {
    nn::write_back(op.b, op[slots[state.slot]], result == 0 ? last_step(op.b, layer.result()) : layer.result(result));
    ++result;
  }
  return backwards ? reverse_time(op.b, layer.result()) : layer.result();
}

inline slot_map slots_from(std::initializer_list<std::pair<int, int>> runs) {
  slot_map slots;
  for (auto const& [first, count] : runs)
    std::ranges::copy(std::views::iota(first, first + count), std::back_inserter(slots));
  return slots;
}

template <class Cell> value one_step(call const& op, Cell const& cell, slot_map const& slots) {
  layers::expect_rank(op, 0, 2);
  return last_step(op.b, add_layer(op, cell, slots, op.expand(op[0], 0)));
}

template <class Cell>
value sequence(call const& op, Cell const& cell, slot_map const& slots, bool time_major, bool backwards = false) {
  layers::expect_rank(op, 0, 3);
  value const made = add_layer(op, cell, slots, time_major ? op[0] : swap_batch_and_time(op.b, op[0]), backwards);
  return time_major ? made : swap_batch_and_time(op.b, made);
}

template <class Cell>
std::vector<value> both_ways(call const& op, Cell const& cell, std::array<slot_map, 2> const& slots, int auxiliary,
                             bool time_major, bool merges) {
  if (op.has(auxiliary)) refuse("it must have no auxiliary input");
  std::vector both{sequence(op, cell, slots[0], time_major), sequence(op, cell, slots[1], time_major, true)};
  return merges ? std::vector{op.join(both, 2)} : both;
}

inline lstm lstm_of(call const& op) {
  return {.activation = layers::fused_at(op, 0),
          .cell_clip = op.options.get<float>(1),
          .projection_clip = op.options.get<float>(2)};
}
inline rnn rnn_of(call const& op, int activation_id) { return {.activation = layers::fused_at(op, activation_id)}; }

inline std::vector<traced_operator> operators() {
  return {
      {"LSTM", [](call const& op) { return one_step(op, lstm_of(op), slots_from({{0, 24}})); }},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM",
       [](call const& op) { return sequence(op, lstm_of(op), slots_from({{0, 24}}), op.options.get<bool>(3)); }},
      {"BIDIRECTIONAL_SEQUENCE_LSTM",
       [](call const& op) {
         return both_ways(op, lstm_of(op), {slots_from({{0, 18}, {35, 2}}), slots_from({{0, 1}, {18, 17}, {37, 2}})},
                          39, op.options.get<bool>(4, true), op.options.get<bool>(3));
       }},
      {"RNN", [](call const& op) { return one_step(op, rnn_of(op, 0), {0, 4, 1, 2, 3}); }},
      {"UNIDIRECTIONAL_SEQUENCE_RNN",
       [](call const& op) { return sequence(op, rnn_of(op, 1), {0, 4, 1, 2, 3}, op.options.get<bool>(0)); }},
      {"BIDIRECTIONAL_SEQUENCE_RNN",
       [](call const& op) {
         return both_ways(op, rnn_of(op, 1), {slot_map{0, 4, 1, 2, 3}, slot_map{0, 8, 5, 6, 7}}, 9,
                          op.options.get<bool>(0), op.options.get<bool>(2));
       }},
  };
}

}  // namespace npuc::real::recurrent
