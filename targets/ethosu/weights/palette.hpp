// From weights to the indices that the standard format codes. A small index takes few bits, so a palette moves up to 32
// frequent codes to the front; all other codes follow in their own order, starting from a direct offset.
#pragma once

#include <npuc/targets/ethosu/weights/sequence.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <limits>

namespace npuc::ethosu::weights {

inline constexpr int largest_palette = 32;
inline constexpr int largest_direct_offset = 31;
inline constexpr int largest_divisor = 5;  // divisors are powers of two, and are given by their exponent
inline constexpr int largest_quotient = 31;

constexpr int bits_for(int value) { return static_cast<int>(std::bit_width(static_cast<unsigned>(value))); }

struct palette {
  boost::container::static_vector<std::int16_t, largest_palette> codes;  // none, or at least two
  int direct_offset = 0;
  int entry_bits = 2;  // without entries, the width of an uncompressed index

  [[nodiscard]] int size() const { return static_cast<int>(codes.size()); }
  [[nodiscard]] int direct_index(int code) const { return code - direct_offset + size(); }
  [[nodiscard]] int header_bits() const { return 13 + size() * entry_bits; }
  [[nodiscard]] int uncompressed_bits() const { return codes.empty() ? entry_bits : bits_for(size() - 1); }
  /// Indices below this can be left uncompressed.
  [[nodiscard]] int uncompressed_limit() const { return codes.empty() ? 1 << entry_bits : size(); }
  friend bool operator==(palette const&, palette const&) = default;
};

struct code_frequency {
  int code, count;
};

/// The codes that occur, in rising order.
using histogram = boost::container::static_vector<code_frequency, code_count>;

/// A weight's place in a table of `code_count` entries. It is cheaper to compute than the code.
constexpr unsigned slot_of(int weight) { return static_cast<unsigned>(weight) % code_count; }
constexpr unsigned slot_of_code(int code) { return slot_of(code % 2 != 0 ? -(code / 2) : code / 2); }

/// Takes fewer than 65536 weights.
inline histogram histogram_of(sequence_view weights) {
  // Neighbours count in different tables, or a run of zeros would wait for one counter.
  std::array<std::array<std::uint16_t, code_count>, 4> counts{};
  int magnitudes = 0;
  auto const tally = [&](std::size_t at, std::size_t table) {
    ++counts[table][slot_of(weights[at])];
    magnitudes |= std::abs(weights[at]);
  };
  std::size_t at = 0;
  for (; at + 4 <= weights.size(); at += 4) {
    tally(at, 0);
    tally(at + 1, 1);
    tally(at + 2, 2);
    tally(at + 3, 3);
  }
  for (; at < weights.size(); ++at) tally(at, 0);
  ensure(magnitudes <= largest_weight, "weights are within -255..255");

  histogram found(code_count, boost::container::default_init);
  std::size_t distinct = 0;
  for (int code = 0; code <= code_of(-magnitudes); code += code == 0 ? 2 : 1) {
    unsigned const slot = slot_of_code(code);
    found[distinct] = {code, counts[0][slot] + counts[1][slot] + counts[2][slot] + counts[3][slot]};
    distinct += found[distinct].count != 0 ? 1 : 0;
  }
  found.resize(distinct);
  return found;
}

/// The index of each code of `found`, by slot.
using index_table = std::array<std::uint16_t, code_count>;

inline index_table indices_of(palette const& chosen, std::span<code_frequency const> found) {
  index_table indices{};
  for (auto const [code, count] : found) indices[slot_of_code(code)] = chosen.direct_index(code);
  for (int index = chosen.size(); index-- > 0;) indices[slot_of_code(chosen.codes[index])] = index;
  return indices;
}

struct costed_palette {
  palette chosen;
  int index_bits = 0;  // of all the weights, if one divisor had to serve them

  [[nodiscard]] int bits() const { return chosen.header_bits() + index_bits; }
};

namespace detail {

/// The palette of `entries`, with the tightest offset and width for the rest of `found`.
inline costed_palette try_palette(std::span<code_frequency const> entries, std::span<code_frequency const> found) {
  palette made;
  std::array<bool, code_count> listed{};
  int widest = entries.empty() ? found.back().code : 0;
  for (auto const [code, count] : entries) {
    made.codes.push_back(static_cast<std::int16_t>(code));
    listed[code] = true;
    widest = std::max(widest, code);
  }
  if (made.size() == 1) made.codes.push_back(made.codes.front());
  auto const first_direct = std::ranges::find_if(found, [&](code_frequency f) { return !listed[f.code]; });
  if (first_direct != found.end()) made.direct_offset = std::min(first_direct->code, largest_direct_offset);
  made.entry_bits = std::max(2, bits_for(entries.empty() ? widest - made.direct_offset : widest));

  int total = 0;
  int last_index = 0;
  std::array<int, largest_divisor + 1> quotients{};
  auto const add = [&](int index, int count) {
    total += count;
    last_index = index;
#pragma GCC unroll 6
    for (int divisor = 0; divisor <= largest_divisor; ++divisor) quotients[divisor] += count * (index >> divisor);
  };
  for (int index = 0; auto const [code, count] : entries) add(index++, count);
  for (auto const [code, count] : found)
    if (!listed[code]) add(made.direct_index(code), count);
  if (last_index >= code_count) return {made, std::numeric_limits<int>::max() / 2};

  int bits =
      last_index < made.uncompressed_limit() ? total * made.uncompressed_bits() : std::numeric_limits<int>::max();
  for (int divisor = 0; divisor <= largest_divisor; ++divisor)
    bits = std::min(bits, total * (1 + divisor) + quotients[divisor]);
  return {made, bits};
}

}  // namespace detail

/// The cheapest of no palette and the 2, 4, 8, 16 and 32 most frequent codes.
inline costed_palette choose_palette(std::span<code_frequency const> found) {
  if (found.empty()) return {};
  costed_palette best = detail::try_palette({}, found);
  std::array<code_frequency, largest_palette> ranking{};
  std::span const ranked(ranking.data(), std::min(found.size(), ranking.size()));
  std::partial_sort_copy(
      found.begin(), found.end(), ranked.begin(), ranked.end(),
      [](code_frequency a, code_frequency b) { return a.count * code_count - a.code > b.count * code_count - b.code; });
  for (std::size_t size = 2; size / 2 < std::max<std::size_t>(ranked.size(), 2); size *= 2) {
    costed_palette const other = detail::try_palette(ranked.first(std::min(size, ranked.size())), found);
    if (other.bits() < best.bits()) best = other;
  }
  return best;
}

}  // namespace npuc::ethosu::weights
