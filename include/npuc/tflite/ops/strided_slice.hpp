// STRIDED_SLICE. Entry k of begin, end and strides, with bit k of each mask, is item k of a NumPy index.
// Every case is a slice of equal rank and then a reshape.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/tflite/ops/rearrange.hpp>

#include <bit>

namespace npuc::tfl {

struct strided_slice : one_view<strided_slice> {
  static constexpr std::string_view name = "tfl.strided_slice", builtin = "STRIDED_SLICE";
  static constexpr port input{0, "input"}, begin{1, "begin"}, end{2, "end"}, strides{3, "strides"};
  static constexpr std::array ports{input, begin, end, strides};
  static constexpr std::string_view parameters = "begin, end and strides must index the input, with no stride of 0";
  std::uint32_t begin_mask = 0, end_mask = 0, ellipsis_mask = 0, new_axis_mask = 0, shrink_mask = 0;
  bool end_is_relative = false;
  NPUC_ATTRIBUTES(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask, end_is_relative)

  static strided_slice read(tflite::table options) {
    auto const mask = [&](int id) { return options.get<std::uint32_t>(id); };
    return {{}, mask(0), mask(1), mask(2), mask(3), mask(4), options.get<std::uint8_t>(5) != 0};
  }

  struct ellipsis_is_unambiguous {
    static std::string text() {
      return "an ellipsis before other items must stand for at least one axis, as LiteRT always gives it one";
    }
    static finding holds(op_ref<strided_slice> const& op) {
      auto const items = static_cast<int>(op.type(strides).count());
      std::uint32_t const before_last = op->ellipsis_mask & (all_of(items) >> 1);
      return require(before_last == 0 || std::popcount(axis_items(*op, items)) < op.type(input).rank(),
                     "it stands for none");
    }
  };

  using constraints =
      list<moves_integers<input>, is_constant<begin>, is_constant<end>, is_constant<strides>, has_type<begin, i32>,
           has_type<end, i32>, has_type<strides, i32>, picks_the_result<strided_slice>, ellipsis_is_unambiguous>;

  static std::optional<window> picked(op_ref<strided_slice> const& op) {
    auto const found = op->index(op.type(input).shape, constant_values(op, begin), constant_values(op, end),
                                 constant_values(op, strides));
    return found ? std::optional(found->picks) : std::nullopt;
  }

  struct indexed {
    window picks;    // of the input's rank
    integers sizes;  // of the result
  };

  [[nodiscard]] std::optional<indexed> index(shape const& sizes, integers const& firsts, integers const& lasts,
                                             integers const& steps) const {
    int const items = static_cast<int>(steps.size());
    if (items > 31 || firsts.size() != steps.size() || lasts.size() != steps.size()) return std::nullopt;
    std::uint32_t const ellipsis = ellipsis_mask & all_of(items);
    std::uint32_t const takes_axis = axis_items(*this, items);
    int const spare_axes = static_cast<int>(sizes.size()) - std::popcount(takes_axis);
    if (spare_axes < 0 || std::popcount(ellipsis) > 1) return std::nullopt;

    window picks = dense(sizes);
    integers result;
    int axis = 0;
    for (int item = 0; item < items; ++item) {
      auto const is_in = [&](std::uint32_t mask) { return (mask >> item & 1) != 0; };
      for (int whole = 0; is_in(ellipsis) && whole < spare_axes; ++whole) result.push_back(sizes[axis++]);
      if (is_in(new_axis_mask & ~ellipsis)) result.push_back(1);
      if (!is_in(takes_axis)) continue;
      std::int64_t const step = steps[item];
      int const size = sizes[axis];
      bool const backwards = step < 0;
      std::int64_t const first = clamp_bound(is_in(begin_mask) ? (backwards ? -1 : 0) : firsts[item], size, backwards);
      std::int64_t last = clamp_bound(lasts[item] + (end_is_relative ? first : 0), size, backwards);
      if (is_in(end_mask)) last = backwards ? -1 : size;
      if (is_in(shrink_mask)) last = first + (backwards ? -1 : 1);
      if (step == 0 || first < 0 || first >= size || (last - first) * step <= 0) return std::nullopt;
      auto const count = static_cast<int>(ceil_div(std::abs(last - first), std::abs(step)));
      picks = slice(picks, axis++, static_cast<int>(first), count, static_cast<int>(step));
      if (!is_in(shrink_mask)) result.push_back(count);
    }
    result.insert(result.end(), sizes.begin() + axis, sizes.end());
    return indexed{picks, result};
  }

private:
  static std::uint32_t all_of(int items) { return (1U << items) - 1; }
  /// The items that each index one axis of the input.
  static std::uint32_t axis_items(strided_slice const& masks, int items) {
    return ~(masks.ellipsis_mask | masks.new_axis_mask) & all_of(items);
  }

  /// A negative bound counts from the end. Going backwards, a bound may lie just before the first element.
  static std::int64_t clamp_bound(std::int64_t bound, int size, bool backwards) {
    return std::clamp<std::int64_t>(bound < 0 ? bound + size : bound, backwards ? -1 : 0, backwards ? size - 1 : size);
  }
};

}  // namespace npuc::tfl
