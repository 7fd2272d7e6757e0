// Command streams and weight streams, seeded from Vela's.
#pragma once

#include "tests/parsers/parser.hpp"

#include <npuc/prebuilt/simulator.hpp>
#include <npuc/targets/ethosu/isa/u55_decoder.hpp>
#include <npuc/targets/ethosu/isa/u85_decoder.hpp>
#include <npuc/targets/ethosu/sim/u55_weights.hpp>
#include <npuc/targets/ethosu/sim/u85_weights.hpp>
#include <npuc/tflite/file/read.hpp>
#include <npuc/verify/toolkit.hpp>

#include <random>

namespace npuc::test::parsers {

/// Calls `f` with the payload and the constants of each NPU operator in Vela's files.
template <class F> void for_each_vela_stream(F const& f) {
  for (bytes const& data : files_in("tests/models/vela", ".tflite")) {
    tflite::file const file = value_or_refuse(tflite::read_file(data));
    tflite::subgraph const& main = file.subgraphs.front();
    for (tflite::operation const& op : main.operations)
      if (op.custom_code == ethosu::npu_operator)
        f(payload_of(file, main, op), file.buffers[main.tensors[op.inputs[1]].buffer]);
  }
}

/// The input is a payload and its constants. The other regions hold noise.
inline void feed_stream(byte_view data, std::span<accelerator const> accelerators) {
  input_reader in{data};
  bytes const payload = in.take_list<std::uint8_t>();
  bytes constants(in.rest.begin(), in.rest.end());
  static bytes const noise = [] {
    bytes made(48 << 10);
    std::ranges::generate(made, std::minstd_rand());
    return made;
  }();
  bytes scratch = noise, cache = noise;
  for (accelerator const& npu : accelerators) {
    bool is_its_own = false;
    if (!accepts([&] { is_its_own = npu.device->accepts(payload); })) return;
    if (!is_its_own) continue;
    memory_system const system = npu.target.default_system();
    stream_figures figures;
    accepts([&] { return npu.device->disassemble(payload); });
    if (!accepts([&] { npu.device->estimate(payload, system, figures); })) return;
    accepts([&] { return npu.device->trace(payload, system); });
    accepts([&] { npu.device->load(payload, {{constants, true}, {scratch}, {cache}})({}); });
  }
}

inline std::vector<bytes> stream_seeds() {
  std::vector<bytes> seeds;
  for_each_vela_stream([&](byte_view payload, byte_view constants) {
    put_list(seeds.emplace_back(), payload);
    append(seeds.back(), constants);
  });
  return seeds;
}

/// All that the order of an operation's weights depends on. An input is this, and then a stream for each core.
struct weight_layout {
  std::uint8_t variant, is_depthwise, is_part_kernel, is_wide, is_sparse, is_fast;
  std::uint8_t outputs, inputs, block_depth, microblock_depth;  // less one
  std::array<std::uint8_t, 2> taps, stride, dilation;           // likewise
};

inline void feed_weights(byte_view data) {
  using namespace ethosu;
  input_reader in{data};
  auto const layout = in.take<weight_layout>();
  std::size_t const variant = layout.variant % (u55_rows.size() + u85_rows.size());
  bool const is_u85 = variant >= u55_rows.size();
  npu_config const& config = is_u85 ? u85_rows[variant - u55_rows.size()] : u55_rows[variant];
  auto const axis = [&](int at) {
    return window_axis{layout.taps[at] % 32 + 1, layout.stride[at] % 3 + 1, layout.dilation[at] % 2 + 1};
  };
  operation op{.code = layout.is_depthwise != 0 ? opcode::depthwise : opcode::conv, .y = axis(0), .x = axis(1)};
  op.ifm.type = layout.is_wide != 0 ? element_type::i16 : element_type::i8;
  op.ofm.shape.c = layout.outputs + 1;
  op.ifm.shape.c = layout.inputs + 1;
  // The simulator checks the blocks before it reads any weights.
  op.blocks.microblock.c = is_u85 ? round_up(layout.microblock_depth + 1, 4 * config.cores) : config.microblock.c;
  op.blocks.block.c = round_up(layout.block_depth + 1, op.blocks.microblock.c);
  op.blocks.part_kernel = layout.is_part_kernel != 0 && op.code == opcode::conv;
  op.sparse = layout.is_sparse != 0 && op.code == opcode::conv;
  op.format = layout.is_fast != 0 && op.code == opcode::conv ? weight_format::fast : weight_format::standard;

  std::array<bytes, 4> streams;
  for (bytes& stream : streams) stream = in.take_list<std::uint8_t>();
  std::array<byte_view, 4> const views{streams[0], streams[1], streams[2], streams[3]};
  accepts([&] { return (is_u85 ? sim::decode_u85_weights : sim::decode_u55_weights)(op, config, views); });
}

template <class Decoder>
void add_weight_seeds(ethosu::payload const& program, byte_view constants, int first_variant,
                      std::vector<bytes>& seeds) {
  using namespace ethosu;
  auto const* const row = std::ranges::find(Decoder::rows, program.config_word, &npu_config::config_word);
  if (row == Decoder::rows.end()) return;
  auto const less_one = [](int size) { return static_cast<std::uint8_t>(size - 1); };
  for (command const& each : Decoder::decode(program.words, *row)) {
    auto const* const chain = std::get_if<kernel>(&each.action);
    if (chain == nullptr || !has_weights(chain->links[0].code) || chain->links[0].weights[0].region != 0) continue;
    operation const& op = chain->links[0];
    put(seeds.emplace_back(), weight_layout{static_cast<std::uint8_t>(first_variant + (row - Decoder::rows.begin())),
                                            op.code == opcode::depthwise,
                                            op.blocks.part_kernel,
                                            size_bytes(op.ifm.type) == 2,
                                            op.sparse,
                                            op.format == weight_format::fast,
                                            less_one(op.ofm.shape.c),
                                            less_one(op.ifm.shape.c),
                                            less_one(op.blocks.block.c),
                                            less_one(op.blocks.microblock.c),
                                            {less_one(op.y.taps), less_one(op.x.taps)},
                                            {less_one(op.y.stride), less_one(op.x.stride)},
                                            {less_one(op.y.dilation), less_one(op.x.dilation)}});
    for (byte_range const& range : op.weights) put_list(seeds.back(), constants.subspan(range.offset, range.length));
  }
}

inline std::vector<bytes> weight_seeds() {
  std::vector<bytes> seeds;
  for_each_vela_stream([&](byte_view payload, byte_view constants) {
    ethosu::payload const program = ethosu::parse_payload(payload);
    add_weight_seeds<ethosu::u55_decoder>(program, constants, 0, seeds);
    add_weight_seeds<ethosu::u85_decoder>(program, constants, ethosu::u55_rows.size(), seeds);
  });
  return seeds;
}

}  // namespace npuc::test::parsers
