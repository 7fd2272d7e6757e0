// Seeded programs that crowd a small arena, so that most neighbours depend on one another in some way.
#pragma once

#include "tests/targets/ethosu/cost/samples.hpp"

#include <npuc/targets/ethosu/emit/stream_writer.hpp>
#include <npuc/targets/ethosu/emit/u55.hpp>
#include <npuc/targets/ethosu/emit/u85.hpp>

#include <variant>
#include <vector>

namespace npuc::ethosu::samples {

struct u55_family {
  using encoding = u55_encoding;
  using blocks = u55_blocks;
  static constexpr bool has_scales_by_core = true;
};
struct u85_family {
  using encoding = u85_encoding;
  using blocks = u85_blocks;
  static constexpr bool has_scales_by_core = false;
};

using chain = std::vector<operation>;
using step = std::variant<chain, transfer>;

/// Covers every address of a random program, in any region.
inline constexpr std::int64_t region_bytes = 1 << 18;

template <class Family> class random_program {
public:
  random_program(npu_config const& config, unsigned seed) : config_(config), roll_(seed) {}

  std::vector<step> make(int length) {
    std::vector<step> steps(length);
    for (step& each : steps) each = roll_.one_in(4) ? step(make_transfer()) : step(make_chain());
    return steps;
  }

private:
  std::int64_t random_address() { return 16LL * roll_.between(0, 400); }

  transfer make_transfer() {
    return {.source = {roll_.among({0, 0, 1}), random_address(), 16LL * roll_.between(1, 60)},
            .target_region = 2,
            .target_offset = random_address()};
  }

  /// Dense, a slice of something wider, or a rolling buffer of rows.
  feature_map place(feature_map map) {
    map.region = roll_.among({1, 1, 1, 2});
    map.base[0] = random_address();
    if (roll_.one_in(4)) {
      map.stride_y *= 2;
      if (!map.bricks) map.stride_x *= 2;
    }
    if (map.shape.h > 1 && roll_.one_in(4)) {
      map.height0 = roll_.between(1, map.shape.h - 1);
      map.base[2] = map.base[0];
      map.base[0] += map.stride_y * (map.shape.h - map.height0 + 1);
    }
    if (size_bytes(map.type) == 1) map.zero_point = roll_.among({0, 0, -128, 5});
    return map;
  }

  /// Mostly the last output: as it is, or without its first rows, or its bytes under another shape.
  feature_map make_input() {
    feature_map map = last_;
    if (map.where == storage::none || roll_.one_in(3)) {
      extent const shape{roll_.among({1, 1, 5, 12}), roll_.among({1, 4, 9}), roll_.among({4, 20, 48, 80})};
      map = place(random_map(roll_, shape));
      if (last_.where != storage::none && roll_.one_in(2) && map.height0 >= shape.h)
        map.base[0] = last_.base[0] / 16 * 16;
    } else if (map.shape.h > 2 && map.height0 >= map.shape.h && roll_.one_in(4)) {
      map.shape.h -= 2;
      map.base[0] += 2 * map.stride_y;
    }
    return map;
  }

  void add_operand(operation& op) {
    op.code = roll_.among({opcode::mul, opcode::add, opcode::max});
    extent shape = op.ofm.shape;
    if (roll_.one_in(3)) shape.*roll_.among({&extent::h, &extent::w, &extent::c}) = 1;
    op.ifm2 = place(dense(shape, 0, op.ifm.type, roll_.one_in(2)));
    if (roll_.one_in(4)) op.ifm2 = {.where = storage::scalar, .type = op.ifm.type, .scalar = roll_.between(-9, 9)};
    if (op.code != opcode::max) op.ofm_scale = {1U << 30, roll_.between(31, 33)};
    if (op.code != opcode::add || roll_.one_in(2)) return;
    int const lift = size_bytes(op.ifm.type) == 1 ? 20 : 15;
    op.ifm_scale = {.multiplier = 1'500'000'000, .shift = 32 - lift, .lift = lift};
    op.ifm2_scale = {.multiplier = 1U << (lift - 1)};
    if (roll_.one_in(2)) std::swap(op.ifm_scale, op.ifm2_scale);
  }

  void add_constants(operation& op) {
    op = with_weights(op, op.weights[0].length, config_.cores, Family::has_scales_by_core ? config_.cores : 1);
    int const region = roll_.among({0, 2});
    std::int64_t const offset = random_address();
    for (std::span<byte_range> const ranges : {std::span<byte_range>(op.weights), {op.scales}})
      for (byte_range& range : ranges)
        if (range.length > 0) range = {region, range.offset + offset, range.length};
  }

  chain make_chain() {
    chain links{random_layer(roll_, make_input(), 48)};
    if (is_elementwise(links[0].code)) add_operand(links[0]);
    if (has_weights(links[0].code)) add_constants(links[0]);
    feature_map const output = links[0].ofm;
    while (links.size() < std::min<std::size_t>(2, Family::encoding::longest_chain) && roll_.one_in(3)) {
      feature_map const buffer{.where = storage::chained, .type = output.type, .bricks = true, .shape = output.shape};
      links.back().ofm = buffer;
      links.push_back(pointwise(opcode::mul, buffer, {}, output));
      add_operand(links.back());
    }
    operation& last = links.back();
    if (roll_.one_in(3)) {
      last.function = activation::table;
      last.table_source = {0, 2048LL * roll_.between(0, 10), Family::encoding::table_bytes(last)};
    } else if (roll_.one_in(3)) {
      last.clamp_min = 0;
    }
    do last.ofm = place(output);
    while (overwrites_itself(links) && !roll_.one_in(50));
    if (overwrites_itself(links)) last.ofm = dense(output.shape, region_bytes / 2, output.type, output.bricks);
    if (overwrites_itself(links)) last.ofm.region = 2;
    if (last.code == opcode::max_pool) last.ofm.zero_point = last.ifm.zero_point;
    choose_blocks<typename Family::blocks, typename Family::encoding::timing>(links, {config_, dram_system});
    last_ = last.ofm;
    return links;
  }

  static bool overwrites_itself(chain const& links) {
    accesses touched;
    for (operation const& link : links) touched.add(link);
    return meet(touched.writes, touched.maps) || meet(touched.writes, touched.streams);
  }

  npu_config const& config_;
  dice roll_;
  feature_map last_;
};

/// Hints at each table one step ahead.
template <class Encoding> bytes write_program(std::vector<step> const& steps, npu_config const& config) {
  stream_writer<Encoding> writer(config);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (i + 1 < steps.size())
      if (chain const* const next = std::get_if<chain>(&steps[i + 1])) writer.load_table(next->back());
    if (chain const* const links = std::get_if<chain>(&steps[i]))
      writer.run(*links);
    else
      writer.copy(std::get<transfer>(steps[i]));
  }
  return writer.finish();
}

}  // namespace npuc::ethosu::samples
