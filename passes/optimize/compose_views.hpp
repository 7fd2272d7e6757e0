// A view of a view is one view, where their windows compose; a view of everything is nothing.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/view.hpp>

namespace npuc {

struct compose_views {
  static constexpr std::string_view name = "compose-views";
  using root = nn::view;
  using emits = list<nn::view>;

  static bool match(op_ref<root> const& op) {
    auto const inner = op.producer<nn::view>(root::input);
    return op->picks == dense(op.type(root::input).shape) || (inner && compose(op->picks, (*inner)->picks));
  }
  static value rewrite(op_ref<root> const& op, builder& b) { return nn::pick(b, op[root::input], op->picks); }
};

}  // namespace npuc
