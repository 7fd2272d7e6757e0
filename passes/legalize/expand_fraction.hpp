// A table that keeps its fraction, for a target whose tables round. At a point itself there is nothing to round:
//
//   table(x) : i32   =>   p = x rounded down to a point;  128 * table(p) + (table(p + 128) - table(p)) * (x - p)
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/formula.hpp>

#include <algorithm>

namespace npuc {

struct expand_fraction {
  static constexpr std::string_view name = "expand-fraction";
  using root = nn::table;
  using emits = list<nn::table, nn::binary, nn::view>;

  static bool match(op_ref<root> const& op) { return root::keeps_fraction(op); }
  static value rewrite(op_ref<root> const& op, builder& b) {
    using enum element_type;
    using enum nn::arithmetic;
    constexpr int step = 1 << nn::interpolation_bits;
    nn::formula const f(b);
    value const x = op[root::input];
    value const index = f.add_and_shift(x, f(-step / 2, i16), nn::interpolation_bits, i16);
    value const point = f.apply({mul}, index, f(step, i16), i16);
    value const fraction = f.apply({sub}, x, point, i16);
    integers points = constant_values(op, root::entries);
    value const here = f.interpolate(point, points);
    std::shift_left(points.begin(), points.end(), 1);
    value const slope = f.apply({sub}, f.interpolate(point, points), here, i16);
    value const rise = f.mul(slope, fraction);
    return f.add(f.mul(here, f(step, i16)), rise);
  }
};

}  // namespace npuc
