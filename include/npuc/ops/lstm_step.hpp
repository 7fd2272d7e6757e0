// An `lstm_cell` in core operators: one step of it, or a scan over a sequence. Gate sums are Q3.12 and gates Q0.15.
//
// `W x + bias` and `R h` are rounded before they are added, so they must stay two products. The step is written
// plainly, gate by gate. General rules stack the products, hoist those of the input, and merge what follows.
#pragma once

#include <npuc/ops/layer_norm.hpp>
#include <npuc/ops/lstm_cell.hpp>
#include <npuc/ops/scan.hpp>
#include <npuc/ops/weighted.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

namespace npuc::nn {

/// `hidden` is [batch, outputs], of the input's type, and `cell` is i16 [batch, units].
struct lstm_state {
  value hidden, cell;
};

/// All that a cell may be built from, for a rule's `emits`.
using lstm_ops = list<scan, view, concat, matmul, binary, rescale, squash, sum, leading_zeros, table>;

namespace detail {

class lstm_step_builder {
  using enum element_type;

public:
  lstm_step_builder(builder& b, lstm_cell const& cell, value input, lstm_state before)
      : b_(b), f_(b), cell_(cell), input_(input), before_(before), inner_(b.type(before.cell).with(i16)),
        exponent_(static_cast<int>(std::lround(std::log2(cell.cell_scale)))) {
    // The sigmoids come together, so that once the gates are stacked they are one slice.
    if (cell.input_gate) gates_.push_back({&*cell.input_gate});
    gates_.insert(gates_.end(), {{&cell.forget_gate}, {&cell.output_gate}, {&cell.candidate}});
  }

  lstm_state build() {
    bool const wide = follows_litert() && std::ranges::any_of(gates_, [&](gate const& each) {
                        return !fits_i16(largest_recurrent_sum(*each.of), recurrent_scale(*each.of));
                      });
    for (gate& each : gates_) each.current = add_products(*each.of, wide);

    gate& output = gates_.end()[-2];
    std::vector<gate*> early;
    for (gate& each : gates_)
      if (&each != &output || !each.of->peephole) early.push_back(&each);
    activate(early, before_.cell);
    value const cell = next_cell(gates_.end()[-3].current, gates_.back().current);
    if (output.of->peephole) activate({&output}, cell);
    return {next_hidden(output.current, cell), cell};
  }

private:
  struct gate {
    lstm_gate const* of;
    value current;  // its sum, and in the end its activation
  };

  [[nodiscard]] bool follows_litert() const { return cell_.arithmetic == lstm_arithmetic::litert; }

  /// `first * second / divisor`
  [[nodiscard]] multiplier ratio(float first, float second, float divisor) const {
    return multiplier_for(follows_litert() ? first * second / divisor : double{first} * second / divisor);
  }
  [[nodiscard]] multiplier recurrent_scale(lstm_gate const& of) const {
    return ratio(cell_.hidden.scale, of.recurrent.scale, of.sum_scale);
  }

  static bool fits_i16(std::int64_t magnitude, multiplier by) {
    return !by.is_valid() || scale(magnitude, by) < highest(i16);
  }

  [[nodiscard]] std::int64_t largest_recurrent_sum(lstm_gate const& of) const {
    integers const weights = unpack(i8, of.recurrent.weights.view());
    int const width = b_.type(before_.hidden).depth();
    std::int64_t largest = 0;
    for (auto row = weights.begin(); row != weights.end(); row += width)
      largest = std::max(largest, std::transform_reduce(row, row + width, std::int64_t{0}, std::plus{},
                                                        [](std::int64_t weight) { return std::abs(weight); }));
    return largest * (128 + std::abs(cell_.hidden.zero));
  }

  /// An empty bias is zero.
  value product(value rows, std::int32_t zero, cell_matrix const& matrix, integers bias, multiplier by,
                tensor_type const& result, output_range output = {}) {
    tensor_type const from = b_.type(rows);
    bool const wide = from.element == i16;
    if (wide) by = narrowed(by);
    bias.resize(result.depth());
    return b_.add(matmul{{}, {zero, wide, by.round, output}},
                  {rows, b_.constant({i8, {result.depth(), from.depth()}}, matrix.weights),
                   b_.constant({i64, {result.depth()}}, bias), scales_constant(b_, std::vector(bias.size(), by))},
                  result);
  }

  /// The saturated sum of an i16 and a term that may be i32.
  value accumulate(value total, value term) {
    return f_.apply(binary{}, f_.convert(total, b_.type(term).element), term, i16);
  }

  value add_products(lstm_gate const& of, bool wide) {
    value const from_input = product(input_, cell_.input.zero, of.input, of.norm ? integers{} : of.bias,
                                     ratio(cell_.input.scale, of.input.scale, of.sum_scale), inner_);
    return accumulate(from_input, product(before_.hidden, cell_.hidden.zero, of.recurrent, {}, recurrent_scale(of),
                                          inner_.with(wide ? i32 : i16)));
  }

  value peep(cell_vector const& peephole, float sum_scale, value cell) {
    multiplier const by = ratio(std::ldexp(1.0F, exponent_), peephole.scale, sum_scale);
    auto const [least, most] = std::ranges::minmax(peephole.weights);
    value const weights = b_.constant({i16, {inner_.depth()}}, peephole.weights);
    if (fits_i16(std::max(-least, most) * -lowest(i16), by))
      return f_.apply({.kind = arithmetic::mul, .scale = by}, cell, weights, i16);
    return f_.apply(rescale{.scale = by}, f_.mul(cell, weights));
  }

  /// All at once, as rows of one tensor.
  void normalise(std::vector<gate*> const& group) {
    std::vector<value> sums;
    std::vector<double> gains, offsets;
    for (gate const* each : group) {
      cell_vector const& norm = each->of->norm.value();
      double const unit = std::ldexp(norm.scale, 12);
      sums.push_back(each->current);
      for (std::int64_t const weight : norm.weights) gains.push_back(static_cast<double>(weight) * unit);
      for (std::int64_t const bias : each->of->bias) offsets.push_back(static_cast<double>(bias) * unit / 1024);
    }
    shape const sizes{inner_.shape[0], static_cast<int>(group.size()), inner_.depth()};
    value const all = layer_norm(b_, reshape(b_, join(b_, sums, 1), sizes), gains, offsets);
    for (int index = 0; gate * each : group) each->current = select(b_, all, 1, index++);
  }

  value squashed(curve function, value of, int exponent) {
    return b_.add(squash{{}, function, squash_scale_for_power(exponent)}, {of}, inner_);
  }

  /// Takes gates from their products' sums to their activations.
  void activate(std::vector<gate*> const& group, value cell) {
    for (gate* each : group)
      if (auto const& peephole = each->of->peephole)
        each->current = accumulate(each->current, peep(*peephole, each->of->sum_scale, cell));
    if (group.front()->of->norm) normalise(group);
    for (gate* each : group)
      each->current = squashed(each->of == &cell_.candidate ? curve::tanh : curve::sigmoid, each->current, -12);
  }

  value next_cell(value forget, value candidate) {
    // LiteRT only shifts these products. Below 2^30, the largest multiplier's first rounding changes nothing.
    auto const multiply = [&](value lhs, value rhs, double factor, int shift) {
      multiplier const by = follows_litert() ? multiplier{INT32_MAX, 31 + shift} : multiplier_for(factor);
      return f_.apply({.kind = arithmetic::mul, .scale = by}, lhs, rhs, i16);
    };
    value const admit =
        cell_.input_gate ? gates_.front().current : f_.apply({arithmetic::sub}, f_(highest(i16), i16), forget, i16);
    value const kept = multiply(forget, before_.cell, 0x1p-15, 15);
    value const gained = multiply(admit, candidate, 0x1p-30 / cell_.cell_scale, 30 + exponent_);
    return f_.apply({.output = clip_to(cell_.cell_clip, cell_.cell_scale, i16)}, kept, gained, i16);
  }

  /// The references clip the stored code, whatever its zero point.
  [[nodiscard]] output_range clip_to(float clip, float step, element_type type) const {
    double const steps = follows_litert() ? clip / step : double{clip} / step;
    if (std::isnan(clip) || clip <= 0 || (follows_litert() && steps < 1)) return {};
    auto const most = static_cast<std::int32_t>(std::min(steps, static_cast<double>(highest(type))));
    return {0, -most, most};
  }

  value next_hidden(value output_gate, value cell) {
    tensor_type const type = b_.type(before_.hidden);
    // Ahead of a projection, LiteRT subtracts the zero point and then adds it back.
    std::int32_t const zero = cell_.projection ? -cell_.unprojected.zero : cell_.unprojected.zero;
    value const unprojected =
        f_.apply({.kind = arithmetic::mul, .scale = ratio(0x1p-30F, 1, cell_.unprojected.scale), .output = {zero}},
                 squashed(curve::tanh, cell, exponent_), output_gate, type.element);
    if (!cell_.projection) return unprojected;

    auto const& [matrix, bias, clip] = *cell_.projection;
    output_range output = clip_to(clip, cell_.hidden.scale, type.element);
    output.zero = cell_.hidden.zero;
    return product(unprojected, zero, matrix, bias, ratio(matrix.scale, cell_.unprojected.scale, cell_.hidden.scale),
                   type.with(type.element), output);
  }

  builder& b_;
  formula f_;
  lstm_cell const& cell_;
  value input_;
  lstm_state before_;
  tensor_type inner_;  // of the cell state and the gates
  int exponent_;       // of the cell state's scale
  std::vector<gate> gates_;
};

}  // namespace detail

/// One step, on an input of [batch, inputs]. The new hidden state is also the step's output.
inline lstm_state lstm_step(builder& b, lstm_cell const& cell, value input, lstm_state before) {
  return detail::lstm_step_builder(b, cell, input, before).build();
}

struct lstm_run {
  value outputs;  // [steps, batch, outputs]
  lstm_state last;
};

/// Every step of `sequence`, which is [steps, batch, inputs], as one scan.
inline lstm_run lstm_sequence(builder& b, lstm_cell const& cell, value sequence, lstm_state first,
                              bool reverse = false) {
  auto const plain = [&](value of) { return b.type(of).with(b.type(of).element); };
  shape const sizes = b.type(sequence).shape;
  builder body = b.new_body();
  lstm_state const before{body.argument(plain(first.hidden)), body.argument(plain(first.cell))};
  value const input = body.argument(b.type(sequence).with(shape{sizes[1], sizes[2]}));
  lstm_state const after = lstm_step(body, cell, input, before);
  body.yield({after.hidden, after.cell, after.hidden});

  node_ref const loop = add_scan(b, {body.id(), sizes[0], 2, reverse}, {first.hidden, first.cell, sequence});
  return {loop.result(2), {loop.result(0), loop.result(1)}};
}

}  // namespace npuc::nn
