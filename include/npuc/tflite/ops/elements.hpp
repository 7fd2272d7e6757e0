// What the elementwise operators share: their operands, and the reference kernels' way of scaling a result.
#pragma once

#include <npuc/ops/formula.hpp>
#include <npuc/tflite/ops/common.hpp>

#include <bit>

namespace npuc::tfl {

struct maps_elements : one_input {
  static bool is_elementwise(node_ref op) { return op.type(input).shape == op.result_type().shape; }
};

struct two_inputs {
  static constexpr port lhs{0, "first input"}, rhs{1, "second input"};
  static constexpr std::array ports{lhs, rhs};
};

struct inputs_broadcast {
  static std::string text() { return "each input must broadcast to the result's shape"; }
  static finding holds(node_ref op) {
    shape const to = op.result_type().shape;
    for (value const operand : op.operands()) {
      shape const from = op.type(operand).shape;
      bool const fits = from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(),
                                                               [](int a, int b) { return a == 1 || a == b; });
      if (!fits) return {false, fmt::format("one has [{}]", fmt::join(from, ", "))};
    }
    return {};
  }
};

/// A value in the shape of the operator's result.
inline value spread(node_ref op, builder& b, value of) { return nn::broadcast(b, of, op.result_type().shape); }

/// Kernels take i32 for plain integers, whatever scales it has.
template <port const& Port> struct is_quantised_unless_i32 {
  static std::string text() { return fmt::format("unless it is i32, {}", is_quantised<Port>::text()); }
  static finding holds(node_ref op) { return op.type(Port).element == i32 ? finding{} : is_quantised<Port>::holds(op); }
};

template <port const& Port>
using is_number = list<has_type<Port, i8, u8, i16, i32>, is_quantised_unless_i32<Port>, is_symmetric_if_i16<Port>>;
template <port const& Port, port const& Other>
using is_number_like = list<has_type_of<Port, Other>, is_quantised_unless_i32<Port>, is_symmetric_if_i16<Port>>;

/// The demands on a function from one quantised tensor to another.
template <element_type... Types>
using maps_activations = list<is_activation<one_input::input, Types...>,
                              is_activation_like<the_result, one_input::input>, result_has_shape_of<one_input::input>>;

/// How far a stored value can be from its zero point.
inline std::int64_t farthest(tensor_type const& type) {
  return std::max(type.zero_point() - lowest(type.element), highest(type.element) - type.zero_point());
}

/// The reference takes a factor of 1 or more as a shift to the left, within 32 bits, and then a fraction. Gives how
/// many low bits of a value survive that, if values up to `most` in magnitude can lose any.
inline std::optional<int> surviving_bits(std::int64_t most, nn::multiplier scale) {
  int const bits = scale.shift + 1;
  return bits > 1 && bits < 32 && most >> (bits - 1) != 0 ? std::optional(bits) : std::nullopt;
}

/// Adds `op`, which scales values up to `most` in magnitude, so that it overflows where the reference does.
template <class Core>
value add_scaled(builder& b, Core op, std::int64_t most, std::vector<value> const& operands,
                 tensor_type const& result) {
  std::optional<int> const bits = surviving_bits(most, op.scale);
  if (!bits) return b.add(op, operands, result);
  nn::formula const f(b);
  nn::rescale const finish{.scale = std::exchange(op.scale, {}), .output = std::exchange(op.output, {})};
  return f.apply(finish, f.low_bits(b.add(op, operands, result.with(i32)), *bits), result.element);
}

using scaled_ops = list<nn::binary, nn::rescale, nn::view>;

/// Takes an operator's one input to its result's scale.
inline value requantise(node_ref op, builder& b, nn::output_range const& output) {
  tensor_type const from = op.type(one_input::input);
  nn::rescale const core{{}, from.zero_point(), nn::multiplier_for(from.scale() / op.result_type().scale()), output};
  return add_scaled(b, core, farthest(from), {op[one_input::input]}, plain_result(op));
}

inline float float_from_bits(std::int64_t bits) { return std::bit_cast<float>(static_cast<std::int32_t>(bits)); }
inline std::int64_t bits_of_float(float real) { return std::bit_cast<std::int32_t>(real); }

/// A whole number of steps, limited so that it converts. Not a number gives the least.
inline std::int64_t whole_steps(float steps) {
  return static_cast<std::int64_t>(std::fmin(std::fmax(steps, -1e9F), 1e9F));
}

/// An operator that also takes floats, for which it declares `float of(float)`. They stay on the CPU, unless they lie
/// between 8-bit tensors and so become part of a table.
template <class Op> struct real_function : maps_elements {
  static integers evaluate(op_ref<Op> const& op, frame& in) {
    op.expect(op.type(input).element == f32 && same_storage(op.type(input), op.result_type()),
              "only floats evaluate as they stand");
    return nn::detail::map_elements(in[input],
                                    [&](std::int64_t bits) { return bits_of_float(op->of(float_from_bits(bits))); });
  }
};

/// The table that the reference kernels make of a real function, in float32: 256 entries, or 513 points for i16.
template <class F> value tabulate_real(node_ref op, builder& b, F&& f) {
  tensor_type const from = op.type(one_input::input);
  tensor_type const to = op.result_type();
  auto const step = static_cast<float>(from.scale());
  auto const result_step = static_cast<float>(to.scale());
  if (from.element == i16) {
    float const steps_per_unit = 65536 / (32767 * result_step + 32768 * result_step);
    return nn::look_up(b, op[one_input::input], i16,
                       nn::sample_for_interpolation(f, -32768 * step, 32767 * step, steps_per_unit));
  }
  return nn::tabulate(b, op[one_input::input], to.element, [&](std::int64_t stored) {
    float const real = f(step * static_cast<float>(stored - from.zero_point()));
    return whole_steps(std::round(real * (1 / result_step))) + to.zero_point();
  });
}

}  // namespace npuc::tfl
