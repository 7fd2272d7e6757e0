// The constants of one convolution, as the encoder takes them.
#pragma once

#include <npuc/base/element_type.hpp>

#include <cstdint>

namespace npuc::ethosu {

/// `W[o][y][x][i]`, with the weight zero point already subtracted. Depthwise weights have one input.
/// A slice of the output channels is a view with another `data`, and a flipped kernel one with negative strides.
struct weight_view {
  std::uint8_t const* data = nullptr;
  element_type type = element_type::i8;  // i8, or i16 within -255..255
  int outputs = 0, height = 0, width = 0, inputs = 0;
  std::int64_t stride_o = 0, stride_y = 0, stride_x = 0, stride_i = 0;  // elements

  [[nodiscard]] std::int64_t count() const { return std::int64_t{outputs} * height * width * inputs; }
  [[nodiscard]] std::int64_t offset(int o, int y, int x, int i) const {
    return o * stride_o + y * stride_y + x * stride_x + i * stride_i;
  }
  [[nodiscard]] std::int16_t at(std::int64_t offset) const {
    return type == element_type::i8 ? std::int16_t{load<std::int8_t>(data + offset)}
                                    : load<std::int16_t>(data + 2 * offset);
  }
};

/// An output channel is `(accumulator + bias) * multiplier >> shift`.
struct channel_scale {
  std::int64_t bias = 0;
  std::uint32_t multiplier = 0;
  int shift = 0;
};

}  // namespace npuc::ethosu
