// Weights and scale records of Ethos-U85. Its decoders take four output channels each in turn. In the standard format
// each has a stream of its own; in the fast format one stream has pieces of all. One run of records serves them all.
#pragma once

#include <npuc/targets/ethosu/weights/fast_format.hpp>
#include <npuc/targets/ethosu/weights/scale_record.hpp>
#include <npuc/targets/ethosu/weights/standard_format.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace npuc::ethosu {

struct u85_weights {
  /// The weights of all decoders, padding included. `op` needs its IFM and OFM depths and its taps.
  static std::int64_t padded_count(operation const& op, npu_config const& config) {
    return length(weights::shape_of(op), op, traversal_of(op, config));
  }

  static std::int64_t record_bytes(int channels, operation const& op, npu_config const& /*config*/) {
    return std::int64_t{round_up(channels, std::max(16, op.blocks.microblock.c))} * weights::scale_record_bytes;
  }

  /// The sequence of one stream: in the standard format that of a decoder, in the fast format the only one.
  static weights::sequence order(weight_view const& view, operation const& op, npu_config const& config, int stream) {
    traversal const walk = traversal_of(op, config);
    int const decoders = config.cores / stream_count(op, config);  // that this stream feeds
    auto const subkernels = subkernels_of(view, op, walk);
    weights::sequence_builder out(view, length(weights::shape_of(view), op, walk) / stream_count(op, config));

    // One group of taps, for one group of inputs and one microblock of outputs.
    auto const add_piece = [&](std::span<weights::tap const> taps, int o1, int i1, int decoder) {
      for (weights::tap const tap : taps)
        for (int i = i1; i < i1 + walk.input_group; i += walk.input_lanes)
          for (int o = decoder * decoder_lanes; o < walk.microblock; o += decoder_lanes * config.cores)
            out.add_tile(o1 + o, decoder_lanes, tap, i, walk.input_lanes);
    };
    int const input_blocks = ceil_div(view.inputs, walk.input_block);
    std::size_t const piece_taps = walk.tap_group + walk.tap_gap;
    for (int o0 = 0, backwards = 0; o0 < view.outputs; o0 += walk.output_block, backwards ^= 1)
      for (int block = 0; block < input_blocks; ++block) {
        int const i0 = (backwards != 0 ? input_blocks - 1 - block : block) * walk.input_block;
        for (std::span<weights::tap const> const taps : subkernels)
          for (int i1 = i0; i1 < std::min(view.inputs, i0 + walk.input_block); i1 += walk.input_group)
            for (int o1 = o0; o1 < std::min(view.outputs, o0 + walk.output_block); o1 += walk.microblock)
              for (std::size_t first = 0; first < taps.size(); first += piece_taps)
                for (int decoder = stream; decoder < stream + decoders; ++decoder)
                  add_piece(taps.subspan(first, piece_taps), o1, i1, decoder);
      }
    return std::move(out).finish();
  }

  /// A decoder that has only padding still gets its stream.
  static void append_weights(bytes& out, weight_view const& view, operation const& op, npu_config const& config,
                             int stream) {
    ensure(op.code == opcode::conv || (op.format == weight_format::standard && !op.sparse),
           "only a convolution has fast or sparse weights");
    if (stream >= stream_count(op, config)) return;
    if (op.format == weight_format::fast)
      weights::append_fast_stream(out, order(view, op, config, stream), op.sparse);
    else
      weights::append_standard_stream(out, order(view, op, config, stream));
  }

  /// With `op.wide_accumulator` a multiplier has 15 bits, else 31.
  static void append_records(bytes& out, std::span<channel_scale const> scales, operation const& op,
                             npu_config const& config, int stream) {
    if (stream > 0) return;
    auto const layout = op.wide_accumulator ? weights::record_layout{48, 15} : weights::record_layout{32, 31};
    std::size_t const end = out.size() + record_bytes(static_cast<int>(scales.size()), op, config);
    for (channel_scale const& scale : scales) weights::append_record(out, scale, layout);
    out.resize(end);
  }

private:
  static constexpr int decoder_lanes = 4;

  /// Blocks are cut into groups, which take the taps in turn, and groups into the lanes of a tile.
  struct traversal {
    int output_block = 0, microblock = 0;
    int input_block = 1, input_group = 1, input_lanes = 1;
    int tap_group = 1, tap_gap = 0;  // the gap is empty taps after each group
    int phases_y = 1, phases_x = 1;  // taps that are this far apart are taken together

    [[nodiscard]] int padded(int taps) const { return ceil_div(taps, tap_group) * (tap_group + tap_gap); }
  };

  static int stream_count(operation const& op, npu_config const& config) {
    return op.format == weight_format::fast ? 1 : config.cores;
  }

  static traversal traversal_of(operation const& op, npu_config const& config) {
    traversal walk{.output_block = op.blocks.block.c, .microblock = op.blocks.microblock.c};
    ensure(walk.microblock % (decoder_lanes * config.cores) == 0, "the decoders share the microblock evenly");
    bool const narrow = size_bytes(op.ifm.type) == 1;
    bool const small_array = config.macs <= 256;
    if (op.code == opcode::depthwise) {
      walk.tap_group = 10;
      walk.tap_gap = config.macs > 512 ? 6 : small_array && narrow ? 0 : 2;
    } else if (op.blocks.part_kernel) {
      walk.input_block = 16;
      walk.input_group = narrow || op.sparse ? 16 : 8;
      walk.tap_group = narrow && !op.sparse ? 5 : 10;
    } else if (op.sparse) {
      walk.input_block = walk.input_group = narrow ? 128 : 64;
    } else {
      walk.input_block = walk.input_group = small_array && walk.microblock == 16 ? 32 : 64;
    }
    if (op.code != opcode::depthwise) walk.input_lanes = op.sparse ? 16 : 8;
    if (op.code == opcode::depthwise || op.blocks.part_kernel) {
      walk.phases_y = op.y.stride;
      walk.phases_x = op.x.stride;
    }
    return walk;
  }

  static std::int64_t length(weights::kernel_shape shape, operation const& op, traversal const& walk) {
    return weights::padded_channels(shape.outputs, walk.output_block, walk.microblock) *
           round_up(shape.inputs, walk.input_group) *
           weights::padded_taps(shape, op, [&](int taps) { return walk.padded(taps); });
  }

  /// The taps of a subkernel go one phase of the stride after the other, each phase in a serpentine.
  static std::vector<weights::tap> taps_of(weights::tap corner, int rows, int columns, traversal const& walk) {
    std::vector<weights::tap> taps(walk.padded(rows * columns));
    int count = 0;
    for (int phase_y = 0; phase_y < walk.phases_y; ++phase_y)
      for (int phase_x = 0; phase_x < std::min(walk.phases_x, columns); ++phase_x)
        for (int y = phase_y, backwards = 0; y < rows; y += walk.phases_y, backwards ^= 1)
          for (int steps = ceil_div(columns - phase_x, walk.phases_x), step = 0; step < steps; ++step, ++count) {
            int const x = phase_x + (backwards != 0 ? steps - 1 - step : step) * walk.phases_x;
            taps[count + count / walk.tap_group * walk.tap_gap] = {corner.y + y, corner.x + x};
          }
    return taps;
  }

  /// Subkernels go column by column.
  static std::vector<std::vector<weights::tap>> subkernels_of(weight_view const& view, operation const& op,
                                                              traversal const& walk) {
    int const rows = weights::subkernel_taps(op.y);
    int const columns = weights::subkernel_taps(op.x);
    std::vector<std::vector<weights::tap>> subkernels;
    for (int x = 0; x < view.width; x += columns)
      for (int y = 0; y < view.height; y += rows)
        subkernels.push_back(taps_of({y, x}, std::min(rows, view.height - y), std::min(columns, view.width - x), walk));
    return subkernels;
  }
};

}  // namespace npuc::ethosu
