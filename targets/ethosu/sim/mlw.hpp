// Decodes MLW, the bitstream that holds the weights of every Ethos-U.
//
// A stream is a run of slices. A slice codes weights as indices into a palette or beyond it, and may code the runs of
// zeros between them apart. Both are Golomb-Rice coded: the quotients travel in unary, in chunks of fixed size, and the
// remainders of those that finish in one round follow in the next. Bits fill each byte from bit 0.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/result.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace npuc::ethosu::sim {

class bit_reader {
public:
  explicit bit_reader(byte_view data) : data_(data) {}

  [[nodiscard]] std::size_t bits_left() const { return 8 * data_.size() - position_; }

  /// At most 24 bits.
  int take(int count) {
    if (static_cast<std::size_t>(count) > bits_left())
      refuse("the weight stream is cut short at {} bytes", data_.size());
    std::size_t const first = position_ / 8;
    std::uint32_t window = 0;
    if (first + sizeof window <= data_.size())
      window = load<std::uint32_t>(&data_[first]);
    else
      for (std::size_t i = first; i < data_.size(); ++i) window |= std::uint32_t{data_[i]} << 8 * (i - first);
    window >>= position_ % 8;
    position_ += static_cast<std::size_t>(count);
    return static_cast<int>(window & ((1U << count) - 1));
  }

private:
  byte_view data_;
  std::size_t position_ = 0;
};

/// A code is twice the magnitude, plus 1 for a negative weight.
constexpr std::int16_t weight_of_code(int code) {
  return static_cast<std::int16_t>(code % 2 == 0 ? code / 2 : -(code / 2));
}

namespace detail {

class mlw_decoder {
public:
  explicit mlw_decoder(byte_view stream) : in_(stream) {}

  std::vector<std::int16_t> decode() && {
    while (read_header()) {
      read_body();
      expand();
    }
    while (in_.bits_left() != 0)
      if (in_.take(1) == 0) refuse("the weight stream goes on after its end marker");
    return std::move(weights_);
  }

private:
  static constexpr int runs_off = 6, end_marker = 7, uncompressed = 7, most_quotient = 31, most_code = 511;

  /// The indices or the runs of a slice: first their quotients, later completed by their remainders.
  struct lane {
    int remainder_bits = 0;
    std::size_t count = 0, completed = 0;
    std::vector<int> values;  // may run past `count`, with the quotients that pad the last chunk
    int partial = 0;

    void restart(std::size_t new_count) {
      count = new_count;
      completed = 0;
      partial = 0;
      values.clear();
    }
    void step(int size, bool finishes) {
      partial += size;
      if (finishes) values.push_back(std::exchange(partial, 0));
    }
    void complete(std::size_t end, bit_reader& in) {
      for (; completed < std::min(end, count); ++completed)
        values[completed] = values[completed] << remainder_bits | in.take(remainder_bits);
    }
  };

  bool read_header() {
    int const run_bits = in_.take(3);
    if (run_bits == end_marker) return false;
    auto const count = static_cast<std::size_t>(in_.take(15)) + 1;
    int const index_bits = in_.take(3);
    truncated_ = in_.take(1) != 0;
    new_palette_ = in_.take(1) != 0;
    bool const has_runs = run_bits != runs_off;
    if ((has_runs && run_bits > 3) || index_bits == 6 || count > 32767)
      refuse("a weight slice has the illegal header ZDIV {}, WDIV {}, length {}", run_bits, index_bits, count);
    if (!new_palette_ && (weights_.empty() || has_runs != (runs_.count != 0)))
      refuse("a weight slice lacks a new palette, though it is the first or turns zero runs on or off");
    if (new_palette_) read_palette();

    compressed_ = index_bits != uncompressed;
    int const plain_bits = palette_size_ > 0 ? static_cast<int>(std::bit_width(palette_size_ - 1U)) : entry_bits_;
    indices_.remainder_bits = compressed_ ? index_bits : plain_bits;
    indices_.restart(count);
    runs_.remainder_bits = run_bits;
    runs_.restart(has_runs ? count + (new_palette_ ? 1 : 0) : 0);
    return true;
  }

  void read_palette() {
    direct_offset_ = in_.take(5);
    palette_size_ = in_.take(5);
    if (palette_size_ != 0) ++palette_size_;
    entry_bits_ = in_.take(3) + 2;
    std::generate_n(palette_.begin(), palette_size_, [&] { return in_.take(entry_bits_); });
  }

  void read_body() {
    constexpr int index_steps = 12;
    int const run_steps = runs_.remainder_bits == 3 ? 8 : 12;
    for (bool more = true; more;) {
      std::size_t const indices = indices_.values.size(), runs = runs_.values.size();
      bool const reads_indices = indices < indices_.count && (runs_.count == 0 || indices < runs + 8);
      bool const reads_runs = runs < runs_.count && indices >= runs;
      more = reads_indices || reads_runs;

      int const nonzero_steps = reads_indices && compressed_ ? in_.take(index_steps) : 0;
      if (reads_runs)
        for (int ones = in_.take(run_steps), i = 0; i < run_steps; ++i, ones >>= 1)
          runs_.step(ones & 1, (ones & 1) == 0);
      if (reads_indices && compressed_) {
        int double_steps = in_.take(std::popcount(static_cast<unsigned>(nonzero_steps)));
        for (int i = 0; i < index_steps; ++i) {
          int const nonzero = nonzero_steps >> i & 1, size = nonzero + (nonzero & double_steps);
          double_steps >>= nonzero;
          indices_.step(size, size < 2 || truncated_);
        }
      } else if (reads_indices) {
        indices_.values.resize(indices + (indices_.remainder_bits > 5 ? 8 : 12));
      }
      indices_.complete(indices, in_);
      runs_.complete(runs, in_);
    }
    if (indices_.completed != indices_.count || runs_.completed != runs_.count)
      refuse("a weight slice ends with its indices and its zero runs out of step");
  }

  void expand() {
    auto run = runs_.values.begin();
    auto const add_zeros = [&] {
      if (runs_.count != 0) weights_.resize(weights_.size() + static_cast<std::size_t>(*run++));
    };
    if (new_palette_) add_zeros();
    for (int const index : std::span(indices_.values).first(indices_.count)) {
      int const code =
          index < palette_size_ ? palette_[static_cast<std::size_t>(index)] : index - palette_size_ + direct_offset_;
      if (std::max(index, code) > most_code || index >> indices_.remainder_bits > most_quotient)
        refuse("the weight index {} is out of range for its slice", index);
      weights_.push_back(weight_of_code(code));
      add_zeros();
    }
  }

  bit_reader in_;
  std::vector<std::int16_t> weights_;
  lane indices_, runs_;
  bool truncated_ = false, new_palette_ = false, compressed_ = false;
  std::array<int, 32> palette_{};
  int palette_size_ = 0, entry_bits_ = 0, direct_offset_ = 0;
};

}  // namespace detail

/// The weights in the order of the stream, padding included. Refuses a stream that breaks a rule of the format.
inline std::vector<std::int16_t> decode_mlw(byte_view stream) {
  if (stream.size() % 16 != 0) refuse("the weight stream has {} bytes, not a multiple of 16", stream.size());
  return detail::mlw_decoder(stream).decode();
}

}  // namespace npuc::ethosu::sim
