// Rules that put views and concatenations in the form in which their copies are fewest and move the longest runs.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/view.hpp>

#include <algorithm>
#include <optional>
#include <vector>

namespace npuc {

/// Where two views do not compose, the first must be stored. Saying so lets its producer write it in place, and lets
/// it lie wherever the second must end up.
struct store_between_views {
  static constexpr std::string_view name = "store-between-views";
  using root = nn::view;
  using emits = list<nn::concat, nn::view>;

  static bool match(op_ref<root> const& op) {
    bool is_needed = false;
    for (use const& by : op.graph().uses(op.result())) {
      auto const outer = node_ref(op.graph(), by.user).as<nn::view>();
      if (outer && compose((*outer)->picks, op->picks)) return false;  // that comes first
      is_needed = is_needed || outer;
    }
    return is_needed;
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    return nn::stored(b, b.add(*op, op.operands(), op.result_type()));
  }
};

/// Interleaving single elements would scatter each part. The parts are joined along the axis before instead, and one
/// transposition follows, which a target can do in bulk.
///
///   concat([..., n, 1], [..., n, 1]) along the last axis   =>   transpose(concat([..., 1, n], [..., 1, n]))
struct interleave_by_transposing {
  static constexpr std::string_view name = "interleave-by-transposing";
  using root = nn::concat;
  using emits = list<nn::concat, nn::view>;

  /// The axis before.
  static std::optional<int> match(op_ref<root> const& op) {
    constexpr int least_run = 4, least_elements = 256;
    tensor_type const type = op.result_type();
    int const parts = op.data().arity;
    if (parts == 1 || element_count({type.shape.begin() + op->axis, type.shape.end()}) != parts ||
        type.count() < least_elements || size_bytes(type.element) > 2)
      return std::nullopt;
    int before = op->axis - 1;
    while (before >= 0 && type.shape[before] == 1) --before;
    return before >= 0 && type.shape[before] >= least_run ? std::optional(before) : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, int before, builder& b) {
    shape const sizes = op.result_type().shape;
    shape row(sizes.begin(), sizes.begin() + before);
    row.insert(row.end(), {1, sizes[before]});
    std::vector<value> parts = op.operands();
    for (value& part : parts) part = nn::reshape(b, part, row);
    value const rows = nn::join(b, std::move(parts), before);
    window picks = nn::whole(b, rows);
    std::swap(picks.axes[before], picks.axes[before + 1]);
    return nn::reshape(b, nn::pick(b, rows, picks), sizes);
  }
};

}  // namespace npuc
