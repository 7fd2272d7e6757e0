// An elementwise operator on constants is a constant. This comes late, after the narrow constants have had their
// chance to become the operands of what reads them.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/bitwise.hpp>
#include <npuc/ops/view.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace npuc {

template <class Op> struct fold_elementwise {
  static constexpr std::string_view name = "fold-elementwise";
  using root = Op;
  using emits = list<nn::view>;

  /// The shape of the constant, in which what repeats is stored once.
  static std::optional<shape> match(node_ref op) {
    constexpr std::int64_t small_bytes = 256;
    shape sizes(op.result_type().shape.size(), 1);
    std::int64_t given_bytes = 0;
    for (value const operand : op.operands()) {
      auto const [source, picks] = nn::viewed(op, operand);
      if (!op.producer<constant>(source)) return std::nullopt;
      given_bytes += op.type(source).size_bytes();
      std::ranges::transform(sizes, shape_of(compact(picks)), sizes.begin(), std::ranges::max);
    }
    return op.result_type().with(sizes).size_bytes() <= std::max(small_bytes, given_bytes) ? std::optional(sizes)
                                                                                           : std::nullopt;
  }
  static value rewrite(node_ref op, shape const& sizes, builder& b) {
    std::vector<integers> operands;
    for (value const operand : op.operands()) {
      auto const [source, picks] = nn::viewed(op, operand);
      integers const data = constant_values(op, source);
      integers& picked = operands.emplace_back();
      for_each_index(broadcast(compact(picks), sizes), [&](std::int64_t at) { picked.push_back(data[at]); });
    }
    frame in{};
    for (integers const& operand : operands) in.operands.push_back(&operand);
    value const folded = b.constant(op.result_type().with(sizes), op.info().evaluate(op, in)[0]);
    return nn::broadcast(b, folded, op.result_type().shape);
  }
};

using elementwise_folds =
    list<fold_elementwise<nn::binary>, fold_elementwise<nn::bitwise>, fold_elementwise<nn::rescale>>;

}  // namespace npuc
