// Reading a stream word by word: the registers as they stand, and the walk that turns words into commands.
#pragma once

#include <npuc/targets/ethosu/isa/command.hpp>
#include <npuc/targets/ethosu/isa/common.hpp>

#include <bitset>

namespace npuc::ethosu {

/// Runs `work`, and puts the place in the stream in front of any refusal.
template <class Work> void at_word(std::size_t word, Work&& work) {
  try {
    std::forward<Work>(work)();
  } catch (refusal const& reason) {
    refuse("word {}: {}", word, reason.what());
  }
}

/// What a family's table says of one code.
struct command_info {
  std::string_view name;  // empty if there is no such command
  std::uint64_t mask = 0;
};

template <class Isa> command_info info_of(std::uint16_t code) {
  constexpr auto index = [](std::uint16_t of) { return (of & 0x1FFU) + (has_payload(of) ? 0x200U : 0U); };
  static constexpr auto table = [&] {
    std::array<command_info, 0x400> infos{};
    for (field const& row : Isa::fields)
      infos[index(row.code)] = {row.command_name(), infos[index(row.code)].mask | row.mask};
    return infos;
  }();
  return (code & ~0x41FF) == 0 ? table[index(code)] : command_info{};
}

class register_file {
public:
  void set(std::uint16_t code, std::uint64_t value) {
    values_[slot_of(code)] = value;
    is_set_[slot_of(code)] = was_set_[slot_of(code)] = true;
  }
  void forget(field const& of) { is_set_[of.slot()] = false; }

  [[nodiscard]] bool has(field const& of) const { return is_set_[of.slot()]; }
  [[nodiscard]] bool holds(std::uint16_t code, std::uint64_t value) const {
    return is_set_[slot_of(code)] && values_[slot_of(code)] == value;
  }

  /// A value that is not `used` need only have been set once in the stream.
  [[nodiscard]] std::int64_t wide(field const& of, bool used = true) const {
    if (!(used ? has(of) : was_set_[of.slot()])) [[unlikely]]
      refuse("{} is used before it is set", of.command_name());
    return of.unpack(values_[of.slot()]);
  }
  /// For fields of at most 31 bits.
  [[nodiscard]] int operator[](field const& of) const { return static_cast<int>(wide(of)); }

  /// A 16-bit field that is signed if `type` is.
  [[nodiscard]] int as(element_type type, field const& of) const {
    return is_signed(type) ? static_cast<std::int16_t>(wide(of)) : (*this)[of];
  }

  /// Looks a field's value up in a list of meanings, which may have gaps.
  template <class T, std::size_t N>
  [[nodiscard]] auto meaning(field const& of, std::array<T, N> const& meanings) const {
    auto const number = static_cast<std::size_t>(wide(of));
    if constexpr (requires { meanings[0].has_value(); }) {
      if (number < N && meanings[number]) return *meanings[number];
    } else {
      if (number < N) return meanings[number];
    }
    refuse_value(of);
  }

  void expect(field const& of, std::int64_t number) const {
    if (wide(of) != number) refuse("{} is {}, but only {} is established here", of.name, wide(of), number);
  }
  [[noreturn]] void refuse_value(field const& of) const {
    refuse("{} is {}, whose meaning is not established", of.name, wide(of));
  }

private:
  std::array<std::uint64_t, register_slots> values_{};
  std::bitset<register_slots> is_set_, was_set_;
};

/// Calls `on_command(raw_command)` for each command, and refuses whatever is not in the family's table.
template <class Isa, class OnCommand> void walk_stream(std::span<std::uint32_t const> words, OnCommand&& on_command) {
  constexpr named<Isa> stop_command = "STOP";
  bool stopped = false;
  for (std::size_t word = 0; word < words.size();)
    at_word(word, [&] {
      if (stopped) refuse("commands follow STOP");
      raw_command const raw = command_at(words, word);
      command_info const info = info_of<Isa>(raw.code);
      if (info.name.empty()) refuse("{:#06x} is an unknown command", raw.code);
      if ((raw.value & ~info.mask) != 0)
        refuse("{} has the reserved bits {:#x} set", info.name, raw.value & ~info.mask);
      on_command(raw);
      stopped = raw.code == stop_command.code;
      word = raw.end_word;
    });
  if (!stopped) refuse("word {}: the stream ends without STOP", words.size());
}

}  // namespace npuc::ethosu
