// A channel's scale record: 10 bytes with its bias, multiplier and shift. Only the widths differ between layouts.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/weights/view.hpp>

#include <array>
#include <cstdint>

namespace npuc::ethosu::weights {

inline constexpr int scale_record_bytes = 10;

/// The fields follow each other, each in whole bytes.
struct record_layout {
  int bias_bits = 0, multiplier_bits = 0;
};

inline void append_record(bytes& out, channel_scale const& scale, record_layout layout) {
  std::int64_t const limit = std::int64_t{1} << (layout.bias_bits - 1);
  if (scale.bias < -limit || scale.bias >= limit)
    refuse("a bias must fit the NPU's {} bits, but one is {}; quantise the layer with a larger input or weight scale",
           layout.bias_bits, scale.bias);
  if (std::uint64_t{scale.multiplier} >> layout.multiplier_bits != 0)
    refuse("a channel's multiplier must fit the NPU's {} bits, but one is {}; narrow it", layout.multiplier_bits,
           scale.multiplier);
  ensure(scale.shift >= 0 && scale.shift < 64, "a channel's shift fits its record");
  std::array<std::uint8_t, 16> record{};  // each field overwrites the excess of the one before
  int const multiplier_at = layout.bias_bits / 8;
  store(record.data(), scale.bias);
  store(&record[multiplier_at], std::uint64_t{scale.multiplier});
  record[multiplier_at + (layout.multiplier_bits + 7) / 8] = static_cast<std::uint8_t>(scale.shift);
  append(out, byte_view(record).first(scale_record_bytes));
}

}  // namespace npuc::ethosu::weights
