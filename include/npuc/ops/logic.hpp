// Tests, choices and casts. A bool is 0 or 1, so all are arithmetic, which any NPU has. They emit `binary`, `rescale`,
// `table` and `view`.
#pragma once

#include <npuc/ops/formula.hpp>

#include <array>

namespace npuc::nn {

/// Whether each element of 8 bits is zero; or whether it is not.
inline value test_for_zero(builder& b, value codes, bool wanted) {
  return tabulate(b, codes, element_type::boolean, [&](std::int64_t x) { return (x == 0) == wanted ? 1 : 0; });
}

enum class relation : std::uint8_t { equal, not_equal, greater, greater_equal, less, less_equal };

constexpr bool is_equality(relation asked) { return asked == relation::equal || asked == relation::not_equal; }

/// Compares what `sides` make of two values.
inline value compare(builder& b, relation asked, value first, value second, std::array<operand_scaling, 2> sides = {}) {
  if (asked == relation::less || asked == relation::less_equal) {
    std::swap(first, second);
    std::swap(sides[0], sides[1]);
  }
  auto const difference = [&](output_range output, element_type type) {
    return formula(b).apply({arithmetic::sub, sides[0], sides[1], {}, output}, first, second, type);
  };
  if (is_equality(asked)) return test_for_zero(b, difference({}, element_type::i8), asked == relation::equal);
  return difference({asked == relation::greater || asked == relation::less ? 0 : 1, 0, 1}, element_type::boolean);
}

/// `c * a + (1 - c) * b`
inline value choose(builder& b, value condition, value if_true, value if_false) {
  formula const f(b);
  element_type const type = b.type(if_true).element;
  value const first = f.convert(condition, type);
  value const second = f.apply({arithmetic::sub}, f(1, element_type::boolean), condition, type);
  value const otherwise = f.apply({arithmetic::mul}, if_false, second, type);
  return f.apply({}, f.apply({arithmetic::mul}, if_true, first, type), otherwise, type);
}

/// As C casts: a narrower type keeps the low bits.
inline value cast(builder& b, value x, element_type to) {
  using enum element_type;
  formula const f(b);
  element_type const from = b.type(x).element;
  if (to == boolean) return test_for_zero(b, size_bytes(from) == 1 ? x : f.convert(x, i8), false);
  if (from == boolean || (lowest(to) <= lowest(from) && highest(from) <= highest(to))) return f.convert(x, to);
  if (size_bytes(from) > 1) return f.low_bits(f.convert(x), 8 * size_bytes(to), to);
  return tabulate(b, x, to, [&](std::int64_t stored) { return ((stored - lowest(to)) & 255) + lowest(to); });
}

}  // namespace npuc::nn
