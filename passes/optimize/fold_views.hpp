// A constant that would be read out of order is stored in the order in which it is read. What repeats is stored once.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/view.hpp>

#include <algorithm>

namespace npuc {

struct fold_views {
  static constexpr std::string_view name = "fold-views";
  using root = nn::view;
  using emits = list<nn::view>;

  static bool match(op_ref<root> const& op) {
    window const once = coalesce(compact(op->picks));
    auto const runs_backwards = [](strided_axis const& axis) { return axis.stride < 0; };
    return op.producer<constant>(root::input) && !once.axes.empty() &&
           element_count(shape_of(once)) <= op.type(root::input).count() &&
           (once.axes.back().stride != 1 || std::ranges::any_of(once.axes, runs_backwards));
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    tensor_type const type = op.result_type();
    window const once = compact(op->picks);
    byte_view const source = op.producer<constant>(root::input).value()->data.view();
    int const size = size_bytes(type.element);
    bytes picked;
    for_each_index(once, [&](std::int64_t at) { append(picked, source.subspan(at * size, size)); });
    return nn::broadcast(b, b.constant(type.with(shape_of(once)), blob(std::move(picked))), type.shape);
  }
};

}  // namespace npuc
