// The order of the weights and the layout of the records on Ethos-U55 and U65.
// The cores take the output channels in turn, and each has its own streams.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/sim/mlw.hpp>
#include <npuc/targets/ethosu/sim/weights.hpp>

namespace npuc::ethosu::sim {

/// How many input channels a convolution or REDUCE_SUM takes at a time.
constexpr int u55_input_block(operation const& op) {
  return op.blocks.part_kernel || size_bytes(op.ifm.type) == 2 ? 16 : 32;
}

constexpr int u55_channels_of_core(operation const& op, int core, int cores) {
  return ceil_div(op.ofm.shape.c - core, cores);
}

namespace detail {

/// The taps of each subkernel, row by row, padded to the multiple that the MAC array takes.
inline std::vector<std::vector<int>> u55_tap_lists(operation const& op) {
  int const part_kernel_unit = size_bytes(op.ifm.type) == 2 ? 2 : 4;
  int const unit = op.code == opcode::depthwise ? 4 : op.blocks.part_kernel ? part_kernel_unit : 1;
  std::vector<std::vector<int>> lists;
  for (subkernel_axis const rows : subkernels_of(op.y))
    for (subkernel_axis const columns : subkernels_of(op.x)) {
      auto& taps = lists.emplace_back(round_up(rows.taps * columns.taps, unit), weight_collector::no_tap);
      for (int t = 0; t < rows.taps * columns.taps; ++t)
        taps[static_cast<std::size_t>(t)] =
            (rows.first + t / columns.taps) * op.x.taps + columns.first + t % columns.taps;
    }
  return lists;
}

inline void collect_u55_core(weight_collector& into, operation const& op, npu_config const& config, int core) {
  bool const depthwise = op.code == opcode::depthwise;
  int const outputs = u55_channels_of_core(op, core, config.cores), inputs = weight_depth(op);
  int const output_block = op.blocks.block.c / config.cores, output_lanes = config.microblock.c;
  int const input_block = depthwise ? 1 : u55_input_block(op), input_lanes = depthwise ? 1 : 8;
  // Depth-first order takes a whole block of input channels at each tap; part-kernel order takes one set of lanes.
  int const inputs_per_tap = op.blocks.part_kernel ? input_lanes : input_block;
  auto const tap_lists = u55_tap_lists(op);

  for (int o0 = 0; o0 < outputs; o0 += output_block)
    for (int i0 = 0; i0 < inputs; i0 += input_block)
      for (auto const& taps : tap_lists)
        for (int i1 = i0; i1 < std::min(inputs, i0 + input_block); i1 += inputs_per_tap)
          for (int o1 = o0; o1 < std::min(outputs, o0 + output_block); o1 += output_lanes)
            for (int const tap : taps)
              for (int i2 = i1; i2 < i1 + inputs_per_tap; i2 += input_lanes)
                for (int o2 = o1; o2 < o1 + output_lanes; ++o2)
                  into.take(o2 * config.cores + core, tap, i2, input_lanes);
}

}  // namespace detail

/// Decodes one stream for each core. Of `op` it reads the code, the two depths, the IFM's type, the window and
/// `blocks`.
inline dense_weights decode_u55_weights(operation const& op, npu_config const& config,
                                        std::span<byte_view const> streams) {
  weight_collector collector(op);
  for (int core = 0; core < config.cores; ++core) {
    byte_view const stream = streams[static_cast<std::size_t>(core)];
    auto const weights = stream.empty() ? std::vector<std::int16_t>{} : decode_mlw(stream);
    collector.open(weights);
    detail::collect_u55_core(collector, op, config, core);
    collector.close();
  }
  return std::move(collector).finish();
}

/// A 40-bit bias, a 32-bit multiplier and a 6-bit shift.
inline record decode_u55_record(std::uint8_t const* from) {
  if (from[9] > 63) refuse("a scale record has reserved bits set: its last byte is {:#x}", from[9]);
  return {load<std::int64_t>(from) << 24 >> 24, load<std::uint32_t>(from + 5), from[9]};
}

}  // namespace npuc::ethosu::sim
