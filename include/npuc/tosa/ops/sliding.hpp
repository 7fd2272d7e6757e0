// The attributes of a window that slides over the axes between the batch and the channels.
#pragma once

#include <npuc/tosa/ops/common.hpp>

namespace npuc::tosa {

/// TOSA's limit for taps, strides and padding, at level 8K.
inline constexpr int most_steps = 8192;

struct sliding {
  per_axis<int> pad, stride, dilation;  // `pad` has the two ends of each axis
  NPUC_ATTRIBUTES(pad, stride, dilation)

  /// `axis` counts from the first that slides.
  [[nodiscard]] nn::sliding_axis along(int axis, int taps) const {
    return {taps, stride[axis], dilation[axis], pad[2 * axis]};
  }
  [[nodiscard]] std::int64_t outputs(int axis, int taps, std::int64_t inputs) const {
    std::int64_t const travel = inputs + pad[2 * axis] + pad[2 * axis + 1] - along(axis, taps).dilated();
    return travel < 0 ? 0 : travel / stride[axis] + 1;
  }
};

inline finding has_numbers(per_axis<int> const& numbers, std::string_view name, std::size_t count, int least) {
  auto const fits = [&](int number) { return number >= least && number <= most_steps; };
  return require(numbers.size() == count && std::ranges::all_of(numbers, fits), "the {} is [{}]", name,
                 fmt::join(numbers, ", "));
}

/// For an operator with the attribute `window`.
template <int Axes, int LeastPad = 0> struct slides {
  static std::string text() {
    return fmt::format("each of {0} axes must have a stride and a dilation of 1..{1}, and two pads of {2}..{1}", Axes,
                       most_steps, LeastPad);
  }
  static finding holds(auto const& op) {
    sliding const& given = op->window;
    for (finding const& each :
         {has_numbers(given.pad, "padding", 2 * Axes, LeastPad), has_numbers(given.stride, "stride", Axes, 1),
          has_numbers(given.dilation, "dilation", Axes, 1)})
      if (!each.holds) return each;
    return {};
  }
};

}  // namespace npuc::tosa
