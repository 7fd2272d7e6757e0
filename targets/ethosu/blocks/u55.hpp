// Which blocks a U55 or U65 can run, and where their buffers lie in SHRAM.
// `largest`, `ways_to_run` and `fits` are what the choice of blocks asks of a family.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/blocks/choose.hpp>
#include <npuc/targets/ethosu/cost/u55.hpp>

#include <algorithm>

namespace npuc::ethosu {

struct u55_blocks {
  static constexpr extent largest{32, 64, 128};
  static constexpr int bank_bytes = 1024, output_banks = 2, table_banks = 2;

  static traversals ways_to_run(operation const& op, npu_config const& config) {
    traversals ways{{config.microblock, config.microblock, false}};
    if (op.code == opcode::conv) ways.push_back({config.microblock, config.microblock, true});
    return ways;
  }

  /// Whether the buffers hold a block. If they do, they hold every smaller one.
  static bool fits(operation const& op, block_config const& blocks, npu_config const& config) {
    return holds(layout(op, blocks, config), op);
  }

  static bool holds(shram_layout const& at, operation const& op) {
    int const ifm2_banks = op.ifm2.where == storage::memory ? at.ifm2_start - output_banks : 0;
    return at.ifm2_start + ifm2_banks <= at.accumulator_start;
  }

  /// Whether an operation's buffers reach into the banks of the tables.
  static bool overwrites_tables(operation const& op, npu_config const& config) {
    return !config.shram.keeps_table_banks && op.function != activation::table;
  }

  /// The output buffer comes first, then the inputs. The accumulators end where the tables begin.
  static shram_layout layout(operation const& op, block_config const& blocks, npu_config const& config) {
    int const top = config.shram.banks - (overwrites_tables(op, config) ? 0 : table_banks);
    int const ifm_end = output_banks + input_banks(op, blocks, config);
    if (is_elementwise(op.code)) return {.input_end = top, .ifm2_start = ifm_end, .accumulator_start = top};
    return {.input_end = ifm_end,
            .ifm2_start = ifm_end,
            .accumulator_start = top - accumulator_banks(op, blocks.block, config)};
  }

private:
  /// Every buffer is double.
  static int banks(int bytes, int granule) { return round_up(2 * whole_units(bytes, bank_bytes), granule); }

  static int input_banks(operation const& op, block_config const& blocks, npu_config const& config) {
    auto const reach = [&](window_axis const& axis, int size, int unit) {
      return whole_units(buffered_positions(axis, size, op.upscale), unit) * unit;
    };
    int const element = size_bytes(op.ifm.type);
    int depth = blocks.block.c;
    if (mixes_depth(op.code)) {
      depth = std::min(op.ifm.shape.c, u55_timing::slice_depth(op, blocks, config));
      depth = element == 2 ? round_up(depth, 4) : round_up(depth, 8);
    }
    int const pixels =
        reach(op.y, blocks.block.h, config.microblock.h) * reach(op.x, blocks.block.w, config.microblock.w);
    return banks(pixels * round_up(depth * element, 8),
                 element == 4 ? config.shram.input32_granule : config.shram.input_granule);
  }

  static int accumulator_banks(operation const& op, extent block, npu_config const& config) {
    bool const one_row = op.ofm.shape.h == 1 && op.y.taps == 1 && config.microblock.h == 2;
    int const accumulators = (one_row ? 1 : block.h) * block.w * round_up(block.c, 8);
    return op.wide_accumulator ? banks(5 * accumulators, config.shram.acc40_granule)
                               : banks(4 * accumulators, config.shram.acc32_granule);
  }
};

}  // namespace npuc::ethosu
