// Small streams whose waits, BLOCKDEP values, table loads and sizes are worked out by hand.
#include "tests/targets/ethosu/emit/random_program.hpp"

#include <npuc/targets/ethosu/isa/u55_decoder.hpp>
#include <npuc/targets/ethosu/isa/u85_decoder.hpp>

#include <doctest/doctest.h>

#include <bitset>
#include <string>

namespace npuc::ethosu {
namespace {

using namespace samples;

operation copy_of(feature_map const& from, feature_map const& to, extent block = {2, 2, 16}) {
  return pointwise(opcode::sum_pool, from, {}, to, block);
}
operation vector_copy(std::int64_t from, std::int64_t to) {
  return copy_of(dense({1, 1, 16}, from), dense({1, 1, 16}, to));
}
operation lookup(int table, element_type type = element_type::i8) {
  operation op = copy_of(dense({1, 1, 16}, 0, type), dense({1, 1, 16}, 64, type));
  op.function = activation::table;
  op.table_source = {0, 2048LL * table, type == element_type::i8 ? 256 : 2048};
  return op;
}
transfer fetch(std::int64_t to) { return {.source = {0, 0, 16}, .target_region = 1, .target_offset = to}; }

struct hint {
  operation op;
};

template <class Encoding = u55_encoding> payload write(npu_config const& config, auto const&... steps) {
  stream_writer<Encoding> writer(config);
  auto const add = [&]<class Step>(Step const& each) {
    if constexpr (std::same_as<Step, transfer>) writer.copy(each);
    if constexpr (std::same_as<Step, hint>) writer.load_table(each.op);
    if constexpr (std::same_as<Step, operation>) writer.run({&each, 1});
    if constexpr (std::same_as<Step, chain>) writer.run(each);
  };
  (add(steps), ...);
  return parse_payload(writer.finish());
}

/// "op", "dma", "table@OFFSET" for a table's DMA, and "K1" or "D0" for the waits.
std::string outline(npu_config const& config, auto const&... steps) {
  std::string text;
  for (command const& each : u55_decoder::decode(write(config, steps...).words, config)) {
    if (auto const* const dma = std::get_if<transfer>(&each.action))
      text += dma->target_region ? "dma " : fmt::format("table@{} ", dma->target_offset);
    else if (auto const* const stall = std::get_if<wait>(&each.action))
      text += fmt::format("{}{} ", stall->on == queue::dma ? 'D' : 'K', stall->unfinished);
    else
      text += std::holds_alternative<kernel>(each.action) ? "op " : "stop";
  }
  return text;
}

int last_block_dependency(npu_config const& config, auto const&... steps) {
  std::vector<command> const commands = u55_decoder::decode(write(config, steps...).words, config);
  return std::get<kernel>(commands.end()[-2].action).links[0].block_dependency;
}

/// The words that the last step adds to a stream.
template <class Encoding = u55_encoding>
std::size_t words_for(auto const& last, npu_config const& config, auto const&... before) {
  return write<Encoding>(config, before..., last).words.size() - write<Encoding>(config, before...).words.size();
}

TEST_CASE("strided sets meet exactly if they share a byte") {
  dice roll(1);
  auto const random_set = [&](std::bitset<1024>& members) {
    byte_range const run{1, roll.between(300, 400), roll.between(1, 6)};
    repetition const a{roll.between(1, 5), roll.among({-24, 0, 3, 8, 24, 25})};
    repetition const b{roll.between(1, 4), roll.among({-7, 8, 24, 48, 60})};
    for (int i = 0; i < a.count * b.count * run.length; ++i)
      members.set(run.offset + i % run.length + i / run.length % a.count * a.stride +
                  i / run.length / a.count * b.stride);
    return strided(run, a, b);
  };
  int meetings = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::bitset<1024> first, second;
    strided_bytes const a = random_set(first), b = random_set(second);
    REQUIRE(meet(a, b) == (first & second).any());
    meetings += meet(a, b);
  }
  CHECK(meetings > 500);
}

TEST_CASE("a kernel waits for a DMA only if they share bytes, and for no newer one") {
  CHECK(outline(u55_128, fetch(16), vector_copy(0, 32)) == "dma op stop");
  CHECK(outline(u55_128, fetch(0), vector_copy(0, 32), vector_copy(0, 48)) == "dma D0 op op stop");
  CHECK(outline(u55_128, fetch(32), vector_copy(0, 32)) == "dma D0 op stop");
  CHECK(outline(u65_256, fetch(0), fetch(16), vector_copy(0, 32)) == "dma dma D1 op stop");
  CHECK(outline(u55_128, fetch(0), fetch(16), vector_copy(0, 32)) == "dma dma op stop");  // one DMA at a time
}

TEST_CASE("a DMA waits for the kernels that still use its target") {
  operation const user = vector_copy(0, 32), other = vector_copy(64, 96);
  CHECK(outline(u55_128, user, fetch(0)) == "op K0 dma stop");
  CHECK(outline(u55_128, user, other, fetch(0)) == "op op K1 dma stop");
  CHECK(outline(u55_128, user, other, other, fetch(0)) == "op op op dma stop");
}

TEST_CASE("weights that a kernel wrote need a wait, as BLOCKDEP does not hold them back") {
  operation conv =
      with_weights(pointwise(opcode::conv, dense({1, 1, 16}, 64), {}, dense({1, 1, 16}, 96), {1, 2, 16}), 16);
  conv.weights[0] = {1, 32, 16};
  CHECK(outline(u55_128, vector_copy(0, 32), conv) == "op K0 op stop");
}

TEST_CASE("a wait comes after the register writes") {
  std::vector<std::uint32_t> const words = write(u55_128, fetch(0), vector_copy(0, 32)).words;
  CHECK(std::vector(words.end() - 3, words.end()) == std::vector<std::uint32_t>{0x00000011, 0x00010005, 0xFFFF0000});
}

TEST_CASE("BLOCKDEP is the distance from the first jobs to the blocks that they read") {
  auto const after = [](int rows, int block_rows, int taps) {
    feature_map const middle = dense({rows, 2, 16}, 1024);
    operation reader = pointwise(opcode::max_pool, middle, {}, dense({rows, 2, 16}, 2048), {block_rows, 2, 16});
    reader.y = same_window(rows, taps, 1);
    return last_block_dependency(u55_128, copy_of(dense({rows, 2, 16}, 0), middle), reader);
  };
  CHECK(after(2, 2, 1) == 0);  // one block
  CHECK(after(4, 2, 1) == 1);
  CHECK(after(6, 2, 1) == 2);
  CHECK(after(16, 2, 1) == 3);
  CHECK(after(6, 2, 3) == 1);  // the window reaches into the next block
  CHECK(after(6, 4, 1) == 1);  // as does a larger block
}

TEST_CASE("BLOCKDEP counts a convolution's slices of depth as jobs") {
  feature_map const vector = dense({1, 1, 64}, 1024);
  operation const conv = with_weights(pointwise(opcode::conv, vector, {}, dense({1, 1, 8}, 2048), {1, 2, 8}), 16);
  CHECK(last_block_dependency(u55_128, copy_of(dense({1, 1, 64}, 0), vector, {1, 2, 32}), conv) == 1);
}

TEST_CASE("interleaved slices do not depend on each other") {
  auto const column = [](int index) {
    feature_map map = dense({1, 2, 16}, 1024 + 16 * index);
    map.stride_x = 64;
    return map;
  };
  operation const writer = copy_of(dense({1, 2, 16}, 0), column(1));
  CHECK(last_block_dependency(u55_128, writer, copy_of(column(2), dense({1, 2, 16}, 64))) == 3);
  CHECK(last_block_dependency(u55_128, writer, copy_of(column(1), dense({1, 2, 16}, 64))) == 0);
}

TEST_CASE("BLOCKDEP stays if a larger one would hold back no less") {
  feature_map const middle = dense({4, 2, 16}, 1024);
  operation const writer = copy_of(dense({4, 2, 16}, 0), middle);
  operation const first_half = copy_of(dense({2, 2, 16}, 1024), dense({2, 2, 16}, 2048));
  CHECK(last_block_dependency(u55_128, writer, first_half) == 1);
  CHECK(last_block_dependency(u55_128, writer, first_half, vector_copy(0, 512)) == 1);
}

TEST_CASE("a table is loaded once, and replaces the one that was used longest ago") {
  CHECK(outline(u55_128, lookup(0), lookup(1), vector_copy(0, 32), lookup(0)) ==
        "table@0 D0 op table@256 D0 op op op stop");
  CHECK(outline(u55_128, lookup(0), lookup(1, element_type::i16), lookup(0)) ==
        "table@0 D0 op K0 table@0 D0 op K0 table@0 D0 op stop");
  CHECK(outline(u55_128, lookup(0), lookup(1), lookup(2), lookup(3), lookup(4), lookup(5), lookup(6), lookup(7),
                lookup(0), lookup(8))
            .ends_with("table@1792 D0 op op table@256 D0 op stop"));
}

TEST_CASE("a table is loaded again after its source has changed") {
  operation op = lookup(1);
  op.table_source.region = 1;
  CHECK(outline(u55_128, op, fetch(2048), op) == "table@0 D0 op dma D0 table@256 D0 op stop");
}

TEST_CASE("with 16 banks, an operation without a table destroys them") {
  CHECK(outline(u55_32, lookup(0), vector_copy(0, 32), lookup(0)) == "table@0 D0 op op K0 table@0 D0 op stop");
  CHECK(last_block_dependency(u55_32, lookup(0), vector_copy(0, 32)) == 0);
  CHECK(last_block_dependency(u55_128, lookup(0), vector_copy(0, 32)) == 3);
}

TEST_CASE("a hint loads a table early, unless that does harm") {
  operation const plain = vector_copy(0, 32), big = lookup(1, element_type::i16);
  CHECK(outline(u55_128, hint{lookup(0)}, plain, lookup(0)) == "table@0 op D0 op stop");
  CHECK(outline(u55_32, hint{lookup(0)}, plain) == "op stop");
  CHECK(outline(u55_128, lookup(0), hint{big}, plain) == "table@0 D0 op op stop");
  CHECK(outline(u65_256, hint{lookup(0)}, hint{big}, lookup(0)) == "table@0 D0 op stop");
  CHECK(outline(u55_128, fetch(512), hint{lookup(0)}, plain) == "dma op stop");
}

TEST_CASE("only the registers that matter and have changed are written") {
  operation const op = vector_copy(0, 32);
  CHECK(words_for(op, u55_128, op, op) == 1);
  CHECK(words_for(vector_copy(64, 32), u55_128, op, op) == 2 + 1);

  operation other = op;
  other.ifm.stride_y = other.ifm.stride_x = other.ifm.stride_c = other.ifm.base[2] = 4096;
  other.ifm.height0 = other.ifm.width0 = 1;
  CHECK(words_for(other, u55_128, op, op) == 1);

  // The precision, but not the clamp.
  CHECK(words_for(copy_of(op.ifm, dense({1, 1, 16}, 32, element_type::i32)), u55_128, op, op) == 1 + 1);
}

TEST_CASE("each link of a chain, and the operation after it, sets its input again") {
  feature_map const buffer{.where = storage::chained, .bricks = true, .shape = {1, 1, 16}};
  operation const plain =
      pointwise(opcode::abs, dense({1, 1, 16}, 0), {}, dense({1, 1, 16}, 32), {1, 4, 16}, {1, 4, 8});
  chain links{plain, plain};
  links[0].ofm = links[1].ifm = buffer;
  // Precision, zero point, region and two tile sizes; the one base in use; the output's precision.
  CHECK(words_for<u85_encoding>(plain, u85_256, links, links) == 5 + 2 + 1 + 1);
  CHECK(words_for<u85_encoding>(plain, u85_256, links, links, plain) == 1);
}

TEST_CASE("a value that its register cannot hold is refused") {
  auto const refusal_of = [](auto change) {
    operation op = vector_copy(0, 32);
    change(op);
    auto const outcome = attempt([&] { return write(u55_128, op); });
    return outcome ? std::string("accepted") : outcome.error().message;
  };
  CHECK(refusal_of([](operation& op) { op.ofm_scale.shift = 64; }) == "OFM_SCALE.shift holds 0..63, but 64 is needed");
  CHECK(refusal_of([](operation& op) { op.x.stride = 4; }) == "KERNEL_STRIDE holds 1..3, but 4 is needed");
  CHECK(refusal_of([](operation& op) { op.clamp_max = 128; }) ==
        "ACTIVATION_MAX holds -128..127 for i8, but 128 is needed");
  CHECK(refusal_of([](operation& op) { op.ifm.base[0] = std::int64_t{1} << 32; }) ==
        "IFM_BASE0 has 32 bits on ethos-u55-128, but 4294967296 is needed");
}

}  // namespace
}  // namespace npuc::ethosu
