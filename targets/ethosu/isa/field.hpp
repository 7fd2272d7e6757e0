// The grammar that all Ethos-U command streams share, and the bit fields in which a family's table is written.
//
// A command is a 32-bit word: a code in bits 15:0 and a parameter in bits 31:16. After a code of 0x4xxx comes a
// payload word. Here a command has one *value*: its parameter, or else its payload in bits 31:0 and its parameter in
// bits 47:32, which makes a 40-bit address an ordinary field.
#pragma once

#include <npuc/base/result.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace npuc::ethosu {

constexpr bool has_payload(std::uint16_t code) { return code >> 14 == 1; }
/// Whether a command sets a register, rather than doing something.
constexpr bool is_register(std::uint16_t code) { return (code & 0x100) == (has_payload(code) ? 0 : 0x100); }

/// A register's index in an array of `register_slots` values.
constexpr std::size_t slot_of(std::uint16_t code) { return (code & 0xFFU) + (has_payload(code) ? 0x90U : 0U); }
inline constexpr std::size_t register_slots = 0x128;

/// The mask of bits `high` down to `low`.
constexpr std::uint64_t bits(int high, int low) { return (std::uint64_t{2} << high) - (std::uint64_t{1} << low); }
constexpr std::uint64_t bit(int position) { return bits(position, position); }

enum class coding : std::uint8_t {
  plain,
  minus_one,  // a size, stored less one
  twos_complement,
  as_typed,  // signed or not, as the feature map is; it unpacks unsigned
};

/// Some bits of a command's value. Callers deal in natural numbers: a width of 8 packs to 7 if it is stored so.
struct field {
  std::uint16_t code = 0;
  std::string_view name;   // "COMMAND", or "COMMAND.field"
  std::uint64_t mask = 0;  // one run of bits, or two: the stride fields are split
  coding coded = coding::plain;
  int width = std::popcount(mask);
  int low = mask == 0 ? 0 : std::countr_zero(mask);
  int low_width = std::countr_one(mask >> low);
  int high = width == low_width ? low + width : 64 - std::countl_zero(mask) - (width - low_width);

  [[nodiscard]] constexpr std::size_t slot() const { return slot_of(code); }
  [[nodiscard]] constexpr std::string_view command_name() const { return name.substr(0, name.find('.')); }

  [[nodiscard]] constexpr std::int64_t least() const {
    if (coded == coding::plain) return 0;
    return coded == coding::minus_one ? 1 : -(std::int64_t{1} << (width - 1));
  }
  [[nodiscard]] constexpr std::int64_t most() const {
    return (coded == coding::as_typed ? 0 : least()) + (std::int64_t{1} << width) - 1;
  }

  /// The field's share of the command's value. Refuses a number that does not fit.
  [[nodiscard]] constexpr std::uint64_t pack(std::int64_t number) const {
    if (number < least() || number > most()) [[unlikely]]
      refuse("{} holds {}..{}, but {} is needed", name, least(), most(), number);
    auto const stored = static_cast<std::uint64_t>(coded == coding::minus_one ? number - 1 : number);
    std::uint64_t const low_bits = stored & ((std::uint64_t{1} << low_width) - 1);
    return (low_bits << low | stored >> low_width << high) & mask;
  }

  [[nodiscard]] constexpr std::int64_t unpack(std::uint64_t value) const {
    value &= mask;
    auto const stored =
        static_cast<std::int64_t>((value >> low & ((std::uint64_t{1} << low_width) - 1)) | value >> high << low_width);
    if (coded == coding::twos_complement) return stored << (64 - width) >> (64 - width);
    return coded == coding::minus_one ? stored + 1 : stored;
  }
};

/// Never defined: its name is the error message.
void the_table_has_no_field_of_this_name();

/// The row of a family's table that is named `prefix` followed by `rest`. For constant expressions only.
template <class Isa> constexpr field find_field(std::string_view prefix, std::string_view rest = {}) {
  for (field const& row : Isa::fields)
    if (row.name.size() == prefix.size() + rest.size() && row.name.ends_with(rest) && row.name.starts_with(prefix))
      return row;
  the_table_has_no_field_of_this_name();
  return {};
}

/// A field given by its name, which is looked up while compiling: `void set(named<u55_isa>, int)` takes
/// `set("KERNEL_STRIDE.x", 2)`, and a misspelt name does not compile.
template <class Isa> struct named : field {
  consteval named(char const* text) : field(find_field<Isa>(text)) {}  // NOLINT(*-explicit-*)
  constexpr named(field const& row) : field(row) {}                    // NOLINT(*-explicit-*)
};

/// Appends one command. `value` is the sum of its packed fields.
inline void append_command(std::vector<std::uint32_t>& words, std::uint16_t code, std::uint64_t value = 0) {
  words.push_back(code | static_cast<std::uint32_t>(has_payload(code) ? value >> 32 : value) << 16);
  if (has_payload(code)) words.push_back(static_cast<std::uint32_t>(value));
}

struct raw_command {
  std::uint16_t code = 0;
  std::uint64_t value = 0;
  std::size_t end_word = 0;
};

/// The inverse of `append_command`.
inline raw_command command_at(std::span<std::uint32_t const> words, std::size_t word) {
  auto const code = static_cast<std::uint16_t>(words[word]);
  std::uint64_t const parameter = words[word] >> 16;
  if (!has_payload(code)) return {code, parameter, word + 1};
  if (word + 1 == words.size()) refuse("the stream ends before the payload of command {:#06x}", code);
  return {code, parameter << 32 | words[word + 1], word + 2};
}

/// The number that stands for `meaning` in one of the tables' lists of meanings.
template <class Meanings, class T> constexpr int encoding_of(Meanings const& meanings, T const& meaning) {
  auto const position = std::ranges::find(meanings, meaning) - std::begin(meanings);
  if (position == std::ssize(meanings)) report_bug("the family has an encoding for what it is asked to do");
  return static_cast<int>(position);
}

}  // namespace npuc::ethosu
