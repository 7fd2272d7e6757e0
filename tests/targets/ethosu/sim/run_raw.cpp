// Runs a bare U55 or U65 stream, such as the one in Nuvoton's NPU_Conv sample, and exits with 0 if it gives the
// expected bytes. The folder holds commands.bin; weights.bin, which is region 0; and input.bin and expected.bin, which
// lie one after the other at the start of region 1.
#include "tests/targets/ethosu/sim/read_bytes.hpp"

#include <npuc/prebuilt/simulator.hpp>

#include <algorithm>
#include <cstdio>

namespace npuc::ethosu::testing {
namespace {

void run_folder(std::filesystem::path const& folder, std::string_view variant) {
  bytes const commands = read_bytes(folder / "commands.bin"), expected = read_bytes(folder / "expected.bin");
  bytes weights = read_bytes(folder / "weights.bin"), arena = read_bytes(folder / "input.bin");
  std::size_t const output_offset = arena.size();
  arena.resize(2 * (output_offset + expected.size()));

  auto const* const config = std::ranges::find(u55_rows, variant, &npu_config::name);
  if (config == u55_rows.end()) refuse("{} is not a U55 or U65 variant", variant);
  payload program{config->config_word, config->id_word};
  for (std::size_t at = 0; at + 4 <= commands.size(); at += 4)
    program.words.push_back(load<std::uint32_t>(&commands[at]));
  sim::load_stock_stream(program, std::array{sim::region{weights, true}, sim::region{arena}})->run({});
  if (!std::ranges::equal(expected, byte_view(arena).subspan(output_offset, expected.size())))
    refuse("the output differs from expected.bin");
}

}  // namespace
}  // namespace npuc::ethosu::testing

int main(int count, char** arguments) {
  auto const outcome = npuc::attempt([&] {
    if (count != 3) npuc::refuse("usage: run_raw FOLDER VARIANT");
    npuc::ethosu::testing::run_folder(arguments[1], arguments[2]);
  });
  std::puts(outcome ? "the output equals expected.bin" : outcome.error().message.c_str());
  return outcome ? 0 : 1;
}
