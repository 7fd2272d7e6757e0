// What an integer value can be, from the few elementwise operators that lead up to it.
#pragma once

#include <npuc/ops/elementwise.hpp>
#include <npuc/ops/view.hpp>

#include <algorithm>

namespace npuc {

struct bounds {
  std::int64_t least = 0, most = 0;

  [[nodiscard]] bool fit(element_type type) const { return least >= lowest(type) && most <= highest(type); }
  /// The image under a function that never decreases.
  [[nodiscard]] bounds through(auto const& f) const { return {f(least), f(most)}; }
};

/// What a binary operator other than a division makes, ahead of its zero point and its clamp.
inline bounds scaled_bounds(nn::binary const& op, bounds const& first, bounds const& second) {
  bounds found{INT64_MAX, INT64_MIN};
  for (std::int64_t const x : {first.least, first.most}) {
    for (std::int64_t const y : {second.least, second.most}) {
      std::int64_t const corner = nn::scale(nn::binary::combine(op.kind, op.a.enter(x), op.b.enter(y)), op.scale);
      found = {std::min(found.least, corner), std::max(found.most, corner)};
    }
  }
  return found;
}

inline bounds bounds_of(node_ref in, value of, int depth = 8) {
  element_type const type = in.type(of).element;
  node_ref const op(in.graph(), of.node);
  auto const operand = [&](int slot) { return bounds_of(in, in.graph().operand(of.node, slot), depth - 1); };
  auto const finished = [&](nn::output_range const& output, bounds const& scaled) {
    return scaled.through([&](std::int64_t x) { return output.finish(x, type); });
  };
  auto const extremes = [&](value data) {
    auto const [least, most] = std::ranges::minmax(constant_values(in, data));
    return bounds{least, most};
  };
  if (depth == 0 || size_bytes(type) != 4) return {lowest(type), highest(type)};
  if (op.is<constant>()) return extremes(of);
  if (op.is<nn::view>()) return operand(0);
  if (op.is<nn::leading_zeros>()) return {0, 32};
  if (op.is<nn::table>() && nn::table::keeps_fraction(op))
    return extremes(op[nn::table::entries]).through([](std::int64_t x) { return x << nn::interpolation_bits; });
  if (auto const copy = op.as<nn::rescale>())
    return finished((*copy)->output, operand(0).through([&](std::int64_t x) {
      return nn::scale(x - (*copy)->input_zero, (*copy)->scale);
    }));
  if (auto const binary = op.as<nn::binary>(); binary && (*binary)->kind != nn::arithmetic::div)
    return finished((*binary)->output, scaled_bounds(**binary, operand(0), operand(1)));
  return {lowest(type), highest(type)};
}

}  // namespace npuc
