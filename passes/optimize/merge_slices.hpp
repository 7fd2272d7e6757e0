// The same elementwise operator on neighbouring slices becomes one operator on both.
//
//   a = f(x[..., :n])         y = f(x[..., :n + m])
//   b = f(x[..., n:n + m])    a = y[..., :n];  b = y[..., n:]
#pragma once

#include <npuc/framework/rewrite.hpp>
#include <npuc/ops/view.hpp>

#include <optional>

namespace npuc {

template <class Op> struct merge_slices {
  static constexpr std::string_view name = "merge-slices";
  using root = Op;
  using emits = list<Op, nn::view>;

  /// The operator that works on the next slice.
  static std::optional<node_ref> match(op_ref<root> const& op) {
    graph const& g = op.graph();
    auto const first = op.template producer<nn::view>(g.operand(op.id(), 0));
    if (!first || !is_elementwise(op) || op.result_type().rank() == 0) return std::nullopt;
    value const source = (*first)[nn::view::input];
    constexpr std::size_t most_slices = 64;  // more are the steps of a sequence, and searching them all is quadratic
    if (g.successor_count(source.node) > most_slices) return std::nullopt;
    for (use const& slice : g.uses(source)) {
      if (!node_ref(g, slice.user).is<nn::view>()) continue;
      for (use const& by : g.uses({slice.user}))
        if (node_ref const other(g, by.user); by.slot == 0 && continues(op, other)) return other;
    }
    return std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, node_ref next, builder& b) {
    tensor_type const type = op.result_type();
    int const last = type.rank() - 1;
    int const more = next.result_type().depth();
    std::vector<value> operands = op.operands();
    for (value& operand : operands) {
      if (!op.template producer<nn::view>(operand)) continue;
      auto [source, picks] = nn::viewed(op, operand);
      picks.axes.back() = {type.depth() + more, 1};
      operand = nn::pick(b, source, picks);
    }
    value const both = b.add(*op, operands, type.with(with_axis(type.shape, last, type.depth() + more)));
    replace_operator(next, std::array{nn::slice(b, both, last, type.depth(), more)}, b);
    return nn::slice(b, both, last, 0, type.depth());
  }

private:
  static bool continues(node_ref op, node_ref next) {
    if (!same_operation(op, next) || op.result_type().element != next.result_type().element) return false;
    return std::ranges::all_of(op.info().ports, [&](port const& at) {
      value const here = op[at];
      value const there = next[at];
      if (!here || !there) return !here && !there;
      if (at.parameter) return same_operation({op.graph(), here.node}, {op.graph(), there.node});
      if (!op.producer<nn::view>(here)) return false;
      auto const [source, picks] = nn::viewed(op, here);
      auto const [next_source, next_picks] = nn::viewed(op, there);
      auto const is_run = [](window const& w) {
        return !w.axes.empty() && (w.axes.back().stride == 1 || w.axes.back().size == 1);
      };
      return source == next_source && is_run(picks) && is_run(next_picks) &&
             next_picks.offset == picks.offset + picks.axes.back().size &&
             std::equal(picks.axes.begin(), picks.axes.end() - 1, next_picks.axes.begin(), next_picks.axes.end() - 1);
    });
  }
};

}  // namespace npuc
