// The order and the two formats of the weights on Ethos-U85, and the layout of its records.
// The weight decoders take groups of four output channels in turn.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/targets/ethosu/sim/mlw.hpp>
#include <npuc/targets/ethosu/sim/weights.hpp>

#include <cstdlib>

namespace npuc::ethosu::sim {

/// How many input channels a convolution or REDUCE_SUM takes at a time.
constexpr int u85_input_block(operation const& op, npu_config const& config) {
  if (op.blocks.part_kernel) return 16;
  if (op.sparse) return size_bytes(op.ifm.type) == 1 ? 128 : 64;
  return size_bytes(op.ifm.type) == 4 || (op.blocks.microblock.c == 16 && config.macs <= 256) ? 32 : 64;
}

namespace detail {

struct u85_order {
  int input_block = 1, input_group = 1, input_run = 1;
  int tap_group = 1, tap_gap = 0;  // `tap_gap` empty taps follow each group
  int phases_y = 1, phases_x = 1;  // taps one stride apart share their inputs, and so are taken together
};

inline u85_order u85_order_of(operation const& op, npu_config const& config) {
  bool const narrow = size_bytes(op.ifm.type) == 1;
  if (op.code == opcode::depthwise) {
    int const gap = config.macs >= 1024 ? 6 : config.macs == 512 || !narrow ? 2 : 0;
    return {1, 1, 1, 10, gap, op.y.stride, op.x.stride};
  }
  int const block = u85_input_block(op, config), run = op.sparse ? 16 : 8;
  if (!op.blocks.part_kernel) return {block, block, run};
  return {block, op.sparse || narrow ? 16 : 8, run, op.sparse || !narrow ? 10 : 5, 0, op.y.stride, op.x.stride};
}

/// The taps of one subkernel: phase by phase, every other row backwards, with the empty taps.
inline std::vector<int> u85_taps(u85_order const& order, subkernel_axis rows, subkernel_axis columns, int row_taps) {
  std::vector<int> taps;
  int in_group = 0;
  auto const add = [&](int tap) {
    taps.push_back(tap);
    in_group = (in_group + 1) % order.tap_group;
    if (in_group == 0) taps.insert(taps.end(), static_cast<std::size_t>(order.tap_gap), weight_collector::no_tap);
  };
  for (int phase_y = 0; phase_y < order.phases_y; ++phase_y)
    for (int phase_x = 0; phase_x < order.phases_x; ++phase_x) {
      int const count = ceil_div(std::max(columns.taps - phase_x, 0), order.phases_x);
      bool backwards = false;
      for (int y = phase_y; y < rows.taps; y += order.phases_y, backwards = !backwards)
        for (int i = 0; i < count; ++i)
          add((rows.first + y) * row_taps + columns.first + phase_x + (backwards ? count - 1 - i : i) * order.phases_x);
    }
  while (in_group != 0) add(weight_collector::no_tap);
  return taps;
}

inline void collect_u85_decoder(weight_collector& into, operation const& op, npu_config const& config, int decoder) {
  u85_order const order = u85_order_of(op, config);
  int const outputs = op.ofm.shape.c, inputs = weight_depth(op), input_blocks = ceil_div(inputs, order.input_block);
  int const output_block = op.blocks.block.c, output_lanes = op.blocks.microblock.c;
  std::vector<std::vector<int>> tap_lists;
  for (subkernel_axis const columns : subkernels_of(op.x))
    for (subkernel_axis const rows : subkernels_of(op.y))
      tap_lists.push_back(u85_taps(order, rows, columns, op.x.taps));

  auto const take_group = [&](int o1, int tap, int i1) {
    for (int i2 = i1; i2 < i1 + order.input_group; i2 += order.input_run)
      for (int o2 = o1 + 4 * decoder; o2 < o1 + output_lanes; o2 += 4 * config.cores)
        for (int o = o2; o < o2 + 4; ++o) into.take(o, tap, i2, order.input_run);
  };
  bool backwards = false;
  for (int o0 = 0; o0 < outputs; o0 += output_block, backwards = !backwards)
    for (int block = 0; block < input_blocks; ++block) {
      int const i0 = (backwards ? input_blocks - 1 - block : block) * order.input_block;
      for (auto const& taps : tap_lists)
        for (int i1 = i0; i1 < std::min(inputs, i0 + order.input_block); i1 += order.input_group)
          for (int o1 = o0; o1 < std::min(outputs, o0 + output_block); o1 += output_lanes)
            for (int const tap : taps) take_group(o1, tap, i1);
    }
}

/// The fast format: a header of 32 bytes, then each weight as a byte or as an index into a table of 4 or 16.
inline void collect_u85_fast(weight_collector& into, operation const& op, npu_config const& config, byte_view stream) {
  bit_reader in(stream);
  int const kind = in.take(2), bits = kind == 1 ? 8 : kind == 2 ? 2 : 4;
  int reserved = 0;
  for (int i = 0; i < 6; ++i) reserved |= in.take(17);
  auto const adjustment = static_cast<std::int8_t>(in.take(8));
  if (kind == 3 || reserved != 0 || (bits != 8 && adjustment != 0))
    refuse("a fast weight stream has an illegal header");
  if (op.sparse && bits != 8) refuse("sparse weights in the fast format must be raw");
  std::array<std::int16_t, 16> table{};
  for (std::int16_t& entry : table) entry = weight_of_code(in.take(9));

  u85_order const order = u85_order_of(op, config);
  int const turn = op.blocks.microblock.c * order.input_group * order.tap_group / config.cores;
  std::vector<std::vector<std::int16_t>> sequences(static_cast<std::size_t>(config.cores));
  while (in.bits_left() != 0)
    for (auto& sequence : sequences)
      for (int i = 0; i < turn && in.bits_left() != 0; ++i) {
        int const stored = in.take(bits);
        sequence.push_back(bits == 8 ? static_cast<std::int16_t>(static_cast<std::int8_t>(stored) - adjustment)
                                     : table[static_cast<std::size_t>(stored)]);
      }
  std::size_t taken = 0;
  for (int decoder = 0; decoder < config.cores; ++decoder) {
    into.open(sequences[static_cast<std::size_t>(decoder)]);
    collect_u85_decoder(into, op, config, decoder);
    taken += into.taken();
  }
  if (std::size_t const needed = 32 + round_up(taken * static_cast<std::size_t>(bits) / 8, 32); stream.size() != needed)
    refuse("a fast weight stream has {} bytes, but the operation takes {}", stream.size(), needed);
}

/// Each aligned group of four input channels has at least two zeros.
inline void check_sparsity(dense_weights const& weights, std::size_t inputs) {
  for (std::size_t row = 0; row < weights.size(); row += inputs)
    for (std::size_t i = 0; i < inputs; i += 4) {
      auto const group = std::span(weights).subspan(row + i, std::min<std::size_t>(4, inputs - i));
      if (std::ssize(group) - std::ranges::count(group, 0) > 2 ||
          std::ranges::any_of(group, [](int weight) { return std::abs(weight) > 127; }))
        refuse("weights marked as sparse must be within -127..127 and have two zeros in four, but have {}",
               fmt::join(group, " "));
    }
}

}  // namespace detail

/// Decodes one stream for each weight decoder, or the one stream of the fast format. Of `op` it reads the code, the two
/// depths, the IFM's type, the window, `blocks`, `format` and `sparse`.
inline dense_weights decode_u85_weights(operation const& op, npu_config const& config,
                                        std::span<byte_view const> streams) {
  weight_collector collector(op);
  if (op.format == weight_format::fast) {
    detail::collect_u85_fast(collector, op, config, streams[0]);
  } else {
    for (int decoder = 0; decoder < config.cores; ++decoder) {
      auto const weights = decode_mlw(streams[static_cast<std::size_t>(decoder)]);
      collector.open(weights);
      detail::collect_u85_decoder(collector, op, config, decoder);
      collector.close();
    }
  }
  dense_weights dense = std::move(collector).finish();
  if (op.sparse) detail::check_sparsity(dense, static_cast<std::size_t>(weight_depth(op)));
  return dense;
}

/// A 32-bit bias and a 31-bit multiplier, or for wide accumulators 48 and 15 bits; then a 6-bit shift.
inline record decode_u85_record(std::uint8_t const* from, bool wide_accumulator) {
  if (from[7] > 127 || from[8] > 63 || from[9] != 0) refuse("a scale record has reserved bits set");
  if (wide_accumulator) return {load<std::int64_t>(from) << 16 >> 16, load<std::uint16_t>(from + 6), from[8]};
  return {load<std::int32_t>(from), load<std::uint32_t>(from + 4), from[8]};
}

}  // namespace npuc::ethosu::sim
