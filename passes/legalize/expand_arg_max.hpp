// The index of a maximum, for a target that has no unit for it: mark each maximum with its distance from the end of
// the axis, and take the largest mark.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/formula.hpp>

#include <numeric>

namespace npuc {

struct expand_arg_max {
  static constexpr std::string_view name = "expand-arg-max";
  using root = nn::arg_max;
  using emits = list<nn::reduce, nn::binary, nn::view>;

  static value rewrite(op_ref<root> const& op, builder& b) {
    using enum element_type;
    nn::formula const f(b);
    value const x = op[root::input];
    shape const reduced = op.result_type().shape;
    int const length = op.type(x).shape[1];
    element_type const mark = length <= highest(i8) ? i8 : length <= highest(i16) ? i16 : i32;
    integers countdown(length);
    std::iota(countdown.rbegin(), countdown.rend(), 1);

    value const is_largest = f.apply({.kind = nn::arithmetic::sub, .output = {1, 0}}, x, f.largest(x, reduced), mark);
    value const marks = f.apply({nn::arithmetic::mul}, is_largest, b.constant({mark, {length, 1}}, countdown), mark);
    return f.sub(f(length, mark), f.largest(marks, reduced));
  }
};

}  // namespace npuc
