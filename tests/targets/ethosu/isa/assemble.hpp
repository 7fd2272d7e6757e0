// Command streams written by hand, as text: "IFM_REGION=1 KERNEL_STRIDE.x=2 POOL=0 DMA_START". Each word emits one
// command; a field keeps the other fields of its register. "ZERO" clears every register, and "#1f" is a raw word.
#pragma once

#include <npuc/targets/ethosu/isa/common.hpp>

#include <doctest/doctest.h>

#include <map>
#include <sstream>
#include <string>

namespace npuc::ethosu::testing {

template <class Isa> std::vector<std::uint32_t> assemble(std::string const& text) {
  std::vector<std::uint32_t> words;
  std::map<std::uint16_t, std::uint64_t> values;
  std::istringstream in(text);
  for (std::string token; in >> token;) {
    if (token == "ZERO") {
      values.clear();
      for (field const& row : Isa::fields)
        if (is_register(row.code) && row.name != "PARALLEL_MODE" && values.emplace(row.code, 0).second)
          append_command(words, row.code);
    } else if (token.front() == '#') {
      words.push_back(static_cast<std::uint32_t>(std::stoul(token.substr(1), nullptr, 16)));
    } else {
      std::size_t const equals = token.find('=');
      auto const row = std::ranges::find(Isa::fields, token.substr(0, equals), &field::name);
      if (row == Isa::fields.end()) report_bug(token);
      std::uint64_t& value = values[row->code];
      value = (value & ~row->mask) | row->pack(equals == std::string::npos ? 0 : std::stoll(token.substr(equals + 1)));
      append_command(words, row->code, value);
    }
  }
  return words;
}

/// A signed NHWC map in region 1, with elements of `1 << size` bytes. The OFM's also sets the operation's size.
inline std::string map_at(std::string_view map, int base, extent shape, int size = 0) {
  std::string text =
      fmt::format(" {0}_REGION=1 {0}_BASE0={1} {0}_HEIGHT0={2} {0}_WIDTH0={3} {0}_STRIDE_X={4} {0}_STRIDE_Y={5} "
                  "{0}_PRECISION.signed=1 {0}_PRECISION.size={6} ",
                  map, base, shape.h, shape.w, shape.c << size, shape.w * shape.c << size, size);
  if (map == "OFM") text += fmt::format("OFM_HEIGHT={} OFM_WIDTH={} ", shape.h, shape.w);
  return map == "IFM2" ? text : text + fmt::format("{}_DEPTH={} ", map, shape.c);
}

/// Three int8 maps of 4x4x16 at 0, 1024 and 2048, four blocks, and no scaling.
inline std::string common_setup() {
  return "ZERO" + map_at("IFM", 0, {4, 4, 16}) + map_at("IFM2", 1024, {4, 4, 16}) + map_at("OFM", 2048, {4, 4, 16}) +
         "OFM_BLK_HEIGHT=2 OFM_BLK_WIDTH=2 OFM_BLK_DEPTH=16 OFM_PRECISION.one_scale=1 OFM_SCALE.multiplier=1 "
         "ACTIVATION_MIN=-128 ACTIVATION_MAX=127 DMA_DST_REGION.region=1 DMA_LENGTH=256 ";
}

/// Registers with which pools and elementwise operations are legal on the U55s of 48 banks, and on the U85-256.
inline std::string u55_setup() {
  return common_setup() + "OPA_SCALE.multiplier=1 OPB_SCALE=1 IFM2_IB_START=10 IFM_IB_END=18 AB_START=30 ";
}
inline std::string u85_setup() {
  return common_setup() + "IFM_SCALE.multiplier=1 IFM2_SCALE.multiplier=1 ACC_FORMAT.microblock=1 ";
}

template <class Work> std::string outcome_of(Work&& work) {
  auto const outcome = attempt([&] { work(); });
  return outcome ? "accepted" : outcome.error().message;
}

/// Checks that `work` is refused with a message that holds `part`, or is not refused if `part` is "accepted".
template <class Work> void check_outcome(Work&& work, std::string_view part) {
  std::string const message = outcome_of(std::forward<Work>(work));
  INFO("expected: " << std::string(part));
  CHECK_MESSAGE(message.find(part) != std::string::npos, message);
}

}  // namespace npuc::ethosu::testing
