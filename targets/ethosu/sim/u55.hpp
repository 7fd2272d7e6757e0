// Ethos-U55 and U65 in the simulator: their own rules, the layout of SHRAM, and the quirks of their arithmetic.
#pragma once

#include <npuc/targets/ethosu/isa/u55_decoder.hpp>
#include <npuc/targets/ethosu/sim/load_stream.hpp>
#include <npuc/targets/ethosu/sim/u55_weights.hpp>

#include <cmath>

namespace npuc::ethosu::sim {
namespace detail {

inline void check_u55_types(operation const& op) {
  using enum opcode;
  using enum element_type;
  for (feature_map const* map : {&op.ifm, &op.ifm2, &op.ofm}) {
    exclude(is_one_of(map->type, u16, i64), op, name_of(map->type));
    require(map->zero_point >= lowest(map->type) && map->zero_point <= highest(map->type),
            "the zero point {} is outside {}", map->zero_point, name_of(map->type));
  }
  bool const wide = op.ifm.type == i32;
  exclude(op.ifm2.where != storage::none && op.ifm2.type != op.ifm.type, op, "operands of different types");
  exclude(wide && (op.ifm.zero_point != 0 || op.ifm2.zero_point != 0), op, "a zero point on a 32-bit input");
  exclude(wide && is_one_of(op.code, leaky_relu, abs), op, "a 32-bit input");
  require(!wide || is_elementwise(op.code) || (op.code == reduce_sum && !op.ifm.bricks && !op.wide_accumulator),
          "only elementwise operations, and reduce_sum on NHWC with 32-bit accumulators, take a 32-bit IFM");
  require(!is_one_of(op.code, clz, shl, shr) || (wide && (op.code == shr || op.ofm.type == i32)),
          "{} cannot go from {} to {}", name_of(op.code), name_of(op.ifm.type), name_of(op.ofm.type));
}

inline void check_u55_scaling(operation const& op) {
  using enum opcode;
  bool const from_32_bits = op.ifm.type == element_type::i32, to_32_bits = op.ofm.type == element_type::i32;
  bool const scales_operands = op.ifm_scale != scaling{} || op.ifm2_scale != scaling{};
  exclude(has_weights(op.code) && op.scales[0].length == 0, op, "OFM_SCALE in place of records");
  exclude(is_one_of(op.code, max_pool, min, max, clz, shl, shr) && !is_identity(op.ofm_scale), op, "an output scale");
  exclude(is_elementwise(op.code) && !from_32_bits && to_32_bits && op.ofm_scale.multiplier != 1, op,
          "a multiplier on the way to 32 bits");
  exclude(scales_operands && (from_32_bits || to_32_bits), op, "operand scaling on 32 bits");
  exclude(op.swapped && op.ifm_scale.lift + op.ifm2_scale.lift == 0 && op.ifm_scale != op.ifm2_scale, op,
          "swapped operands and unequal 16-bit multipliers");
  exclude(op.code == max_pool && op.ifm.zero_point != op.ofm.zero_point && op.function == activation::none &&
              !to_32_bits,
          op, "unequal zero points");
  exclude(op.code == average_pool &&
              (op.ifm.zero_point != 0 || op.ofm.zero_point != 0 || op.ofm_scale.round == round_mode::to_zero),
          op, "a zero point or truncation");
  exclude(op.code == sum_pool && op.upscale == upscaling::zeros, op, "upscaling by zeros");
}

constexpr int u55_table_bytes(operation const& op) {
  if (op.function != activation::table) return 0;
  return size_bytes(op.ofm.type) == 2 ? 2048 : 256 * size_bytes(op.ofm.type);
}

inline void check_u55_activation(operation const& op) {
  element_type const input = table_input_of(op);
  if (op.function == activation::table) {
    require(op.table_offset % u55_table_bytes(op) == 0, "a table of {} bytes cannot start at {}", u55_table_bytes(op),
            op.table_offset);
    exclude(op.clamp_min != lowest(input) || op.clamp_max != highest(input), op, "both a clamp and a table");
  } else if (op.function != activation::none) {
    exclude(op.ofm.type != element_type::i16 || op.ofm.zero_point != 0, op,
            "tanh or sigmoid to anything but int16 without a zero point");
  } else if (is_clamped(op)) {
    exclude(op.clamp_min < lowest(op.ofm.type) || op.clamp_max > highest(op.ofm.type), op,
            "a clamp wider than its type");
  }
}

/// The depth of the IFM that is buffered at a time.
constexpr int u55_job_depth(operation const& op) {
  if (!mixes_depth(op.code)) return op.blocks.block.c;
  return round_up(std::min(op.ifm.shape.c, u55_input_block(op)), size_bytes(op.ifm.type) == 2 ? 4 : 8);
}

constexpr bool u55_destroys_tables(operation const& op, npu_config const& config) {
  return !config.shram.keeps_table_banks && op.function != activation::table;
}

/// SHRAM holds, in this order: two banks of output, the input buffers, the accumulators, and two banks of tables.
inline void check_u55_shram(operation const& op, npu_config const& config) {
  auto const double_buffer = [](int bytes, int granule) {
    return round_up(2 * ceil_div(bytes, u55::bank_bytes), granule);
  };
  extent const block = op.blocks.block, unit = config.microblock;
  auto const [input_end, ifm2_start, accumulator_start] = op.shram;
  int const size = size_bytes(op.ifm.type);
  int const input_banks =
      double_buffer(round_up(buffered_size(op, op.y, block.h), unit.h) *
                        round_up(buffered_size(op, op.x, block.w), unit.w) * round_up(u55_job_depth(op) * size, 8),
                    size == 4 ? config.shram.input32_granule : config.shram.input_granule);
  int inputs_need = 2 + input_banks;
  // Vela leaves no room for an IFM2 of one 8- or 16-bit element.
  if (op.ifm2.where == storage::memory && (size == 4 || op.ifm2.shape.volume() > 1)) {
    require(ifm2_start >= inputs_need, "the IFM needs SHRAM up to bank {}, but IFM2_IB_START is {}", inputs_need,
            ifm2_start);
    inputs_need = ifm2_start + input_banks;
  }
  require(inputs_need <= input_end && input_end <= accumulator_start,
          "the inputs need SHRAM up to bank {}, but IFM_IB_END is {} and AB_START {}", inputs_need, input_end,
          accumulator_start);

  int const rows = op.ofm.shape.h == 1 && op.y.taps == 1 && unit.h == 2 ? 1 : block.h;
  int const accumulator_banks =
      is_elementwise(op.code)
          ? 0
          : double_buffer(rows * block.w * round_up(block.c, 8) * (op.wide_accumulator ? 5 : 4),
                          op.wide_accumulator ? config.shram.acc40_granule : config.shram.acc32_granule);
  int const top = u55_destroys_tables(op, config) ? config.shram.banks : u55::table_address(config) / u55::bank_bytes;
  require(accumulator_start + accumulator_banks <= top, "the accumulators need SHRAM up to bank {}, but it ends at {}",
          accumulator_start + accumulator_banks, top);
}

/// TFLite's table of 65536 / (1 + exp(-i / 24)). Some entries are one more than the nearest integer.
inline std::array<std::int64_t, 256> sigmoid_points() {
  std::array<std::int64_t, 256> points{};
  for (std::size_t i = 0; i < points.size(); ++i)
    points[i] = std::llround(65536 / (1 + std::exp(static_cast<double>(i) / -24)));
  for (std::size_t const i :
       {4,  8,  12, 14, 15, 16, 17, 19, 20, 21, 22, 25, 27, 28, 29, 30, 31,  33,  34,  35,  37,  39,
        40, 41, 43, 44, 45, 46, 49, 50, 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255})
    ++points[i];
  return points;
}

}  // namespace detail

struct u55_simulator {
  using decoder = u55_decoder;
  static constexpr auto const& rows = decoder::rows;
  static constexpr int wide_accumulator_bits = 40;

  static void check(kernel const& chain, operation const* /*previous*/, npu_config const& config) {
    operation const& op = chain.links.front();
    detail::check_u55_types(op);
    detail::check_u55_scaling(op);
    detail::check_u55_activation(op);
    check_block_shape(op, config.microblock);
    detail::check_u55_shram(op, config);
  }

  static resource_use use_of(operation const& op, npu_config const& config) {
    return {detail::u55_job_depth(op), detail::u55_table_bytes(op), detail::u55_destroys_tables(op, config)};
  }

  /// Elementwise operations on 32 bits ignore the output multiplier, and a 32-bit result ignores its zero point.
  /// LRELU scales only what is negative.
  static void normalise(operation& op) {
    if (is_elementwise(op.code) && op.ifm.type == element_type::i32) op.ofm_scale.multiplier = 1;
    if (!is_clamped(op)) op.ofm.zero_point = 0;
    if (op.code == opcode::leaky_relu) op.ifm2_scale = std::exchange(op.ofm_scale, {});
  }

  static overflow overflow_of(operation const& op) {
    return op.code == opcode::mul ? overflow::saturates : overflow::unknown;
  }

  /// The built-in functions are taken to be TFLite's int16 kernels, to which Vela scales their input.
  static std::int64_t smooth(activation function, std::uint8_t const* /*table*/, std::int64_t value) {
    static auto const points = detail::sigmoid_points();
    bool const is_tanh = function == activation::tanh;
    int const bits = is_tanh ? 8 : 9;
    auto const i = static_cast<std::size_t>(std::abs(value) >> bits);
    std::int64_t y = is_tanh ? 65535 << 8 : 32767 << 10;
    if (i < 255) y = (points[i] << bits) + std::abs(value) % (1 << bits) * (points[i + 1] - points[i]);
    if (is_tanh) return (value < 0 ? (1 << 23) - y + 127 : y - (1 << 23) + 128) >> 8;
    return (value < 0 ? (1 << 25) - y + 511 : y + 512) >> 10;
  }

  static dense_weights decode_weights(operation const& op, npu_config const& config,
                                      std::span<byte_view const> streams) {
    dense_weights weights = decode_u55_weights(op, config, streams);
    auto const length = std::ssize(weights) / op.ofm.shape.c;
    for (auto row = weights.begin(); row != weights.end(); row += length) {
      auto const total = std::accumulate(row, row + length, std::int64_t{0},
                                         [](std::int64_t sum, int weight) { return sum + std::abs(weight); });
      require(total <= 127 * 65536, "the weights of one output channel sum to {}, but at most to 127 * 65536", total);
    }
    return weights;
  }

  static void decode_records(operation const& op, npu_config const& config, std::span<byte_view const> streams,
                             std::vector<record>& into) {
    for (int core = 0; core < config.cores; ++core) {
      int const needed = record_bytes * u55_channels_of_core(op, core, config.cores);
      auto const length = std::ssize(streams[static_cast<std::size_t>(core)]);
      require(length >= needed, "the scale stream of core {} has {} bytes, but needs {}", core, length, needed);
    }
    for (int c = 0; c < op.ofm.shape.c; ++c)
      into.push_back(decode_u55_record(streams[static_cast<std::size_t>(c % config.cores)].data() +
                                       c / config.cores * record_bytes));
  }
};

}  // namespace npuc::ethosu::sim
