// Softmax as the integer steps of its reference kernel, for a target that has no unit for it.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/core.hpp>
#include <npuc/ops/formula.hpp>

namespace npuc {

struct expand_softmax {
  static constexpr std::string_view name = "expand-softmax";
  using root = nn::softmax;
  using emits = list<nn::view, nn::reduce, nn::binary, nn::table, nn::sum, nn::leading_zeros>;

  static value rewrite(op_ref<root> const& op, builder& b) {
    tensor_type const from = op.type(root::input);
    int const count = static_cast<int>(from.count() / from.depth());
    value const rows = nn::reshape(b, op[root::input], {count, from.depth()});
    value const top = nn::formula(b).largest(rows, {count, 1});
    value const result = from.element == element_type::i16 ? of_i16(op, b, rows, top) : of_8_bits(op, b, rows, top);
    return nn::reshape(b, result, from.shape);
  }

private:
  static value of_8_bits(op_ref<root> const& op, builder& b, value rows, value top) {
    using enum element_type;
    nn::formula const f(b);
    value const distance = f.apply({.kind = nn::arithmetic::sub, .output = {127}}, rows, top, i8);
    value const e = nn::tabulate(b, distance, i32, [&](std::int64_t x) { return op->exponential(x - 127); });
    value const sum = f.row_sums(f.shift_right(e, f(root::sum_integer_bits)));
    value const headroom = f.leading_zeros(sum);
    value const half = f.shift_left(sum, f.sub(headroom, f(1)));

    value r = f.add(f.mul(half, f(nn::fixed::newton_slope), 31), f(nn::fixed::newton_intercept));
    for (int step = 0; step < nn::fixed::newton_steps; ++step)
      r = f.add(r, f.mul(f.mul(r, f.sub(f(1 << 29), f.mul(r, half, 31)), 31), f(4)));

    element_type const type = op.result_type().element;
    value scaled = f.mul(e, r, 30);
    int bits = root::sum_integer_bits + 31 - 8 * size_bytes(type);
    // A long row can need a shift past 31. Dropping four bits first, rounding down, changes no result.
    if (int const least_headroom = std::countl_zero(static_cast<std::uint32_t>(b.type(rows).depth()) << 19);
        bits - least_headroom > 31) {
      scaled = f.add_and_shift(scaled, f(-8), 4);
      bits -= 4;
    }
    value const shift = f.sub(f(bits), headroom);
    if (type == i16) return f.apply({}, f.shift_right(scaled, shift), f(lowest(i16)), i16);
    return f.apply({.kind = nn::arithmetic::shift_right, .output = {static_cast<int>(lowest(type))}}, scaled, shift,
                   type);
  }

  static value of_i16(op_ref<root> const& op, builder& b, value rows, value top) {
    using enum element_type;
    nn::formula const f(b);
    value const distance = f.mul(f.sub(rows, top), f(op->scale.value), op->scale.shift);
    value const e = f.interpolate(f.apply({}, distance, f(32767), i16), root::exponential_points());
    value const sum = f.row_sums(e);
    value const headroom = f.leading_zeros(sum);
    // The sum's fraction after its leading one, moved to the range of i16.
    value const fraction = f.add_and_shift(f.shift_left(sum, f.sub(headroom, f(1))), f(-(3 << 29)), 14, i16);
    value const reciprocal = f.interpolate(fraction, root::reciprocal_points());
    value const shift = f.sub(f(31), headroom);
    return f.apply({nn::arithmetic::shift_right}, f.mul(e, reciprocal), shift, i16);
  }
};

}  // namespace npuc
