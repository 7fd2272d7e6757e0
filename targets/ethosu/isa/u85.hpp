// The commands and registers of Ethos-U85.
#pragma once

#include <npuc/targets/ethosu/isa/common.hpp>

namespace npuc::ethosu {

inline constexpr auto u85_fields = std::to_array<field>({
    {0x0002, "CONV", bit(0)},  // 1: the weights are IFM2
    {0x0007, "RESIZE", bits(1, 0)},
    {0x0011, "DMA_WAIT", bits(1, 0)},
    {0x0012, "KERNEL_WAIT", bit(0)},
    {0x4100, "BRANCH.target", bits(31, 0)},
    {0x4100, "BRANCH.conditional", bit(32)},
    {0x0105, "IFM_PRECISION.storage", bits(15, 14)},
    {0x0185, "IFM2_PRECISION.storage", bits(15, 14)},
    {0x0114, "OFM_PRECISION.reverse", bits(10, 9)},
    {0x0114, "OFM_PRECISION.transpose", bits(13, 11)},
    {0x0114, "OFM_PRECISION.storage", bits(15, 14)},
    {0x0108, "IFM_BROADCAST.h", bit(0)},
    {0x0108, "IFM_BROADCAST.w", bit(1)},
    {0x0108, "IFM_BROADCAST.c", bit(2)},
    {0x0108, "IFM_BROADCAST.scalar", bit(3)},
    {0x0180, "IFM2_BROADCAST.scalar", bit(3)},
    {0x4027, "OP_SCALAR", bits(31, 0), coding::twos_complement},
    {0x0115, "OFM_BLK_WIDTH", bits(6, 0), coding::minus_one},
    {0x0116, "OFM_BLK_HEIGHT", bits(6, 0), coding::minus_one},
    {0x0117, "OFM_BLK_DEPTH", bits(9, 0), coding::minus_one},
    {0x0124, "ACC_FORMAT.width", bits(1, 0)},  // 0: 32 bits, 1: 48
    {0x0124, "ACC_FORMAT.input", bits(5, 4)},
    {0x0124, "ACC_FORMAT.no_output", bit(6)},
    {0x0124, "ACC_FORMAT.microblock", bits(10, 8)},
    {0x0125, "ACTIVATION.function", bits(4, 0)},
    {0x0125, "ACTIVATION.table", bits(7, 5)},  // in units of the table's size
    {0x0125, "ACTIVATION.no_clip", bit(12)},
    {0x012F, "BLOCKDEP", bits(2, 0)},
    // Scales. Arm calls `lift` "dbl".
    {0x4024, "OFM_SCALE.multiplier", bits(30, 0)},
    {0x4024, "OFM_SCALE.shift", bits(37, 32)},
    {0x4024, "OFM_SCALE.lift", bits(42, 38)},
    {0x4024, "OFM_SCALE.round", bits(47, 45)},
    {0x4025, "IFM_SCALE.multiplier", bits(30, 0)},
    {0x4025, "IFM_SCALE.shift", bits(37, 32)},
    {0x4025, "IFM_SCALE.lift", bits(42, 38)},
    {0x4025, "IFM_SCALE.round", bit(45)},
    {0x4026, "IFM2_SCALE.multiplier", bits(30, 0)},
    {0x4026, "IFM2_SCALE.shift", bits(37, 32)},
    {0x4026, "IFM2_SCALE.lift", bits(42, 38)},
    {0x4026, "IFM2_SCALE.round", bit(45)},
    // Weights.
    {0x012E, "WEIGHT_FORMAT.fast", bit(0)},
    {0x012E, "WEIGHT_FORMAT.sparse", bit(4)},
    {0x4092, "WEIGHT2_BASE", address_mask},
    {0x4093, "WEIGHT2_LENGTH", bits(31, 0)},
    {0x4094, "WEIGHT3_BASE", address_mask},
    {0x4095, "WEIGHT3_LENGTH", bits(31, 0)},
    // Resizing. A step is a whole part and a remainder, from one output to the next and across a block.
    {0x012A, "RESIZE_X_SCALE", bits(10, 0), coding::minus_one},
    {0x012B, "RESIZE_Y_SCALE", bits(10, 0), coding::minus_one},
    {0x012C, "RESIZE_X_OFFSET", bits(11, 0), coding::twos_complement},
    {0x012D, "RESIZE_Y_OFFSET", bits(11, 0), coding::twos_complement},
    {0x4096, "RESIZE_X_STEP.one_mod", bits(10, 0)},
    {0x4096, "RESIZE_X_STEP.block_mod", bits(26, 16)},
    {0x4096, "RESIZE_X_STEP.one_int", bits(35, 32)},
    {0x4096, "RESIZE_X_STEP.block_int", bits(46, 36)},
    {0x4097, "RESIZE_Y_STEP.one_mod", bits(10, 0)},
    {0x4097, "RESIZE_Y_STEP.block_mod", bits(26, 16)},
    {0x4097, "RESIZE_Y_STEP.one_int", bits(35, 32)},
    {0x4097, "RESIZE_Y_STEP.block_int", bits(46, 36)},
    // Strided and indexed DMA.
    {0x0130, "DMA_SRC_REGION.indexed", bit(11)},
    {0x0131, "DMA_DST_REGION.indexed", bit(11)},
    {0x0134, "DMA_IDX_REGION", bits(2, 0)},
    {0x4033, "DMA_SRC_STRIDE0", address_mask},
    {0x4034, "DMA_SRC_STRIDE1", address_mask},
    {0x4035, "DMA_DST_STRIDE0", address_mask},
    {0x4036, "DMA_DST_STRIDE1", address_mask},
    {0x4037, "DMA_IDX", address_mask},
    {0x4038, "DMA_IDX_MAX", bits(30, 0)},
    {0x4039, "DMA_IDX_SKIP1", address_mask},
});

struct u85_isa {
  static constexpr auto fields = extended(common_fields, u85_fields);
};

namespace u85 {

using name = named<u85_isa>;

// clang-format off
inline constexpr auto kernel_commands = [] {
  constexpr name pool = "POOL", resize = "RESIZE", elementwise = "ELEMENTWISE";
  using enum opcode;
  return extended(common_kernel_commands, std::to_array<kernel_command>({
      {conv, name("CONV"), 0}, {conv, name("CONV"), 1},
      {sum_pool, pool, 3}, {no_pool, pool, 4}, {min_pool, pool, 5}, {arg_max_x, pool, 6}, {arg_max_y, pool, 7},
      {resize_bilinear, resize, 0}, {resize_nearest, resize, 2},
      {lsr, elementwise, 10}, {div, elementwise, 11}, {equal, elementwise, 16}, {not_equal, elementwise, 17},
      {greater_equal, elementwise, 18}, {greater, elementwise, 19}, {bit_and, elementwise, 33},
      {bit_or, elementwise, 34}, {bit_xor, elementwise, 35}, {bit_not, elementwise, 36}, {bit_and_not, elementwise, 42},
  }));
}();
// clang-format on

inline constexpr std::array weight_fields{stream_fields_of<u85_isa>("WEIGHT0"), stream_fields_of<u85_isa>("WEIGHT1"),
                                          stream_fields_of<u85_isa>("WEIGHT2"), stream_fields_of<u85_isa>("WEIGHT3")};
inline constexpr std::array scale_fields{stream_fields_of<u85_isa>("SCALE0")};

struct scaling_fields {
  field multiplier, shift, lift, round;
};

consteval scaling_fields scaling_fields_of(std::string_view scale) {
  return {find_field<u85_isa>(scale, ".multiplier"), find_field<u85_isa>(scale, ".shift"),
          find_field<u85_isa>(scale, ".lift"), find_field<u85_isa>(scale, ".round")};
}

inline constexpr scaling_fields ifm_scale_fields = scaling_fields_of("IFM_SCALE"),
                                ifm2_scale_fields = scaling_fields_of("IFM2_SCALE"),
                                ofm_scale_fields = scaling_fields_of("OFM_SCALE");

struct resize_fields {
  field scale, offset, one_int, one_mod, block_int, block_mod;
};

consteval resize_fields resize_fields_of(std::string_view axis) {
  auto const of = [&](std::string_view rest) { return find_field<u85_isa>(axis, rest); };
  return {of("_SCALE"),        of("_OFFSET"),         of("_STEP.one_int"),
          of("_STEP.one_mod"), of("_STEP.block_int"), of("_STEP.block_mod")};
}

inline constexpr resize_fields resize_y_fields = resize_fields_of("RESIZE_Y"),
                               resize_x_fields = resize_fields_of("RESIZE_X");

// The meanings of fields, by value.
inline constexpr std::array round_modes{round_mode::twice,     round_mode::natural, round_mode::twice_up,
                                        round_mode::symmetric, round_mode::to_zero, round_mode::to_lower};
inline constexpr std::array accumulator_inputs{accumulator_input::reset, accumulator_input::keep,
                                               accumulator_input::ifm2};
inline constexpr std::array reversals{reversal::none, reversal::h, reversal::w, reversal::c};
/// A scalar is stored nowhere. Value 1 is three tiles, one above the other, which is not established.
inline constexpr std::array<std::optional<storage>, 4> storages{storage::memory, {}, storage::chained, storage::none};
inline constexpr std::array<std::optional<axis_order>, 8> transpositions{
    axis_order::hwc, axis_order::whc, axis_order::hcw, axis_order::wch, {}, {}, axis_order::chw, axis_order::cwh};
/// Height and width. The depth is what makes eight MACs for each element.
inline constexpr std::array<extent, 6> microblock_areas{{{1, 1}, {1, 2}, {1, 4}, {2, 2}, {2, 4}, {4, 4}}};

/// A value of ACTIVATION.function, other than 0 for none.
struct table_function {
  int number = 0;
  activation function{};
  element_type input{}, output{};
  int size_bytes = 0;
};

inline constexpr auto table_functions = std::to_array<table_function>({
    {1, activation::table, element_type::u8, element_type::u8, 256},
    {4, activation::table, element_type::i8, element_type::i8, 256},
    {5, activation::table, element_type::i8, element_type::i16, 512},
    {7, activation::table, element_type::i8, element_type::i32, 1024},
    {8, activation::table, element_type::i16, element_type::i16, 2048},
    {9, activation::table, element_type::i16, element_type::i32, 2048},
    {10, activation::tanh, element_type::i16, element_type::i16, 2048},
    {11, activation::sigmoid, element_type::i16, element_type::i16, 2048},
});

}  // namespace u85
}  // namespace npuc::ethosu
