// The commands and registers of Ethos-U55 and U65.
#pragma once

#include <npuc/targets/ethosu/isa/common.hpp>

namespace npuc::ethosu {

inline constexpr auto u55_fields = std::to_array<field>({
    {0x0002, "CONV"},
    {0x0011, "DMA_WAIT", bit(0)},
    {0x0012, "KERNEL_WAIT", bits(1, 0)},
    {0x0105, "IFM_PRECISION.operand_scaling", bits(9, 8)},
    {0x0105, "IFM_PRECISION.round", bits(15, 14)},
    {0x0114, "OFM_PRECISION.round", bits(15, 14)},
    {0x0115, "OFM_BLK_WIDTH", bits(5, 0), coding::minus_one},
    {0x0116, "OFM_BLK_HEIGHT", bits(4, 0), coding::minus_one},
    {0x0117, "OFM_BLK_DEPTH", bits(6, 0), coding::minus_one},
    {0x0123, "PARALLEL_MODE", bit(0), coding::minus_one},  // the number of cores
    {0x0124, "ACC_FORMAT.width", bits(1, 0)},              // 0: 32 bits, 1: 40
    {0x0125, "ACTIVATION.function", bits(4, 0)},
    {0x0125, "ACTIVATION.range", bits(14, 12)},  // of a table's input; 0: that of the OFM's type
    {0x012F, "BLOCKDEP", bits(1, 0)},
    {0x0180, "IFM2_BROADCAST.swapped", bit(6)},
    {0x0180, "IFM2_BROADCAST.scalar", bit(7)},
    {0x0181, "IFM2_SCALAR", bits(15, 0), coding::as_typed},
    // Bank numbers in SHRAM.
    {0x010D, "IFM_IB_END", bits(5, 0)},
    {0x018D, "IFM2_IB_START", bits(5, 0)},
    {0x012D, "AB_START", bits(5, 0)},
    {0x4024, "OFM_SCALE.multiplier", bits(31, 0)},
    {0x4024, "OFM_SCALE.shift", bits(37, 32)},
    {0x4025, "OPA_SCALE.multiplier", bits(31, 0)},
    {0x4025, "OPA_SCALE.shift", bits(37, 32)},
    {0x4026, "OPB_SCALE", bits(15, 0)},
    {0x4092, "SCALE1_BASE", address_mask},
    {0x4093, "SCALE1_LENGTH", bits(19, 0)},
    // Strided DMA, on U65.
    {0x0131, "DMA_DST_REGION.dimensions", bits(10, 9), coding::minus_one},
    {0x4033, "DMA_SKIP0", address_mask},
    {0x4034, "DMA_SKIP1", address_mask},
});

struct u55_isa {
  static constexpr auto fields = extended(common_fields, u55_fields);
};

namespace u55 {

using name = named<u55_isa>;

/// The two averaging operations share a command: it divides only if there is padding.
inline constexpr auto kernel_commands =
    extended(common_kernel_commands,
             std::to_array<kernel_command>({{opcode::conv, name("CONV")}, {opcode::sum_pool, name("POOL"), 1}}));

inline constexpr std::array weight_fields{stream_fields_of<u55_isa>("WEIGHT0"), stream_fields_of<u55_isa>("WEIGHT1")};
inline constexpr std::array scale_fields{stream_fields_of<u55_isa>("SCALE0"), stream_fields_of<u55_isa>("SCALE1")};

/// The meanings of the `round` fields.
inline constexpr std::array round_modes{round_mode::twice, round_mode::to_zero, round_mode::natural};

/// Which operand of ADD or SUB, counted after any swap, takes the 32-bit OPA_SCALE. With `neither`, OPA_SCALE and
/// OPB_SCALE are 16-bit multipliers.
enum class operand_scaling : std::uint8_t { neither, first, second };

/// The operand that takes the 32-bit scale is first shifted left this far, and the other one by one bit less.
constexpr int operand_lift(element_type type) { return size_bytes(type) == 1 ? 20 : 15; }

/// Values of ACTIVATION.function and ACTIVATION.range.
inline constexpr int tanh_function = 3, sigmoid_function = 4, first_table_function = 16, int8_range = 3;

inline constexpr int bank_bytes = 1024, table_slot_bytes = 256;

/// The SHRAM address of the table memory, which is the last two banks.
constexpr int table_address(npu_config const& config) { return config.shram.banks * bank_bytes - table_memory_bytes; }

}  // namespace u55
}  // namespace npuc::ethosu
