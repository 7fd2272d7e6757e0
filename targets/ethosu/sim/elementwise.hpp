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
    each([&](std::int64_t value) { return value < 0 ? negative(value) : positive(value); });
    return;
  }
  scale_operand(a, op.ifm_scale);
  switch (op.code) {
  case opcode::abs: each([](std::int64_t value) { return std::abs(value); }); break;
  case opcode::clz: each([](std::int64_t value) { return std::countl_zero(static_cast<std::uint32_t>(value)); }); break;
  default: each(std::bit_not{}); break;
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
  case mul: each(std::multiplies{}); break;
  case add: each(std::plus{}); break;
  case sub: each(std::minus{}); break;
  case div: each(std::divides{}); break;
  case min: each(std::ranges::min); break;
  case max: each(std::ranges::max); break;
  case shl: each([](number x, number y) { return x << y; }); break;
  case lsr: each([&](number x, number y) { return (x & own_bits) >> y; }); break;
  case shr: each([&](number x, number y) { return scaler({1, static_cast<int>(y), op.ofm_scale.round})(x); }); break;
  case equal: test(std::equal_to{}); break;
  case not_equal: test(std::not_equal_to{}); break;
  case greater_equal: test(std::greater_equal{}); break;
  case greater: test(std::greater{}); break;
  case bit_and: each(std::bit_and{}); break;
  case bit_or: each(std::bit_or{}); break;
  case bit_xor: each(std::bit_xor{}); break;
  case bit_and_not: each([](number x, number y) { return x & ~y; }); break;
  default: report_bug("a binary operation is elementwise");
  }
}

}  // namespace npuc::ethosu::sim
