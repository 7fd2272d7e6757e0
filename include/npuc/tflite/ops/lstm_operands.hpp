// The operands that LSTM and UNIDIRECTIONAL_SEQUENCE_LSTM share, and the rules that they must keep.
#pragma once

#include <npuc/ops/layer_norm.hpp>
#include <npuc/tflite/ops/weights.hpp>

#include <initializer_list>
#include <vector>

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

  static bool has(node_ref op, int slot) { return bool(op[ports[slot]]); }
  static bool has_any(node_ref op, int first, int count) {
    return std::ranges::any_of(group(first, count), [&](port const& at) { return bool(op[at]); });
  }
  static bool has_input_gate(node_ref op) { return has(op, input_weights); }
  static bool has_optional_parts(node_ref op) {
    return !has_input_gate(op) || has_any(op, peepholes, 3) || has(op, projection) || has_any(op, norms, 4);
  }
  static int units(node_ref op) { return op.type(ports[biases + 1]).depth(); }

  /// The shape of the weights or the bias in a slot, for a cell of these widths.
  static shape parameter_shape(int slot, int inputs, int count, int outputs) {
    if (slot < peepholes) return {count, slot < recurrent_weights ? inputs : outputs};
    if (slot == projection) return {outputs, count};
    return {slot == projection + 1 ? outputs : count};
  }

  /// Tests that each of these operands is there exactly if it is `wanted`.
  static finding all_are(node_ref op, bool wanted, std::initializer_list<int> slots) {
    for (int const slot : slots)
      if (has(op, slot) != wanted)
        return {false, fmt::format("the operand for the {} is {}", ports[slot].name, wanted ? "missing" : "given")};
    return {};
  }

  /// The same for an optional group with a member for each gate, of which the input gate's is `first`.
  static finding is_whole(node_ref op, int first, int count) {
    bool const is_used = has_any(op, first, count);
    for (int slot = first; slot < first + count; ++slot)
      if (finding found = all_are(op, is_used && (slot != first || has_input_gate(op)), {slot}); !found.holds)
        return found;
    return {};
  }
};

/// What the options and the intermediate tensors of either operator say.
struct lstm_options {
  fused_function fused = fused_function::tanh;
  float cell_clip = 0, projection_clip = 0;
  /// Of the gates' sums before normalisation, and of the output before projection. 0 stands for none.
  std::vector<float> inner_scales;
  std::int64_t unprojected_zero = 0;
  NPUC_ATTRIBUTES(fused, cell_clip, projection_clip, inner_scales, unprojected_zero)

  static constexpr std::size_t unprojected = 4;

  static lstm_options read(tflite::table options, std::span<tensor_type const> intermediates) {
    lstm_options found{read_fused(options, 0), options.get<float>(1), options.get<float>(2)};
    for (tensor_type const& type : intermediates)
      found.inner_scales.push_back(has_usable_quantisation(type).holds ? static_cast<float>(type.scale()) : 0);
    if (intermediates.size() > unprojected) found.unprojected_zero = intermediates[unprojected].zero_point();
    return found;
  }
};

struct lstm_has_three_gates : lstm_ports {
  static std::string text() {
    return "the forget gate, the cell and the output gate must each have input weights, recurrent weights and a bias";
  }
  static finding holds(node_ref op) {
    for (int gate = 1; gate < 4; ++gate)
      if (finding found = all_are(op, true, {input_weights + gate, recurrent_weights + gate, biases + gate});
          !found.holds)
        return found;
    return {};
  }
};

struct lstm_input_gate_is_whole : lstm_ports {
  static std::string text() {
    return "the input gate must have input weights, recurrent weights and a bias, or none of them (CIFG)";
  }
  static finding holds(node_ref op) { return all_are(op, has_input_gate(op), {recurrent_weights, biases}); }
};

struct lstm_peepholes_are_whole : lstm_ports {
  static std::string text() {
    return "with peepholes, the forget and output gates must have one, and the input gate too unless it is coupled";
  }
  static finding holds(node_ref op) { return is_whole(op, peepholes, 3); }
};

struct lstm_norms_are_whole : lstm_ports {
  static std::string text() {
    return "with layer normalisation, every gate must have weights for it, except an input gate that is coupled";
  }
  static finding holds(node_ref op) { return is_whole(op, norms, 4); }
};

struct lstm_projection_is_whole : lstm_ports {
  static std::string text() { return "a projection's bias must come with its weights"; }
  static finding holds(node_ref op) { return has(op, projection + 1) ? all_are(op, true, {projection}) : finding{}; }
};

struct lstm_weights_are_constant : lstm_ports {
  static std::string text() { return "all weights and biases must be constant"; }
  static finding holds(node_ref op) {
    for (auto const& operands : {group(input_weights, hidden.slot - input_weights), group(norms)})
      for (port const& at : operands)
        if (op[at] && !op.producer<constant>(at)) return {false, fmt::format("the operand for the {} is not", at.name)};
    return {};
  }
};

struct lstm_weights_fit : lstm_ports {
  static std::string text() {
    return "matrices must be i8 and vectors i16, of the cell's sizes, with one scale and a zero point of 0; biases "
           "must be i32, or i64 for i16";
  }
  static finding holds(node_ref op) {
    int const count = units(op);
    int const outputs = op.result_type().depth();
    if (count == 0 || (count != outputs && !has(op, projection)))
      return {false, fmt::format("the biases have {} units and the result {}", count, outputs)};
    auto const fits = [&](port const& at) {
      if (at.slot >= biases && at.slot < projection) return bias_suits(op, at, op.type(input).element, count).holds;
      if (at.slot == projection + 1) return bias_suits(op, at, i8, outputs).holds;
      shape const sizes = parameter_shape(at.slot, op.type(input).depth(), count, outputs);
      tensor_type const wanted{sizes.size() == 2 ? i8 : i16, sizes};
      tensor_type const type = op.type(at);
      return same_storage(type, wanted) && has_usable_quantisation(type).holds && type.zero_point() == 0;
    };
    for (auto const& operands : {group(input_weights, hidden.slot - input_weights), group(norms)})
      for (port const& at : operands)
        if (op[at] && !fits(at)) return {false, fmt::format("the operand for the {} is not", at.name)};
    return {};
  }
};

struct lstm_state_fits : lstm_ports {
  static std::string text() { return "both states must be variable tensors, as large as one step needs"; }
  static finding holds(auto const& op) {
    tensor_type const from = op.type(input);
    int const outputs = op.result_type().depth();
    if (op.result_type().shape != with_axis(from.shape, from.rank() - 1, outputs))
      return {false, "the result does not match the input"};
    for (auto const& [at, width] : {std::pair(hidden, outputs), std::pair(cell, units(op))})
      if (!op.template producer<nn::state_read>(at) ||
          op.type(at).count() != std::int64_t{from.shape[op->batch_axis()]} * width)
        return {false, fmt::format("the {} is not", at.name)};
    return {};
  }
};

struct lstm_uses_tanh {
  static std::string text() { return "the activation must be TANH"; }
  static finding holds(auto const& op) {
    fused_function const found = op->options.fused;
    return require(found == fused_function::tanh, "it is {}", names_of(found)[index_of(found)]);
  }
};

struct lstm_cell_scale_is_a_power : lstm_ports {
  static std::string text() {
    return "the cell state's scale must be a power of two: from 2^-30 to 1, or from 2^-15 to 2^-9 in a cell that only "
           "LiteRT runs";
  }
  static finding holds(auto const& op) {
    int const exponent = power_of_two(op.type(cell).scale()).value_or(1);
    auto const [least, most] = op->needs_litert(op) ? std::pair(-15, -9) : std::pair(-30, 0);
    return require(exponent >= least && exponent <= most, "it is {:g}", op.type(cell).scale());
  }
};

struct lstm_suits_litert : lstm_ports {
  static std::string text() {
    return "a cell that only LiteRT runs must be i8, with five intermediate tensors that give the scales of the "
           "unprojected output and of the sums that are normalised";
  }
  static finding holds(auto const& op) {
    if (!op->needs_litert(op)) return {};
    if (op.type(input).element != i8) return {false, "it is i16"};
    std::vector<float> const& scales = op->options.inner_scales;
    if (scales.size() != lstm_options::unprojected + 1) return {false, fmt::format("it has {}", scales.size())};
    for (int index = 0; float const scale : scales) {
      if (scale == 0 && (index == lstm_options::unprojected || has(op, norms + index)))
        return {false, fmt::format("intermediate {} has no usable scale", index)};
      ++index;
    }
    // Ahead of a projection, its negative serves as a zero point.
    std::int64_t const zero = op->options.unprojected_zero;
    return require(zero >= lowest(i8) + (has(op, projection) ? 1 : 0) && zero <= highest(i8),
                   "that output's zero point is {}", zero);
  }
};

struct lstm_norm_fits : lstm_ports {
  static std::string text() {
    return fmt::format("layer normalisation must span at most {} units", nn::longest_normalised_row);
  }
  static finding holds(node_ref op) {
    return require(!has_any(op, norms, 4) || units(op) <= nn::longest_normalised_row, "it spans {}", units(op));
  }
};

template <int Rank>
using lstm_constraints =
    list<is_activation<lstm_ports::input, i8, i16>, has_rank<lstm_ports::input, Rank>,
         has_type_of<the_result, lstm_ports::input>, lstm_has_three_gates, lstm_input_gate_is_whole,
         lstm_peepholes_are_whole, lstm_projection_is_whole, lstm_norms_are_whole, lstm_weights_are_constant,
         lstm_weights_fit, lstm_uses_tanh, is_activation_like<lstm_ports::hidden, lstm_ports::input>,
         is_activation<lstm_ports::cell, i16>, lstm_state_fits, lstm_cell_scale_is_a_power, lstm_suits_litert,
         lstm_norm_fits>;

}  // namespace npuc::tfl
