// The part of the instruction set that both families spell alike. Names are those of Arm's headers, without
// `NPU_SET_`, `NPU_OP_` and `_M1`; bits that no field covers are reserved.
#pragma once

#include <npuc/targets/ethosu/isa/field.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <array>
#include <utility>

namespace npuc::ethosu {

inline constexpr std::uint64_t address_mask = bits(39, 0);
inline constexpr int internal_region = 3;
inline constexpr int stop_mask = 0xFFFF;
inline constexpr int table_memory_bytes = 2048;
inline constexpr int kernels_in_flight = 2;

inline constexpr auto common_fields = std::to_array<field>({
    // Operations.
    {0x0000, "STOP", bits(15, 0)},
    {0x0001, "IRQ", bits(15, 0)},
    {0x0003, "DEPTHWISE"},
    {0x0005, "POOL", bits(2, 0)},
    {0x0006, "ELEMENTWISE", bits(5, 0)},
    {0x0010, "DMA_START"},
    {0x0013, "PMU_MASK", bit(0)},
    // The input.
    {0x0105, "IFM_PRECISION.signed", bit(0)},
    {0x0105, "IFM_PRECISION.size", bits(3, 2)},
    {0x0105, "IFM_PRECISION.bricks", bit(6)},
    {0x0109, "IFM_ZERO_POINT", bits(15, 0), coding::as_typed},
    {0x010A, "IFM_WIDTH0", bits(15, 0), coding::minus_one},
    {0x010B, "IFM_HEIGHT0", bits(15, 0), coding::minus_one},
    {0x010C, "IFM_HEIGHT1", bits(15, 0), coding::minus_one},
    {0x010F, "IFM_REGION", bits(2, 0)},
    {0x4000, "IFM_BASE0", address_mask},
    {0x4001, "IFM_BASE1", address_mask},
    {0x4002, "IFM_BASE2", address_mask},
    {0x4003, "IFM_BASE3", address_mask},
    {0x4004, "IFM_STRIDE_X", address_mask, coding::twos_complement},
    {0x4005, "IFM_STRIDE_Y", address_mask, coding::twos_complement},
    {0x4006, "IFM_STRIDE_C", address_mask, coding::twos_complement},
    {0x0104, "IFM_DEPTH", bits(15, 0), coding::minus_one},
    // The second input.
    {0x0185, "IFM2_PRECISION.signed", bit(0)},
    {0x0185, "IFM2_PRECISION.size", bits(3, 2)},
    {0x0185, "IFM2_PRECISION.bricks", bit(6)},
    {0x0189, "IFM2_ZERO_POINT", bits(15, 0), coding::as_typed},
    {0x018A, "IFM2_WIDTH0", bits(15, 0), coding::minus_one},
    {0x018B, "IFM2_HEIGHT0", bits(15, 0), coding::minus_one},
    {0x018C, "IFM2_HEIGHT1", bits(15, 0), coding::minus_one},
    {0x018F, "IFM2_REGION", bits(2, 0)},
    {0x4080, "IFM2_BASE0", address_mask},
    {0x4081, "IFM2_BASE1", address_mask},
    {0x4082, "IFM2_BASE2", address_mask},
    {0x4083, "IFM2_BASE3", address_mask},
    {0x4084, "IFM2_STRIDE_X", address_mask, coding::twos_complement},
    {0x4085, "IFM2_STRIDE_Y", address_mask, coding::twos_complement},
    {0x4086, "IFM2_STRIDE_C", address_mask, coding::twos_complement},
    // The output.
    {0x0114, "OFM_PRECISION.signed", bit(0)},
    {0x0114, "OFM_PRECISION.size", bits(2, 1)},
    {0x0114, "OFM_PRECISION.bricks", bit(6)},
    {0x0114, "OFM_PRECISION.one_scale", bit(8)},
    {0x0118, "OFM_ZERO_POINT", bits(15, 0), coding::as_typed},
    {0x011A, "OFM_WIDTH0", bits(15, 0), coding::minus_one},
    {0x011B, "OFM_HEIGHT0", bits(15, 0), coding::minus_one},
    {0x011C, "OFM_HEIGHT1", bits(15, 0), coding::minus_one},
    {0x011F, "OFM_REGION", bits(2, 0)},
    {0x4010, "OFM_BASE0", address_mask},
    {0x4011, "OFM_BASE1", address_mask},
    {0x4012, "OFM_BASE2", address_mask},
    {0x4013, "OFM_BASE3", address_mask},
    {0x4014, "OFM_STRIDE_X", address_mask, coding::twos_complement},
    {0x4015, "OFM_STRIDE_Y", address_mask, coding::twos_complement},
    {0x4016, "OFM_STRIDE_C", address_mask, coding::twos_complement},
    {0x0111, "OFM_WIDTH", bits(15, 0), coding::minus_one},
    {0x0112, "OFM_HEIGHT", bits(15, 0), coding::minus_one},
    {0x0113, "OFM_DEPTH", bits(15, 0), coding::minus_one},
    {0x0126, "ACTIVATION_MIN", bits(15, 0), coding::as_typed},
    {0x0127, "ACTIVATION_MAX", bits(15, 0), coding::as_typed},
    // The window. The kernel's size is the dilated one.
    {0x0100, "IFM_PAD_TOP", bits(6, 0)},
    {0x0101, "IFM_PAD_LEFT", bits(6, 0)},
    {0x0102, "IFM_PAD_RIGHT", bits(7, 0)},
    {0x0103, "IFM_PAD_BOTTOM", bits(7, 0)},
    {0x0107, "IFM_UPSCALE", bits(1, 0)},
    {0x0120, "KERNEL_WIDTH", bits(15, 0), coding::minus_one},
    {0x0121, "KERNEL_HEIGHT", bits(15, 0), coding::minus_one},
    {0x0122, "KERNEL_STRIDE.x", bit(0) | bit(6), coding::minus_one},
    {0x0122, "KERNEL_STRIDE.y", bit(1) | bit(9), coding::minus_one},
    {0x0122, "KERNEL_STRIDE.part_kernel", bit(2)},
    {0x0122, "KERNEL_STRIDE.dilation_x", bit(3), coding::minus_one},
    {0x0122, "KERNEL_STRIDE.dilation_y", bit(4), coding::minus_one},
    {0x0122, "KERNEL_STRIDE.small_subkernels", bit(5)},
    {0x0180, "IFM2_BROADCAST.h", bit(0)},
    {0x0180, "IFM2_BROADCAST.w", bit(1)},
    {0x0180, "IFM2_BROADCAST.c", bit(2)},
    // Weights, and the records of scale and bias.
    {0x0128, "WEIGHT_REGION", bits(2, 0)},
    {0x4020, "WEIGHT0_BASE", address_mask},
    {0x4021, "WEIGHT0_LENGTH", bits(31, 0)},
    {0x4090, "WEIGHT1_BASE", address_mask},
    {0x4091, "WEIGHT1_LENGTH", bits(31, 0)},
    {0x0129, "SCALE_REGION", bits(2, 0)},
    {0x4022, "SCALE0_BASE", address_mask},
    {0x4023, "SCALE0_LENGTH", bits(19, 0)},
    // DMA. `internal` is the NPU's own memory, which takes `internal_region`.
    {0x0130, "DMA_SRC_REGION.region", bits(2, 0)},
    {0x0130, "DMA_SRC_REGION.internal", bit(8)},
    {0x0131, "DMA_DST_REGION.region", bits(2, 0)},
    {0x0131, "DMA_DST_REGION.internal", bit(8)},
    {0x0130, "DMA_SRC_REGION.dimensions", bits(10, 9), coding::minus_one},
    {0x0132, "DMA_SIZE0", bits(15, 0)},
    {0x0133, "DMA_SIZE1", bits(15, 0)},
    {0x4030, "DMA_SRC", address_mask},
    {0x4031, "DMA_DST", address_mask},
    {0x4032, "DMA_LENGTH", address_mask},
});

/// A common table followed by a family's own rows.
template <class Row, std::size_t M, std::size_t N>
constexpr std::array<Row, M + N> extended(std::array<Row, M> const& common, std::array<Row, N> const& own) {
  std::array<Row, M + N> all;
  std::ranges::copy(own, std::ranges::copy(common, all.begin()).out);
  return all;
}

struct common_isa {
  static constexpr auto const& fields = common_fields;
};

/// The command that starts an operation, and the number that it carries.
struct kernel_command {
  opcode code{};
  field command;
  int mode = 0;
};

/// Null if the command starts no operation.
inline kernel_command const* find_kernel_command(std::span<kernel_command const> commands, raw_command const& raw) {
  auto const found = std::ranges::find_if(commands, [&](kernel_command const& candidate) {
    return candidate.command.code == raw.code && std::cmp_equal(candidate.mode, raw.value);
  });
  return found == commands.end() ? nullptr : &*found;
}

// clang-format off
inline constexpr auto common_kernel_commands = [] {
  constexpr named<common_isa> pool = "POOL", elementwise = "ELEMENTWISE";
  using enum opcode;
  return std::to_array<kernel_command>({
      {depthwise, named<common_isa>("DEPTHWISE")},
      {max_pool, pool, 0}, {average_pool, pool, 1}, {reduce_sum, pool, 2},
      {mul, elementwise, 0}, {add, elementwise, 1}, {sub, elementwise, 2}, {min, elementwise, 3}, {max, elementwise, 4},
      {leaky_relu, elementwise, 5}, {abs, elementwise, 6}, {clz, elementwise, 7}, {shr, elementwise, 8},
      {shl, elementwise, 9},
  });
}();
// clang-format on

/// The registers of one feature map. An element has `1 << size` bytes.
struct map_fields {
  field is_signed, size, bricks, zero_point, region, width0, height0, height1, stride_y, stride_x, stride_c;
  std::array<field, 4> base;
};

consteval map_fields map_fields_of(std::string_view map) {
  auto const of = [&](std::string_view rest) { return find_field<common_isa>(map, rest); };
  return {of("_PRECISION.signed"), of("_PRECISION.size"), of("_PRECISION.bricks"),
          of("_ZERO_POINT"),       of("_REGION"),         of("_WIDTH0"),
          of("_HEIGHT0"),          of("_HEIGHT1"),        of("_STRIDE_Y"),
          of("_STRIDE_X"),         of("_STRIDE_C"),       {of("_BASE0"), of("_BASE1"), of("_BASE2"), of("_BASE3")}};
}

inline constexpr map_fields ifm_fields = map_fields_of("IFM"), ifm2_fields = map_fields_of("IFM2"),
                            ofm_fields = map_fields_of("OFM");

/// The registers of one stream of weights or records.
struct stream_fields {
  field base, length;
};

template <class Isa> consteval stream_fields stream_fields_of(std::string_view stream) {
  return {find_field<Isa>(stream, "_BASE"), find_field<Isa>(stream, "_LENGTH")};
}

/// The meanings of IFM_UPSCALE.
inline constexpr std::array upscalings{upscaling::none, upscaling::nearest, upscaling::zeros};

}  // namespace npuc::ethosu
