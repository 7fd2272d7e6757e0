// Weight orders and scale records: worked out by hand, and read back by the simulator on every variant.
#include "samples.hpp"

#include <npuc/targets/ethosu/sim/u55_weights.hpp>
#include <npuc/targets/ethosu/sim/u85_weights.hpp>
#include <npuc/targets/ethosu/weights/encode.hpp>
#include <npuc/targets/ethosu/weights/u55.hpp>
#include <npuc/targets/ethosu/weights/u85.hpp>

#include <doctest/doctest.h>

#include <numeric>

namespace npuc::ethosu::weights {
namespace {

using testing::sampler;
using testing::view_of;

npu_config const& u55_32 = u55_rows[0];
npu_config const& u55_128 = u55_rows[2];
npu_config const& u65_512 = u55_rows[5];
npu_config const& u85_128 = u85_rows[0];
npu_config const& u85_512 = u85_rows[2];

struct layer {
  kernel_shape shape;
  operation op;
  sequence values;  // 1, 2, 3 and so on, until they are replaced

  layer(opcode code, kernel_shape shape, int block_depth, int microblock_depth)
      : shape(shape), values(shape.outputs * shape.height * shape.width * shape.inputs) {
    op.code = code;
    op.ofm.shape.c = shape.outputs;
    op.ifm.shape.c = code == opcode::depthwise ? shape.outputs : shape.inputs;
    op.y.taps = shape.height;
    op.x.taps = shape.width;
    op.blocks.block.c = block_depth;
    op.blocks.microblock.c = microblock_depth;
    std::iota(values.begin(), values.end(), 1);
  }

  [[nodiscard]] weight_view view() const { return view_of(values, shape); }
};

/// `count` weights, `step` apart.
sequence every(sequence const& weights, int first, int step, int count) {
  sequence picked;
  for (int k = 0; k < count; ++k) picked.push_back(weights.at(first + k * step));
  return picked;
}

byte_view part(encoded_weights const& encoded, byte_range range) {
  return byte_view(encoded.data).subspan(range.offset, range.length);
}

bytes first_records(encoded_weights const& encoded, int stream, int count) {
  byte_view const records = part(encoded, encoded.scales[stream]).first(10 * count);
  return {records.begin(), records.end()};
}

layer random_layer(sampler& random, int microblock, int block_unit) {
  bool const depthwise = random.one_in(4);
  bool const large_kernel = random.one_in(4);
  int const taps = large_kernel ? 11 : 3;
  kernel_shape const shape{random.between(1, large_kernel ? 9 : 70), random.between(1, taps), random.between(1, taps),
                           depthwise ? 1 : random.between(1, large_kernel ? 18 : random.one_of({5, 40, 140}))};
  layer made(depthwise ? opcode::depthwise : opcode::conv, shape, block_unit * random.between(1, 3), microblock);
  made.op.blocks.part_kernel = !depthwise && random.one_in(2);
  made.op.ifm.type = random.one_in(2) ? element_type::i8 : element_type::i16;
  made.op.wide_accumulator = random.one_in(2);
  for (window_axis* axis : {&made.op.y, &made.op.x}) {
    axis->stride = random.between(1, 3);
    axis->dilation = random.between(1, 2);
  }
  made.values = random.any(static_cast<int>(made.values.size()));
  return made;
}

/// Checks the layout of the result, and that `decode` gets the weights back from its streams.
template <class Order> void check_round_trip(layer const& made, npu_config const& config, auto decode) {
  std::vector<channel_scale> const scales(made.shape.outputs);
  encoded_weights const encoded = encode_weights<Order>(made.view(), scales, made.op, config);
  std::vector<byte_view> streams;
  std::int64_t end = 0;
  std::int64_t decoded = 0;
  for (byte_range const range : encoded.weights) {
    streams.push_back(part(encoded, range));
    if (range.length == 0) continue;
    CHECK((range.offset == end && range.length % 16 == 0));
    end += range.length;
    if (made.op.format == weight_format::standard) decoded += std::ssize(sim::decode_mlw(streams.back()));
  }
  CHECK(decode(made.op, config, streams) == made.values);
  if (made.op.format == weight_format::standard) CHECK(decoded == Order::padded_count(made.op, config));
  CHECK(encoded.scales[0].offset == end);
  CHECK(std::ssize(encoded.data) == end + Order::record_bytes(made.shape.outputs, made.op, config));
  CHECK(std::ssize(encoded.data) == end + encoded.scales[0].length + encoded.scales[1].length);
}

TEST_CASE("U55 depthwise weights go tap by tap, padded to four taps and a microblock") {
  layer const made(opcode::depthwise, {2, 1, 3, 1}, 4, 4);
  CHECK(u55_weights::order(made.view(), made.op, u55_32, 0) ==
        sequence{1, 4, 0, 0, 2, 5, 0, 0, 3, 6, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("U55 takes 32 inputs at each tap depth-first, and 8 part-kernel-first") {
  layer made(opcode::conv, {2, 1, 2, 9}, 8, 8);
  sequence weights = u55_weights::order(made.view(), made.op, u55_128, 0);  // in tiles of 8 outputs x 8 inputs
  CHECK(weights.size() == 8 * 2 * 32);
  CHECK(every(weights, 0, 1, 10) == sequence{1, 2, 3, 4, 5, 6, 7, 8, 19, 20});
  CHECK(every(weights, 0, 64, 8) == sequence{1, 9, 0, 0, 10, 18, 0, 0});
  made.op.blocks.part_kernel = true;
  weights = u55_weights::order(made.view(), made.op, u55_128, 0);
  CHECK(weights.size() == 8 * 4 * 16);
  CHECK(every(weights, 0, 64, 8) == sequence{1, 10, 0, 0, 9, 18, 0, 0});
}

TEST_CASE("U55 cuts a dilated kernel after four taps") {
  layer made(opcode::depthwise, {1, 2, 5, 1}, 4, 4);
  made.op.x.dilation = 2;
  CHECK(every(u55_weights::order(made.view(), made.op, u55_32, 0), 0, 4, 12) ==
        sequence{1, 2, 3, 4, 6, 7, 8, 9, 5, 10, 0, 0});
}

TEST_CASE("two cores take the channels in turn") {
  layer const made(opcode::depthwise, {3, 1, 1, 1}, 16, 8);
  CHECK(every(u55_weights::order(made.view(), made.op, u65_512, 0), 0, 1, 3) == sequence{1, 3, 0});
  CHECK(every(u55_weights::order(made.view(), made.op, u65_512, 1), 0, 1, 3) == sequence{2, 0, 0});
  std::vector<channel_scale> const scales{{-2, 0x89abcdef, 63}, {0x12'3456'789a, 1, 2}, {3, 4, 5}};
  auto const encoded = encode_weights<u55_weights>(made.view(), scales, made.op, u65_512);
  CHECK(first_records(encoded, 0, 2) ==
        bytes{0xfe, 0xff, 0xff, 0xff, 0xff, 0xef, 0xcd, 0xab, 0x89, 63, 3, 0, 0, 0, 0, 4, 0, 0, 0, 5});
  CHECK(first_records(encoded, 1, 1) == bytes{0x9a, 0x78, 0x56, 0x34, 0x12, 1, 0, 0, 0, 2});
  CHECK(encoded.scales[0].length == 32);
  CHECK(encoded.scales[1] == byte_range{0, encoded.scales[0].offset + 32, 16});
}

TEST_CASE("a second core without a channel has no streams") {
  layer const made(opcode::conv, {1, 1, 1, 5}, 8, 8);
  auto const encoded = encode_weights<u55_weights>(made.view(), std::vector<channel_scale>(1), made.op, u65_512);
  CHECK(encoded.weights[1].length == 0);
  CHECK(encoded.scales[1].length == 0);
  check_round_trip<u55_weights>(made, u65_512, sim::decode_u55_weights);
}

TEST_CASE("U85 takes taps in a serpentine, one phase of the stride after the other") {
  layer made(opcode::depthwise, {1, 3, 3, 1}, 16, 16);
  CHECK(every(u85_weights::order(made.view(), made.op, u85_128, 0), 0, 16, 10) ==
        sequence{1, 2, 3, 6, 5, 4, 7, 8, 9, 0});
  made.op.y.stride = made.op.x.stride = 2;
  CHECK(every(u85_weights::order(made.view(), made.op, u85_128, 0), 0, 16, 10) ==
        sequence{1, 3, 9, 7, 2, 8, 4, 6, 5, 0});
  CHECK(u85_weights::padded_count(made.op, u85_128) == 16 * 10);
  CHECK(u85_weights::padded_count(made.op, u85_512) == 16 * 12);
}

TEST_CASE("U85 takes the inputs backwards in every other block") {
  layer const made(opcode::conv, {9, 1, 1, 65}, 8, 8);
  CHECK(every(u85_weights::order(made.view(), made.op, u85_128, 0), 0, 8 * 64, 4) ==
        sequence{1, 65, 8 * 65 + 65, 8 * 65 + 1});
}

TEST_CASE("U85's decoders take four channels each in turn") {
  layer const made(opcode::depthwise, {14, 1, 1, 1}, 16, 16);
  CHECK(every(u85_weights::order(made.view(), made.op, u85_512, 0), 0, 1, 8) == sequence{1, 2, 3, 4, 9, 10, 11, 12});
  CHECK(every(u85_weights::order(made.view(), made.op, u85_512, 1), 0, 1, 8) == sequence{5, 6, 7, 8, 13, 14, 0, 0});
}

TEST_CASE("U85's records follow the accumulator's width, and are padded to 16 channels") {
  layer made(opcode::conv, {1, 1, 1, 1}, 8, 8);
  auto const encode = [&](channel_scale scale) {
    return encode_weights<u85_weights>(made.view(), {&scale, 1}, made.op, u85_128);
  };
  auto const narrow = encode({-2, 0x7654'3210, 40});
  CHECK(narrow.scales[0].length == 160);
  CHECK(first_records(narrow, 0, 2) ==
        bytes{0xfe, 0xff, 0xff, 0xff, 0x10, 0x32, 0x54, 0x76, 40, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  CHECK_THROWS_WITH_AS(encode({std::int64_t{1} << 31, 1, 0}),
                       "a bias must fit the NPU's 32 bits, but one is 2147483648; quantise the layer with a larger "
                       "input or weight scale",
                       refusal);
  made.op.wide_accumulator = true;
  CHECK(first_records(encode({-(std::int64_t{1} << 47), 0x7654, 9}), 0, 1) ==
        bytes{0, 0, 0, 0, 0, 0x80, 0x54, 0x76, 9, 0});
  CHECK_THROWS_AS(encode({0, 0x8000, 0}), refusal);
}

TEST_CASE("the bytes depend on the weights, not on how they are stored") {
  layer made(opcode::conv, {11, 2, 3, 19}, 16, 8);
  made.values = sampler(1).uniform(static_cast<int>(made.values.size()), -128, 127);
  auto const encode = [&](weight_view const& view) {
    return encode_weights<u55_weights>(view, {}, made.op, u65_512).data;
  };
  std::vector<std::int8_t> narrow(made.values.begin(), made.values.end());
  CHECK(encode(view_of(narrow, made.shape)) == encode(made.view()));

  std::ranges::reverse(narrow);
  weight_view backwards = view_of(narrow, made.shape);
  backwards.data += narrow.size() - 1;
  for (auto* stride : {&backwards.stride_o, &backwards.stride_y, &backwards.stride_x, &backwards.stride_i})
    *stride *= -1;
  CHECK(encode(backwards) == encode(made.view()));
}

TEST_CASE("the simulator reads back any layer on U55 and U65") {
  sampler random(2);
  for (npu_config const& config : u55_rows)
    for (int trial = 0; trial < 25; ++trial) {
      INFO(config.name, ", trial ", trial);
      layer const made = random_layer(random, config.microblock.c, config.microblock.c * config.cores);
      check_round_trip<u55_weights>(made, config, sim::decode_u55_weights);
    }
}

TEST_CASE("the simulator reads back any layer on U85, in both formats, dense and sparse") {
  sampler random(3);
  for (npu_config const& config : u85_rows)
    for (int trial = 0; trial < 30; ++trial) {
      INFO(config.name, ", trial ", trial);
      int const microblock = random.one_of({16, config.microblock.c});
      layer made = random_layer(random, microblock, microblock);
      made.op.sparse = made.op.code == opcode::conv && random.one_in(3);
      if (made.op.code == opcode::conv && random.one_in(2)) made.op.format = weight_format::fast;
      int const lowest = made.op.sparse ? -127 : random.between(-255, 0);
      for (int k = 0; auto& weight : made.values) {
        if (made.op.sparse || made.op.format == weight_format::fast)
          weight = static_cast<std::int16_t>(std::clamp<int>(weight, lowest, lowest + (made.op.sparse ? 254 : 255)));
        if (made.op.sparse && k++ % made.shape.inputs % 2 == 0) weight = 0;
      }
      check_round_trip<u85_weights>(made, config, sim::decode_u85_weights);
    }
}

}  // namespace
}  // namespace npuc::ethosu::weights
