// Writes formulas over tensors as core operators. Operands are broadcast together, and results are i32 by default.
//
//   formula const f(b);
//   value const y = f.add(f.mul(x, f(3)), f(1));
#pragma once

#include <npuc/ops/elementwise.hpp>
#include <npuc/ops/pool.hpp>
#include <npuc/ops/reduce.hpp>
#include <npuc/ops/view.hpp>

#include <algorithm>

namespace npuc::nn {

class formula {
  using enum element_type;

public:
  explicit formula(builder& b) : b_(&b) {}

  value operator()(std::int64_t number, element_type type = i32) const {
    return b_->constant({type}, integers{number});
  }

  [[nodiscard]] value apply(binary const& op, value x, value y, element_type result = i32) const {
    shape const sizes = common_shape(b_->type(x).shape, b_->type(y).shape).value();
    return b_->add(op, {broadcast(*b_, x, sizes), broadcast(*b_, y, sizes)}, {result, sizes});
  }
  [[nodiscard]] value apply(rescale const& op, value x, element_type result = i32) const {
    return b_->add(op, {x}, b_->type(x).with(result));
  }
  /// The same numbers in another type, saturated.
  [[nodiscard]] value convert(value x, element_type result = i32) const {
    return b_->type(x).element == result ? x : apply(rescale{}, x, result);
  }

  [[nodiscard]] value add(value x, value y) const { return apply({arithmetic::add}, x, y); }
  [[nodiscard]] value sub(value x, value y) const { return apply({arithmetic::sub}, x, y); }
  [[nodiscard]] value mul(value x, value y, int shift = 0) const {
    return apply({.kind = arithmetic::mul, .scale = {1, shift}}, x, y);
  }
  [[nodiscard]] value min(value x, value y) const { return apply({arithmetic::min}, x, y, b_->type(x).element); }
  [[nodiscard]] value max(value x, value y) const { return apply({arithmetic::max}, x, y, b_->type(x).element); }
  [[nodiscard]] value shift_left(value x, value bits) const { return apply({arithmetic::shift_left}, x, bits); }
  [[nodiscard]] value shift_right(value x, value bits) const { return apply({arithmetic::shift_right}, x, bits); }
  /// `(x + y) / 2^shift`, to nearest with ties up.
  [[nodiscard]] value add_and_shift(value x, value y, int shift, element_type result = i32) const {
    return apply({.scale = {1, shift, rounding::natural}}, x, y, result);
  }
  /// `x / 2^shift`, rounded down. The shift is 1..31.
  [[nodiscard]] value floor_shift(value x, int shift) const {
    return add_and_shift(x, (*this)(-(std::int64_t{1} << (shift - 1))), shift);
  }
  [[nodiscard]] value leading_zeros(value x) const { return b_->add(nn::leading_zeros{}, {x}, b_->type(x)); }
  [[nodiscard]] value row_sums(value rows) const { return b_->add(sum{}, {rows}, {i32, {b_->type(rows).shape[0], 1}}); }
  [[nodiscard]] value largest(value x, shape const& reduced) const {
    return b_->add(reduce{reduction::max}, {x}, b_->type(x).with(reduced));
  }
  [[nodiscard]] value interpolate(value x, integers const& points) const { return look_up(*b_, x, i16, points); }

  /// The low 32 bits of the product of an i16 and a positive factor, by halves so that no step overflows.
  [[nodiscard]] value wrapping_product(value narrow, std::int32_t factor) const {
    formula const& f = *this;
    value const x = convert(narrow);
    value const low = mul(x, f(factor & 0xFFFF));
    return join_halves(low, mul(x, f(factor >> 16)));
  }
  /// The low 32 bits of `low + upper * 2^16`. `upper` leaves room for the carry from `low`.
  [[nodiscard]] value join_halves(value low, value upper) const {
    formula const& f = *this;
    value const carry = floor_shift(low, 16);
    value const high = low_bits(add(upper, carry), 16);
    value const rest = sub(low, mul(carry, f(1 << 16)));
    return add(mul(high, f(1 << 16)), rest);
  }

  /// Every bit inverted, which reverses the order of a type's values.
  [[nodiscard]] value complement(value x) const {
    element_type const type = b_->type(x).element;
    return apply({arithmetic::sub}, (*this)(lowest(type) + highest(type), type), x, type);
  }

  /// The number that the low bits of an i32 make, signed if the result is. No step overflows.
  [[nodiscard]] value low_bits(value x, int bits, element_type result = i32) const {
    std::int64_t const half = std::int64_t{1} << (bits - 1);
    value const half_excess = mul(add_and_shift(x, (*this)(is_signed(result) ? 0 : -half), bits), (*this)(half));
    return apply({arithmetic::sub}, sub(x, half_excess), half_excess, result);
  }

  /// What an operand's scaling makes of it. The result's type must also hold it when it is lifted.
  [[nodiscard]] value enter(value x, operand_scaling const& how, element_type result = i32) const {
    if (how.zero == 0 && !how.scales()) return convert(x, result);
    // Up to a shift of 31 there is one rounding, so the lift can come off the shift.
    if (how.lift == 0 || (how.scale.shift <= 31 && how.scale.shift >= how.lift))
      return apply(rescale{{}, how.zero, {how.scale.value, how.scale.shift - how.lift, how.scale.round}}, x, result);
    value const lifted = apply(rescale{{}, how.zero, {1 << how.lift}}, x, result);
    return how.scale.is_one() ? lifted : apply(rescale{.scale = how.scale}, lifted, result);
  }

private:
  builder* b_;
};

}  // namespace npuc::nn
