// The canonical recurrent layers, on real numbers. Every form that an exporter writes is fused to one of these.
//
// Each takes a sequence [steps, batch, inputs] and its `states`, which are [batch, width]. Its results are the hidden
// state after every step, and then the last value of each other state. Weights are constants. What a layer computes is
// what recipe.hpp expands it to.
#pragma once

#include <npuc/ir/verify.hpp>
#include <npuc/real/ops.hpp>
#include <npuc/tflite/ops/lstm_operands.hpp>

namespace npuc::real {

/// The elements of a constant, or of a view of one.
inline std::optional<floats> known(node_ref in, value of) {
  auto const [source, picks] = nn::viewed(in, of);
  return known(in.graph(), source, picks);
}

namespace detail {

inline void expect_rank(node_ref op, port const& at, int rank) {
  if (op.type(at).rank() != rank || op.type(at).count() == 0)
    refuse("{}: the {} must have rank {} and not be empty, but its shape is [{}]", op.info().name, at.name, rank,
           fmt::join(op.type(at).shape, ", "));
}

inline void expect_weights(node_ref op, port const& at, shape const& sizes) {
  expect_shape(op, at, sizes);
  if (op[at] && !op.producer<constant>(nn::viewed(op, op[at]).first))
    refuse("{}: the {} must be constant", op.info().name, at.name);
}

/// Gives the widths of the input and of the hidden state.
inline std::pair<int, int> expect_sequence(node_ref op, port const& input, port const& hidden) {
  expect_rank(op, input, 3);
  shape const sizes = op.type(input).shape;
  int const width = op.type(hidden).depth();
  expect_shape(op, input, sizes);
  expect_shape(op, hidden, {sizes[1], width});
  expect_shape(op, the_result, with_axis(sizes, 2, width));
  return {sizes[2], width};
}

}  // namespace detail

/// The cell of ops/lstm_cell.hpp, with the operands of TFLite's and NNAPI's operators.
struct lstm : tfl::lstm_ports {
  static constexpr std::string_view name = "real.lstm", title = "LSTM";
  static constexpr std::array states{hidden, cell};
  static constexpr int results = 2;
  function gate{curve::sigmoid}, activation{curve::tanh};
  float cell_clip = 0, projection_clip = 0;  // none if 0
  NPUC_ATTRIBUTES(gate, activation, cell_clip, projection_clip)

  static constexpr int input_gate = 0, forget_gate = 1, candidate = 2, output_gate = 3;
  static constexpr int peephole_of(int which) { return peepholes + std::min(which, candidate); }

  static void verify(op_ref<lstm> const& op) {
    using namespace tfl;
    for_each_type<list<lstm_has_three_gates, lstm_input_gate_is_whole, lstm_peepholes_are_whole,
                       lstm_projection_is_whole, lstm_norms_are_whole>>([&]<class Rule> {
      if (finding const found = Rule::holds(op); !found.holds)
        refuse("{}: {}, but {}", name, Rule::text(), found.found);
    });
    auto const [inputs, outputs] = real::detail::expect_sequence(op, input, hidden);
    int const count = has(op, projection) ? op.type(cell).depth() : outputs;
    expect_shape(op, cell, {op.type(input).shape[1], count});
    op.expect(same_storage(op.result_type(1), op.type(cell)), "the second result must have the cell state's type");
    auto const expect_all = [&](std::span<port const> operands, shape const& sizes) {
      for (port const& at : operands) real::detail::expect_weights(op, at, sizes);
    };
    expect_all(group(input_weights), {count, inputs});
    expect_all(group(recurrent_weights), {count, outputs});
    for (auto const& vectors : {group(peepholes, 3), group(biases), group(norms)}) expect_all(vectors, {count});
    expect_all(group(projection, 1), {outputs, count});
    expect_all(group(projection + 1, 1), {outputs});
  }
};

struct one_state_ports {
  static constexpr port input{0, "input"}, hidden{1, "hidden state"}, input_weights{2, "input weights"},
      recurrent_weights{3, "recurrent weights"}, bias{4, "bias"};
  static constexpr std::array states{hidden};

protected:
  static void expect_gates(node_ref op, int gates) {
    auto const [inputs, units] = detail::expect_sequence(op, input, hidden);
    detail::expect_weights(op, input_weights, {gates * units, inputs});
    detail::expect_weights(op, recurrent_weights, {gates * units, units});
    detail::expect_weights(op, bias, {gates * units});
  }
};

/// The blocks of its weights are z, r and n, as in Keras.
///
///   z, r = gate(W x + R h + b);   h = z * h + (1 - z) * n
///   n = activation(W x + b + r * (R h + b'))   with a recurrent bias b';   activation(W x + b + R (r * h))   without
struct gru : one_state_ports {
  static constexpr std::string_view name = "real.gru", title = "GRU";
  static constexpr port recurrent_bias{5, "recurrent bias", true};
  static constexpr std::array ports{input, hidden, input_weights, recurrent_weights, bias, recurrent_bias};
  function gate{curve::sigmoid}, activation{curve::tanh};
  NPUC_ATTRIBUTES(gate, activation)

  static void verify(op_ref<gru> const& op) {
    expect_gates(op, 3);
    detail::expect_weights(op, recurrent_bias, {op.type(hidden).depth()});
  }
};

/// `h = activation(W x + R h + b)`
struct rnn : one_state_ports {
  static constexpr std::string_view name = "real.rnn", title = "simple RNN";
  static constexpr std::array ports{input, hidden, input_weights, recurrent_weights, bias};
  function activation{curve::tanh};
  NPUC_ATTRIBUTES(activation)

  static void verify(op_ref<rnn> const& op) { expect_gates(op, 1); }
};

using cells = list<lstm, gru, rnn>;

/// Calls `f` with the operator as an `op_ref`, if it is a cell.
template <class F> void visit_cell(node_ref op, F&& f) {
  op_info const* const kind = &op.info();  // `f` may erase the operator
  for_each_type<cells>([&]<class Cell> {
    if (kind == &op_info_of<Cell>) f(op_ref<Cell>(op));
  });
}

inline bool is_cell(node_ref op) {
  bool found = false;
  visit_cell(op, [&](auto const& /*cell*/) { found = true; });
  return found;
}

/// Adds a layer, and refuses one whose operands do not fit together.
template <class Cell> node_ref add_cell(builder& b, Cell const& cell, std::vector<value> operands) {
  shape sizes = b.type(operands.at(Cell::input.slot)).shape;
  if (!sizes.empty()) sizes.back() = b.type(operands.at(Cell::hidden.slot)).depth();
  std::vector types{type_of(sizes)};
  for (port const& state : std::span(Cell::states).subspan(1)) types.push_back(b.type(operands.at(state.slot)));
  node_ref const added = b.add_node(cell, std::move(operands), types);
  npuc::verify(added);
  return added;
}

inline value last_step(builder& b, value sequence) { return nn::select(b, sequence, 0, b.type(sequence).shape[0] - 1); }
inline value swap_batch_and_time(builder& b, value sequence) { return nn::transpose(b, sequence, {1, 0, 2}); }
inline value reverse_time(builder& b, value sequence) {
  return nn::pick(b, sequence, reverse(nn::whole(b, sequence), 0));
}

}  // namespace npuc::real
