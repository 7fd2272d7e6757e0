// TRANSPOSE and REVERSE_V2: every element once, in another order.
#pragma once

#include <npuc/tflite/ops/rearrange.hpp>

#include <algorithm>

namespace npuc::tfl {

/// The axes that a constant names, if each exists and none is named twice.
inline std::optional<per_axis<int>> distinct_axes(node_ref op, port const& named, int rank) {
  per_axis<int> axes;
  for (std::int64_t const entry : constant_values(op, named)) {
    std::optional<int> const axis = axis_within(entry, rank);
    if (!axis || std::ranges::count(axes, *axis) != 0) return std::nullopt;
    axes.push_back(*axis);
  }
  return axes;
}

struct transpose_op : one_view<transpose_op> {
  static constexpr std::string_view name = "tfl.transpose", builtin = "TRANSPOSE";
  static constexpr port input{0, "input"}, order{1, "permutation"};
  static constexpr std::array ports{input, order};
  static constexpr std::string_view parameters = "the permutation's entries must name each axis once";

  static std::optional<window> picked(node_ref op) {
    tensor_type const from = op.type(input);
    auto const axes = distinct_axes(op, order, from.rank());
    if (!axes || axes->size() != from.shape.size()) return std::nullopt;
    return npuc::transpose(dense(from.shape), *axes);
  }

  using constraints = list<moves_integers<input>, is_constant_index<order>, picks_the_result<transpose_op>>;
};

struct reverse_v2 : one_view<reverse_v2> {
  static constexpr std::string_view name = "tfl.reverse_v2", builtin = "REVERSE_V2";
  static constexpr port input{0, "input"}, axes{1, "axes"};
  static constexpr std::array ports{input, axes};
  static constexpr std::string_view parameters = "the axes must exist and differ";

  static std::optional<window> picked(node_ref op) {
    auto const named = distinct_axes(op, axes, op.type(input).rank());
    if (!named) return std::nullopt;
    window picks = dense(op.type(input).shape);
    for (int const axis : *named) picks = reverse(picks, axis);
    return picks;
  }

  using constraints = list<moves_integers<input>, is_constant_index<axes>, picks_the_result<reverse_v2>>;
};

}  // namespace npuc::tfl
