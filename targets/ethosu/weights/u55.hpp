// Weights and scale records of Ethos-U55 and U65. Two cores take the output channels in turn; each has a weight stream
// and records of its own, as if its channels were all that there is.
#pragma once

#include <npuc/targets/ethosu/weights/scale_record.hpp>
#include <npuc/targets/ethosu/weights/standard_format.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace npuc::ethosu {

struct u55_weights {
  /// The weights in the streams of all cores, padding included. `op` needs its IFM and OFM depths and its taps.
  static std::int64_t padded_count(operation const& op, npu_config const& config) {
    std::int64_t total = 0;
    for (int core = 0; core < config.cores; ++core) {
      weights::kernel_shape shape = weights::shape_of(op);
      shape.outputs = share(shape.outputs, config, core);
      total += length(shape, op, traversal_of(op, config));
    }
    return total;
  }

  /// The size of the records of all cores.
  static std::int64_t record_bytes(int channels, operation const& /*op*/, npu_config const& config) {
    std::int64_t total = 0;
    for (int core = 0; core < config.cores; ++core)
      total += round_up(share(channels, config, core) * weights::scale_record_bytes, weights::stream_alignment);
    return total;
  }

  /// The sequence of a core that has at least one channel.
  static weights::sequence order(weight_view view, operation const& op, npu_config const& config, int core) {
    view.data += core * view.stride_o * size_bytes(view.type);
    view.stride_o *= config.cores;
    view.outputs = share(view.outputs, config, core);
    traversal const walk = traversal_of(op, config);
    auto const subkernels = subkernels_of(view, op, walk);
    weights::sequence_builder out(view, length(weights::shape_of(view), op, walk));
    for (int o0 = 0; o0 < view.outputs; o0 += walk.output_block)
      for (int i0 = 0; i0 < view.inputs; i0 += walk.input_block)
        for (auto const& taps : subkernels)
          for (int i1 = i0; i1 < std::min(view.inputs, i0 + walk.input_block); i1 += walk.input_group)
            for (int o = o0; o < std::min(view.outputs, o0 + walk.output_block); o += walk.output_lanes)
              for (weights::tap const tap : taps)
                for (int i = i1; i < i1 + walk.input_group; i += walk.input_lanes)
                  out.add_tile(o, walk.output_lanes, tap, i, walk.input_lanes);
    return std::move(out).finish();
  }

  static void append_weights(bytes& out, weight_view const& view, operation const& op, npu_config const& config,
                             int core) {
    ensure(op.format == weight_format::standard && !op.sparse, "U55 and U65 have only the standard weight format");
    if (share(view.outputs, config, core) > 0) weights::append_standard_stream(out, order(view, op, config, core));
  }

  static void append_records(bytes& out, std::span<channel_scale const> scales, operation const& /*op*/,
                             npu_config const& config, int core) {
    for (int k = 0; k < share(static_cast<int>(scales.size()), config, core); ++k)
      weights::append_record(out, scales[k * config.cores + core], {.bias_bits = 40, .multiplier_bits = 32});
  }

private:
  /// Blocks are cut into groups, which take the taps in turn, and groups into the lanes of a tile.
  struct traversal {
    int output_block, output_lanes;
    int input_block, input_group, input_lanes;
    int tap_multiple;
  };

  static traversal traversal_of(operation const& op, npu_config const& config) {
    int const block = op.blocks.block.c / config.cores;
    int const lanes = config.microblock.c;
    int const ifm_bytes = size_bytes(op.ifm.type);
    ensure(block > 0, "each core has a share of the block");
    if (op.code == opcode::depthwise) return {block, lanes, 1, 1, 1, 4};
    if (op.blocks.part_kernel) return {block, lanes, 16, 8, 8, 4 / ifm_bytes};
    return {block, lanes, 32 / ifm_bytes, 32 / ifm_bytes, 8, 1};
  }

  /// How many of `channels` a core takes.
  static int share(int channels, npu_config const& config, int core) {
    return core < config.cores ? (channels + config.cores - 1 - core) / config.cores : 0;
  }

  static std::int64_t length(weights::kernel_shape shape, operation const& op, traversal const& walk) {
    return weights::padded_channels(shape.outputs, walk.output_block, walk.output_lanes) *
           round_up(shape.inputs, walk.input_group) *
           weights::padded_taps(shape, op, [&](int taps) { return round_up(taps, walk.tap_multiple); });
  }

  /// Subkernels go row by row, and so do their taps.
  static std::vector<std::vector<weights::tap>> subkernels_of(weight_view const& view, operation const& op,
                                                              traversal const& walk) {
    int const rows = weights::subkernel_taps(op.y);
    int const columns = weights::subkernel_taps(op.x);
    std::vector<std::vector<weights::tap>> subkernels;
    for (int top = 0; top < view.height; top += rows)
      for (int left = 0; left < view.width; left += columns) {
        auto& taps = subkernels.emplace_back();
        for (int y = top; y < std::min(view.height, top + rows); ++y)
          for (int x = left; x < std::min(view.width, left + columns); ++x) taps.push_back({y, x});
        taps.resize(round_up(taps.size(), walk.tap_multiple));
      }
    return subkernels;
  }
};

}  // namespace npuc::ethosu
