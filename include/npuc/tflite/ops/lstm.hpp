// UNIDIRECTIONAL_SEQUENCE_LSTM, in tflite-micro's arithmetic, as one scan. For each step, all in i16:
//
//   gate = sigmoid(W x + bias + R h), or tanh for the candidate g;   sums are Q3.12, gates Q0.15
//   c = clip(f * c + i * g);   h = o * tanh(c)
//
// `W x + bias` and `R h` are each rounded and saturated before they are added, so they must stay two products.
// The body is written plainly, gate by gate. General rules on scans make it fast.
#pragma once

#include <npuc/tflite/ops/squash.hpp>
#include <npuc/tflite/ops/weights.hpp>

namespace npuc::tfl {

struct lstm_ports {
  static constexpr std::array<port, 24> ports = [] {
    constexpr std::array<std::string_view, 24> names{"input",
                                                     "input gate's input weights",
                                                     "forget gate's input weights",
                                                     "cell's input weights",
                                                     "output gate's input weights",
                                                     "input gate's recurrent weights",
                                                     "forget gate's recurrent weights",
                                                     "cell's recurrent weights",
                                                     "output gate's recurrent weights",
                                                     "input gate's peephole",
                                                     "forget gate's peephole",
                                                     "output gate's peephole",
                                                     "input gate's bias",
                                                     "forget gate's bias",
                                                     "cell's bias",
                                                     "output gate's bias",
                                                     "projection's weights",
                                                     "projection's bias",
                                                     "hidden state",
                                                     "cell state",
                                                     "input gate's normalisation",
                                                     "forget gate's normalisation",
                                                     "cell's normalisation",
                                                     "output gate's normalisation"};
    std::array<port, 24> all;
    for (int slot = 0; slot < 24; ++slot) all[slot] = {slot, names[slot], slot != 0 && slot != 18 && slot != 19};
    return all;
  }();
  static constexpr port input = ports[0], hidden = ports[18], cell = ports[19];

  /// The first slot of each group. The gates follow in the order i, f, g, o.
  static constexpr int input_weights = 1, recurrent_weights = 5, peepholes = 9, biases = 12, projection = 16,
                       norms = 20;

  static constexpr std::span<port const> group(int first, int count = 4) {
    return std::span(ports).subspan(first, count);
  }

  static finding omits(node_ref op, std::span<port const> operands) {
    for (port const& at : operands)
      if (op[at]) return {false, fmt::format("it has the {}", at.name)};
    return {};
  }
};

struct lstm_has_input_gate : lstm_ports {
  static std::string text() { return "the input gate must have weights of its own (no CIFG)"; }
  static finding holds(node_ref op) {
    return require(op[ports[input_weights]] || op[ports[recurrent_weights]], "it is coupled to the forget gate");
  }
};
struct lstm_has_no_peephole : lstm_ports {
  static std::string text() { return "the cell must have no peephole"; }
  static finding holds(node_ref op) { return omits(op, group(peepholes, 3)); }
};
struct lstm_has_no_projection : lstm_ports {
  static std::string text() { return "the cell must have no projection"; }
  static finding holds(node_ref op) { return omits(op, group(projection, 2)); }
};
struct lstm_has_no_normalisation : lstm_ports {
  static std::string text() { return "the cell must have no layer normalisation"; }
  static finding holds(node_ref op) { return omits(op, group(norms)); }
};

struct lstm_has_all_weights : lstm_ports {
  static std::string text() { return "each gate must have constant input weights, recurrent weights and bias"; }
  static finding holds(node_ref op) {
    for (int const first : {input_weights, recurrent_weights, biases})
      for (port const& at : group(first))
        if (!op.producer<constant>(at))
          return {false, fmt::format("the operand for the {} is {}", at.name, op[at] ? "not constant" : "missing")};
    return {};
  }
};

struct lstm_weights_fit : lstm_ports {
  static std::string text() {
    return "weights must be i8 [units, inputs] or [units, units] with one scale and a zero point of 0, and biases "
           "i32 [units], or i64 for i16";
  }
  static finding holds(node_ref op) {
    int const units = op.result_type().depth();
    for (port const& at : group(input_weights, 8)) {
      tensor_type const type = op.type(at);
      bool const fits = same_storage(type, {i8, {units, at.slot < recurrent_weights ? op.type(input).depth() : units}});
      if (!fits || !has_usable_quantisation(type).holds || type.zero_point() != 0)
        return {false, fmt::format("the {} are not", at.name)};
    }
    for (port const& at : group(biases))
      if (!bias_suits(op, at, op.type(input).element, units).holds)
        return {false, fmt::format("the {} is not", at.name)};
    return {};
  }
};

struct lstm_state_fits : lstm_ports {
  static std::string text() { return "both states must be variable tensors, as large as one step of the result"; }
  static finding holds(auto const& op) {
    shape const sizes = op.type(input).shape;
    int const units = op.result_type().depth();
    if (op.result_type().shape != with_axis(sizes, 2, units)) return {false, "the result does not match the input"};
    for (port const& at : {hidden, cell})
      if (!op.template producer<nn::state_read>(at) ||
          op.type(at).count() != std::int64_t{sizes[op->time_major ? 1 : 0]} * units)
        return {false, fmt::format("the {} is not", at.name)};
    return {};
  }
};

struct lstm_cell_scale_is_a_power : lstm_ports {
  static std::string text() { return "the cell state's scale must be a power of two, from 2^-30 to 1"; }
  static finding holds(node_ref op) {
    int const exponent = power_of_two(op.type(cell).scale()).value_or(1);
    return require(exponent >= -30 && exponent <= 0, "it is {:g}", op.type(cell).scale());
  }
};

struct lstm_uses_tanh {
  static std::string text() { return "the activation must be TANH"; }
  static finding holds(auto const& op) {
    return require(op->fused == fused_function::tanh, "it is {}", names_of(op->fused)[index_of(op->fused)]);
  }
};

struct sequence_lstm : lstm_ports {
  static constexpr std::string_view name = "tfl.sequence_lstm", builtin = "UNIDIRECTIONAL_SEQUENCE_LSTM";
  fused_function fused = fused_function::tanh;
  float cell_clip = 0;
  bool time_major = false;
  NPUC_ATTRIBUTES(fused, cell_clip, time_major)

  static sequence_lstm read(tflite::table options) {
    return {{}, read_fused(options, 0), options.get<float>(1), options.get<std::uint8_t>(3) != 0};
  }

  using constraints = list<is_activation<input, i8, i16>, has_rank<input, 3>, has_type_of<the_result, input>,
                           lstm_has_input_gate, lstm_has_no_peephole, lstm_has_no_projection, lstm_has_no_normalisation,
                           lstm_has_all_weights, lstm_weights_fit, lstm_uses_tanh, is_activation_like<hidden, input>,
                           is_activation<cell, i16>, lstm_state_fits, lstm_cell_scale_is_a_power>;
  using emits = list<nn::scan, nn::view, nn::matmul, nn::binary, nn::squash, nn::state_write>;

  static value legalize(op_ref<sequence_lstm> const& op, builder& b) {
    per_axis<int> const time_first = op->time_major ? per_axis<int>{0, 1, 2} : per_axis<int>{1, 0, 2};
    value const sequence = nn::transpose(b, op[input], time_first);
    shape const sizes = b.type(sequence).shape;
    shape const state{sizes[1], op.result_type().depth()};

    builder body = b.new_body();
    value const h = body.argument(op.type(hidden).with(state));
    value const c = body.argument(op.type(cell).with(state));
    value const x = body.argument(op.type(input).with(shape{sizes[1], sizes[2]}));
    auto const [next_h, next_c] = step(op, body, x, h, c);
    body.yield({next_h, next_c, next_h});

    node_ref const loop = nn::add_scan(b, {.body = body.id(), .steps = sizes[0], .carried = 2},
                                       {nn::reshape(b, op[hidden], state), nn::reshape(b, op[cell], state), sequence});
    for (int carried = 0; port const& at : {hidden, cell})
      b.add_node(nn::state_write{op.producer<nn::state_read>(at).value()->variable},
                 {nn::reshape(b, loop.result(carried++), op.type(at).shape)}, {});
    return nn::transpose(b, loop.result(2), time_first);
  }

private:
  static std::pair<value, value> step(op_ref<sequence_lstm> const& op, builder& b, value x, value h, value c) {
    tensor_type const inner = b.type(c);
    auto const times = [&](value activations, port const& source, int weights, value bias) {
      return add_product(op, b, nn::matmul{},
                         {.input = activations,
                          .weights = op[ports[weights]],
                          .bias = bias,
                          .input_type = op.type(source),
                          .weight_shape = op.type(ports[weights]).shape,
                          .result = inner,
                          .result_scale = 1.0 / 4096,
                          .wide = op.type(input).element == i16});
    };
    auto const squashed = [&](nn::curve function, value of, int exponent) {
      return b.add(nn::squash{{}, function, squash_scale_for_power(exponent)}, {of}, inner);
    };
    auto const gate = [&](int index, nn::curve function) {
      value const from_input = times(x, input, input_weights + index, op[ports[biases + index]]);
      value const from_state = times(h, hidden, recurrent_weights + index, {});
      return squashed(function, b.add(nn::binary{}, {from_input, from_state}, inner), -12);
    };
    auto const multiply = [&](value lhs, value rhs, double factor, tensor_type const& type, int zero = 0) {
      return b.add(nn::binary{.kind = nn::arithmetic::mul, .scale = nn::multiplier_for(factor), .output = {zero}},
                   {lhs, rhs}, type);
    };

    // The sigmoids come together, so that once the gates are stacked they are one slice.
    value const i = gate(0, nn::curve::sigmoid);
    value const f = gate(1, nn::curve::sigmoid);
    value const o = gate(3, nn::curve::sigmoid);
    value const g = gate(2, nn::curve::tanh);

    double const cell_scale = op.type(cell).scale();
    nn::output_range clip;
    if (op->cell_clip > 0) {
      clip.max = static_cast<std::int32_t>(std::min(op->cell_clip / cell_scale, 32767.0));
      clip.min = -clip.max;
    }
    value const kept = multiply(f, c, 0x1p-15, inner);
    value const gained = multiply(i, g, 0x1p-30 / cell_scale, inner);
    value const next_c = b.add(nn::binary{.output = clip}, {kept, gained}, inner);
    value const shown = squashed(nn::curve::tanh, next_c, power_of_two(cell_scale).value());
    tensor_type const state = op.type(hidden);
    return {multiply(shown, o, 0x1p-30 / state.scale(), b.type(h), state.zero_point()), next_c};
  }
};

}  // namespace npuc::tfl
