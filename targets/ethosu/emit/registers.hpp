// The words of a stream, and the register values that they leave in the NPU.
// A register keeps its value, so only changes are written. A field that nobody sets stays as it was.
#pragma once

#include <npuc/targets/ethosu/isa/field.hpp>

#include <boost/container/static_vector.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace npuc::ethosu {

/// The methods are inlined by force, so that each field's mask and range become constants: that halves their time.
template <class Isa> class register_writer {
public:
  using name = named<Isa>;

  /// Asks for a value at the next command. Refuses one that does not fit the field.
  [[gnu::always_inline]] void set(name const& field, std::int64_t number) {
    state& reg = registers_[field.slot()];
    reg.wanted = (reg.wanted & ~field.mask) | field.pack(number);
    if (!reg.listed && (!reg.known || reg.wanted != reg.held)) list(field.code);
  }

  /// For a value that cannot matter: Linux's driver still wants each register of an operation set once in a stream.
  [[gnu::always_inline]] void set_once(name const& field, std::int64_t number) {
    if (!registers_[field.slot()].written) set(field, number);
  }

  /// What the stream last wrote, if it has.
  [[nodiscard, gnu::always_inline]] std::optional<std::int64_t> last(name const& field) const {
    state const& reg = registers_[field.slot()];
    return reg.written ? std::optional(field.unpack(reg.held)) : std::nullopt;
  }

  /// The hardware may have changed this register: the next `set` writes it, whatever the value.
  void forget(field const& field) { registers_[field.slot()].known = false; }

  /// Appends the register writes that are due, and then a command.
  void issue(field const& command, std::int64_t parameter = 0) {
    for (std::uint16_t const code : listed_) {
      state& reg = registers_[slot_of(code)];
      if (!reg.known || reg.wanted != reg.held) append_command(words_, code, reg.wanted);
      reg = {.wanted = reg.wanted, .held = reg.wanted, .written = true, .known = true};
    }
    listed_.clear();
    append_command(words_, command.code, command.pack(parameter));
  }

  [[nodiscard]] std::span<std::uint32_t const> words() const { return words_; }

private:
  struct state {
    std::uint64_t wanted = 0, held = 0;
    bool written = false, known = false, listed = false;
  };

  void list(std::uint16_t code) {
    registers_[slot_of(code)].listed = true;
    listed_.push_back(code);
  }

  std::array<state, register_slots> registers_{};
  boost::container::static_vector<std::uint16_t, register_slots> listed_;
  std::vector<std::uint32_t> words_;
};

}  // namespace npuc::ethosu
