// What the writer emits, held against the decoder and the simulator, which share none of its logic.
#include "tests/targets/ethosu/emit/random_program.hpp"

#include <npuc/targets/ethosu/sim/load_stream.hpp>
#include <npuc/targets/ethosu/sim/u55.hpp>
#include <npuc/targets/ethosu/sim/u85.hpp>

#include <doctest/doctest.h>

#include <string>

namespace npuc::ethosu {
namespace {

using namespace samples;

/// Clears what cannot matter to a map of this size.
void clear_unused(feature_map& map, extent stored) {
  feature_map const plain;
  if (map.where == storage::scalar) map.bricks = false;
  if (map.width0 >= stored.w) map.width0 = plain.width0, map.height1 = plain.height1, map.base[1] = map.base[3] = 0;
  if (map.height0 >= stored.h) map.height0 = plain.height0, map.base[2] = 0;
  if (stored.h == 1) map.stride_y = 0;
  if (stored.w == 1 || map.bricks) map.stride_x = 0;
  if (stored.c <= 16 || !map.bricks) map.stride_c = 0;
}

/// Clears that, and what the writer chooses.
operation essence(operation op) {
  clear_unused(op.ifm, op.ifm.shape);
  clear_unused(op.ifm2, op.ifm2.shape);
  clear_unused(op.ofm, stored_shape(op));
  if (is_elementwise(op.code)) op.wide_accumulator = op.blocks.part_kernel = false;
  if (op.scales[0].length > 0) op.ofm_scale.multiplier = op.ofm_scale.shift = 0;
  if (!is_clamped(op)) op.clamp_min = op.clamp_max = 0;
  op.table_offset = op.block_dependency = 0;
  op.table_source = {};
  op.shram = {};
  return op;
}

/// The stream says what the steps do, and each operation finds its own table.
void check_meaning(std::vector<command> const& commands, std::vector<step> const& steps) {
  std::array<std::int64_t, 8> sources{};  // of each 256 bytes of the table memory
  auto expected = steps.begin();
  for (command const& each : commands) {
    CAPTURE(each.word);
    if (auto const* const dma = std::get_if<transfer>(&each.action)) {
      if (dma->target_region) REQUIRE(*dma == std::get<transfer>(*expected++));
      for (int at = 0; !dma->target_region && at < dma->source.length; at += 256)
        sources.at((dma->target_offset + at) / 256) = dma->source.offset + at;
    } else if (auto const* const decoded = std::get_if<kernel>(&each.action)) {
      auto const& links = std::get<chain>(*expected++);
      REQUIRE(std::ranges::equal(decoded->links, links, {}, essence, essence));
      for (std::size_t i = 0; i < links.size(); ++i)
        for (int at = 0; at < links[i].table_source.length; at += 256)
          REQUIRE(sources.at((decoded->links[i].table_offset + at) / 256) == links[i].table_source.offset + at);
    }
  }
  CHECK(expected == steps.end());
}

template <class Simulator> std::string verdict_on(payload const& program) {
  static bytes memory(3 * region_bytes);
  auto const part = [](int index) { return std::span(memory).subspan(index * region_bytes, region_bytes); };
  std::array<sim::region, 3> const regions{{{part(0), true}, {part(1)}, {part(2)}}};
  auto const outcome = attempt([&] { sim::load_stream<Simulator>(program, regions); });
  return outcome ? "accepted" : outcome.error().message;
}

template <class Family, class Simulator>
payload check_program(std::vector<step> const& steps, npu_config const& config) {
  payload program = parse_payload(write_program<typename Family::encoding>(steps, config));
  check_meaning(Simulator::decoder::decode(program.words, config), steps);
  CHECK(verdict_on<Simulator>(program) == "accepted");
  return program;
}

template <class Family, class Simulator> void check_random_programs() {
  for (npu_config const& config : Simulator::rows) {
    CAPTURE(config.name);
    check_program<Family, Simulator>(random_program<Family>(config, config.config_word).make(200), config);
  }
}

TEST_CASE("random programs decode to themselves, are legal, and have no race") {
  check_random_programs<u55_family, sim::u55_simulator>();
  check_random_programs<u85_family, sim::u85_simulator>();
}

TEST_CASE("no wait could be left out, and no BLOCKDEP that holds a job back could be larger") {
  int waits_seen = 0, dependencies_seen = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    payload const program =
        check_program<u55_family, sim::u55_simulator>(random_program<u55_family>(u65_256, seed).make(10), u65_256);
    auto const races_with = [&](std::size_t word, std::uint32_t replacement) {
      payload changed = program;
      changed.words[word] = replacement;
      return verdict_on<sim::u55_simulator>(changed).find("race") != std::string::npos;
    };
    bool first = true;  // the first BLOCKDEP follows no kernel
    for (std::size_t word = 0; word < program.words.size(); word = command_at(program.words, word).end_word) {
      raw_command const raw = command_at(program.words, word);
      CAPTURE(word);
      if (raw.code == u55::name("DMA_WAIT").code || raw.code == u55::name("KERNEL_WAIT").code) {
        CHECK(races_with(word, u55::name("PMU_MASK").code));
        ++waits_seen;
      } else if (raw.code == u55::name("BLOCKDEP").code && !std::exchange(first, false) && raw.value < 3) {
        CHECK(races_with(word, program.words[word] + 0x10000));
        ++dependencies_seen;
      }
    }
  }
  CHECK(waits_seen > 20);
  CHECK(dependencies_seen > 20);
}

TEST_CASE("what only U85 can do decodes to itself") {
  using enum element_type;
  extent const shape{4, 6, 8};
  feature_map const input = dense(shape, 0);

  operation transposed = pointwise(opcode::sum_pool, input, {}, dense({6, 8, 4}, 1024));
  transposed.ofm.shape = shape;
  transposed.transpose = axis_order::wch;
  operation resize = pointwise(opcode::resize_nearest, dense({6, 8, 4}, 1024), {}, dense({12, 16, 4}, 2048));
  resize.resize_y = resize.resize_x = {.scale = 4, .step = 2, .offset = -1};
  resize.ofm_scale.shift = 16;
  operation const product =
      pointwise(opcode::conv, dense({1, 3, 8}, 0), dense({1, 5, 8}, 2048), dense({1, 3, 5}, 4096));

  chain links(4, pointwise(opcode::abs, input, {}, dense(shape, 8192, i32)));
  for (int i = 0; i < 3; ++i)
    links[i].ofm = links[i + 1].ifm = {.where = storage::chained, .bricks = true, .shape = shape, .region = i};
  links[0].function = links[3].function = activation::table;
  links[0].table_source = {0, 0, 256};
  links[3].table_source = {0, 2048, 1024};
  for (operation& link : links) link.clamp_min = -128, link.clamp_max = 127;

  operation sigmoid = pointwise(opcode::sum_pool, dense(shape, 0, i16), {}, dense(shape, 1024, i16));
  sigmoid.function = activation::sigmoid;
  sigmoid.table_source = {0, 4096, 2048};

  transfer const gather{.source = {1, 0, 5},
                        .target_region = 2,
                        .rows = {3, 5, 5},
                        .planes = {2, 100, 15},
                        .index = transfer_index{.region = 1, .offset = 1024, .most = 9}};
  std::vector<step> steps{chain{transposed}, chain{resize}, chain{product}, links, chain{sigmoid}, gather};
  for (step& each : steps)
    if (auto* const kernel = std::get_if<chain>(&each))
      choose_blocks<u85_blocks, u85_timing>(*kernel, {u85_256, dram_system});
  check_program<u85_family, sim::u85_simulator>(steps, u85_256);
}

}  // namespace
}  // namespace npuc::ethosu
