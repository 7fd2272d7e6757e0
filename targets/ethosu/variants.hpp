// Each Ethos-U variant as a row of numbers, from Arm's open headers. The compiler and the simulator share these.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <string_view>

namespace npuc::ethosu {

/// Height, width and depth. The NPU has no batch axis.
struct extent {
  int h = 1, w = 1, c = 1;

  [[nodiscard]] constexpr std::int64_t volume() const { return std::int64_t{h} * w * c; }
  friend constexpr auto operator<=>(extent const&, extent const&) = default;
};

/// The buffer memory that a U55 or U65 stream lays out itself, in banks of 1 KiB for each core.
struct shram_config {
  int banks = 0;
  bool keeps_table_banks = false;  // else an operation without a table may overwrite the tables
  int input_granule = 0, input32_granule = 0, acc32_granule = 0, acc40_granule = 0;
};

/// The buffers that a U85 manages by itself, in bytes.
struct buffer_config {
  int input = 0, accumulators = 0, output = 0, chaining = 0;
};

/// What the compiler may ask of a variant. The defaults are those of the U55.
struct abilities {
  /// Sigmoid and tanh are built in, and the clamp comes after them. Otherwise they read a table.
  bool has_curve_unit = true;
  bool has_32_bit_scalars = false;
  bool broadcasts_either_input = false;  // otherwise only the second, and the two can be swapped
  bool takes_negative_strides = true;    // on the output; otherwise it can reverse one axis as it stores it
  bool transposes_output = false;
  bool takes_wide_zero_points = true;  // beyond 8 bits, on 16-bit data
  /// A sum over 16-bit inputs always takes the wide accumulators. Otherwise those hold only 15-bit multipliers.
  bool widens_16_bit_sums = true;
  /// Both operands of an elementwise operation take any scale, and only a product of 32 bits loses its multiplier.
  bool scales_freely = false;
  bool divides = false;
  bool has_bit_operations = false;     // and, or and xor; and its shifts and products of 32 bits keep the low bits
  bool keeps_table_fractions = false;  // a table of 513 points can give an unrounded i32
  bool has_all_pools = false;  // also for the minimum, for the index of the maximum, and for the extremes of 32 bits
  int table_slowdown = 1;      // how many times as long the output stage takes with a table
  bool has_fast_weights = false, has_sparse_weights = false;
  bool takes_maps_as_weights = false, has_resize_unit = false;
  bool indexes_dma = false;
  int longest_chain = 1;

  friend bool operator==(abilities const&, abilities const&) = default;
};

struct npu_config {
  std::string_view name;
  std::uint32_t config_word = 0, id_word = 0;  // what the driver compares with the hardware
  int macs = 0;
  int cores = 1;      // each has its own weight stream; on U85 these are the weight decoders
  extent microblock;  // on U85 the first of several
  int address_bits = 32;
  int beat_bytes = 8;  // the width of a memory port
  int dmas_in_flight = 1;
  int dma_alignment = 16;          // of the addresses and the length of a copy between memories
  bool has_parallel_mode = false;  // the register that says how many cores run
  bool writes_external_memory = false;
  shram_config shram;
  buffer_config buffers;
  abilities can;
  std::string_view default_system, default_memory_mode;
};

namespace detail {

constexpr npu_config u55_row(std::string_view name, std::uint32_t word, extent microblock, shram_config shram) {
  return {.name = name,
          .config_word = word,
          .id_word = 0x10066001,
          .macs = 1 << (word & 15),
          .microblock = microblock,
          .shram = shram,
          .can = {.table_slowdown = std::max(1, (1 << (word & 15)) / 64)},
          .default_system = "Ethos_U55_High_End_Embedded",
          .default_memory_mode = "Shared_Sram"};
}

constexpr npu_config u65_row(std::string_view name, std::uint32_t word, int cores) {
  npu_config row = u55_row(name, word, {2, 2, 8}, {48, true, 8, 16, 16, 20});
  row.cores = cores;
  row.address_bits = 40;
  row.beat_bytes = 16;
  row.dmas_in_flight = 2;
  row.dma_alignment = 1;
  row.has_parallel_mode = row.writes_external_memory = true;
  row.default_system = "Ethos_U65_Client_Server";
  row.default_memory_mode = "Dedicated_Sram_384KB";
  return row;
}

constexpr npu_config u85_row(std::string_view name, std::uint32_t word, extent microblock, buffer_config buffers) {
  return {.name = name,
          .config_word = word,
          .id_word = 0x20007000,
          .macs = 1 << (word & 15),
          .cores = 1 << (word >> 12 & 3),
          .microblock = microblock,
          .address_bits = 40,
          .beat_bytes = 16,
          .dmas_in_flight = 4,
          .writes_external_memory = true,
          .buffers = buffers,
          .can = {.has_curve_unit = false,
                  .has_32_bit_scalars = true,
                  .broadcasts_either_input = true,
                  .takes_negative_strides = false,
                  .transposes_output = true,
                  .takes_wide_zero_points = false,
                  .widens_16_bit_sums = false,
                  .scales_freely = true,
                  .divides = true,
                  .has_bit_operations = true,
                  .keeps_table_fractions = true,
                  .has_all_pools = true,
                  .has_fast_weights = true,
                  .has_sparse_weights = true,
                  .takes_maps_as_weights = true,
                  .has_resize_unit = true,
                  .indexes_dma = true,
                  .longest_chain = 4},
          .default_system = "Ethos_U85_SYS_DRAM_Mid",
          .default_memory_mode = "Dedicated_Sram_384KB"};
}

}  // namespace detail

/// The variants that speak the U55's commands.
inline constexpr std::array u55_rows{
    detail::u55_row("ethos-u55-32", 0x00001005, {1, 1, 4}, {16, false, 2, 4, 4, 4}),
    detail::u55_row("ethos-u55-64", 0x00001006, {1, 1, 8}, {16, false, 2, 4, 4, 8}),
    detail::u55_row("ethos-u55-128", 0x00001807, {1, 2, 8}, {24, true, 4, 8, 8, 12}),
    detail::u55_row("ethos-u55-256", 0x00003008, {2, 2, 8}, {48, true, 8, 16, 16, 20}),
    detail::u65_row("ethos-u65-256", 0x10003008, 1),
    detail::u65_row("ethos-u65-512", 0x10006009, 2),
};

inline constexpr std::array u85_rows{
    detail::u85_row("ethos-u85-128", 0x20000117, {1, 2, 8}, {8192, 8192, 2048, 768}),
    detail::u85_row("ethos-u85-256", 0x20000118, {2, 2, 8}, {16384, 16384, 2048, 1536}),
    detail::u85_row("ethos-u85-512", 0x20001119, {2, 2, 16}, {16384, 32768, 4096, 3072}),
    detail::u85_row("ethos-u85-1024", 0x2000251A, {2, 2, 32}, {16384, 65536, 4096, 6144}),
    detail::u85_row("ethos-u85-2048", 0x2000261B, {2, 2, 64}, {32768, 131072, 8192, 12288}),
};

}  // namespace npuc::ethosu
