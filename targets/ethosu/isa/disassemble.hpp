// A stream as text: for each command its word, its name and its fields, sizes as sizes rather than less one.
//
//     12  IFM_PRECISION signed=1 size=0 bricks=1 operand_scaling=0 round=0
//     13  IFM_BASE0 0x1f40
//     40  ELEMENTWISE 1 (add)
//
// It refuses nothing, so that a broken stream can be looked at.
#pragma once

#include <npuc/targets/ethosu/isa/registers.hpp>

#include <iterator>
#include <string>

namespace npuc::ethosu {

template <class Isa> std::string disassemble(raw_command const& raw) {
  command_info const info = info_of<Isa>(raw.code);
  if (info.name.empty()) return fmt::format("unknown command {:#06x} {:#x}", raw.code, raw.value);
  std::string text(info.name);
  auto const out = std::back_inserter(text);
  for (field const& row : Isa::fields) {
    if (row.code != raw.code || row.mask == 0) continue;
    if (row.name != info.name)
      fmt::format_to(out, " {}={}", row.name.substr(info.name.size() + 1), row.unpack(raw.value));
    else if (row.mask == address_mask && row.coded == coding::plain)
      fmt::format_to(out, " {:#x}", row.unpack(raw.value));
    else
      fmt::format_to(out, " {}", row.unpack(raw.value));
  }
  if ((raw.value & ~info.mask) != 0) fmt::format_to(out, " reserved={:#x}", raw.value & ~info.mask);
  return text;
}

/// `Decoder` is `u55_decoder` or the like.
template <class Decoder> std::string disassemble(std::span<std::uint32_t const> words) {
  std::string text;
  auto const out = std::back_inserter(text);
  for (std::size_t word = 0; word < words.size();) {
    if (word + 1 == words.size() && has_payload(static_cast<std::uint16_t>(words[word]))) {
      fmt::format_to(out, "{:>7}  {:#010x} without its payload\n", word, words[word]);
      break;
    }
    raw_command const raw = command_at(words, word);
    fmt::format_to(out, "{:>7}  {}", word, disassemble<typename Decoder::isa>(raw));
    if (kernel_command const* const starts = find_kernel_command(Decoder::kernel_commands, raw))
      fmt::format_to(out, " ({})", name_of(starts->code));
    text += '\n';
    word = raw.end_word;
  }
  return text;
}

}  // namespace npuc::ethosu
