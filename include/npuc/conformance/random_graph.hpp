// Seeded core-level models that are hard to bufferize: views of every kind, concatenations, nested and reversed scans
// whose carried values swap or pass through, variables that are read late or returned, and values that are used twice.
#pragma once

#include <npuc/conformance/dice.hpp>
#include <npuc/ops/core.hpp>

namespace npuc {

class random_graph {
public:
  static model make(dice& roll, int operators) {
    model ir;
    random_graph main(builder(ir), roll, roll.one_in(2) ? element_type::i8 : element_type::i16, 0);
    for (int left = roll.between(1, 2); left > 0; --left) main.add_argument(main.any_type());
    std::vector<value> variables(roll.between(0, 2));
    for (int number = 0; value & read : variables)
      read = main.keep(main.b_.add(nn::state_read{number++}, {}, main.type_like_another()));
    main.grow(operators);
    for (int number = 0; value const read : variables)
      main.b_.add_node(nn::state_write{number++}, {main.shaped(main.b_.type(read).shape)}, {});
    std::vector<value> results{main.values_.back()};
    for (int left = roll.between(0, 2); left > 0; --left) results.push_back(roll.among(main.values_));
    for (value const read : variables)
      if (roll.one_in(2)) results.push_back(read);
    main.b_.yield(results);
    return ir;
  }

private:
  static constexpr int most_elements = 4000;

  random_graph(builder b, dice& roll, element_type element, int depth)
      : b_(b), roll_(&roll), element_(element), depth_(depth) {}

  value keep(value made) {
    if (b_.type(made).count() <= most_elements && b_.type(made).rank() <= 5) values_.push_back(made);
    return made;
  }
  void add_argument(tensor_type const& type) { values_.push_back(b_.argument(type)); }

  tensor_type any_type() {
    shape sizes = roll_->sizes(roll_->between(1, 4), 4);
    if (roll_->one_in(4)) sizes.back() = roll_->among(std::array{16, 17, 32, 48});
    return {element_, sizes};
  }
  tensor_type type_like_another() { return roll_->one_in(4) ? any_type() : b_.type(any()); }

  /// Recent values are likelier, so that chains form.
  value any() { return roll_->one_in(2) ? values_.back() : roll_->among(values_); }

  value constant(tensor_type const& type) { return b_.constant(type, roll_->elements(type)); }

  /// A view that is not composed with the one before it.
  value view(value of, window const& picks) { return b_.add(nn::view{picks}, {of}, {element_, shape_of(picks)}); }

  /// Some value of this shape, cut or repeated from another if need be.
  value shaped(shape const& sizes) {
    std::int64_t const count = element_count(sizes);
    value from = any();
    for (int tries = 0; tries < 3 && b_.type(from).count() != count; ++tries) from = any();
    if (b_.type(from).shape == sizes && !roll_->one_in(4)) return from;
    if (roll_->one_in(2)) from = view(from, roll_->rearrangement(b_.type(from).shape));
    auto const there = static_cast<int>(b_.type(from).count());
    if (there < count) {
      if (roll_->one_in(4)) return constant({element_, sizes});
      from = view(from, broadcast(dense({there}), {static_cast<int>(count / there) + 1, there}));
    }
    window part = dense(sizes);
    part.offset = roll_->wide(0, b_.type(from).count() - count);
    return view(from, part);
  }

  nn::output_range any_output() {
    if (!roll_->one_in(3)) return {};
    auto const top = static_cast<int>(highest(element_));
    return {element_ == element_type::i8 ? roll_->between(-1, 1) : 0, -roll_->between(top / 2, top),
            roll_->between(top / 2, top)};
  }

  value elementwise(value x) {
    tensor_type const type = b_.type(x);
    if (roll_->one_in(4)) {
      nn::multiplier const by = roll_->one_in(2) ? nn::multiplier{3, 2, nn::rounding::natural} : nn::multiplier{};
      return b_.add(nn::rescale{.scale = by, .output = any_output()}, {x}, type);
    }
    if (roll_->one_in(5)) {
      shape const entries{element_ == element_type::i8 ? 256 : nn::interpolation_points};
      return b_.add(nn::table{}, {x, b_.constant({element_, entries}, roll_->elements({element_type::i8, entries}))},
                    type);
    }
    if (element_ == element_type::i16 && roll_->one_in(6)) return b_.add(nn::squash{}, {x}, type);
    nn::binary how{.kind = roll_->among(std::array{nn::arithmetic::add, nn::arithmetic::sub, nn::arithmetic::max})};
    if (how.kind != nn::arithmetic::max && !roll_->one_in(3)) how.scale = {1, 1, nn::rounding::natural};
    if (how.kind != nn::arithmetic::max) how.output = any_output();
    return b_.add(how, {x, shaped(type.shape)}, type);
  }

  template <class Op> value weighted(Op op, value x, shape const& weights) {
    tensor_type const type = b_.type(x);
    op.sum.round = nn::rounding::natural;
    std::vector<nn::multiplier> const scales(weights[0], {1, 8});
    value const bias = b_.constant({element_type::i64, {weights[0]}}, roll_->elements({element_, {weights[0]}}));
    return b_.add(op, {x, constant({element_type::i8, weights}), bias, nn::scales_constant(b_, scales)},
                  type.with(with_axis(type.shape, type.rank() - 1, weights[0])));
  }

  value product(value x) {
    tensor_type const type = b_.type(x);
    if (type.rank() == 0) return elementwise(x);
    int const outputs = roll_->one_in(2) ? type.depth() : roll_->between(1, 5);
    if (type.rank() != 4 || roll_->one_in(3)) return weighted(nn::matmul{}, x, {outputs, type.depth()});
    nn::sliding_axis const three{.taps = 3, .pad = 1};
    return weighted(nn::conv{{}, three, three}, x, {outputs, 3, 3, type.depth()});
  }

  value concatenation(value x) {
    tensor_type const type = b_.type(x);
    if (type.rank() == 0) return x;
    int const axis = roll_->between(0, type.rank() - 1);
    std::vector<value> parts{x};
    for (int left = roll_->between(1, 2); left > 0; --left) {
      value const part = shaped(roll_->one_in(2) ? type.shape : with_axis(type.shape, axis, roll_->between(1, 3)));
      parts.insert(roll_->one_in(2) ? parts.begin() : parts.end(), roll_->one_in(2) ? keep(elementwise(part)) : part);
    }
    return nn::join(b_, parts, axis);
  }

  void add_scan() {
    random_graph body(b_.new_body(), *roll_, element_, depth_ + 1);
    nn::scan const loop{body.b_.id(), roll_->between(1, 5), roll_->between(0, 3), roll_->one_in(3)};
    std::vector<value> operands;
    for (int at = 0; at < loop.carried; ++at) {
      operands.push_back(at > 0 && roll_->one_in(2) ? shaped(b_.type(operands[0]).shape) : any());
      body.add_argument(b_.type(operands.back()));
    }
    for (int left = roll_->between(loop.carried == 0 ? 1 : 0, 2); left > 0; --left) {
      tensor_type const step = type_like_another();
      operands.push_back(shaped(nn::sequence_of(step, loop.steps).shape));
      body.add_argument(step);
    }
    body.grow(roll_->between(0, 4));
    std::vector<value> yields;
    yields.reserve(loop.carried);
    for (int at = 0; at < loop.carried; ++at) yields.push_back(body.shaped(b_.type(operands[at]).shape));
    for (int left = roll_->between(loop.carried == 0 ? 1 : 0, 2); left > 0; --left)
      yields.push_back(!yields.empty() && roll_->one_in(2) ? roll_->among(yields) : body.any());
    body.b_.yield(yields);
    for (value const result : results_of(nn::add_scan(b_, loop, operands))) keep(result);
  }

  void grow(int operators) {
    for (; operators > 0; --operators) {
      value const x = any();
      switch (roll_->between(0, depth_ < 2 ? 9 : 7)) {
      case 0:
      case 1: keep(view(x, roll_->view(b_.type(x).shape))); break;
      case 2:
      case 3:
      case 4: keep(elementwise(x)); break;
      case 5:
      case 6: keep(product(x)); break;
      case 7: keep(concatenation(x)); break;
      default: add_scan();
      }
    }
  }

  builder b_;
  dice* roll_;
  element_type element_;
  int depth_;
  std::vector<value> values_;
};

}  // namespace npuc
