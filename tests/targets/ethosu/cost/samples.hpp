// Operations and memory systems for the tests of costs, blocks and emission.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/memory_system.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <cstdint>
#include <initializer_list>
#include <random>

namespace npuc::ethosu::samples {

inline npu_config const& u55_32 = u55_rows[0];
inline npu_config const& u55_128 = u55_rows[2];
inline npu_config const& u65_256 = u55_rows[4];
inline npu_config const& u85_256 = u85_rows[1];

/// Constants in flash, at an eighth of a beat a cycle.
inline memory_system const flash_system{.sram = {memory_kind::sram, 1, 1, 32, 32, 4, 4},
                                        .external = {memory_kind::off_chip_flash, 0.125, 1, 64, 64, 2, 0}};
/// Constants and the arena in DRAM.
inline memory_system const dram_system{.sram = {memory_kind::sram, 1, 2, 32, 32, 8, 8},
                                       .external = {memory_kind::dram, 0.75, 1, 500, 250, 64, 32},
                                       .arena_external = true};

inline feature_map dense(extent shape, std::int64_t base, element_type type = element_type::i8, bool bricks = false) {
  std::int64_t const element = size_bytes(type);
  return {.where = storage::memory,
          .type = type,
          .bricks = bricks,
          .shape = shape,
          .region = 1,
          .base = {base},
          .stride_y = element * shape.w * (bricks ? round_up(shape.c, 16) : shape.c),
          .stride_x = element * (bricks ? 16 : shape.c),
          .stride_c = element * (bricks ? 16 * shape.w : 1)};
}

/// A 1x1 or elementwise operation, without a clamp, in blocks of `block`.
inline operation pointwise(opcode code, feature_map const& ifm, feature_map const& ifm2, feature_map const& ofm,
                           extent block = {}, extent microblock = {1, 2, 8}) {
  bool const narrow = size_bytes(ofm.type) < 4;
  return {.code = code,
          .ifm = ifm,
          .ifm2 = ifm2,
          .ofm = ofm,
          .blocks = {block, microblock},
          .clamp_min = narrow ? static_cast<int>(lowest(ofm.type)) : 0,
          .clamp_max = narrow ? static_cast<int>(highest(ofm.type)) : 0};
}

/// Gives an operation weights and scale records in the constants, shared among the cores.
inline operation with_weights(operation op, std::int64_t weight_bytes, int weight_streams = 1, int scale_streams = 1) {
  std::int64_t offset = 0;
  auto const take = [&](std::int64_t bytes) {
    offset += round_up(bytes, 16);
    return byte_range{0, offset - round_up(bytes, 16), round_up(bytes, 16)};
  };
  for (int i = 0; i < weight_streams; ++i) op.weights.at(i) = take(ceil_div(weight_bytes, weight_streams));
  for (int i = 0; i < scale_streams; ++i) op.scales.at(i) = take(10LL * ceil_div(op.ofm.shape.c - i, scale_streams));
  return op;
}

/// The standard distributions differ between libraries.
class dice {
public:
  explicit dice(unsigned seed) : engine_(seed) {}
  int between(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  bool one_in(int odds) { return between(1, odds) == 1; }
  template <class T> T among(std::initializer_list<T> values) {
    return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
  }

private:
  std::mt19937 engine_;
};

/// A window with TFLite's SAME padding.
inline window_axis same_window(int inputs, int taps, int stride) {
  int const padding = std::max(0, (ceil_div(inputs, stride) - 1) * stride + taps - inputs);
  return {.taps = taps, .stride = stride, .pad_before = padding / 2, .pad_after = padding - padding / 2};
}

inline feature_map random_map(dice& roll, extent shape) {
  element_type const type = roll.one_in(5) ? element_type::i16 : element_type::i8;
  return dense(shape, 0, type, !roll.one_in(3));
}

/// A layer of any kind that reads `ifm`. Its output is dense, at address 0, and it has no blocks yet.
inline operation random_layer(dice& roll, feature_map const& ifm, int most_channels) {
  opcode const code = roll.among({opcode::conv, opcode::conv, opcode::depthwise, opcode::max_pool, opcode::mul});
  int const taps = is_elementwise(code) ? 1 : roll.among({1, 1, 3, 3, 5});
  int const stride = is_elementwise(code) ? 1 : roll.among({1, 1, 2});
  extent const shape{ceil_div(ifm.shape.h, stride), ceil_div(ifm.shape.w, stride),
                     code == opcode::conv ? 2 * roll.between(1, most_channels / 2) : ifm.shape.c};
  operation op =
      pointwise(code, ifm, is_elementwise(code) ? ifm : feature_map{}, dense(shape, 0, ifm.type, !roll.one_in(3)));
  op.y = same_window(ifm.shape.h, ifm.shape.h > 1 ? taps : 1, stride);
  op.x = same_window(ifm.shape.w, ifm.shape.w > 1 ? taps : 1, stride);
  op.ifm.shape = {op.y.reach(shape.h), op.x.reach(shape.w), ifm.shape.c};
  if (code != opcode::conv && code != opcode::depthwise) return op;
  op.wide_accumulator = ifm.type == element_type::i16;
  return with_weights(op, std::int64_t{op.y.taps} * op.x.taps * shape.c * (code == opcode::conv ? ifm.shape.c : 1));
}

/// A layer of the size that small networks have, with each operand in either memory.
inline operation random_layer(dice& roll) {
  int const side = roll.among({1, 1, 4, 7, 13, 20, 32, 56, 96});
  extent const shape{roll.one_in(4) ? roll.between(1, 8) : side, side, roll.among({3, 8, 16, 24, 40, 64, 128, 320})};
  operation op = random_layer(roll, random_map(roll, shape), 256);
  op.ifm.region = op.ifm2.region = roll.between(1, 2);
  op.ofm.region = roll.between(1, 2);
  op.weights[0].region = op.scales[0].region = roll.among({0, 2, 2});
  return op;
}

}  // namespace npuc::ethosu::samples
