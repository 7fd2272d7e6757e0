// Streams written by hand: every check can fail, and what no fixture from Vela reaches gives results worked out by
// hand.
#include "tests/targets/ethosu/isa/assemble.hpp"

#include <npuc/prebuilt/simulator.hpp>
#include <npuc/targets/ethosu/isa/u55.hpp>
#include <npuc/targets/ethosu/isa/u85.hpp>
#include <npuc/targets/ethosu/sim/output_stage.hpp>
#include <npuc/targets/ethosu/sim/u85_weights.hpp>

namespace npuc::ethosu::testing {
namespace {

using numbers = std::vector<int>;
using weights = std::vector<std::int16_t>;
using fields = std::vector<std::pair<int, int>>;  // value and width

/// Padded with ones, which end a weight stream.
bytes pack_bits(fields const& all) {
  bytes data;
  std::size_t position = 0;
  for (auto const& [value, width] : all)
    for (int i = 0; i < width; ++i, ++position) {
      data.resize(round_up(position + 4, 128) / 8, 0xFF);
      if ((value >> i & 1) == 0) data[position / 8] ^= 1 << position % 8;
    }
  return data;
}

/// The simplest stream: one slice of uncompressed 9-bit codes.
bytes plain_stream(numbers const& values) {
  fields all{{6, 3}, {static_cast<int>(values.size()) - 1, 15}, {7, 3}, {0, 1}, {1, 1}, {0, 10}, {7, 3}};
  for (int const value : values) all.emplace_back(2 * std::abs(value) + (value < 0 ? 1 : 0), 9);
  return pack_bits(all);
}

struct bench {
  npu_config config;
  bytes constants = bytes(4096), arena = bytes(8192);

  void run(std::string const& text) {
    auto const words = config.shram.banks != 0 ? assemble<u55_isa>(u55_setup() + text + " STOP")
                                               : assemble<u85_isa>(u85_setup() + text + " STOP");
    // Region 2 aliases the arena from byte 2048.
    std::array const regions{sim::region{constants, true}, sim::region{arena},
                             sim::region{std::span(arena).subspan(2048)}};
    sim::load_stock_stream({config.config_word, config.id_word, words}, regions)->run({});
  }

  /// Puts int8 values at the IFM and at IFM2, runs, and gives those at the OFM.
  numbers compute(std::string const& text, numbers const& first, numbers const& second, std::size_t count) {
    std::ranges::copy(first, arena.begin());
    std::ranges::copy(second, arena.begin() + 1024);
    run(text);
    auto const* const result = reinterpret_cast<std::int8_t const*>(&arena[2048]);
    return {result, result + count};
  }
};

npu_config const &u55_small = u55_rows[1], &u55_256 = u55_rows[3], &u65_256 = u55_rows[4], &u85_256 = u85_rows[1];

void check_streams(npu_config const& config, std::initializer_list<std::pair<std::string, char const*>> cases,
                   bytes const& constants = {}) {
  for (auto const& sample : cases) {
    INFO(std::string(config.name) << ": " << sample.first);
    bench on{config};
    std::ranges::copy(constants, on.constants.begin());
    check_outcome([&] { on.run(sample.first); }, sample.second);
  }
}

std::string const wide =
    map_at("IFM", 0, {4, 4, 16}, 2) + map_at("IFM2", 1024, {4, 4, 16}, 2) + map_at("OFM", 2048, {4, 4, 16}, 2);
std::string const to_tables = " DMA_DST_REGION.internal=1 DMA_DST_REGION.region=3 ";
std::string const read_result = " IFM_BASE0=2048 OFM_BASE0=4096 ";

TEST_CASE("the published weight streams decode") {
  CHECK(sim::decode_mlw(bytes{0x26, 0x00, 0x5c, 0x00, 0x2e, 0x60, 0x00, 0x00, 0x7f, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
                              0xff}) == weights{1, -1, 0, 127, -255});
  CHECK(sim::decode_mlw(bytes{0x5e, 0x00, 0x44, 0x00, 0xe0, 0x3e, 0x5c, 0xdf, 0x70, 0xa1, 0x90, 0xff, 0xff, 0xff, 0xff,
                              0xff}) == weights{0, 1, -1, 2, -5, 3, 0, 0, 7, -2, 1, 1});
  CHECK(sim::decode_mlw(bytes{0x19, 0x00, 0x60, 0x11, 0xa4, 0x67, 0x00, 0x19, 0x60, 0xfd, 0xff, 0xff, 0xff, 0xff, 0xff,
                              0xff}) == weights{0, 0, 0, 5, -3, 0, 0, 0, 0, 0, 1, 5, 0});
}

TEST_CASE("a weight stream that breaks the format is refused") {
  auto const check = [](bytes const& stream, std::string_view part) {
    check_outcome([&] { sim::decode_mlw(stream); }, part);
  };
  check(bytes(15, 0xFF), "not a multiple of 16");
  check(pack_bits({{7, 3}, {0, 1}}), "after its end marker");
  check(pack_bits({{4, 3}, {0, 15}}), "ZDIV 4");
  check(pack_bits({{6, 3}, {0, 15}, {6, 3}}), "WDIV 6");
  check(pack_bits({{6, 3}, {32767, 15}}), "length 32768");
  check(pack_bits({{6, 3}, {0, 15}, {7, 3}, {0, 2}}), "lacks a new palette");
  check(pack_bits({{6, 3}, {99, 15}, {7, 3}, {2, 2}, {0, 10}}), "cut short");
  check(pack_bits({{6, 3}, {0, 15}, {7, 3}, {2, 2}, {1, 10}}), "index 511 is out of range");
}

TEST_CASE("a U85 takes a kernel's taps back and forth, phase by phase") {
  auto const taps = [](int stride) {
    return sim::detail::u85_taps({.tap_group = 5, .phases_y = stride, .phases_x = stride}, {0, 3}, {0, 3}, 3);
  };
  CHECK(taps(1) == numbers{0, 1, 2, 5, 4, 3, 6, 7, 8, -1});
  CHECK(taps(2) == numbers{0, 2, 8, 6, 1, 7, 3, 5, 4, -1});
}

TEST_CASE("each rounding mode treats 1.5, 1.25 and their negatives in its own way") {
  auto const quarters = [](round_mode mode) {
    sim::scaler const scale({1U << 31, 33, mode});
    return std::vector{scale(6), scale(5), scale(-5), scale(-6)};
  };
  CHECK(quarters(round_mode::twice) == sim::values{2, 1, -1, -2});
  CHECK(quarters(round_mode::twice_up) == sim::values{2, 1, -1, -1});
  CHECK(quarters(round_mode::natural) == sim::values{2, 1, -1, -1});
  CHECK(quarters(round_mode::symmetric) == sim::values{2, 1, -1, -2});
  CHECK(quarters(round_mode::to_zero) == sim::values{1, 1, -1, -1});
  CHECK(quarters(round_mode::to_lower) == sim::values{1, 1, -2, -2});
  CHECK(sim::scaler({1U << 30, 32, round_mode::twice})(1) == 1);  // a quarter rounds to a half, and that to one
  CHECK(sim::scaler({1U << 30, 32, round_mode::natural})(1) == 0);
  CHECK(sim::scaler({0xFFFFFFFF, 63, round_mode::natural})((std::int64_t{1} << 39) - 1) == 256);
}

TEST_CASE("both families check addresses, overlap and windows") {
  for (npu_config const& config : {u55_256, u85_256})
    check_streams(config, {
                              {"POOL=0 ELEMENTWISE=1", "accepted"},
                              {"OFM_BASE0=7936 POOL=0", "accepted"},
                              {"OFM_BASE0=7937 POOL=0", "the OFM takes bytes 7937..8192, outside region 1"},
                              {"IFM2_REGION=5 ELEMENTWISE=1", "outside region 5"},
                              {"OFM_REGION=0 POOL=0", "region 0, which is constant"},
                              {"DMA_DST_REGION.region=0 DMA_DST=256 DMA_START", "which is constant"},
                              {"OFM_STRIDE_X=8 POOL=0", "writes some bytes twice"},
                              {"IFM_PRECISION.bricks=1 IFM_BASE0=8 POOL=0", "not aligned to 16"},
                              {"OFM_PRECISION.size=1 OFM_BASE0=2049 POOL=0", "not aligned to 2"},
                              {"OFM_HEIGHT=65536 OFM_WIDTH=65536 POOL=0", "too large to simulate"},
                              {"OFM_BASE0=0 POOL=0 OFM_BASE0=1024 ELEMENTWISE=1", "accepted"},
                              {"OFM_BASE0=32 POOL=0", "overlaps the IFM"},
                              {"IFM_REGION=2 IFM_BASE0=0 OFM_BASE0=2080 POOL=0", "overlaps the IFM"},
                              {"OFM_BASE0=0 KERNEL_WIDTH=2 IFM_PAD_LEFT=1 POOL=0", "overlaps the IFM"},
                              {"DMA_SRC_REGION.region=1 DMA_DST=16 DMA_START", "overwrites its own source"},
                              {"DMA_LENGTH=0 DMA_START", "the DMA is empty"},
                              {"IFM_DEPTH=8 POOL=0", "IFM depth 8"},
                              {"KERNEL_STRIDE.x=4 POOL=0", "the stride is 4"},
                              {"KERNEL_STRIDE.x=2 IFM_UPSCALE=1 POOL=0", "upscaling and a stride"},
                              {"KERNEL_STRIDE.dilation_x=2 POOL=0", "dilation"},
                              {"KERNEL_STRIDE.part_kernel=1 POOL=0", "part-kernel"},
                              {"IFM_UPSCALE=2 POOL=0", "upscaling by zeros"},
                              {"IFM_PAD_TOP=1 POOL=0", "only padding"},
                              {"KERNEL_WIDTH=9 IFM_PAD_LEFT=4 POOL=1", "too large for average_pool"},
                              {"KERNEL_HEIGHT=257 POOL=0", "too large for max_pool"},
                              {"KERNEL_WIDTH=2 IFM_PAD_LEFT=1 OFM_SCALE.shift=1 POOL=1", "an output scale"},
                              {"POOL=2", "several output channels"},
                              {"ACTIVATION_MIN=3 ACTIVATION_MAX=2 POOL=0", "holds no value"},
                              {"OFM_BLK_WIDTH=3 POOL=0", "not a multiple of the microblock"},
                              {"IFM_ZERO_POINT=200 POOL=0", "the zero point 200"},
                          });
  check_streams(u55_256, {{"DMA_SRC=8 DMA_START", "not aligned to 16"}, {"OFM_BASE0=4 POOL=0", "overlaps the IFM"}});
  check_streams(u65_256,
                {{"DMA_SRC=8 DMA_START", "accepted"}, {to_tables + "DMA_DST=47112 DMA_START", "not aligned to 16"}});
  check_streams(u85_256, {{"IFM_BASE0=16 OFM_BASE0=0 OFM_BLK_WIDTH=4 POOL=0", "accepted"}});  // no later block reads it
}

TEST_CASE("both families find races") {
  for (npu_config const& config : {u55_256, u85_256})
    check_streams(
        config,
        {
            {"DMA_START POOL=0", "race between the IFM and the DMA's target"},
            {"DMA_START DMA_WAIT=0 POOL=0", "accepted"},
            {"DMA_START DMA_WAIT=1 POOL=0", "DMA_WAIT is missing"},
            {"DMA_DST=256 DMA_START POOL=0", "accepted"},
            {"DMA_SRC_REGION.region=2 DMA_DST=4096 DMA_START POOL=0", "the OFM and the DMA's source"},
            {"DMA_START DMA_START", "DMA_WAIT is missing"},
            {"POOL=0 DMA_START", "KERNEL_WAIT is missing"},
            {"POOL=0 KERNEL_WAIT=0 DMA_START", "accepted"},
            {"POOL=0 IFM_BASE0=1024 POOL=0 DMA_START", "KERNEL_WAIT is missing"},
            {"POOL=0 IFM_BASE0=1024 POOL=0 KERNEL_WAIT=1 DMA_START", "accepted"},
            {"POOL=0 IFM_BASE0=1024 POOL=0 POOL=0 DMA_START", "accepted"},
            // Of four blocks, job j needs block j, and may have it while at most 3 - j are unwritten.
            {"POOL=0" + read_result + "BLOCKDEP=3 POOL=0", "accepted"},
            {"POOL=0" + read_result + "BLOCKDEP=3 OFM_BLK_WIDTH=4 POOL=0", "job 0 reads the IFM from block 1 of the 4"},
            {"POOL=0" + read_result + "BLOCKDEP=1 OFM_BLK_WIDTH=4 POOL=0", "accepted"},
            {"POOL=0" + read_result + "BLOCKDEP=2 OFM_BLK_WIDTH=4 POOL=0", "job 1 reads the IFM from block 3"},
            {"POOL=0" + read_result + "BLOCKDEP=2 KERNEL_HEIGHT=2 IFM_PAD_BOTTOM=1 POOL=0",
             "job 0 reads the IFM from block 2"},
            {"POOL=0" + read_result + "BLOCKDEP=3 OFM_BLK_WIDTH=4 KERNEL_WAIT=0 POOL=0", "accepted"},
        });
  std::string const two_transfers = "DMA_START DMA_DST=512 DMA_START POOL=0";
  check_streams(u55_256, {{two_transfers, "accepted"}});
  check_streams(u65_256, {{two_transfers, "DMA_WAIT is missing"}});
}

TEST_CASE("a U55's tables must be loaded and left alone") {
  std::string const load = to_tables + "IFM_IB_END=4 AB_START=10 DMA_DST=14336 DMA_START DMA_WAIT=0 ";
  std::string const with_table = " ACTIVATION.function=16 POOL=0 ", without = " ACTIVATION.function=0 POOL=0 ";
  check_streams(u55_small, {
                               {load + with_table + without, "accepted"},
                               {load + "ACTIVATION.function=17 POOL=0", "the table at 256 is not loaded"},
                               {load + without + with_table, "has overwritten it"},
                               {load + with_table + "BLOCKDEP=1" + without, "BLOCKDEP must be 0"},
                               {load + without + "DMA_START", "the SHRAM buffers"},
                               {load + with_table + "DMA_START", "the DMA's target and the table"},
                               {load + "DMA_DST=14080 DMA_START", "outside the table memory"},
                               {load + "AB_START=12" + without, "accepted"},
                               {load + "AB_START=12" + with_table, "up to bank 16, but it ends at 14"},
                               {load + "ACTIVATION_MIN=0" + with_table, "both a clamp and a table"},
                               {load + map_at("OFM", 2048, {4, 4, 16}, 1) + "ACTIVATION.function=17 POOL=0",
                                "cannot start at 256"},
                           });
  check_streams(u55_256, {{to_tables + "DMA_DST=47104 DMA_START DMA_WAIT=0" + without + with_table, "accepted"}});
}

TEST_CASE("a U55's buffers, types and scales are checked") {
  std::string const wide_inputs = wide + "IFM2_IB_START=18 IFM_IB_END=46 AB_START=46 ";
  check_streams(
      u55_256,
      {
          {"IFM_IB_END=9 POOL=0", "up to bank 10, but IFM_IB_END is 9"},
          {"IFM_IB_END=31 POOL=0", "AB_START 30"},
          {"AB_START=31 POOL=0", "up to bank 47"},
          {"ACC_FORMAT.width=1 POOL=0", "up to bank 50"},
          {"OFM_BLK_HEIGHT=16 OFM_BLK_WIDTH=16 POOL=0", "up to bank 62"},
          {"IFM2_IB_START=9 ELEMENTWISE=1", "IFM2_IB_START is 9"},
          {"OFM_BLK_DEPTH=8 POOL=0", "not a multiple of 16"},
          {"IFM2_PRECISION.signed=0 ELEMENTWISE=1", "different types"},
          {"OFM_PRECISION.signed=0 OFM_PRECISION.size=1 ACTIVATION_MIN=0 POOL=0", "with u16"},
          {"ELEMENTWISE=9", "shl cannot go from i8"},
          {"OFM_SCALE.multiplier=3 POOL=0", "an output scale"},
          {"OFM_ZERO_POINT=1 POOL=0", "unequal zero points"},
          {"IFM_ZERO_POINT=1 KERNEL_WIDTH=2 IFM_PAD_LEFT=1 POOL=1", "a zero point or truncation"},
          {"IFM2_BROADCAST.swapped=1 OPB_SCALE=2 ELEMENTWISE=1", "unequal 16-bit multipliers"},
          {"IFM2_BROADCAST.scalar=1 IFM2_SCALAR=128 ELEMENTWISE=1", "the scalar 128"},
          {"ACTIVATION.function=3 POOL=0", "tanh or sigmoid to anything but int16"},
          {"ACTIVATION_MAX=128 POOL=0", "wider than its type"},
          {map_at("OFM", 2048, {4, 4, 16}, 2) + "OFM_SCALE.multiplier=2 ELEMENTWISE=0", "on the way to 32 bits"},
          {wide_inputs + "ELEMENTWISE=1", "accepted"},
          {wide_inputs + "POOL=0", "take a 32-bit IFM"},
          {wide_inputs + "ELEMENTWISE=6", "a 32-bit input"},
          {wide_inputs + "IFM_ZERO_POINT=1 ELEMENTWISE=1", "a zero point on a 32-bit input"},
          {wide_inputs + "OPB_SCALE=2 ELEMENTWISE=1", "operand scaling on 32 bits"},
          // The constants are 0x7F7F7F7F.
          {wide_inputs + "IFM_REGION=0 IFM2_REGION=0 ELEMENTWISE=0", "accepted"},
          {wide_inputs + "IFM_REGION=0 IFM2_REGION=0 ELEMENTWISE=1", "a 32-bit result is 4278124286"},
          {wide_inputs + "IFM2_REGION=0 ELEMENTWISE=8", "a shift is"},
          {wide + "IFM_REGION=0 OFM_DEPTH=1 POOL=2", "an accumulator is"},
      },
      bytes(2048, 0x7F));
}

TEST_CASE("weights and records are checked") {
  // In depth-first order a U55 takes 16 x 32 weights here, of which the second half is padding for each 8 outputs.
  numbers values(512);
  auto const constants = [&](std::uint8_t last_record_byte = 0) {
    bytes data = plain_stream(values);
    data.resize(2048);
    data[1024 + 9] = last_record_byte;
    return data;
  };
  std::string const conv = "WEIGHT0_LENGTH=592 SCALE0_BASE=1024 SCALE0_LENGTH=160 OFM_PRECISION.one_scale=0 ";
  check_streams(
      u55_256,
      {
          {conv + "CONV", "accepted"},
          {conv + "KERNEL_WIDTH=2 CONV", "the operation takes more"},
          {conv + "OFM_DEPTH=8 CONV", "holds 512 weights, but the operation takes 256"},
          {conv + "SCALE0_LENGTH=144 CONV", "has 144 bytes, but needs 160"},
          {conv + "SCALE0_BASE=1032 CONV", "not aligned to 16"},
          {conv + "OFM_PRECISION.one_scale=1 CONV", "in place of records"},
          {conv + "SCALE_REGION=2 SCALE0_BASE=0 CONV", "overwrites the scale stream"},
          {"POOL=0 " + conv + "SCALE_REGION=2 SCALE0_BASE=0 OFM_BASE0=4096 CONV", "KERNEL_WAIT is missing"},
          // The same bytes are decoded again once a transfer has changed them.
          {conv +
               "DMA_DST=4096 DMA_LENGTH=592 DMA_START DMA_WAIT=0 WEIGHT_REGION=1 WEIGHT0_BASE=4096 CONV KERNEL_WAIT=0 "
               "DMA_SRC=1024 DMA_START DMA_WAIT=0 CONV",
           "lacks a new palette"},
      },
      constants());
  check_streams(u55_256, {{conv + "CONV", "reserved bits"}}, constants(64));
  values[128] = 1;
  check_streams(u55_256, {{conv + "CONV", "weight 128 of a stream is padding"}}, constants());

  // A fast stream of raw weights for a U85, with three weights in the first group of four.
  bytes fast(2560);
  fast[0] = fast[32] = fast[33] = fast[34] = 1;
  std::string const u85_conv =
      conv + "ACC_FORMAT.microblock=3 WEIGHT_FORMAT.fast=1 SCALE0_BASE=2304 WEIGHT0_LENGTH=1056 ";
  check_streams(u85_256,
                {
                    {u85_conv + "CONV=0", "accepted"},
                    {u85_conv + "WEIGHT0_LENGTH=1088 CONV=0", "has 1088 bytes, but the operation takes 1056"},
                    {u85_conv + "WEIGHT0_BASE=32 CONV=0", "illegal header"},
                    {u85_conv + "WEIGHT0_LENGTH=2080 WEIGHT_FORMAT.sparse=1 CONV=0", "two zeros in four"},
                    {u85_conv + "WEIGHT0_BASE=64 WEIGHT_FORMAT.sparse=1 CONV=0", "must be raw"},
                    {u85_conv + "SCALE0_LENGTH=144 CONV=0", "needs 160"},
                    {u85_conv + "SCALE0_BASE=32 WEIGHT0_BASE=0 SCALE0_LENGTH=160 DEPTHWISE", "can be fast or sparse"},
                },
                fast);
}

TEST_CASE("a U85's blocks, modes and chains are checked") {
  std::string const start = " OFM_PRECISION.storage=2 OFM_PRECISION.bricks=1 OFM_REGION=0 POOL=0 ";
  auto const link = [](int from, std::string const& rest) {
    return map_at("IFM2", 1024, {4, 4, 16}) +
           fmt::format(
               "IFM2_BASE1=0 IFM2_BASE2=0 IFM2_BASE3=0 IFM2_HEIGHT1=1 IFM2_STRIDE_C=0 IFM2_ZERO_POINT=0 "
               "IFM_ZERO_POINT=0 "
               "IFM_PRECISION.storage=2 IFM_PRECISION.bricks=1 IFM_REGION={} OFM_PRECISION.signed=1 OFM_REGION={} ",
               from, from + 1) +
           rest + " ELEMENTWISE=1 ";
  };
  std::string const last = "OFM_PRECISION.storage=0 OFM_REGION=1",
                    no_output = "OFM_PRECISION.storage=3 ACC_FORMAT.no_output=1 ";
  check_streams(
      u85_256,
      {
          {"ACC_FORMAT.microblock=3 POOL=0", "no microblock 2x2 for max_pool on i8"},
          {"ACC_FORMAT.microblock=0 ELEMENTWISE=1", "no microblock 1x1"},
          {"OFM_BLK_HEIGHT=32 OFM_BLK_WIDTH=16 POOL=0", "32768 bytes of accumulators"},
          {"OFM_HEIGHT=16 OFM_WIDTH=16 OFM_BLK_HEIGHT=16 OFM_BLK_WIDTH=16 KERNEL_STRIDE.x=3 KERNEL_STRIDE.y=3 POOL=0",
           "bytes of IFM buffer"},
          {"OFM_PRECISION.transpose=2 OFM_PRECISION.bricks=1 POOL=3", "fill whole bricks"},
          {"OFM_PRECISION.reverse=3 OFM_BLK_DEPTH=32 POOL=3", "when channels are reversed"},
          {"OFM_PRECISION.reverse=1 OFM_PRECISION.transpose=1 POOL=3", "exclude one another"},
          {"OFM_PRECISION.transpose=1 ELEMENTWISE=1", "only be transposed to HCW"},
          {"OFM_SCALE.shift=16 RESIZE=0", "must be 1 high"},
          {"OFM_BLK_HEIGHT=1 RESIZE=0", "a shift by 16 or more"},
          {"OFM_SCALE.shift=16 OFM_BLK_HEIGHT=1 RESIZE_X_OFFSET=1 RESIZE=0", "the resize offset 1"},
          {"OFM_SCALE.shift=16 OFM_SCALE.round=5 POOL=6", "one whole axis"},
          {"OFM_STRIDE_X=-16 POOL=0", "a negative stride"},
          {"OFM_SCALE.lift=1 POOL=0", "shifted double rounding"},
          {"IFM_SCALE.multiplier=2 ELEMENTWISE=0", "an input scale"},
          {"IFM2_PRECISION.size=1 ELEMENTWISE=1", "differ in size"},
          {"ELEMENTWISE=11", "fewer than 32 bits"},
          {wide + "ELEMENTWISE=11", "division by zero"},
          {wide + "POOL=3", "cannot take an IFM of i32"},
          {"ACC_FORMAT.microblock=3 CONV=1", "more than one row"},
          {"ACC_FORMAT.width=1 OFM_SCALE.multiplier=32768 POOL=3", "more than 15 bits"},
          {"POOL=4", "nothing in the accumulators"},
          {"ACC_FORMAT.input=2 POOL=4", "cannot start from this IFM2"},
          {no_output + "POOL=3", "more than one block"},
          {"OFM_BLK_HEIGHT=4 OFM_BLK_WIDTH=4 POOL=3 ACC_FORMAT.input=1 POOL=3", "left none"},
          {"ACTIVATION.function=4 POOL=3", "not loaded"},
          {to_tables + "DMA_START DMA_WAIT=0 ACTIVATION.function=4 ACTIVATION.no_clip=1 IFM_ZERO_POINT=-128 POOL=3",
           "a table's input is 128"},
          {start + link(0, "") + link(1, last), "accepted"},
          {start + link(0, "") + link(1, "") + link(2, last), "4 feature maps from memory"},
          {start + link(0, "") + link(1, "") + link(2, "") + link(3, last), "5 links"},
          {start + link(1, last), "reads chaining buffer 1"},
          {start + link(0, "OFM_REGION=2") + link(2, last), "must write chaining buffer 1"},
          {"DMA_DST=1024 DMA_START" + start + link(0, last + " DMA_WAIT=0"), "accepted"},
          {"DMA_DST=0 DMA_START" + start + link(0, last + " DMA_WAIT=0"), "DMA_WAIT is missing"},
      });
}

std::string maps(extent input, extent output) { return map_at("IFM", 0, input) + map_at("OFM", 2048, output); }

TEST_CASE("tiles, upscaling and negative strides") {
  std::string const tiles =
      "IFM_WIDTH0=1 IFM_HEIGHT0=1 IFM_HEIGHT1=1 IFM_BASE0=3 IFM_BASE1=2 IFM_BASE2=1 IFM_BASE3=0 POOL=0";
  for (npu_config const& config : {u55_256, u85_256}) {
    CHECK(bench{config}.compute(maps({2, 2, 1}, {2, 2, 1}) + tiles, {1, 2, 3, 4}, {}, 4) == numbers{4, 3, 2, 1});
    CHECK(bench{config}.compute(maps({1, 2, 1}, {2, 3, 1}) + "IFM_UPSCALE=1 POOL=0", {1, 2}, {}, 6) ==
          numbers{1, 1, 2, 1, 1, 2});
    CHECK(bench{config}.compute(maps({1, 1, 1}, {1, 1, 1}) + "OFM_PRECISION.bricks=1 OFM_STRIDE_Y=16 POOL=0", {9}, {},
                                2)[1] != 0);
  }
  CHECK(bench{u55_256}.compute(maps({1, 3, 1}, {1, 3, 1}) + "OFM_BASE0=2050 OFM_STRIDE_X=-1 POOL=1", {1, 2, 3}, {},
                               3) == numbers{3, 2, 1});
  CHECK(bench{u55_256}.compute(maps({1, 1, 2}, {1, 1, 2}) + "OFM_SCALE.shift=2 ELEMENTWISE=5", {8, -8}, {}, 2) ==
        numbers{8, -2});
}

TEST_CASE("a U85's own operations") {
  auto const compute = [](std::string const& text, numbers const& first, numbers const& second, std::size_t count) {
    return bench{u85_256}.compute(text, first, second, count);
  };
  numbers const counting{1, 2, 3, 4, 5, 6};
  CHECK(compute(maps({1, 2, 3}, {1, 2, 3}) + "OFM_PRECISION.reverse=3 POOL=3", counting, {}, 6) ==
        numbers{3, 2, 1, 6, 5, 4});
  CHECK(compute(maps({1, 2, 3}, {1, 2, 3}) + "OFM_PRECISION.transpose=2 OFM_WIDTH0=3 OFM_STRIDE_X=2 POOL=3", counting,
                {}, 6) == numbers{1, 4, 2, 5, 3, 6});
  CHECK(compute(maps({1, 4, 1}, {1, 1, 1}) + "KERNEL_WIDTH=4 OFM_SCALE.shift=16 OFM_SCALE.round=5 POOL=6",
                {3, 7, 7, -1}, {}, 1) == numbers{1});
  CHECK(compute(maps({1, 3, 1}, {1, 1, 1}) + "KERNEL_WIDTH=3 POOL=5", {3, -7, 7}, {}, 1) == numbers{-7});

  std::string const doubled =
      maps({1, 2, 1}, {1, 4, 1}) +
      "KERNEL_WIDTH=2 OFM_BLK_HEIGHT=1 RESIZE_X_SCALE=2 RESIZE_X_STEP.one_mod=1 RESIZE_X_STEP.block_mod=1 ";
  CHECK(compute(doubled + "OFM_SCALE.shift=17 RESIZE=0", {10, 20}, {}, 4) == numbers{10, 15, 20, 20});
  CHECK(compute(doubled + "OFM_SCALE.shift=16 RESIZE_X_OFFSET=-1 RESIZE=2", {10, 20}, {}, 4) ==
        numbers{10, 10, 20, 20});

  CHECK(compute(maps({1, 1, 3}, {1, 1, 2}) + map_at("IFM2", 1024, {1, 2, 3}) + "ACC_FORMAT.microblock=3 CONV=1",
                {1, 10, -1}, counting, 2) == numbers{18, 48});
  CHECK(compute(maps({1, 1, 2}, {1, 1, 2}) +
                    "OFM_PRECISION.storage=3 ACC_FORMAT.no_output=1 POOL=3 OFM_PRECISION.storage=0 "
                    "ACC_FORMAT.no_output=0 ACC_FORMAT.input=1 IFM_BASE0=2 POOL=3",
                counting, {}, 2) == numbers{4, 6});

  auto const each = [&](int mode) {
    return compute(maps({1, 1, 3}, {1, 1, 3}) + fmt::format("ELEMENTWISE={}", mode), {-4, 2, 6}, {1, 2, 3}, 3);
  };
  for (auto const& [mode, expected] : std::map<int, numbers>{{3, {-4, 2, 3}},
                                                             {4, {1, 2, 6}},
                                                             {6, {4, 2, 6}},
                                                             {8, {-2, 1, 1}},
                                                             {9, {-8, 8, 48}},
                                                             {10, {126, 0, 0}},
                                                             {16, {0, -1, 0}},
                                                             {17, {-1, 0, -1}},
                                                             {18, {0, -1, -1}},
                                                             {19, {0, 0, -1}},
                                                             {33, {0, 2, 2}},
                                                             {34, {-3, 2, 7}},
                                                             {35, {-3, 0, 5}},
                                                             {36, {3, -3, -7}},
                                                             {42, {-4, 0, 4}}})
    CHECK(each(mode) == expected);

  std::string const gather =
      "DMA_SRC_REGION.region=1 DMA_SRC_REGION.dimensions=2 DMA_SRC_REGION.indexed=1 DMA_SIZE0=2 DMA_LENGTH=2 "
      "DMA_SRC_STRIDE0=2 DMA_DST_STRIDE0=2 DMA_DST=2048 DMA_IDX_REGION=1 DMA_IDX=1024 DMA_IDX_MAX=2 DMA_START";
  CHECK(compute(gather, counting, {2, 0, 0, 0, 0}, 4) == numbers{5, 6, 1, 2});
  check_outcome([&] { compute(gather, counting, {3}, 4); }, "the DMA index 3");
}

}  // namespace
}  // namespace npuc::ethosu::testing
