// TensorFlow's composite LSTM functions, which hold all their gates in one tensor. Each is also the rule that cuts its
// tensors into gates, and replaces it with a `real.lstm`.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/quantize/cells.hpp>

namespace npuc::real {
namespace detail {

/// A new constant, from a part of a constant operand.
template <class Part> value cut(node_ref op, port const& at, builder& b, Part const& part) {
  floats const all = known(op, op[at]).value();
  window const picks = part(dense(op.type(at).shape));
  floats picked;
  for_each_index(picks, [&](std::int64_t index) { picked.push_back(all[index]); });
  return constant_of(b, shape_of(picks), picked);
}

/// [rows, blocks * units] gives [units, count], from the row `first` on.
inline value cut_matrix(node_ref op, port const& at, builder& b, int block, int units, int first, int count) {
  return cut(op, at, b, [&](window const& all) {
    return transpose(slice(slice(all, 0, first, count), 1, block * units, units), {1, 0});
  });
}
inline value cut_vector(node_ref op, port const& at, builder& b, int block, int units) {
  return cut(op, at, b, [&](window const& all) { return slice(all, 0, block * units, units); });
}

}  // namespace detail

/// One step of LSTMCellSimple, or of LayerNormalizedLstmCellSimple. Its blocks are g, i, f, o; or g, f, o if `coupled`
/// (CoupleInputForgetGates). The layer-norm scale has all four either way. As in TensorFlow's converter, the cell is
/// clipped at 10, and the state starts at zero and lasts from one invocation to the next.
template <bool Normalised> struct simple_cell {
  static constexpr std::string_view name =
      Normalised ? "real.layer_normalized_lstm_cell_simple" : "real.lstm_cell_simple";
  static constexpr port input{0, "input"}, weights{1, "weights"}, bias{2, "bias"}, projection{3, "projection", true},
      norm{4, "layer-norm scale"};
  static constexpr auto ports = [] {
    if constexpr (Normalised)
      return std::array{input, weights, bias, projection, norm};
    else
      return std::array{input, weights, bias, projection};
  }();
  bool coupled = false;
  int variable = 0;  // of the hidden state; the cell state has the next
  NPUC_ATTRIBUTES(coupled, variable)

  using root = simple_cell;
  using emits = list<lstm, nn::view, nn::state_read, nn::state_write>;

  static void verify(op_ref<root> const& op) {
    for (port const& at : {input, weights}) detail::expect_rank(op, at, 2);
    if (op.type(weights).depth() % op->gates() != 0)
      refuse("{}: the weights must have {} equal blocks of columns, but they have {} columns", name, op->gates(),
             op.type(weights).depth());
    int const count = units(op);
    int const outputs = projects(op) ? op.type(projection).depth() : count;
    detail::expect_weights(op, weights, {op.type(input).depth() + outputs, op->gates() * count});
    detail::expect_weights(op, bias, {op->gates() * count});
    if (projects(op)) detail::expect_weights(op, projection, {count, outputs});
    if (Normalised) detail::expect_weights(op, norm, {4 * count});
    expect_shape(op, the_result, {op.type(input).shape[0], outputs});
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    int const batch = op.type(input).shape[0], inputs = op.type(input).depth();
    int const count = units(op), outputs = op.result_type().depth();
    std::vector<value> operands(lstm::ports.size());
    int block = 0;
    for (int place = 0; int const gate : {lstm::candidate, lstm::input_gate, lstm::forget_gate, lstm::output_gate}) {
      int const norm_block = place++;
      if (gate == lstm::input_gate && op->coupled) continue;
      operands[lstm::input_weights + gate] = detail::cut_matrix(op, weights, b, block, count, 0, inputs);
      operands[lstm::recurrent_weights + gate] = detail::cut_matrix(op, weights, b, block, count, inputs, outputs);
      operands[lstm::biases + gate] = detail::cut_vector(op, bias, b, block++, count);
      if (Normalised) operands[lstm::norms + gate] = detail::cut_vector(op, norm, b, norm_block, count);
    }
    if (projects(op)) {
      operands[lstm::projection] = detail::cut_matrix(op, projection, b, 0, outputs, 0, count);
      operands[lstm::projection + 1] = constant_of(b, {outputs}, floats(outputs));
    }
    operands[lstm::input.slot] = nn::reshape(b, op[input], {1, batch, inputs});
    value const hidden = b.add(nn::state_read{op->variable}, {}, type_of({batch, outputs}));
    value const cell = b.add(nn::state_read{op->variable + 1}, {}, type_of({batch, count}));
    operands[lstm::hidden.slot] = hidden;
    operands[lstm::cell.slot] = cell;

    node_ref const layer = add_cell(b, lstm{.cell_clip = 10}, std::move(operands));
    value const next = last_step(b, layer.result());
    nn::write_back(b, hidden, next);
    nn::write_back(b, cell, layer.result(1));
    return next;
  }

private:
  [[nodiscard]] int gates() const { return coupled ? 3 : 4; }
  static int units(op_ref<root> const& op) { return op.type(weights).depth() / op->gates(); }
  static bool projects(node_ref op) { return op[projection] && op.type(projection).rank() == 2; }
};

using lstm_cell_simple = simple_cell<false>;
using layer_normalized_lstm_cell_simple = simple_cell<true>;

/// Keras's LSTM, whose blocks are i, f, g, o. Its results are the sequence, in the order in which the steps ran, and
/// the last hidden and cell states. It has no clip, although TensorFlow's converter adds one.
struct keras_lstm {
  static constexpr std::string_view name = "real.keras_lstm";
  static constexpr port input{0, "input"}, hidden{1, "hidden state"}, cell{2, "cell state"}, kernel{3, "kernel"},
      recurrent_kernel{4, "recurrent kernel"}, bias{5, "bias"};
  static constexpr std::array ports{input, hidden, cell, kernel, recurrent_kernel, bias};
  static constexpr int results = 3;
  bool time_major = false, go_backwards = false;
  NPUC_ATTRIBUTES(time_major, go_backwards)

  using root = keras_lstm;
  using emits = list<lstm, nn::view>;

  static void verify(op_ref<root> const& op) {
    detail::expect_rank(op, input, 3);
    shape const sizes = op.type(input).shape;
    int const units = op.type(hidden).depth();
    for (port const& at : {hidden, cell}) expect_shape(op, at, {sizes[op->time_major ? 1 : 0], units});
    detail::expect_weights(op, kernel, {sizes[2], 4 * units});
    detail::expect_weights(op, recurrent_kernel, {units, 4 * units});
    detail::expect_weights(op, bias, {4 * units});
    expect_shape(op, the_result, with_axis(sizes, 2, units));
    op.expect(same_storage(op.result_type(1), op.type(hidden)) && same_storage(op.result_type(2), op.type(cell)),
              "the last states must have the types of the first");
  }

  static std::vector<value> rewrite(op_ref<root> const& op, builder& b) {
    int const units = op.type(hidden).depth();
    std::vector<value> operands(lstm::ports.size());
    for (int gate = 0; gate < 4; ++gate) {
      operands[lstm::input_weights + gate] = detail::cut_matrix(op, kernel, b, gate, units, 0, op.type(input).depth());
      operands[lstm::recurrent_weights + gate] = detail::cut_matrix(op, recurrent_kernel, b, gate, units, 0, units);
      operands[lstm::biases + gate] = detail::cut_vector(op, bias, b, gate, units);
    }
    value const sequence = op->time_major ? op[input] : swap_batch_and_time(b, op[input]);
    operands[lstm::input.slot] = op->go_backwards ? reverse_time(b, sequence) : sequence;
    operands[lstm::hidden.slot] = op[hidden];
    operands[lstm::cell.slot] = op[cell];
    node_ref const layer = add_cell(b, lstm{}, std::move(operands));
    return {op->time_major ? layer.result() : swap_batch_and_time(b, layer.result()), last_step(b, layer.result()),
            layer.result(1)};
  }
};

using composites = list<lstm_cell_simple, layer_normalized_lstm_cell_simple, keras_lstm>;

}  // namespace npuc::real
