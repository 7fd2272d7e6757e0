// The expected cycles are worked out by hand.
#include "tests/targets/ethosu/cost/samples.hpp"

#include <npuc/targets/ethosu/cost/estimate.hpp>
#include <npuc/targets/ethosu/cost/u55.hpp>
#include <npuc/targets/ethosu/cost/u85.hpp>

#include <doctest/doctest.h>

#include <vector>

namespace npuc::ethosu {
namespace {

using namespace samples;
using doctest::Approx;

platform const u55_flash{u55_128, flash_system};
platform const u85_dram{u85_256, dram_system};

operation small_product() {
  return pointwise(opcode::mul, dense({1, 1, 32}, 0), dense({1, 1, 32}, 32), dense({1, 1, 32}, 64), {1, 2, 32});
}

operation conv3x3(extent input, int channels, block_config blocks) {
  operation op = pointwise(opcode::conv, dense(input, 0), {}, dense({input.h, input.w, channels}, 0));
  op.y = op.x = {.taps = 3, .pad_before = 1, .pad_after = 1};
  op.blocks = blocks;
  return with_weights(op, 16);
}

template <class Timing> double mac_cycles(operation const& op, platform const& on) {
  return kernel_model<Timing>({&op, 1}, on).least_work(op.blocks);
}

TEST_CASE("a tiny operation is mostly set-up and latency") {
  // In: 2 x 32 bytes at 8 a cycle. Out: 32 x 0.75. A tenth of In leaks. SRAM is 48 cycles away.
  operation const op = small_product();
  kernel_cost const cost = cost_of<u55_timing>({&op, 1}, u55_flash);
  CHECK(cost.work == Approx(24 + 0.8 + 64));
  CHECK(cost.alone() == Approx(48 + 8 + 24 + 64 + 48));
  CHECK(cost.external_busy == 0);
}

TEST_CASE("a matrix in flash costs its bytes, and in SRAM its decoding") {
  operation op =
      with_weights(pointwise(opcode::conv, dense({1, 1, 64}, 0), {}, dense({1, 1, 32}, 64), {1, 2, 32}), 2048);
  kernel_cost const cost = cost_of<u55_timing>({&op, 1}, u55_flash);
  CHECK(cost.external_busy == Approx(2048 + 320));
  CHECK(cost.work == Approx(2048 + 320 + 32 + 64));
  CHECK(cost.alone() == Approx(96 + 2464 + 48));
  CHECK(cost.jobs == 2);
  CHECK(mac_cycles<u55_timing>(op, u55_flash) == 64 * 32 / 8);
}

TEST_CASE("weights and scales are read again for each block of pixels") {
  operation const op = conv3x3({8, 8, 16}, 16, {{4, 4, 16}, {1, 2, 8}});
  CHECK(cost_of<u55_timing>({&op, 1}, u55_flash).external_read_bytes == 4 * (16 + 160));
}

TEST_CASE("U55 pads depth to 32 channels, or taps to fours") {
  // 32 places and 2 groups of channels, at 4 cycles a step.
  CHECK(mac_cycles<u55_timing>(conv3x3({8, 8, 3}, 16, {.part_kernel = false}), u55_flash) == 9 * 32 * 2 * 4);
  CHECK(mac_cycles<u55_timing>(conv3x3({8, 8, 3}, 16, {.part_kernel = true}), u55_flash) == 3 * 32 * 2 * 4);
}

TEST_CASE("U85 is bound by its MAC array on many pixels, and by a decoder on one") {
  CHECK(mac_cycles<u85_timing>(conv3x3({8, 8, 16}, 16, {{}, {2, 2, 8}}), u85_dram) == 9 * 2 * 16 * 2);
  operation one_pixel = conv3x3({1, 1, 16}, 16, {{}, {2, 2, 8}, true});
  CHECK(mac_cycles<u85_timing>(one_pixel, u85_dram) == 9 * 16 * 16 / 8);
  one_pixel.format = weight_format::fast;
  CHECK(mac_cycles<u85_timing>(one_pixel, u85_dram) == 10 * 16 * 16 / 32);
}

TEST_CASE("a chain moves only its ends") {
  feature_map const buffer{.where = storage::chained, .shape = {1, 1, 32}};
  std::vector links{small_product(), small_product()};
  links[0].ofm = links[1].ifm = buffer;
  CHECK(cost_of<u85_timing>(links, u85_dram).external_read_bytes == 3 * 32);
}

TEST_CASE("a DMA is bound by flash's bandwidth, but by DRAM's latency") {
  dma_cost const flash = cost_of({.source = {0, 0, 1024}, .target_region = 1}, u55_flash);
  CHECK(flash.work == Approx(1024));
  CHECK(flash.alone() == Approx(96 + 1024 + 48));
  dma_cost const dram = cost_of({.source = {0, 0, 10L * 1664}, .target_region = 2}, u85_dram);
  CHECK(dram.alone() == Approx(10 * 641 + 48));
  CHECK(dram.external_busy == Approx(10 * 1664 / 12.0));
}

TEST_CASE("counting a window's reach equals listing it") {
  dice roll(1);
  for (int trial = 0; trial < 500; ++trial) {
    bool const upscaled = roll.one_in(4);
    int const inputs = roll.between(1, 60), block = roll.between(1, 12), factor = upscaled ? 2 : 1;
    int const taps = roll.between(1, 11);
    window_axis const window = same_window(inputs * factor, taps, upscaled ? 1 : roll.between(1, 3));
    int const outputs = ceil_div(inputs * factor, window.stride);
    int expected = 0;
    for (int first = 0; first < outputs; first += block) {
      for (int tap = 0; tap < window.taps; tap += 8) {
        int const low = first * window.stride + tap - window.pad_before;
        int const high = (std::min(outputs, first + block) - 1) * window.stride + std::min(window.taps, tap + 8) - 1 -
                         window.pad_before;
        expected += std::max(1, std::min(inputs - 1, high / factor) - std::max(0, low) / factor + 1);
      }
    }
    CHECK(window_reach(window, outputs, block, inputs, upscaled).sum() == expected);
  }
}

TEST_CASE("an independent operation hides its latency behind the one before") {
  memory_system in_sram = flash_system;
  in_sram.constants_external = false;
  auto const cycles = [&](int block_dependency) {
    operation second = small_product();
    second.block_dependency = block_dependency;
    std::vector<command> const stream{{0, 10, kernel{{small_product()}}}, {10, 11, kernel{{second}}}, {11, 12, stop{}}};
    return estimate_stream<u55_timing>(stream, {u55_128, in_sram}).cycles;
  };
  double const first_issue = 48 + 40 * 48 / 256.0;
  CHECK(cycles(0) == Approx(first_issue + 2 * 192));
  CHECK(cycles(1) == Approx(first_issue + 192 + 88.8));
}

TEST_CASE("a DMA shares flash with the command fetch") {
  // Flash is never idle once the first command arrives: the commands, a buffer's worth beyond them, and the data.
  std::vector<command> const stream{{0, 4, transfer{.source = {0, 0, 1024}, .target_region = 1}}, {4, 5, stop{}}};
  stream_estimate const estimate = estimate_stream<u55_timing>(stream, u55_flash);
  CHECK(estimate.cycles == Approx(96 + 20 + 256 + 1024 + 48));
  CHECK(estimate.dmas == 1);
  CHECK(estimate.external_read_bytes == 20 + 1024);
}

TEST_CASE("commands come from DRAM one buffer for each round trip") {
  std::vector<command> const stream{{0, 1024, stop{}}};
  CHECK(estimate_stream<u85_timing>(stream, u85_dram).cycles == Approx(641 + 16 * 641));
}

}  // namespace
}  // namespace npuc::ethosu
