// What each weight costs under one palette, in each of the ways that a slice can code its indices.
// The costs are short arrays of fixed length, so that all codings are weighed in one vector instruction.
#pragma once

#include <npuc/targets/ethosu/weights/palette.hpp>

#include <array>
#include <cstdint>

namespace npuc::ethosu::weights {

/// An index is a quotient in unary and `divisor` bits of remainder.
struct index_coding {
  enum kind : std::uint8_t {
    rice,          // quotient q takes q + 1 bits
    truncated,     // no quotient is above 2, which then takes 2 bits
    uncompressed,  // there are only remainders
  };
  kind form = rice;
  int divisor = 0;
};

/// The six divisors, no compression, and truncation at the one divisor where it is likeliest to help.
inline constexpr int coding_count = 8;
using coding_costs = std::array<std::int16_t, coding_count>;

/// The cost of an index that a coding cannot hold: more than any 16 real costs together, yet 32 of them fit a lane.
inline constexpr std::int16_t impossible_bits = 960;

constexpr std::int16_t cost_bits(index_coding coding, int index) {
  int const quotient = index >> coding.divisor;
  if (quotient > (coding.form == index_coding::truncated ? 2 : largest_quotient)) return impossible_bits;
  return static_cast<std::int16_t>(coding.divisor + 1 +
                                   (coding.form == index_coding::truncated ? std::min(quotient, 1) : quotient));
}

inline constexpr auto rice_costs = [] {
  std::array<coding_costs, code_count> costs{};
  for (int index = 0; index < code_count; ++index)
    for (int divisor = 0; divisor <= largest_divisor; ++divisor)
      costs[index][divisor] = cost_bits({index_coding::rice, divisor}, index);
  return costs;
}();

inline void add_to(coding_costs& sum, coding_costs const& more) {
  coding_costs const copy = more;
  for (int k = 0; k < coding_count; ++k) sum[k] = static_cast<std::int16_t>(sum[k] + copy[k]);
}

/// Covers the weights of `found`. With `zero_runs`, `found` has no zero, and a zero costs nothing here.
struct alphabet {
  palette header;
  bool zero_runs;
  index_table indices;
  std::array<index_coding, coding_count> codings;
  alignas(16) std::array<coding_costs, code_count> costs;  // by slot; only those of `found` and of zero are set

  alphabet(palette const& chosen, std::span<code_frequency const> found, bool zero_runs)
      : header(chosen), zero_runs(zero_runs), indices(indices_of(chosen, found)) {
    constexpr int uncompressed = largest_divisor + 1;
    constexpr int truncated = uncompressed + 1;
    for (int divisor = 0; divisor <= largest_divisor; ++divisor) codings[divisor] = {index_coding::rice, divisor};
    codings[uncompressed] = {index_coding::uncompressed, header.uncompressed_bits()};
    codings[truncated] = {index_coding::truncated, truncating_divisor(found)};
    costs[0] = {};
    for (auto const [code, count] : found) {
      int const index = indices[slot_of_code(code)];
      coding_costs& cost = costs[slot_of_code(code)] = rice_costs[index];
      cost[uncompressed] = index < header.uncompressed_limit()
                               ? static_cast<std::int16_t>(codings[uncompressed].divisor)
                               : impossible_bits;
      cost[truncated] = cost_bits(codings[truncated], index);
    }
  }

private:
  /// The smallest divisor at which nearly all indices could be truncated.
  [[nodiscard]] int truncating_divisor(std::span<code_frequency const> found) const {
    std::array<int, 10> needing{};
    int total = 0;
    for (auto const [code, count] : found) {
      needing[bits_for(indices[slot_of_code(code)] / 3)] += count;
      total += count;
    }
    int divisor = 0;
    for (int left = total - needing[0]; divisor < largest_divisor && left > total / 64;) left -= needing[++divisor];
    return divisor;
  }
};

}  // namespace npuc::ethosu::weights
