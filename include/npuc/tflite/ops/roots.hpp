// SQRT and RSQRT. Their reference kernels fail on an input below zero; here it counts as zero.
#pragma once

#include <npuc/ir/evaluate.hpp>
#include <npuc/ir/verify.hpp>
#include <npuc/tflite/ops/elements.hpp>

#include <functional>

namespace npuc::tfl {

/// What a formula gives for every value of the operator's input.
inline integers on_every_input(node_ref op, value (*formula)(node_ref, builder&, value)) {
  element_type const type = op.type(one_input::input).element;
  integers inputs = nn::every_value(type);
  model scratch;
  builder b(scratch);
  b.yield({formula(op, b, b.argument({type, {static_cast<int>(inputs.size())}}))});
  verify(scratch);
  return evaluator(scratch).invoke({std::move(inputs)})[0];
}

/// Half the even shift that leaves a positive i32 with `headroom` leading zeros, or one more.
inline value normalising_half_shift(nn::formula const& f, value x, int headroom) {
  return f.add_and_shift(f.leading_zeros(x), f(-headroom - 1), 1);
}

struct sqrt : real_function<sqrt> {
  static constexpr std::string_view name = "tfl.sqrt", builtin = "SQRT";
  static float of(float x) { return std::sqrt(x); }

  using constraints = maps_activations<i8, i16>;
  using emits = list<nn::table, nn::leading_zeros, scaled_ops>;

  static value legalize(node_ref op, builder& b) { return exact(op, b, op[input]); }

  /// No integer formula rounds as float32 does, and no NPU has a table of 65,536 entries.
  static std::optional<int> error_steps(node_ref op) {
    if (op.type(input).element != i16) return std::nullopt;
    integers const wanted = on_every_input(op, exact);
    return std::transform_reduce(wanted.begin(), wanted.end(), on_every_input(op, interpolated).begin(), 0,
                                 std::ranges::max,
                                 [](std::int64_t a, std::int64_t b) { return static_cast<int>(std::abs(a - b)); });
  }
  static value approximate(node_ref op, builder& b) { return interpolated(op, b, op[input]); }

private:
  static value exact(node_ref op, builder& b, value x) {
    tensor_type const from = op.type(input);
    tensor_type const to = op.result_type();
    return nn::tabulate(b, x, to.element, [&](std::int64_t stored) {
      float const real =
          static_cast<float>(from.scale()) * static_cast<float>(std::max<std::int64_t>(stored - from.zero_point(), 0));
      return whole_steps(of(real) / static_cast<float>(to.scale())) + to.zero_point();
    });
  }

  /// `sqrt(x) = sqrt(x * 4^k) / 2^k`, so a table need only be good from a quarter of its range up.
  static value interpolated(node_ref op, builder& b, value x) {
    constexpr int fraction_bits = 4;
    constexpr double largest_factor = 1 << 15;
    nn::formula const f(b);
    value const positive = f.apply(nn::rescale{.output = {.min = 0}}, x);
    value const k = normalising_half_shift(f, positive, 17);
    integers const points = nn::sample_for_interpolation([](float y) { return of(std::max(y, 0.0F)); }, -1, 1, 32767);
    value const root = f.interpolate(f.convert(f.shift_left(positive, f.add(k, k)), i16), points);
    double const factor = std::sqrt(32768 * op.type(input).scale()) / (32767 * op.result_type().scale());
    nn::multiplier const to_result = nn::multiplier_for(std::min(std::ldexp(factor, fraction_bits), largest_factor));
    value const fine = f.shift_right(f.apply(nn::rescale{.scale = to_result}, root), k);
    return f.add_and_shift(fine, f(-(1 << (fraction_bits - 1))), fraction_bits, i16);  // the reference rounds down
  }
};

struct rsqrt : real_function<rsqrt> {
  static constexpr std::string_view name = "tfl.rsqrt", builtin = "RSQRT";
  static float of(float x) { return 1 / std::sqrt(x); }

  using constraints = maps_activations<i8, i16>;
  using emits = list<nn::table, nn::leading_zeros, scaled_ops>;

  static value legalize(node_ref op, builder& b) {
    if (op.type(input).element == i16) return by_newton(op, b, op[input]);
    return nn::look_up(b, op[input], i8, on_every_input(op, by_newton));
  }

private:
  static constexpr int fraction_bits = 20;

  /// 1 / sqrt(x) with `fraction_bits`, by the reference's five steps of `y = 3/2 y - x/2 y^3` in Q3.
  static value inverse_root(nn::formula const& f, value x) {
    constexpr int steps = 5;
    constexpr std::int64_t one = 1 << 28, root_of_half = 1518500250;
    value const k = normalising_half_shift(f, x, 5);
    value const half_x = f.shift_left(x, f.add(k, k));
    value y = f.mul(f.sub(f(3 << 24), f.mul(half_x, f(one), 31)), f(8));
    for (int step = 1; step < steps; ++step) {
      value const cube = f.mul(f.mul(f.mul(y, y, 31), y, 31), f(64));
      value const excess = f.mul(half_x, cube, 31);
      y = f.mul(f.sub(f.mul(y, f(one + one / 2), 31), excess), f(8));
    }
    value const shift = f.sub(f(41 - fraction_bits), k);
    return f.shift_right(f.mul(y, f(root_of_half), 31), shift);
  }

  static value by_newton(node_ref op, builder& b, value stored) {
    nn::formula const f(b);
    tensor_type const from = op.type(input);
    tensor_type const to = op.result_type();
    value const root = inverse_root(f, f.apply(nn::rescale{{}, from.zero_point(), {}, {.min = 1}}, stored));
    nn::multiplier const scale =
        nn::multiplier_for(std::ldexp(1 / (std::sqrt(from.scale()) * to.scale()), -fraction_bits));
    value const result = add_scaled(b, nn::rescale{.scale = scale, .output = output_of(to)}, 1 << fraction_bits, {root},
                                    b.type(stored).with(to.element));
    // The highest value where the input is zero, and elsewhere no more than the result's zero point.
    value const if_zero = f.apply({nn::arithmetic::sub, {}, {from.zero_point()}, {1 << 15}, {to.zero_point()}},
                                  f(1, from.element), stored, to.element);
    return f.max(result, if_zero);
  }
};

}  // namespace npuc::tfl
