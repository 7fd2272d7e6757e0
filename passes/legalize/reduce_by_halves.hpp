// A maximum or minimum over axes, for types that the target's pools do not take. Halves overlap if the size is odd.
//
//   max(x, axis)  =>  max(maximum(first half of x, last half of x), axis), until one element is left
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/formula.hpp>

namespace npuc {

struct reduce_by_halves {
  static constexpr std::string_view name = "reduce-by-halves";
  using root = nn::reduce;
  using emits = list<nn::binary, nn::view>;

  static bool match(op_ref<root> const& op) { return op->kind != nn::reduction::sum; }

  static value rewrite(op_ref<root> const& op, builder& b) {
    nn::formula const f(b);
    shape const to = op.result_type().shape;
    value x = op[root::input];
    for (int axis = 0; axis < std::ssize(to); ++axis) {
      while (b.type(x).shape[axis] > to[axis]) {
        int const size = b.type(x).shape[axis];
        int const half = (size + 1) / 2;
        value const first = nn::slice(b, x, axis, 0, half);
        value const last = nn::slice(b, x, axis, size - half, half);
        x = op->kind == nn::reduction::max ? f.max(first, last) : f.min(first, last);
      }
    }
    return x;
  }
};

}  // namespace npuc
