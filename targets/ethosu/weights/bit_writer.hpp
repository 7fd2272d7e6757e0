// Fields packed from bit 0 of each byte upwards, least significant bit first.
#pragma once

#include <npuc/base/bytes.hpp>

#include <cstdint>

namespace npuc::ethosu::weights {

/// Writes into memory that the caller has reserved, without a branch. It may touch `slack_bytes` past the last field.
class bit_writer {
public:
  static constexpr int slack_bytes = 8;

  /// Carries on after the first `bits` bits of `buffer`. The rest of a byte that they end in must be zero.
  explicit bit_writer(std::uint8_t* buffer, std::int64_t bits = 0)
      : next_(buffer + bits / 8), pending_(bits % 8 != 0 ? *next_ : 0), pending_bits_(bits % 8) {}

  /// `value` fits `width` bits, which are at most 56.
  void put(std::uint64_t value, unsigned width) {
    pending_ |= value << pending_bits_;
    pending_bits_ += width;
    store(next_, pending_);
    next_ += pending_bits_ / 8;
    pending_ >>= pending_bits_ & ~7U;
    pending_bits_ %= 8;
  }

  [[nodiscard]] std::int64_t bits_from(std::uint8_t const* buffer) const {
    return (next_ - buffer) * 8 + pending_bits_;
  }

private:
  std::uint8_t* next_;
  std::uint64_t pending_;
  unsigned pending_bits_;
};

}  // namespace npuc::ethosu::weights
