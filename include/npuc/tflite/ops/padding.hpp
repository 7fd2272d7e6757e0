// TFLite's SAME and VALID padding. A front end that states its padding adds that to VALID.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/tflite/ops/common.hpp>

namespace npuc::tfl {

struct sliding {
  bool valid = false;  // else SAME
  int stride_y = 1, stride_x = 1;
  int dilation_y = 1, dilation_x = 1;
  int top = 0, bottom = 0, left = 0, right = 0;
  NPUC_ATTRIBUTES(valid, stride_y, stride_x, dilation_y, dilation_x, top, bottom, left, right)

  /// Convolutions and pools all begin their options with these. `dilation_id` is that of the width's factor.
  static sliding read(tflite::table options, std::optional<int> dilation_id = {}) {
    return {options.get<std::int8_t>(0) == 1, options.get<std::int32_t>(2), options.get<std::int32_t>(1),
            dilation_id ? options.get<std::int32_t>(*dilation_id + 1, 1) : 1,
            dilation_id ? options.get<std::int32_t>(*dilation_id, 1) : 1};
  }

  /// How many windows there are along an axis of this size, and along each axis of an image.
  [[nodiscard]] std::int64_t outputs(std::int64_t size, nn::sliding_axis const& along, int after = 0) const {
    if (!valid) return ceil_div<std::int64_t>(size, along.stride);
    return (along.pad + size + after - along.dilated() + along.stride) / along.stride;
  }
  [[nodiscard]] std::int64_t rows(tensor_type const& input, int taps) const {
    return outputs(input.shape[1], {taps, stride_y, dilation_y, top}, bottom);
  }
  [[nodiscard]] std::int64_t columns(tensor_type const& input, int taps) const {
    return outputs(input.shape[2], {taps, stride_x, dilation_x, left}, right);
  }

  [[nodiscard]] nn::sliding_axis y(tensor_type const& input, int taps) const {
    return axis(input.shape[1], {taps, stride_y, dilation_y, top}, rows(input, taps));
  }
  [[nodiscard]] nn::sliding_axis x(tensor_type const& input, int taps) const {
    return axis(input.shape[2], {taps, stride_x, dilation_x, left}, columns(input, taps));
  }

private:
  /// What cannot matter is set to 1, so that no hardware limit applies to it.
  [[nodiscard]] nn::sliding_axis axis(int size, nn::sliding_axis along, std::int64_t count) const {
    if (along.taps == 1) along.dilation = 1;
    if (!valid)
      along.pad =
          static_cast<int>(std::min<std::int64_t>(along.overhang(size, static_cast<int>(count)) / 2, INT32_MAX));
    // One tap that skips part of the input keeps a stride, or it would pass for elementwise.
    if (count == 1) along.stride = along.taps == 1 && size > 1 ? 2 : 1;
    return along;
  }
};

struct slides_forward {
  static std::string text() { return "strides and dilations must be positive"; }
  static finding holds(auto const& op) {
    sliding const& by = op->window;
    int const least = std::min({by.stride_y, by.stride_x, by.dilation_y, by.dilation_x});
    return require(least > 0, "one is {}", least);
  }
};

}  // namespace npuc::tfl
