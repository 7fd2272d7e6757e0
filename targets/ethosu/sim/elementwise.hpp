// The elementwise operations, up to the output scale. Inputs have had their zero points taken off.
#pragma once

#include <npuc/targets/ethosu/sim/output_stage.hpp>

#include <bit>
#include <cstdlib>
#include <functional>

namespace npuc::ethosu::sim {

/// Repeats a map along its axes of size 1.
inline void broadcast(values& map, extent from, extent to) {
  if (from == to) return;
  values repeated;
  repeated.reserve(static_cast<std::size_t>(to.volume()));
  for (int y = 0; y < to.h; ++y)
    for (int x = 0; x < to.w; ++x) {
      auto const pixel = map.begin() + (std::int64_t{y % from.h} * from.w + x % from.w) * from.c;
      if (from.c == 1)
        repeated.insert(repeated.end(), static_cast<std::size_t>(to.c), *pixel);
      else
        repeated.insert(repeated.end(), pixel, pixel + to.c);
    }
  map = std::move(repeated);
}

inline void scale_operand(values& operand, scaling const& by) {
  if (by.multiplier == 1 && by.shift == 0) return;
  std::ranges::transform(operand, operand.begin(), scaler(by));
  check_width(operand, 32, "a scaled operand");
}

/// Leaves the result in `a`.
inline void apply_unary(operation const& op, values& a) {
  auto const each = [&](auto f) { std::ranges::transform(a, a.begin(), f); };
  if (op.code == opcode::leaky_relu) {
    scaler const positive(op.ifm_scale), negative(op.ifm2_scale);
    return each([&](std::int64_t value) { return value < 0 ? negative(value) : positive(value); });
  }
  scale_operand(a, op.ifm_scale);
  switch (op.code) {
  case opcode::abs: return each([](std::int64_t value) { return std::abs(value); });
  case opcode::clz: return each([](std::int64_t value) { return std::countl_zero(static_cast<std::uint32_t>(value)); });
  default: return each(std::bit_not{});
  }
}

/// Takes the IFM in `a` and IFM2 in `b`, and leaves the result in `a`. A comparison gives -1 for true.
inline void apply_binary(operation const& op, values& a, values& b) {
  using enum opcode;
  using number = std::int64_t;
  scale_operand(a, op.ifm_scale);
  scale_operand(b, op.ifm2_scale);
  broadcast(a, op.ifm.shape, op.ofm.shape);
  broadcast(b, op.ifm2.shape, op.ofm.shape);
  if (op.swapped) std::swap(a, b);
  if (is_one_of(op.code, shr, shl, lsr)) check_range(b, 0, 31, "a shift");
  if (op.code == div && std::ranges::count(b, 0) != 0) refuse("a division by zero is not established");

  auto const each = [&](auto f) { std::ranges::transform(a, b, a.begin(), f); };
  auto const test = [&](auto holds) { each([&](number x, number y) { return holds(x, y) ? -1 : 0; }); };
  number const own_bits = highest(op.ifm.type) - lowest(op.ifm.type);
  switch (op.code) {
  case mul: return each(std::multiplies{});
  case add: return each(std::plus{});
  case sub: return each(std::minus{});
  case div: return each(std::divides{});
  case min: return each(std::ranges::min);
  case max: return each(std::ranges::max);
  case shl: return each([](number x, number y) { return x << y; });
  case lsr: return each([&](number x, number y) { return (x & own_bits) >> y; });
  case shr: return each([&](number x, number y) { return scaler({1, static_cast<int>(y), op.ofm_scale.round})(x); });
  case equal: return test(std::equal_to{});
  case not_equal: return test(std::not_equal_to{});
  case greater_equal: return test(std::greater_equal{});
  case greater: return test(std::greater{});
  case bit_and: return each(std::bit_and{});
  case bit_or: return each(std::bit_or{});
  case bit_xor: return each(std::bit_xor{});
  case bit_and_not: return each([](number x, number y) { return x & ~y; });
  default: report_bug("a binary operation is elementwise");
  }
}

}  // namespace npuc::ethosu::sim
