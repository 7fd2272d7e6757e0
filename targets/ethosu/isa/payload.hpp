// What Arm's driver takes: a header that names the NPU, and the command stream.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/variants.hpp>

namespace npuc::ethosu {

/// The custom operator that hands a payload to the driver.
inline constexpr std::string_view npu_operator = "ethos-u";

struct payload {
  std::uint32_t config_word = 0, id_word = 0;
  std::vector<std::uint32_t> words;
  std::size_t stream_offset_bytes = 0;  // the driver wants the stream on a 16-byte boundary
  bool has_separate_io = false;         // the inputs are in region 3 and the outputs in region 4, which takes COP2
};

namespace detail {

inline constexpr std::uint32_t cop1_magic = 0x31504F43, cop2_magic = 0x32504F43, veum_magic = 0x4D554556;
inline constexpr std::uint32_t config_action = 1, stream_action = 2, padding_action = 5;
inline constexpr std::uint32_t shared_addressing = 1, separate_addressing = 2;
inline constexpr std::size_t most_stream_bytes = std::size_t{16} << 20;

inline std::uint32_t payload_word(byte_view data, std::size_t offset) {
  if (offset + 4 > data.size()) refuse("the driver payload is cut short: it has {} bytes", data.size());
  return load<std::uint32_t>(data.data() + offset);
}

inline void take_stream(payload& into, byte_view data, std::size_t offset, std::size_t length_bytes) {
  if (!into.words.empty()) refuse("the driver payload holds more than one command stream");
  if (length_bytes == 0 || length_bytes % 4 != 0 || length_bytes > most_stream_bytes ||
      offset + length_bytes > data.size())
    refuse("the driver payload of {} bytes cannot hold a stream of {} bytes at offset {}", data.size(), length_bytes,
           offset);
  into.words.resize(length_bytes / 4);
  std::memcpy(into.words.data(), data.data() + offset, length_bytes);
  into.stream_offset_bytes = offset;
}

inline payload parse_cop1(byte_view data) {
  payload found;
  for (std::size_t at = 4; at < data.size(); at += 4) {
    std::uint32_t const action = payload_word(data, at);
    if ((action & 0xFF) == config_action) {
      found.config_word = payload_word(data, at += 4);
      found.id_word = payload_word(data, at += 4);
    } else if ((action & 0xFF) == stream_action) {
      std::size_t const length_bytes = std::size_t{4} * (action >> 16 | (action & 0xFF00) << 8);
      take_stream(found, data, at + 4, length_bytes);
      at += length_bytes;
    } else if ((action & 0xFF) != padding_action) {
      refuse("the driver payload has the unknown action {} at byte {}", action & 0xFF, at);
    }
  }
  return found;
}

/// After 16 bytes come entries: a type, a length, and for a stream the length of its metadata, that, and the commands.
inline payload parse_cop2(byte_view data) {
  auto const word = [&](std::size_t offset) { return payload_word(data, offset); };
  if ((word(4) & 0xFFFF) != 1) refuse("the COP2 payload has version {}; only 1 is known", word(4) & 0xFFFF);
  if (word(12) != 0 || word(8) != data.size() - 16)
    refuse("the COP2 payload has {} bytes after its header, which says {}", data.size() - 16, word(8));
  payload found;
  for (std::size_t at = 16; at < data.size(); at += std::size_t{8} + word(at + 4)) {
    if (word(at) == 0) refuse("the COP2 payload has an entry of the illegal type 0 at byte {}", at);
    if (word(at) != 1) continue;
    std::size_t const header_bytes = std::size_t{4} + word(at + 8);
    if (word(at + 12) != veum_magic || (word(at + 16) & 0xFFFF) != 1 || header_bytes > word(at + 4))
      refuse("the COP2 payload's stream at byte {} lacks VEUM metadata of version 1", at);
    found.has_separate_io = word(at + 32) == separate_addressing;
    if (word(at + 32) != shared_addressing && !found.has_separate_io)
      refuse("the COP2 payload has addressing {}; only 1 and 2 are known", word(at + 32));
    found.config_word = word(at + 24);
    found.id_word = word(at + 28);
    take_stream(found, data, at + 8 + header_bytes, word(at + 4) - header_bytes);
  }
  return found;
}

}  // namespace detail

/// Whoever writes a stream asks as it grows, since a small model can stand for billions of commands.
inline void expect_stream_fits(std::span<std::uint32_t const> words) {
  if (words.size_bytes() > detail::most_stream_bytes)
    refuse("the command stream is longer than the 16 MiB that the driver takes; shorten the sequence or the model");
}

/// A COP1 payload, padded so that the stream starts at byte 32.
inline bytes make_payload(npu_config const& config, std::span<std::uint32_t const> words) {
  using namespace detail;
  expect_stream_fits(words);
  auto const length = static_cast<std::uint32_t>(words.size());
  constexpr std::uint32_t release = 0x00100000;  // the driver only logs it
  std::array const header{
      cop1_magic,     release | config_action, config.config_word, config.id_word,
      padding_action, padding_action,          padding_action,     length << 16 | (length >> 16) << 8 | stream_action};
  bytes data(sizeof header + words.size_bytes());
  std::memcpy(data.data(), header.data(), sizeof header);
  if (!words.empty()) std::memcpy(data.data() + sizeof header, words.data(), words.size_bytes());
  return data;
}

/// A COP2 payload, whose stream starts at byte 64. The driver checks `cache_bytes` against its fast memory.
inline bytes make_cop2_payload(payload const& content, std::int64_t cache_bytes) {
  using namespace detail;
  constexpr std::uint32_t version = 1, stream_entry = 1, metadata_bytes = 36, field_bytes = 20, padding = ~0U;
  std::uint32_t const entry_bytes = 4 + metadata_bytes + 4 * content.words.size();
  bytes data;
  auto const add = [&](std::initializer_list<std::uint32_t> words) { append(data, bytes_of(words)); };
  add({cop2_magic, version, 8 + entry_bytes, 0});
  add({stream_entry, entry_bytes, metadata_bytes, veum_magic, version, field_bytes});
  add({content.config_word, content.id_word, content.has_separate_io ? separate_addressing : shared_addressing});
  add({static_cast<std::uint32_t>(cache_bytes), 0, padding});
  append(data, bytes_of(content.words));
  return data;
}

/// Reads a COP1 or COP2 payload, and refuses one that is malformed.
inline payload parse_payload(byte_view data) {
  std::uint32_t const magic = detail::payload_word(data, 0);
  if (magic != detail::cop1_magic && magic != detail::cop2_magic)
    refuse("the driver payload starts with {:#010x}, not with COP1 or COP2", magic);
  payload found = magic == detail::cop1_magic ? detail::parse_cop1(data) : detail::parse_cop2(data);
  if (found.words.empty()) refuse("the driver payload holds no command stream");
  if (found.config_word == 0) refuse("the driver payload does not say which NPU it is for");
  return found;
}

}  // namespace npuc::ethosu
