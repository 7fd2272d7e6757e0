// Shifts and products that keep the low 32 bits, for a target on which nothing may overflow. Whatever would be lost is
// taken off first.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/bitwise.hpp>
#include <npuc/ops/formula.hpp>

#include <bit>

namespace npuc {

struct expand_wrapping {
  static constexpr std::string_view name = "expand-wrapping";
  using root = nn::bitwise;
  using emits = list<nn::binary, nn::view>;

  static bool match(op_ref<root> const& op) { return op->wraps(); }
  static value rewrite(op_ref<root> const& op, builder& b) {
    nn::formula const f(b);
    value const x = op[root::lhs], y = op[root::rhs];
    std::optional<std::int64_t> const fixed = nn::splat_value(op, y);
    if (op->kind == nn::bit_operation::shift_left) return fixed ? shift(f, x, *fixed & 31) : shift(f, x, y);
    if (auto const factor = static_cast<std::uint32_t>(fixed.value_or(0)); std::has_single_bit(factor))
      return shift(f, x, std::countr_zero(factor));
    // By halves that are rounded to nearest, so that no partial product passes 2^30.
    value const x_low = f.low_bits(x, 16), y_low = f.low_bits(y, 16);
    value const low_by_high = f.mul(x_low, f.shift_right(y, f(16)));
    value const crossed = f.add(f.mul(f.shift_right(x, f(16)), y_low), low_by_high);
    return f.join_halves(f.mul(x_low, y_low), crossed);
  }

private:
  static value shift(nn::formula const& f, value x, std::int64_t bits) {
    return bits == 0 ? x : f.shift_left(f.low_bits(x, static_cast<int>(32 - bits)), f(bits));
  }
  /// `low_bits` for a count that varies. A shift by 0 has no excess.
  static value shift(nn::formula const& f, value x, value bits) {
    value const shifts = f.min(bits, f(1));
    value const sign_bit = f.sub(f(31), bits);
    value const half_excess = f.shift_left(f.mul(f.shift_right(x, f.add(sign_bit, shifts)), shifts), sign_bit);
    return f.shift_left(f.sub(f.sub(x, half_excess), half_excess), bits);
  }
};

}  // namespace npuc
