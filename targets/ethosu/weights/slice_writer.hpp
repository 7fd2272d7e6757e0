// The bits of the standard format. A slice is a header and then rounds; a round has a chunk of index quotients, a chunk
// of run quotients, and the remainders of the quotients that the round before finished:
//
//   12 bits: step >= 1 | 12 or 8 bits of runs | a bit for each step >= 1: step == 2 | index remainders | run remainders
//
// An index quotient is a sum of steps, in which 2 continues and 0 or 1 finishes. A run quotient is plain unary.
#pragma once

#include <npuc/targets/ethosu/weights/alphabet.hpp>
#include <npuc/targets/ethosu/weights/bit_writer.hpp>
#include <npuc/targets/ethosu/weights/slice_plan.hpp>

#include <boost/container/vector.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

namespace npuc::ethosu::weights {

inline constexpr int stream_alignment = 16;

namespace detail {

inline constexpr int chunk_steps = 12;

/// Some steps, as the format spells them.
struct chunk {
  std::uint16_t nonzero = 0, twos = 0;  // `twos` has a bit for each one in `nonzero`
  std::uint8_t nonzero_count = 0, two_count = 0;
};

/// By four steps of two bits each.
inline constexpr auto quarter_chunks = [] {
  std::array<chunk, 256> chunks{};
  for (int steps = 0; steps < 256; ++steps)
    for (int k = 0; k < 4; ++k) {
      chunk& made = chunks[steps];
      int const step = steps >> 2 * k & 3;
      if (step == 0) continue;
      made.nonzero |= 1 << k;
      made.twos |= (step == 2 ? 1 : 0) << made.nonzero_count++;
      made.two_count += step == 2 ? 1 : 0;
    }
  return chunks;
}();

/// Reads `count` steps, a multiple of four, of one byte each.
inline chunk chunk_at(std::uint8_t const* steps, int count) {
  chunk whole;
#pragma GCC unroll 3
  for (int k = 0; k < count; k += 4) {
    chunk const& part = quarter_chunks[load<std::uint32_t>(steps + k) * 0x01041040U >> 24];  // gathers the bit pairs
    whole.nonzero |= part.nonzero << k;
    whole.twos |= part.twos << whole.nonzero_count;
    whole.nonzero_count += part.nonzero_count;
    whole.two_count += part.two_count;
  }
  return whole;
}

/// The indices or the runs of a slice. Both arrays reach a chunk past their last value.
struct symbols {
  boost::container::vector<std::uint16_t> values;
  boost::container::vector<std::uint8_t> steps;
  int count = 0;

  void make_room(std::size_t most) {
    if (values.size() < most + chunk_steps + 1) values.resize(most + chunk_steps + 1);
  }

  /// Spells each quotient as `twos(quotient)` steps of 2 and then `last(quotient)`, in at most `most` steps.
  void spell(int divisor, int most, auto twos, auto last) {
    steps.assign(most + chunk_steps, 2);
    std::uint8_t* next = steps.data();
    for (unsigned const value : std::span(values.data(), count)) {
      next += twos(value >> divisor);
      *next++ = last(value >> divisor);
    }
    std::fill_n(next, chunk_steps, 0);
  }
};

/// How far the rounds have come through some symbols.
class symbol_cursor {
public:
  symbol_cursor(symbols const& of, int divisor)
      : values_(of.values.data()), steps_(of.steps.data()), count_(of.count), divisor_(divisor) {}

  int finished = 0;  // quotients, padding included

  [[nodiscard]] bool has_more() const { return finished < count_; }
  chunk next_chunk(int steps) { return chunk_at(std::exchange(steps_, steps_ + steps), steps); }

  /// Writes the remainders that are due, four at a time, and makes those of this round due.
  void put_remainders(bit_writer& out) {
    std::uint64_t const mask = ((1U << divisor_) - 1) * 0x0000'0001'0000'0001ULL;
#pragma GCC unroll 3
    for (int k = 0; k < chunk_steps; k += 4) {  // always three times, as the count is hard to predict
      auto const four = load<std::uint64_t>(reinterpret_cast<std::uint8_t const*>(values_ + written_ + k));
      std::uint64_t const pairs = (four & mask) | (four >> 16 & mask) << divisor_;
      unsigned const width = std::clamp(due_ - written_ - k, 0, 4) * divisor_;
      out.put(((pairs & 0xffff'ffff) | pairs >> 32 << 2 * divisor_) & ((1ULL << width) - 1), width);
    }
    written_ = std::exchange(due_, std::min(finished, count_));
  }

private:
  std::uint16_t const* values_;
  std::uint8_t const* steps_;
  int count_, divisor_;
  int written_ = 0, due_ = 0;
};

}  // namespace detail

/// Appends one stream to some bytes.
class slice_writer {
public:
  explicit slice_writer(bytes& out) : out_(out), bits_(static_cast<std::int64_t>(out.size()) * 8) {}

  /// Writes 1 to 32767 weights in the coding that suits them best.
  void add(sequence_view weights, alphabet const& letters) {
    palette const blank;
    bool const only_zeros = letters.zero_runs && std::ranges::all_of(weights, [](int weight) { return weight == 0; });
    // A slice codes at least one weight, but a palette for zero runs has no index for zero.
    palette const& header = only_zeros ? blank : letters.header;
    // Only a slice with a new palette can begin with a run.
    bool const new_palette =
        header != palette_ || letters.zero_runs != zero_runs_ || (letters.zero_runs && weights.front() == 0);
    if (new_palette) palette_ = header;
    zero_runs_ = letters.zero_runs;

    indices_.make_room(weights.size());
    runs_.count = 0;
    if (zero_runs_) weights = take_runs(weights, new_palette);
    indices_.count = static_cast<int>(weights.size());
    costed_coding const indices = only_zeros
                                      ? costed_coding{{index_coding::uncompressed, blank.entry_bits}, blank.entry_bits}
                                      : take_indices(weights, letters);
    costed_coding const runs = choose_run_coding();
    spell(indices, runs);

    bit_writer out =
        room_for(slice_header_bits + header.header_bits() + indices.bits + runs.bits + 2 * detail::chunk_steps);
    out.put(zero_runs_ ? runs.coding.divisor : no_zero_runs, 3);
    out.put(indices_.count - 1, 15);
    out.put(indices.coding.form == index_coding::uncompressed ? no_compression : indices.coding.divisor, 3);
    out.put(indices.coding.form == index_coding::truncated ? 1 : 0, 1);
    out.put(new_palette ? 1 : 0, 1);
    if (new_palette) {
      out.put(header.direct_offset, 5);
      out.put(std::max(header.size() - 1, 0), 5);
      out.put(header.entry_bits - 2, 3);
      for (int const code : header.codes) out.put(code, header.entry_bits);
    }
    bits_ = put_rounds(out, indices.coding, runs.coding.divisor).bits_from(out_.data());
  }

  /// The palette that the next slice has for free, if any.
  [[nodiscard]] palette const* loaded(bool zero_runs) const {
    return palette_ && zero_runs == zero_runs_ ? &*palette_ : nullptr;
  }

  /// The end marker is three ones, and more ones pad the stream.
  void finish() {
    std::int64_t const end_bits = round_up(bits_ + 3, 8 * stream_alignment);
    bit_writer out = room_for(end_bits - bits_);
    out.put(0xff, 8);
    out_.resize(bits_ / 8 + 1);
    out_.resize(end_bits / 8, 0xff);
  }

private:
  static constexpr int no_zero_runs = 6, no_compression = 7;

  struct costed_coding {
    index_coding coding;
    int bits = 0;
  };

  bit_writer room_for(std::int64_t more_bits) {
    std::size_t const needed = (bits_ + more_bits) / 8 + 1 + bit_writer::slack_bytes;
    if (out_.size() < needed) out_.resize(needed);
    return bit_writer(out_.data(), bits_);
  }

  /// Notes the runs, and returns the weights between them, which lie where their indices will.
  sequence_view take_runs(sequence_view weights, bool leading_run) {
    runs_.make_room(weights.size() + 1);
    auto* const coded = reinterpret_cast<std::int16_t*>(indices_.values.data());
    std::uint16_t* const runs = runs_.values.data();  // at first the place of each coded weight
    int count = 0;
    for (int at = 0; std::int16_t const weight : weights) {
      coded[count] = weight;
      runs[count] = at++;
      count += weight != 0 ? 1 : 0;
    }
    if (count == 0) runs[count++] = 0;  // the first zero is coded
    runs[count] = weights.size();
    if (leading_run)
      for (int k = count; k > 0; --k) runs[k] -= runs[k - 1] + 1;
    else
      for (int k = 0; k < count; ++k) runs[k] = runs[k + 1] - runs[k] - 1;
    runs_.count = count + (leading_run ? 1 : 0);
    return {coded, static_cast<std::size_t>(count)};
  }

  /// Notes the indices, and returns their cheapest coding.
  costed_coding take_indices(sequence_view weights, alphabet const& letters) {
    std::uint16_t* const indices = indices_.values.data();
    std::array<int, coding_count> bits{};
    coding_costs worst{};
    int last_index = 0;
    for (std::size_t at = 0; at < weights.size();) {
      coding_costs some{};
      for (std::size_t const end = std::min(at + 16, weights.size()); at < end; ++at) {
        unsigned const slot = slot_of(weights[at]);
        add_to(some, letters.costs[slot]);
        indices[at] = letters.indices[slot];
        last_index = std::max<int>(last_index, indices[at]);
      }
      for (int k = 0; k < coding_count; ++k) bits[k] += some[k];
      for (int k = 0; k < coding_count; ++k) worst[k] = std::max(worst[k], some[k]);
    }
    costed_coding best{{}, std::numeric_limits<int>::max()};
    for (int k = 0; k < coding_count; ++k)
      if (worst[k] < impossible_bits && bits[k] < best.bits) best = {letters.codings[k], bits[k]};
    if (best.coding.form == index_coding::rice && last_index >> best.coding.divisor <= 2)
      best.coding.form = index_coding::truncated;
    return best;
  }

  [[nodiscard]] costed_coding choose_run_coding() const {
    std::array<int, run_divisor_count> quotients{};
    for (int const run : std::span(runs_.values.data(), runs_.count))
#pragma GCC unroll 4
      for (int divisor = 0; divisor < run_divisor_count; ++divisor) quotients[divisor] += run >> divisor;
    costed_coding best{{}, std::numeric_limits<int>::max()};
    for (int divisor = 0; divisor < run_divisor_count; ++divisor)
      if (int const bits = runs_.count * (1 + divisor) + quotients[divisor]; bits < best.bits)
        best = {{index_coding::rice, divisor}, bits};
    return best;
  }

  void spell(costed_coding indices, costed_coding runs) {
    auto const none = [](unsigned) { return 0; };
    auto const all = [](unsigned quotient) { return quotient; };
    int const divisor = indices.coding.divisor;
    int const most = indices.bits - indices_.count * divisor;  // a step takes at least one bit
    if (indices.coding.form == index_coding::truncated) indices_.spell(divisor, most, none, all);
    if (indices.coding.form == index_coding::rice)
      indices_.spell(divisor, most, [](unsigned q) { return q / 2; }, [](unsigned q) { return q % 2; });
    if (runs_.count > 0) runs_.spell(runs.coding.divisor, runs.bits, all, none);
  }

  [[nodiscard]] bit_writer put_rounds(bit_writer out, index_coding coding, int run_divisor) const {
    using detail::chunk_steps;
    detail::symbol_cursor indices(indices_, coding.divisor);
    detail::symbol_cursor runs(runs_, run_divisor);
    bool const has_runs = runs_.count > 0;
    int const run_steps = run_divisor == 3 ? 8 : chunk_steps;
    for (bool going = true; going;) {
      // The decoder keeps the two within eight symbols of each other.
      bool const indices_on = indices.has_more() && (!has_runs || indices.finished - runs.finished < 8);
      bool const runs_on = runs.has_more() && indices.finished >= runs.finished;
      detail::chunk quotients;
      unsigned width = 0;
      if (indices_on && coding.form == index_coding::uncompressed) {
        indices.finished += coding.divisor > largest_divisor ? 8 : chunk_steps;
      } else if (indices_on) {
        quotients = indices.next_chunk(chunk_steps);
        indices.finished += chunk_steps - (coding.form == index_coding::rice ? quotients.two_count : 0);
        width = chunk_steps;
      }
      std::uint64_t fields = quotients.nonzero;
      if (runs_on) {
        detail::chunk const ones = runs.next_chunk(run_steps);
        runs.finished += run_steps - ones.two_count;
        fields |= std::uint64_t{ones.nonzero} << width;
        width += run_steps;
      }
      out.put(fields | std::uint64_t{quotients.twos} << width, width + quotients.nonzero_count);
      if (coding.divisor > 0) indices.put_remainders(out);
      if (run_divisor > 0) runs.put_remainders(out);
      going = indices_on || runs_on;
    }
    return out;
  }

  bytes& out_;
  std::int64_t bits_;
  std::optional<palette> palette_;
  bool zero_runs_ = false;
  detail::symbols indices_, runs_;
};

}  // namespace npuc::ethosu::weights
