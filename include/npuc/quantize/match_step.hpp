// Proposes, from the structure of a float graph, the time steps of a cell that may end in a given value. Proposals can
// be wrong: recognise.hpp confirms each by evaluation.
#pragma once

#include <npuc/ops/state.hpp>
#include <npuc/quantize/affine.hpp>
#include <npuc/quantize/cells.hpp>

#include <map>

namespace npuc::real {

/// A cell with its weights, apart from any graph.
template <class Cell> struct weighted_cell {
  Cell cell;
  std::map<int, std::pair<shape, floats>> weights;  // by slot

  friend bool operator==(weighted_cell const& a, weighted_cell const& b) {
    return same_attributes(a.cell, b.cell) && a.weights == b.weights;
  }

  node_ref add_to(builder& b, value sequence, std::span<value const> states) const {
    std::vector<value> operands(Cell::ports.size());
    operands[Cell::input.slot] = sequence;
    for (auto next = states.begin(); port const& state : Cell::states) operands[state.slot] = *next++;
    for (auto const& [slot, numbers] : weights) operands[slot] = constant_of(b, numbers.first, numbers.second);
    return add_cell(b, cell, std::move(operands));
  }
};

struct time_step {
  std::vector<place> inputs;         // side by side
  std::vector<place> before, after;  // the cell's states
};

template <class Cell> using proposals = std::vector<std::pair<weighted_cell<Cell>, time_step>>;

namespace detail {

/// Sorts the terms of a cell's gate sums into those of its input and those of its hidden state.
class gate_sums {
public:
  gate_sums(std::span<affine const> sums, place const& hidden) : hidden_(hidden) {
    for (affine const& sum : sums)
      for (affine::term const& term : sum.products)
        if (term.source != hidden && std::ranges::count(inputs, term.source) == 0) inputs.push_back(term.source);
  }

  std::vector<place> inputs;

  /// The sums' weights, one sum under another.
  [[nodiscard]] std::pair<shape, floats> input_weights(std::span<affine const> sums) const {
    return weights_of(sums, inputs);
  }
  [[nodiscard]] std::pair<shape, floats> recurrent_weights(std::span<affine const> sums) const {
    return weights_of(sums, {&hidden_, 1});
  }
  static std::pair<shape, floats> bias(std::span<affine const> sums) {
    floats all;
    for (affine const& sum : sums) all.insert(all.end(), sum.bias.begin(), sum.bias.end());
    return {{static_cast<int>(all.size())}, all};
  }

private:
  static std::pair<shape, floats> weights_of(std::span<affine const> sums, std::span<place const> sources) {
    floats all;
    int rows = 0;
    for (affine const& sum : sums) {
      for (std::size_t row = 0; row < sum.bias.size(); ++row, ++rows) {
        for (place const& source : sources) {
          auto const term = std::ranges::find(sum.products, source, &affine::term::source);
          std::size_t const width = columns_of(source);
          all.resize(all.size() + width);
          if (term != sum.products.end()) std::copy_n(&term->weights[row * width], width, &all[all.size() - width]);
        }
      }
    }
    return {{rows, static_cast<int>(all.size()) / rows}, all};
  }

  place hidden_;
};

/// The sources of a sum that could be the hidden state, the likeliest first. Of two equals, that is the later one.
template <class Likelihood> std::vector<place> hidden_candidates(affine const& sum, Likelihood const& likelihood) {
  std::vector<place> found;
  for (affine::term const& term : sum.products)
    if (sum.products.size() > 1 && std::cmp_equal(columns_of(term.source), sum.bias.size()))
      found.push_back(term.source);
  std::ranges::sort(found, std::greater{}, [&](place const& at) { return std::pair(likelihood(at), at.of); });
  return found;
}

/// `sums` are by gate. A coupled input gate has an empty one.
inline void propose_lstm(algebra const& in, lstm const& cell, std::array<affine, 4> const& sums, time_step step,
                         proposals<lstm>& into) {
  place const state = step.before[1];
  auto const likelihood = [&](place const& at) {
    bool const follows = in.search(at, [&](place const& each) { return each == state; }, 3).has_value();
    return follows ? 3 : at.of == state.of ? 2 : &in.producer(at).info() == &in.producer(state).info() ? 1 : 0;
  };
  bool const peeps = !sums[lstm::output_gate].directs.empty();
  for (place const& hidden : hidden_candidates(sums[lstm::output_gate], likelihood)) {
    gate_sums const sorted(sums, hidden);
    weighted_cell<lstm> found{cell};
    for (int gate = sums[0].bias.empty() ? 1 : 0; gate < 4; ++gate) {
      std::span const sum(&sums[gate], 1);
      found.weights[lstm::input_weights + gate] = sorted.input_weights(sum);
      found.weights[lstm::recurrent_weights + gate] = sorted.recurrent_weights(sum);
      found.weights[lstm::biases + gate] = gate_sums::bias(sum);
      if (peeps && gate != lstm::candidate)
        found.weights[lstm::peephole_of(gate)] = {
            {columns_of(state)}, sum[0].directs.empty() ? floats(columns_of(state)) : sum[0].directs[0].weights};
    }
    step.inputs = sorted.inputs;
    step.before[0] = hidden;
    into.emplace_back(std::move(found), step);
  }
}

/// `share * at_one + (1 - share) * at_zero`
struct blend {
  place share, at_one, at_zero;
};

inline std::vector<blend> blends_at(algebra const& in, place const& at) {
  std::vector<blend> found;
  for (auto const& [first, second] : in.operands(at, arithmetic::add)) {
    for (auto const& [share, other] : in.operands(first, arithmetic::mul)) {
      if (in.activation_at(share).f == function{}) continue;
      for (auto const& [rest, at_zero] : in.operands(second, arithmetic::mul))
        if (in.is_complement(rest, share)) found.push_back({share, other, at_zero});
      for (auto const& [at_one, at_zero] : in.operands(other, arithmetic::sub))
        if (at_zero == second) found.push_back({share, at_one, at_zero});
    }
  }
  return found;
}

/// `update` is the sum of the gate that keeps `hidden`.
inline void propose_gru(algebra const& in, function const& gate, affine const& update, place const& hidden,
                        place const& candidate, place const& result, proposals<gru>& into) {
  activation const squashed = in.activation_at(candidate);
  affine const whole = in.form(squashed);
  auto const propose = [&](place const& reset, affine const& from_input, affine const& recalled, bool resets_after) {
    activation const resets = in.activation_at(reset);
    if (resets.f != gate) return;
    std::array sums{update, in.form(resets), from_input};
    gate_sums const sorted(sums, hidden);
    if (sorted.inputs.empty()) return;
    weighted_cell<gru> found{{.gate = gate, .activation = squashed.f}};
    found.weights[gru::input_weights.slot] = sorted.input_weights(sums);
    found.weights[gru::bias.slot] = gate_sums::bias(sums);
    sums[2] = recalled;
    found.weights[gru::recurrent_weights.slot] = sorted.recurrent_weights(sums);
    if (resets_after) found.weights[gru::recurrent_bias.slot] = gate_sums::bias({&recalled, 1});
    into.emplace_back(std::move(found), time_step{sorted.inputs, {hidden}, {result}});
  };
  for (affine::term const& direct : whole.directs)
    for (auto const& [reset, recalled] : in.operands(direct.source, arithmetic::mul))
      propose(reset, whole, in.form(recalled, direct.weights[0]), true);
  for (std::size_t at = 0; at < whole.products.size(); ++at) {
    for (auto const& [reset, other] : in.operands(whole.products[at].source, arithmetic::mul)) {
      if (other != hidden) continue;
      affine from_input = whole;
      from_input.products.erase(from_input.products.begin() + static_cast<std::ptrdiff_t>(at));
      propose(reset, from_input, {{{hidden, whole.products[at].weights}}, {}, whole.bias}, false);
    }
  }
}

}  // namespace detail

/// `hidden = o * activation(c)`, where `c = clip(f * before + i * g)`
inline void propose(algebra const& in, place const& hidden, proposals<lstm>& into) {
  for (auto const& [output, squashed] : in.operands(hidden, arithmetic::mul)) {
    activation const o = in.activation_at(output), of_cell = in.activation_at(squashed);
    activation const clipped = in.activation_at(of_cell.input);
    if (o.f == function{} || clipped.f.kind != curve::clamp) continue;
    lstm const cell{.gate = o.f, .activation = of_cell.f, .cell_clip = clipped.f.high < infinity ? clipped.f.high : 0};
    for (auto const& [kept, gained] : in.operands(clipped.input, arithmetic::add)) {
      for (auto const& [forget, before] : in.operands(kept, arithmetic::mul)) {
        for (auto const& [admit, candidate] : in.operands(gained, arithmetic::mul)) {
          activation const i = in.activation_at(admit), f = in.activation_at(forget), g = in.activation_at(candidate);
          if (f.f != o.f || g.f != of_cell.f || (i.f != o.f && !in.is_complement(admit, forget))) continue;
          detail::propose_lstm(in, cell, {i.f == o.f ? in.form(i) : affine{}, in.form(f), in.form(g), in.form(o)},
                               {{}, {{}, before}, {hidden, of_cell.input}}, into);
        }
      }
    }
  }
}

inline void propose(algebra const& in, place const& hidden, proposals<gru>& into) {
  for (auto const& [share, at_one, at_zero] : detail::blends_at(in, hidden)) {
    activation const gate = in.activation_at(share);
    detail::propose_gru(in, gate.f, in.form(gate), at_one, at_zero, hidden, into);
    // Where the gate admits the candidate, its complement keeps the state: `1 - gate(a) = gate(middle - a)`.
    affine opposite = in.form(gate.input, -gate.gain);
    for (float& bias : opposite.bias) bias += gate.f.kind == curve::clamp ? 1 : 0;
    detail::propose_gru(in, gate.f, opposite, at_zero, at_one, hidden, into);
  }
}

inline void propose(algebra const& in, place const& hidden, proposals<rnn>& into) {
  if (!in.producer(hidden).is<unary>()) return;
  activation const squashed = in.activation_at(hidden);
  std::array const sums{in.form(squashed)};
  auto const likelihood = [&](place const& at) {
    node_ref const from = in.producer(at);
    return from.is<constant>() || from.is<nn::state_read>() ? 2 : in.activation_at(at).f == squashed.f ? 1 : 0;
  };
  for (place const& before : detail::hidden_candidates(sums[0], likelihood)) {
    detail::gate_sums const sorted(sums, before);
    into.emplace_back(weighted_cell<rnn>{{.activation = squashed.f},
                                         {{rnn::input_weights.slot, sorted.input_weights(sums)},
                                          {rnn::recurrent_weights.slot, sorted.recurrent_weights(sums)},
                                          {rnn::bias.slot, detail::gate_sums::bias(sums)}}},
                      time_step{sorted.inputs, {before}, {hidden}});
  }
}

}  // namespace npuc::real
