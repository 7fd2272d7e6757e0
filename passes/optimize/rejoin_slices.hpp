// Neighbouring slices that are joined again, in their order, are one slice.
//
//   concat(x[..., a:b], x[..., b:c])   =>   x[..., a:c]
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/view.hpp>

#include <optional>

namespace npuc {

struct rejoin_slices {
  static constexpr std::string_view name = "rejoin-slices";
  using root = nn::concat;
  using emits = list<nn::view>;

  /// The window that picks the whole result from the parts' source.
  static std::optional<window> match(op_ref<root> const& op) {
    std::vector<value> const parts = op.operands();
    if (parts.size() < 2) return std::nullopt;
    auto [source, whole] = nn::viewed(op, parts[0]);
    strided_axis& along = whole.axes[op->axis];
    if (along.size == 1) along.stride = nn::viewed(op, parts[1]).second.offset - whole.offset;
    along.size = op.result_type().shape[op->axis];
    for (auto part = parts.begin(); window const& wanted : root::parts(op, whole))
      if (nn::viewed(op, *part++) != std::pair(source, wanted)) return std::nullopt;
    return along.stride > 0 ? std::optional(whole) : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, window const& whole, builder& b) {
    return nn::pick(b, nn::viewed(op, op.operands()[0]).first, whole);
  }
};

}  // namespace npuc
