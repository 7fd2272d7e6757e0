// What happens to a value on its way out: bias, scale, zero point, clamp and table.
#pragma once

#include <npuc/targets/ethosu/sim/weights.hpp>

#include <algorithm>

namespace npuc::ethosu::sim {

/// A feature map in dense NHWC order, wide enough for any intermediate value.
using values = std::vector<std::int64_t>;

/// A `scaling`, ready to apply.
class scaler {
public:
  explicit scaler(scaling const& by) : multiplier_(by.multiplier), shift_(by.shift) {
    std::int64_t const half = by.shift > 0 ? std::int64_t{1} << (by.shift - 1) : 0;
    std::int64_t const nudge = by.shift > 31 - by.lift ? std::int64_t{1} << 30 >> by.lift : 0;
    switch (by.round) {
    case round_mode::twice: rounding_ = {half + nudge, half - nudge}; break;
    case round_mode::natural: rounding_ = {half, half}; break;
    case round_mode::twice_up: rounding_ = {half + nudge, half + nudge}; break;
    case round_mode::symmetric: rounding_ = {half, std::max<std::int64_t>(half - 1, 0)}; break;
    case round_mode::to_zero: rounding_ = {0, half == 0 ? 0 : half - 1 + half}; break;
    case round_mode::to_lower: break;
    }
  }

  /// The product can pass 64 bits. A result too large for any output is cut to one that still is.
  std::int64_t operator()(std::int64_t value) const {
    __extension__ using wide = __int128;
    constexpr wide limit = wide{1} << 62;
    wide const scaled = (wide{value} * multiplier_ + rounding_[value < 0 ? 1 : 0]) >> shift_;
    return static_cast<std::int64_t>(std::clamp(scaled, -limit, limit));
  }

private:
  std::int64_t multiplier_;
  int shift_;
  std::array<std::int64_t, 2> rounding_{};  // for a value that is not negative, and for one that is
};

constexpr bool is_identity(scaling const& by) { return by.multiplier == std::uint64_t{1} << by.shift; }

inline void check_range(std::span<std::int64_t const> numbers, std::int64_t least, std::int64_t most,
                        std::string_view what) {
  auto const found =
      std::ranges::find_if(numbers, [&](std::int64_t number) { return number < least || number > most; });
  if (found != numbers.end())
    refuse("{} is {}, outside {}..{}; what happens then is not established", what, *found, least, most);
}

inline void check_width(std::span<std::int64_t const> numbers, int bits, std::string_view what) {
  check_range(numbers, -(std::int64_t{1} << (bits - 1)), (std::int64_t{1} << (bits - 1)) - 1, what);
}

/// Adds each channel's bias and applies its scale, or else applies the operation's one scale.
inline void apply_scales(operation const& op, std::span<record const> records, int accumulator_bits, values& sums) {
  if (records.empty()) {
    if (!is_identity(op.ofm_scale) || op.ofm_scale.shift != 0)
      std::ranges::transform(sums, sums.begin(), scaler(op.ofm_scale));
    return;
  }
  std::vector<scaler> scalers;
  scalers.reserve(records.size());
  for (record const& channel : records)
    scalers.emplace_back(scaling{channel.multiplier, channel.shift, op.ofm_scale.round, op.ofm_scale.lift});
  for (std::size_t first = 0; first < sums.size(); first += records.size()) {
    auto const pixel = std::span(sums).subspan(first, records.size());
    for (std::size_t c = 0; c < pixel.size(); ++c) pixel[c] += records[c].bias;
    check_width(pixel, accumulator_bits, "an accumulator with its bias");
    for (std::size_t c = 0; c < pixel.size(); ++c) pixel[c] = scalers[c](pixel[c]);
  }
}

/// Reads a table of 512 pairs of base and slope, keeping the `fraction_bits` that lie between two entries.
inline std::int64_t interpolate(std::uint8_t const* table, std::int64_t value, int fraction_bits) {
  std::uint8_t const* const entry = table + 4 * ((value >> fraction_bits) + 256);
  return (std::int64_t{load<std::int16_t>(entry)} << fraction_bits) +
         load<std::int16_t>(entry + 2) * (value & ((1 << fraction_bits) - 1));
}

inline void apply_table(operation const& op, std::uint8_t const* table, values& results) {
  element_type const input = table_input_of(op), output = op.ofm.type;
  check_range(results, lowest(input), highest(input), "a table's input");
  if (size_bytes(input) == 1) {
    for (std::int64_t& value : results) value = load(output, table + (value - lowest(input)) * size_bytes(output));
  } else if (output == element_type::i32) {
    for (std::int64_t& value : results) value = interpolate(table, value, 7);
  } else {
    for (std::int64_t& value : results) value = (interpolate(table, value, 7) + 64) >> 7;
    check_width(results, 16, "an interpolated value");
  }
}

inline void apply_clamp(std::int64_t least, std::int64_t most, values& results) {
  for (std::int64_t& value : results) value = std::clamp(value, least, most);
}

/// A family's tanh or sigmoid, of a value in units of 1/12288. It may use the operation's table.
using curve = std::int64_t (*)(activation function, std::uint8_t const* table, std::int64_t value);

/// Takes scaled values to the elements of the OFM. Those of 8 or 16 bits that are not clamped wrap when they are
/// stored.
inline void activate(operation const& op, std::uint8_t const* table, curve smooth, values& results) {
  if (op.ofm.zero_point != 0)
    for (std::int64_t& value : results) value += op.ofm.zero_point;
  if (op.function == activation::tanh || op.function == activation::sigmoid) {
    for (std::int64_t& value : results) value = smooth(op.function, table, value);
  }
  if (is_clamped(op)) apply_clamp(op.clamp_min, op.clamp_max, results);
  if (op.function == activation::table) apply_table(op, table, results);
  if (op.ofm.type == element_type::i32) check_width(results, 32, "a 32-bit result");
}

}  // namespace npuc::ethosu::sim
