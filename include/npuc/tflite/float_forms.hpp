// What source operators mean on floats, in `real.` operators. The shapes of their operands must fit together.
#pragma once

#include <npuc/ops/phases.hpp>
#include <npuc/real/ops.hpp>
#include <npuc/tflite/ops/arithmetic.hpp>
#include <npuc/tflite/ops/concatenation.hpp>
#include <npuc/tflite/ops/convolution.hpp>
#include <npuc/tflite/ops/curves.hpp>
#include <npuc/tflite/ops/fully_connected.hpp>
#include <npuc/tflite/ops/pool.hpp>
#include <npuc/tflite/ops/rectifiers.hpp>
#include <npuc/tflite/ops/reduce.hpp>
#include <npuc/tflite/ops/softmax.hpp>
#include <npuc/tflite/ops/squash.hpp>
#include <npuc/tflite/ops/transpose_conv.hpp>

namespace npuc::tfl {

/// By `fused_function`.
inline constexpr auto fused_functions =
    std::to_array<real::function>({{}, {.low = 0}, {.low = -1, .high = 1}, {.low = 0, .high = 6}, {real::curve::tanh}});

inline value clamped(builder& b, fused_function fused, value of) {
  return real::apply(b, fused_functions.at(index_of(fused)), of);
}
inline value parametric_relu(builder& b, value x, value alpha) {
  value const below = real::apply(b, real::arithmetic::mul, real::apply(b, {.high = 0}, x), alpha);
  return real::apply(b, real::arithmetic::add, real::apply(b, {.low = 0}, x), below);
}
inline value input_of(node_ref op) { return op[one_input::input]; }

inline value float_form(op_ref<relu> const& op, builder& b) { return clamped(b, fused_function::relu, input_of(op)); }
inline value float_form(op_ref<relu6> const& op, builder& b) { return clamped(b, fused_function::relu6, input_of(op)); }
inline value float_form(op_ref<relu_n1_to_1> const& op, builder& b) {
  return clamped(b, fused_function::relu_n1_to_1, input_of(op));
}
inline value float_form(op_ref<logistic> const& op, builder& b) {
  return real::apply(b, {real::curve::sigmoid}, input_of(op));
}
inline value float_form(op_ref<tanh> const& op, builder& b) {
  return real::apply(b, {real::curve::tanh}, input_of(op));
}
inline value float_form(op_ref<hard_swish> const& op, builder& b) {
  return real::apply(b, {real::curve::hard_swish}, input_of(op));
}
inline value float_form(op_ref<softmax> const& op, builder& b) {
  return b.add(real::softmax{.beta = op->beta}, {input_of(op)}, op.result_type());
}

template <nn::arithmetic Kind> value float_form(op_ref<arithmetic<Kind>> const& op, builder& b) {
  constexpr std::array kinds{real::arithmetic::add, real::arithmetic::sub, real::arithmetic::mul};
  return clamped(b, op->fused, real::apply(b, kinds[index_of(Kind)], op[op->lhs], op[op->rhs]));
}
template <nn::arithmetic Kind> value float_form(op_ref<extreme<Kind>> const& op, builder& b) {
  return real::apply(b, op->is_max ? real::arithmetic::max : real::arithmetic::min, op[op->lhs], op[op->rhs]);
}
inline value float_form(op_ref<prelu> const& op, builder& b) {
  return parametric_relu(b, input_of(op), op[prelu::alpha]);
}

inline value float_form(op_ref<concatenation> const& op, builder& b) { return concatenation::legalize(op, b); }
inline value float_form(op_ref<mean> const& op, builder& b) {
  return nn::reshape(b, b.add(real::reduce{}, {input_of(op)}, mean::core_result(op)), op.result_type().shape);
}
template <nn::pooling Kind> value float_form(op_ref<pool_2d<Kind>> const& op, builder& b) {
  tensor_type const from = op.type(input_of(op));
  real::pool const core{.kind = Kind, .y = op->window.y(from, op->height), .x = op->window.x(from, op->width)};
  return clamped(b, op->fused, b.add(core, {input_of(op)}, op.result_type()));
}

inline value float_form(op_ref<fully_connected> const& op, builder& b) {
  using ports = weighted_ports;
  value const rows =
      nn::reshape(b, input_of(op), with_axis(op.result_type().shape, 1, op.type(ports::weights).depth()));
  return clamped(b, op->fused, real::multiply(b, rows, op[ports::weights], op[ports::bias]));
}

/// Each group of channels is a convolution of its own.
inline value float_form(op_ref<conv_2d> const& op, builder& b) {
  using ports = weighted_ports;
  tensor_type const from = op.type(ports::input);
  shape const kernel = op.type(ports::weights).shape;
  real::conv const core{.y = op->window.y(from, kernel[1]), .x = op->window.x(from, kernel[2])};
  int const groups = from.depth() / kernel[3];
  constexpr int most_groups = 1 << 12;
  if (groups > most_groups) refuse("in float it must have at most {} groups, but it has {}", most_groups, groups);
  int const outputs = kernel[0] / groups;
  std::vector<value> parts;
  for (int group = 0; group < groups; ++group)
    parts.push_back(b.add(core,
                          {nn::slice(b, op[ports::input], 3, group * kernel[3], kernel[3]),
                           nn::slice(b, op[ports::weights], 0, group * outputs, outputs),
                           nn::slice(b, op[ports::bias], 0, group * outputs, outputs)},
                          real::type_of(with_axis(op.result_type().shape, 3, outputs))));
  return clamped(b, op->fused, nn::join(b, std::move(parts), 3));
}

inline value float_form(op_ref<depthwise_conv_2d> const& op, builder& b) {
  using ports = weighted_ports;
  tensor_type const from = op.type(ports::input);
  shape const kernel = op.type(ports::weights).shape;
  real::depthwise const core{.y = op->window.y(from, kernel[1]), .x = op->window.x(from, kernel[2])};
  return clamped(
      b, op->fused,
      b.add(core, {op[ports::input], nn::select(b, op[ports::weights], 0, 0), op[ports::bias]}, op.result_type()));
}

/// The reversed kernel slides over the input, with zeros between its pixels.
inline value float_form(op_ref<transpose_conv> const& op, builder& b) {
  using ports = transpose_conv_ports;
  value image = op[ports::input];
  value kernel = op[ports::weights];
  std::vector<nn::sliding_axis> axes;
  for (int const axis : {1, 2}) {
    auto const [outputs, taps, stride, pad] = transpose_conv::scatter_along(op, axis);
    shape sizes = b.type(image).shape;
    int const inputs = std::exchange(sizes[axis], sizes[axis] * stride);
    shape stacked = with_axis(sizes, axis, inputs);
    stacked.insert(stacked.begin() + axis + 1, 1);
    per_axis<nn::margin> gaps(stacked.size());
    gaps[axis + 1].after = stride - 1;
    image = nn::reshape(b, nn::pad(b, nn::reshape(b, image, stacked), gaps, 0), sizes);
    kernel = nn::pick(b, kernel, reverse(nn::whole(b, kernel), axis));
    axes.push_back(nn::aim(b, image, axis, {taps}, pad + 1 - taps, outputs, 0));
  }
  real::conv const core{.y = axes[0], .x = axes[1]};
  return clamped(b, op->fused, b.add(core, {image, kernel, op[ports::bias]}, op.result_type()));
}

template <class Op>
concept has_float_form = requires(op_ref<Op> const& op, builder& b) { float_form(op, b); };

/// The rule that applies it.
template <class Op> struct float_form_of {
  static constexpr std::string_view name = Op::name;
  using root = Op;
  using emits = list<real::ops, nn::view, nn::concat>;

  static value rewrite(op_ref<Op> const& op, builder& b) { return float_form(op, b); }
};

}  // namespace npuc::tfl
