// The format of U85's fast decoder: a 32-byte header, then 2, 4 or 8 bits for every weight. The two narrow widths are
// indices into a table in the header; the wide one is the weight plus an adjustment, as an int8.
#pragma once

#include <npuc/targets/ethosu/weights/bit_writer.hpp>
#include <npuc/targets/ethosu/weights/palette.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

namespace npuc::ethosu::weights {

/// As much about a set of weights as the fast format needs to know.
class value_set {
public:
  static constexpr std::size_t largest_table = 16;

  void add(int weight) {
    lowest_ = std::min(lowest_, weight);
    highest_ = std::max(highest_, weight);
    if (!fits_table() || places_[slot_of(weight)] != 0) return;
    table_.push_back(static_cast<std::int16_t>(weight));
    places_[slot_of(weight)] = static_cast<std::uint8_t>(table_.size());
  }

  [[nodiscard]] bool is_legal() const { return lowest_ >= -largest_weight && highest_ <= largest_weight; }
  [[nodiscard]] bool fits_table() const { return table_.size() <= largest_table; }
  [[nodiscard]] bool fits_byte() const { return highest_ - lowest_ <= 255; }
  /// The narrowest width that holds the set, or 0 if none does.
  [[nodiscard]] int fast_bits() const { return table_.size() <= 4 ? 2 : fits_table() ? 4 : fits_byte() ? 8 : 0; }
  /// The least that brings all weights into -128..127.
  [[nodiscard]] int adjustment() const { return lowest_ < -128 ? -128 - lowest_ : std::min(127 - highest_, 0); }
  [[nodiscard]] sequence_view table() const { return {table_.data(), table_.size()}; }
  [[nodiscard]] int index_of(int weight) const { return places_[slot_of(weight)] - 1; }

private:
  boost::container::static_vector<std::int16_t, largest_table + 1> table_;  // in order of appearance
  std::array<std::uint8_t, code_count> places_{};                           // by slot, counted from 1
  int lowest_ = largest_weight, highest_ = -largest_weight;
};

/// Appends the stream of a sequence, at the narrowest width that holds it. Sparse weights cannot use a table.
inline void append_fast_stream(bytes& out, sequence_view weights, bool sparse) {
  constexpr int header_bytes = 32;  // and the unit of the stream's length
  constexpr int adjustment_byte = 13;
  value_set values;
  for (int const weight : weights) values.add(weight);
  int const bits = sparse ? 8 : values.fast_bits();
  ensure(values.is_legal() && bits != 0 && (bits < 8 || values.fits_byte()), "the fast format can hold the weights");

  std::size_t const start = out.size();
  std::size_t const end = start + header_bytes + round_up(ceil_div(weights.size() * bits, 8), header_bytes);
  out.resize(end + bit_writer::slack_bytes);
  std::uint8_t* body = &out[start + header_bytes];
  if (bits == 8) {
    int const adjustment = values.adjustment();
    out[start] = 1;
    out[start + adjustment_byte] = static_cast<std::uint8_t>(adjustment);
    for (int const weight : weights) *body++ = static_cast<std::uint8_t>(weight + adjustment);
  } else {
    out[start] = bits == 2 ? 2 : 0;
    bit_writer table(&out[start + adjustment_byte + 1]);
    for (int const weight : values.table()) table.put(code_of(weight), 9);
    bit_writer indices(body);
    for (int const weight : weights) indices.put(values.index_of(weight), bits);
  }
  out.resize(end);
}

}  // namespace npuc::ethosu::weights
