// The quantisation recipe: it expands each recurrent layer into a scan whose inner values have names and integer types.
// Calibration then observes them at every time step, and all steps share their scales.
//
// A recipe is a type with `static std::vector<value> step(op_ref<Cell> const&, step_builder&)` for each cell, which
// gives the new states. What it leaves unnamed has 16 bits and a calibrated scale.
#pragma once

#include <npuc/framework/rewrite.hpp>
#include <npuc/quantize/cells.hpp>

#include <map>
#include <string>

namespace npuc::real {

/// Its operand, with a name and a choice of how to store it.
struct named : computed<named> {
  static constexpr std::string_view name = "real.named";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  std::string role;
  element_type type = element_type::opaque;
  float scale = 0;            // if 0, calibration finds one
  bool power_of_two = false;  // calibration finds a power of two, and `scale` is the least
  NPUC_ATTRIBUTES(role, type, scale, power_of_two)

  static void verify(op_ref<named> const& op) {
    expect_shape(op, input, op.result_type().shape);
    op.expect(op->type == element_type::i8 || op->type == element_type::i16, "the type must be i8 or i16");
    op.expect(op->scale >= 0 && op->scale < infinity, "the scale must be finite and not negative");
  }
  static kernel prepare(op_ref<named> const& /*op*/) {
    return [](auto in, auto out) { std::copy_n(in[0], out.size(), out.begin()); };
  }
};

/// Builds one time step.
struct step_builder : builder {
  value input;
  std::vector<value> states;
  /// Of an LSTM's hidden state: the activations' type, or i16 where the model hands that state on.
  element_type hidden_type = element_type::i16;

  value name(value of, std::string role, named how = {.type = element_type::i16}) {
    how.role = std::move(role);
    return add(std::move(how), {of}, type(of));
  }
  /// The constant operands of a cell in these slots, one after another along their first axis.
  value stack(node_ref cell, std::vector<int> const& slots) {
    floats all;
    for (int const slot : slots)
      std::ranges::copy(known(cell, cell.graph().operand(cell.id(), slot)).value(), std::back_inserter(all));
    shape const sizes = cell.type(cell.graph().operand(cell.id(), slots.at(0))).shape;
    return constant_of(*this, with_axis(sizes, 0, sizes[0] * static_cast<int>(slots.size())), all);
  }
  value block(value of, int index, int units, int count = 1, int axis = 1) {
    return nn::slice(*this, of, axis, index * units, count * units);
  }
  value plus(value x, value y) { return apply(*this, arithmetic::add, x, y); }
  value minus(value x, value y) { return apply(*this, arithmetic::sub, x, y); }
  value times(value x, value y) { return apply(*this, arithmetic::mul, x, y); }
  value clip(value x, float limit) { return limit > 0 ? apply(*this, {.low = -limit, .high = limit}, x) : x; }
};

/// Sums that go into a sigmoid or tanh are Q3.12 unless they need more range, and what comes out is Q0.15, as in
/// TFLite's integer LSTM.
struct standard_recipe {
  static std::vector<value> step(op_ref<lstm> const& op, step_builder& b) {
    bool const normalises = lstm::has_any(op, lstm::norms, 4);
    auto const products = [&](std::vector<int> const& gates) {
      auto const stacked = [&](int first) {
        std::vector<int> slots = gates;
        for (int& slot : slots) slot += first;
        return b.stack(op, slots);
      };
      value const bias = normalises ? value{} : stacked(lstm::biases);
      value const from_input = multiply(b, b.input, stacked(lstm::input_weights), bias);
      return b.plus(from_input, multiply(b, b.states[0], stacked(lstm::recurrent_weights)));
    };
    // Where nothing comes between the products and the sigmoids, these gates are one value.
    std::vector<int> together{lstm::forget_gate, lstm::output_gate};
    if (lstm::has_input_gate(op)) together.insert(together.begin(), lstm::input_gate);
    if (normalises || lstm::has_any(op, lstm::peepholes, 3)) together.clear();
    value const gates = together.empty() ? value{} : activate(b, op->gate, products(together), "gates");
    auto const gate = [&](int which, value cell) {
      auto const found = std::ranges::find(together, which);
      return found != together.end() ? b.block(gates, static_cast<int>(found - together.begin()), lstm::units(op))
                                     : lstm_gate(op, b, which, products({which}), cell);
    };

    value const before = b.states[1];
    value const admit = lstm::has_input_gate(op) ? gate(lstm::input_gate, before) : value{};
    value const forget = gate(lstm::forget_gate, before);
    value const candidate = gate(lstm::candidate, before);
    value const gained = b.times(admit ? admit : b.minus(splat(b, {}, 1), forget), candidate);
    value const cell = b.name(b.clip(b.plus(b.times(forget, before), gained), op->cell_clip), "cell",
                              {.type = element_type::i16, .power_of_two = true});
    value const output = gate(lstm::output_gate, cell);
    value const hidden = b.name(b.times(output, apply(b, op->activation, cell)), "hidden", {.type = b.hidden_type});
    if (!lstm::has(op, lstm::projection)) return {hidden, cell};

    value const bias = lstm::has(op, lstm::projection + 1) ? b.stack(op, {lstm::projection + 1}) : value{};
    value const projected = b.clip(multiply(b, hidden, b.stack(op, {lstm::projection}), bias), op->projection_clip);
    return {b.name(projected, "projection", {.type = b.hidden_type}), cell};
  }

  static std::vector<value> step(op_ref<gru> const& op, step_builder& b) {
    value const before = b.states[0];
    int const units = b.type(before).depth();
    auto const part = [&](port const& at, int first, int count) {
      return b.block(b.stack(op, {at.slot}), first, units, count, 0);
    };
    auto const from_input = [&](int first, int count) {
      value const bias = part(gru::bias, first, count);
      return multiply(b, b.input, part(gru::input_weights, first, count), bias);
    };
    value const update = from_input(0, 2), offer = from_input(2, 1);
    value const kept = multiply(b, before, part(gru::recurrent_weights, 0, 2));
    value const gates = activate(b, op->gate, b.plus(update, kept), "gates");
    value const reset = b.block(gates, 1, units), weights = part(gru::recurrent_weights, 2, 1);
    value const recalled = op[gru::recurrent_bias]
                               ? b.times(reset, multiply(b, before, weights, part(gru::recurrent_bias, 0, 1)))
                               : multiply(b, b.times(reset, before), weights);
    value const candidate = activate(b, op->activation, b.plus(offer, recalled), "candidate");
    value const difference = b.minus(before, candidate);
    return {b.name(b.plus(candidate, b.times(b.block(gates, 0, units), difference)), "hidden")};
  }

  static std::vector<value> step(op_ref<rnn> const& op, step_builder& b) {
    value const from_hidden = multiply(b, b.states[0], b.stack(op, {rnn::recurrent_weights.slot}));
    value const from_input =
        multiply(b, b.input, b.stack(op, {rnn::input_weights.slot}), b.stack(op, {rnn::bias.slot}));
    return {activate(b, op->activation, b.plus(from_input, from_hidden), "hidden")};
  }

  /// As the names of its inner values begin.
  static constexpr auto gate_names = std::to_array<std::string_view>({"input", "forget", "candidate", "output"});

protected:
  static value activate(step_builder& b, function const& f, value sum, std::string const& role,
                        char const* stage = "_sum") {
    bool const squashes = f.kind == curve::sigmoid || f.kind == curve::tanh;
    named const coarse_enough{.type = element_type::i16, .scale = 0x1p-12F, .power_of_two = true};
    value const stored = squashes ? b.name(sum, role + stage, coarse_enough) : b.name(sum, role + stage);
    return b.name(apply(b, f, stored), role, {.type = element_type::i16, .scale = squashes ? 0x1p-15F : 0});
  }

  static value normalise(step_builder& b, value rows) {
    constexpr float least_variance = 1e-8F;  // LiteRT's
    auto const mean = [&](value of) { return b.add(reduce{}, {of}, type_of({b.type(of).shape[0], 1})); };
    value const centred = b.minus(rows, mean(rows));
    value const variance = b.plus(mean(b.times(centred, centred)), splat(b, {}, least_variance));
    return b.times(centred, apply(b, {curve::rsqrt}, variance));
  }

  static value lstm_gate(op_ref<lstm> const& op, step_builder& b, int which, value sum, value cell) {
    std::string const role(gate_names[which]);
    function const& f = which == lstm::candidate ? op->activation : op->gate;
    if (which != lstm::candidate && lstm::has(op, lstm::peephole_of(which)))
      sum = b.plus(sum, b.times(cell, b.stack(op, {lstm::peephole_of(which)})));
    if (!lstm::has(op, lstm::norms + which)) return activate(b, f, sum, role);
    value const scaled = b.times(normalise(b, b.name(sum, role + "_sum")), b.stack(op, {lstm::norms + which}));
    return activate(b, f, b.plus(scaled, b.stack(op, {lstm::biases + which})), role, "_normalised");
  }
};

namespace detail {

template <class Recipe, class Cell> node_ref expand(op_ref<Cell> const& op, builder& b, element_type hidden_type) {
  step_builder body{b.new_body()};
  std::vector<value> operands;
  for (port const& state : Cell::states) {
    operands.push_back(op[state]);
    body.states.push_back(body.argument(op.type(state)));
  }
  operands.push_back(op[Cell::input]);
  shape const sizes = op.type(Cell::input).shape;
  body.input = body.argument(type_of({sizes[1], sizes[2]}));
  body.hidden_type = hidden_type;
  std::vector<value> yields = Recipe::step(op, body);
  yields.push_back(yields.at(0));
  body.yield(yields);

  node_ref const loop = nn::add_scan(b, {body.id(), sizes[0], static_cast<int>(Cell::states.size())}, operands);
  std::vector<value> results = results_of(loop);
  results.front() = results.back();
  results.pop_back();
  replace_operator(op, results, b);
  return loop;
}

}  // namespace detail

/// The pass. `hidden_type` chooses for each cell. Gives the cell that each new scan stands for.
template <class Recipe = standard_recipe>
std::map<node_id, node_id> expand_cells(model& ir, std::function<element_type(node_id)> const& hidden_type = {}) {
  std::map<node_id, node_id> expanded;
  graph const& main = ir[graph_id::main];
  for (node_id const id : main.order()) {
    if (!main.has(id)) continue;
    builder b(ir, graph_id::main, main[id].origin);
    visit_cell({main, id}, [&](auto const& cell) {
      expanded[detail::expand<Recipe>(cell, b, hidden_type ? hidden_type(id) : element_type::i16).id()] = id;
    });
  }
  return expanded;
}

}  // namespace npuc::real
