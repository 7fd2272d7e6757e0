#include "tests/targets/ethosu/blocks/exhaustive.hpp"
#include "tests/targets/ethosu/cost/samples.hpp"

#include <npuc/targets/ethosu/blocks/u55.hpp>
#include <npuc/targets/ethosu/blocks/u85.hpp>

#include <doctest/doctest.h>

#include <vector>

namespace npuc::ethosu {
namespace {

using namespace samples;

operation windowed(opcode code, extent input, int channels, int taps, int stride = 1) {
  extent const output{ceil_div(input.h, stride), ceil_div(input.w, stride), channels};
  operation op = pointwise(code, dense(input, 0), {}, dense(output, 0));
  op.y = same_window(input.h, taps, stride);
  op.x = same_window(input.w, taps, stride);
  return with_weights(op, std::int64_t{taps} * taps * channels * (code == opcode::conv ? input.c : 1));
}

TEST_CASE("SHRAM holds two input blocks and two blocks of accumulators") {
  // 10 x 10 x 32 bytes of input are 4 banks, and 8 x 8 x 16 accumulators another 4. The tables begin at bank 22.
  operation const conv = windowed(opcode::conv, {32, 32, 64}, 32, 3);
  shram_layout const banks = u55_blocks::layout(conv, {{8, 8, 16}}, u55_128);
  CHECK(banks.input_end == 2 + 8);
  CHECK(banks.accumulator_start == 22 - 8);
  CHECK(u55_blocks::fits(conv, {{8, 8, 16}}, u55_128));
  CHECK_FALSE(u55_blocks::fits(conv, {{8, 8, 32}}, u55_128));
}

TEST_CASE("with 16 banks, a table and a second input each take room from the block") {
  feature_map const map = dense({64, 64, 16}, 0);
  operation op = pointwise(opcode::abs, map, {}, map);
  block_config const seven_kib{{7, 64, 16}}, four_kib{{4, 64, 16}};
  CHECK(u55_blocks::fits(op, seven_kib, u55_32));
  op.function = activation::table;
  CHECK_FALSE(u55_blocks::fits(op, seven_kib, u55_32));
  CHECK(u55_blocks::fits(op, four_kib, u55_32));
  CHECK_FALSE(u55_blocks::fits(pointwise(opcode::add, map, map, map), four_kib, u55_32));
}

TEST_CASE("a U85 block fits the accumulators and the input buffer") {
  operation const conv = windowed(opcode::conv, {32, 32, 16}, 64, 1);
  CHECK(u85_blocks::fits(conv, {{8, 8, 64}, {2, 2, 8}}, u85_256));  // 16,384 bytes of accumulators
  CHECK_FALSE(u85_blocks::fits(conv, {{8, 10, 64}, {2, 2, 8}}, u85_256));
  operation const depthwise = windowed(opcode::depthwise, {96, 96, 32}, 32, 3, 3);
  CHECK(u85_blocks::fits(depthwise, {{7, 8, 32}, {1, 2, 16}}, u85_256));  // 21 x 24 x 32 bytes of input
  CHECK_FALSE(u85_blocks::fits(depthwise, {{8, 8, 32}, {1, 2, 16}}, u85_256));
}

TEST_CASE("a first layer takes the kernel's taps first, and a deep one the depth") {
  operation shallow = windowed(opcode::conv, {48, 48, 3}, 16, 3), deep = windowed(opcode::conv, {12, 12, 128}, 64, 1);
  choose_blocks<u55_blocks, u55_timing>({&shallow, 1}, {u55_128, flash_system});
  choose_blocks<u55_blocks, u55_timing>({&deep, 1}, {u55_128, flash_system});
  CHECK(shallow.blocks.part_kernel);
  CHECK_FALSE(deep.blocks.part_kernel);
}

TEST_CASE("the order of weights can be kept, however poor") {
  operation op = windowed(opcode::conv, {12, 12, 128}, 64, 1);
  op.blocks = {{2, 4, 48}, {2, 2, 8}, true};
  choose_blocks<u85_blocks, u85_timing>({&op, 1}, {u85_256, dram_system}, true);
  CHECK(op.blocks.block.c == 48);
  CHECK(op.blocks.microblock.c == 8);
  CHECK(op.blocks.part_kernel);
  CHECK(op.blocks.block.h * op.blocks.block.w > 8);
}

TEST_CASE("all links of a chain get the first one's blocks") {
  std::vector links{windowed(opcode::depthwise, {12, 12, 32}, 32, 3), operation{.code = opcode::abs}};
  links[1].ofm = links[0].ofm;
  links[0].ofm.where = storage::chained;
  links[1].ifm = links[0].ofm;
  choose_blocks<u85_blocks, u85_timing>(links, {u85_256, dram_system});
  CHECK(links[0].blocks.microblock == extent{1, 2, 16});
  CHECK(links[1].blocks == links[0].blocks);
}

template <class Blocks, class Timing> void check_against_exhaustive_search(npu_config const& config) {
  CAPTURE(config.name);
  platform const on{config, config.writes_external_memory ? dram_system : flash_system};
  constexpr int trials = 40;
  dice roll(config.macs);
  double loss = 0;
  for (int trial = 0; trial < trials; ++trial) {
    operation op = random_layer(roll);
    double const cycles = choose_blocks<Blocks, Timing>({&op, 1}, on).in_sequence;
    auto const [block, unit, part_kernel] = op.blocks;
    CHECK((block.h % unit.h == 0 && block.w % unit.w == 0 && (block.c % 16 == 0 || block.c >= op.ofm.shape.c)));
    CHECK(Blocks::fits(op, op.blocks, config));
    loss += cycles / least_cycles<Blocks, Timing>(op, on) - 1;
  }
  CHECK(loss >= 0);
  CHECK(loss / trials < 0.01);
}

TEST_CASE("pruning loses under one per cent") {
  for (npu_config const& config : u55_rows) check_against_exhaustive_search<u55_blocks, u55_timing>(config);
  for (npu_config const& config : u85_rows) check_against_exhaustive_search<u85_blocks, u85_timing>(config);
}

}  // namespace
}  // namespace npuc::ethosu
