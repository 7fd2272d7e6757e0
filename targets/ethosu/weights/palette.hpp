// From weights to the indices that the standard format codes. A small index takes few bits, so a palette moves up to 32
// frequent codes to the front; all other codes follow in their own order, starting from a direct offset.
#pragma once

#include <npuc/targets/ethosu/weights/sequence.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace npuc::ethosu::weights {

inline constexpr int largest_palette = 32;
inline constexpr int largest_direct_offset = 31;
inline constexpr int largest_divisor = 5;  // divisors are powers of two, and are given by their exponent
inline constexpr int largest_quotient = 31;

constexpr int bits_for(int value) { return static_cast<int>(std::bit_width(static_cast<unsigned>(value))); }

struct palette {
  using entries = boost::container::static_vector<std::int16_t, largest_palette>;

  entries codes;  // none, or at least two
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
using histogram = std::vector<code_frequency>;

inline int zeros_in(histogram const& found) { return found.front().code == 0 ? found.front().count : 0; }
inline std::span<code_frequency const> without_zero(histogram const& found) {
  return std::span(found).subspan(found.front().code == 0 ? 1 : 0);
}

/// A weight's place in a table of `code_count` entries. It is cheaper to compute than the code.
constexpr unsigned slot_of(int weight) { return static_cast<unsigned>(weight) % code_count; }
constexpr unsigned slot_of_code(int code) { return slot_of(code % 2 != 0 ? -(code / 2) : code / 2); }

/// Takes fewer than 32768 weights.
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

  histogram found(code_of(-magnitudes) + 1);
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

/// Costs palettes for one histogram, in time that depends on their size and hardly on the histogram's.
class palette_judge {
public:
  explicit palette_judge(std::span<code_frequency const> found) : found_(found) {
    for (auto const [code, count] : found) at_least_[code] = count;
    for (int code = found.back().code; code > 0; --code) at_least_[code - 1] += at_least_[code];
  }

  /// The palette of `entries`, with the tightest offset and width. Nothing if an index would be too large.
  [[nodiscard]] std::optional<costed_palette> cost(palette::entries const& entries) const {
    palette made{.codes = entries};
    if (made.size() == 1) made.codes.push_back(entries.front());
    std::bitset<code_count> listed;
    for (int const code : entries) listed[code] = true;
    auto const is_direct = [&](code_frequency some) { return !listed[some.code]; };
    auto const first_direct = std::find_if(found_.begin(), found_.end(), is_direct);
    bool const all_listed = first_direct == found_.end();
    if (!all_listed) {
      made.direct_offset = std::min(first_direct->code, largest_direct_offset);
      if (made.direct_index(std::find_if(found_.rbegin(), found_.rend(), is_direct)->code) >= code_count) return {};
    }
    int const widest = entries.empty() ? made.direct_index(found_.back().code) : std::ranges::max(entries);
    made.entry_bits = std::max(2, bits_for(widest));

    int bits = rice_bits(made, largest_divisor);
    for (int divisor = largest_divisor - 1; divisor >= 0; --divisor) {  // the cost is convex in the divisor
      int const next = rice_bits(made, divisor);
      if (next > bits) break;
      bits = next;
    }
    if (entries.empty() || all_listed) bits = std::min(bits, at_least_[0] * made.uncompressed_bits());
    return costed_palette{made, bits};
  }

private:
  /// Takes every code as direct, where each multiple of the divisor that it reaches costs a bit; then mends the
  /// entries.
  [[nodiscard]] int rice_bits(palette const& made, int divisor) const {
    int bits = at_least_[0] * (1 + divisor);
    for (int code = (1 << divisor) - made.direct_index(0); code <= found_.back().code; code += 1 << divisor)
      bits += at_least_[std::max(code, 0)];
    for (int index = 0; index < made.size(); ++index) {
      int const code = made.codes[index];
      int const count = index > 0 && code == made.codes[0] ? 0 : at_least_[code] - at_least_[code + 1];
      bits += count * ((index >> divisor) - (std::max(made.direct_index(code), 0) >> divisor));
    }
    return bits;
  }

  std::span<code_frequency const> found_;
  std::array<int, code_count + 1> at_least_{};  // how many weights have this code or a larger one
};

/// Up to 32 codes, the most frequent first, and the smaller first among equals.
inline palette::entries most_frequent(std::span<code_frequency const> found) {
  boost::container::static_vector<int, code_count> keys;
  for (auto const [code, count] : found) keys.push_back(code - count * code_count);
  auto const end = keys.begin() + std::min<int>(largest_palette, static_cast<int>(keys.size()));
  std::nth_element(keys.begin(), end, keys.end());
  std::sort(keys.begin(), end);
  palette::entries ranked;
  for (auto key = keys.begin(); key != end; ++key) ranked.push_back(static_cast<std::int16_t>(*key & (code_count - 1)));
  return ranked;
}

}  // namespace detail

/// The cheapest of no palette, the 2, 4, 8, 16 and 32 most frequent codes, and `loaded`, which needs no header.
inline costed_palette choose_palette(std::span<code_frequency const> found, palette const* loaded = nullptr) {
  if (found.empty()) return {};
  detail::palette_judge const judge(found);
  costed_palette best = *judge.cost({});  // without entries, every index fits
  palette::entries const ranked = detail::most_frequent(found);
  for (int size = 1; size == 1 || size < std::ssize(ranked);) {
    size *= 2;
    auto const other =
        judge.cost({ranked.begin(), ranked.begin() + std::min<std::ptrdiff_t>(size, std::ssize(ranked))});
    if (other && other->bits() < best.bits()) best = *other;
  }
  if (auto const kept = loaded ? judge.cost(loaded->codes) : std::nullopt;
      kept && kept->chosen == *loaded && kept->index_bits <= best.bits())
    return *kept;
  return best;
}

}  // namespace npuc::ethosu::weights
