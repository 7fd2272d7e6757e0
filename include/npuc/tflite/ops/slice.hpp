// SLICE: a box. A size of -1 reaches to the end of its axis.
#pragma once

#include <npuc/tflite/ops/rearrange.hpp>

namespace npuc::tfl {

struct slice_op : one_view<slice_op> {
  static constexpr std::string_view name = "tfl.slice", builtin = "SLICE";
  static constexpr port input{0, "input"}, begin{1, "begin"}, size{2, "size"};
  static constexpr std::array ports{input, begin, size};
  static constexpr std::string_view parameters = "begin and size must describe a box within the input";

  static std::optional<window> picked(node_ref op) {
    integers const firsts = constant_values(op, begin);
    integers const counts = constant_values(op, size);
    window picks = dense(op.type(input).shape);
    if (firsts.size() != picks.axes.size() || counts.size() != firsts.size()) return std::nullopt;
    for (int axis = 0; axis < std::ssize(firsts); ++axis) {
      if (firsts[axis] < 0) return std::nullopt;
      std::int64_t const left = picks.axes[axis].size - firsts[axis];
      std::int64_t const count = counts[axis] == -1 ? left : counts[axis];
      if (count <= 0 || count > left) return std::nullopt;
      picks = slice(picks, axis, static_cast<int>(firsts[axis]), static_cast<int>(count));
    }
    return picks;
  }

  using constraints =
      list<moves_integers<input>, is_constant_index<begin>, is_constant_index<size>, picks_the_result<slice_op>>;
};

}  // namespace npuc::tfl
