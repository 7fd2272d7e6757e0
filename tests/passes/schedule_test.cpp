// The search for a schedule, on random image networks: whatever it picks computes what the evaluator does, within the
// limit, and no slower for more SRAM.
#include "tests/support/running.hpp"

#include <npuc/ir/text.hpp>
#include <npuc/tflite/compile_graph.hpp>

#include <doctest/doctest.h>

#include <bitset>
#include <future>
#include <set>

namespace npuc::test {
namespace {

using enum element_type;

class network {
public:
  explicit network(std::uint64_t seed) : roll_(seed) {
    value x = b_.argument({i8, {1, roll_.between(12, 30), roll_.between(3, 9), roll_.between(1, 20)}});
    for (int block = roll_.between(2, 5); block > 0; --block) {
      value const y = layer(layer(x, 1), roll_.one_in(4) ? roll_.between(2, 3) : 1);
      if (b_.type(y).shape == b_.type(x).shape)
        x = b_.add(nn::binary{.scale = {1, 1}}, {x, y}, b_.type(y));
      else
        x = roll_.one_in(3) ? nn::join(b_, {layer(y, 1), layer(y, 1)}, 3) : y;
    }
    b_.yield({x});
  }

  [[nodiscard]] model const& ir() const { return ir_; }

private:
  /// With a stride of 1 the image keeps its size.
  value layer(value input, int stride) {
    shape const from = b_.type(input).shape;
    int const taps = roll_.between(1, 4);
    nn::sliding_axis const y{taps, stride, 1, roll_.between(0, taps - 1)}, x{3, 1, 1, 1};
    shape to = with_axis(from, 1, ceil_div(from[1], stride));
    if (roll_.one_in(4)) return b_.add(nn::pool{.y = y, .x = x}, {input}, {i8, to});

    bool const is_depthwise = roll_.one_in(3);
    if (!is_depthwise && roll_.one_in(2)) to[3] = roll_.among(std::array{4, 16, 32});
    tensor_type const weights{i8, is_depthwise ? shape{taps, 3, to[3]} : shape{to[3], taps, 3, from[3]}};
    std::vector const scales(to[3], nn::multiplier_for(0.012 / std::sqrt(weights.count() / to[3])));
    std::vector const operands{input, b_.constant(weights, roll_.elements(weights)),
                               b_.constant({i64, {to[3]}}, integers(to[3])), nn::scales_constant(b_, scales)};
    return is_depthwise ? b_.add(nn::depthwise{{}, y, x}, operands, {i8, to})
                        : b_.add(nn::conv{{}, y, x}, operands, {i8, to});
  }

  dice roll_;
  model ir_;
  builder b_{ir_};
};

options within(options settings, std::int64_t limit_bytes) {
  settings.system->sram_limit_bytes = limit_bytes;
  settings.system->spends_limit = true;
  return settings;
}

TEST_CASE("cascades, rings and overlaps keep the results") {
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < 44; ++seed) {
    network const net(seed);
    dice roll(seed);
    options settings = any_setup(seed % 11 < 6 ? ethosu::u55_rows[seed % 11] : ethosu::u85_rows[seed % 11 - 6], roll);
    settings.optimise = goal::size;
    settings.after_pass = [&](std::string_view /*pass*/, compilation const& job) {
      for (cascade const& each : job.plan.cascades) {
        seen.insert(each.upwards ? "upwards" : "downwards");
        if (!each.rings.empty()) seen.insert("ring");
        if (each.overlap) seen.insert("overlap");
      }
    };
    INFO("seed ", seed, ": ", describe(settings));
    recording const inputs = seeded_inputs(net.ir(), roll);
    compiled_model const compiled = value_or_refuse(tfl::compile_graph<toolchain>(net.ir(), settings));
    CHECK(difference(simulate(compiled.file, inputs), evaluate(net.ir(), inputs)) == "");
  }
  CHECK(seen == std::set<std::string>{"downwards", "overlap", "ring", "upwards"});
}

TEST_CASE("a limit gives the fastest plan of the curve that fits, or names the least that would") {
  for (std::uint64_t seed = 100; seed < 104; ++seed) {
    INFO("seed ", seed);
    network const net(seed);
    options const plain = setup(ethosu::u55_rows[2]);
    auto const compiled = [&](options const& settings) { return tfl::compile_graph<toolchain>(net.ir(), settings); };
    options traced = plain;
    traced.trace_tradeoff = true;
    std::vector<tradeoff_point> const curve = value_or_refuse(compiled(traced)).tradeoff;
    REQUIRE(curve.size() > 2);

    dice roll(seed);
    recording const inputs = seeded_inputs(net.ir(), roll);
    recording const expected = evaluate(net.ir(), inputs);
    for (tradeoff_point const& point : {curve.front(), curve[curve.size() / 2], curve.back()}) {
      compiled_model const fitted = value_or_refuse(compiled(within(plain, point.sram_bytes)));
      CHECK(fitted.program.sram_bytes() == point.sram_bytes);
      CHECK(difference(simulate(fitted.file, inputs), expected) == "");
    }

    std::int64_t const least = curve.front().sram_bytes;
    CHECK(value_or_refuse(compiled(setup(ethosu::u55_rows[2], {}, goal::size))).program.sram_bytes() == least);
    result<compiled_model> const refused = compiled(within(plain, least - 1));
    REQUIRE(!refused);
    CHECK(refused.error().message.starts_with(fmt::format("the model needs at least {} bytes of SRAM", least)));
    CHECK(refused.error().message.find(" bytes of i8[1,") != std::string::npos);
  }
}

TEST_CASE("two pools need their input and four rows more") {
  model const ir = value_or_refuse(parse_model<nn::core_ops>(R"(graph @0 {
    %0 = argument : i8[1, 64, 64, 16]
    %1 = nn.pool(%0) {y = {taps = 3, pad = 1}} : i8[1, 64, 64, 16]
    %2 = nn.pool(%1) {y = {taps = 3, stride = 2, pad = 1}} : i8[1, 32, 64, 16]
    yield(%2)
  })"));
  compiled_model const compiled =
      value_or_refuse(tfl::compile_graph<toolchain>(ir, setup(ethosu::u55_rows[0], {}, goal::size)));
  // The input; three rows between the pools; and the output, all but one row of it over consumed input.
  constexpr std::int64_t row_bytes = 64 * 16;
  CHECK(compiled.program.sram_bytes() <= (64 + 3 + 1) * row_bytes);
  CHECK(compiled.program.feature_map_bytes == compiled.program.liveness_bound_bytes);
}

TEST_CASE("any cache will do, also where it is quicker to spill than to cut stripes") {
  model const ir = value_or_refuse(parse_model<nn::core_ops>(R"(graph @0 {
    %x = argument : i8[1, 4096, 2, 8]
    %a = nn.pool(%x) {y = {taps = 3, pad = 1}} : i8[1, 4096, 2, 8]
    %b = nn.pool(%a) {y = {taps = 3, pad = 1}} : i8[1, 4096, 2, 8]
    %c = nn.pool(%b) {y = {taps = 3, pad = 1}} : i8[1, 4096, 2, 8]
    yield(%c) })"));
  dice roll(1);
  recording const inputs = seeded_inputs(ir, roll);
  for (std::int64_t const limit : {2'000, 20'000, 100'000}) {
    options const settings = within(setup(ethosu::u65_512::config, "Dedicated_Sram_256KB", goal::size), limit);
    compiled_model const compiled = value_or_refuse(tfl::compile_graph<toolchain>(ir, settings));
    CHECK(compiled.program.sram_bytes() <= limit);
    CHECK(difference(simulate(compiled.file, inputs), evaluate(ir, inputs)) == "");
  }
}

TEST_CASE("the lowest gap is the one that a map of every byte and time gives") {
  constexpr int most_bytes = 400;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    dice roll(seed);
    int const times = roll.between(1, 40);
    occupancy used(times);
    std::vector<std::bitset<most_bytes>> map(times);
    for (int id = 0; id < 30; ++id) {
      int const first = roll.between(0, times - 1), last = roll.between(first, times - 1), size = roll.between(1, 9);
      auto const during = std::span(map).subspan(first, last + 1 - first);
      auto const bytes_at = [&](int offset) { return std::bitset<most_bytes>((1U << size) - 1) << offset; };
      int expected = 0;
      while (std::ranges::any_of(during, [&](auto const& taken) { return (taken & bytes_at(expected)).any(); }))
        ++expected;
      std::vector<byte_interval> taken = used.taken(first, last);
      std::ranges::sort(taken);
      REQUIRE(lowest_gap(taken, size) == expected);

      int const offset = expected + roll.between(0, 3);
      used.take({offset, offset + size, roll.one_in(4) ? id : -1}, {first, last});
      for (auto& taken_then : during) taken_then |= bytes_at(offset);
    }
  }
}

/// So many products of one input.
model dense_layers(int count, int inputs, int outputs) {
  model ir;
  builder b(ir);
  dice roll(1);
  tensor_type const weights{i8, {outputs, inputs}};
  std::vector const scales(outputs, nn::multiplier_for(0.012 / std::sqrt(inputs)));
  std::vector<value> results(count);
  for (value const x = b.argument({i8, {1, inputs}}); value & y : results)
    y = b.add(nn::matmul{},
              {x, b.constant(weights, roll.elements(weights)), b.constant({i64, {outputs}}, integers(outputs)),
               nn::scales_constant(b, scales)},
              {i8, {1, outputs}});
  b.yield(results);
  return ir;
}

TEST_CASE("products of one input are right with more channels in all than one operation takes") {
  model const ir = dense_layers(70, 2, 1000);
  dice roll(2);
  recording const inputs = seeded_inputs(ir, roll);
  compiled_model const compiled = value_or_refuse(tfl::compile_graph<toolchain>(ir, setup(ethosu::u55_128::config)));
  CHECK(difference(simulate(compiled.file, inputs), evaluate(ir, inputs)) == "");
}

TEST_CASE("threads compile at once, and no number of them changes a byte") {
  model const large = dense_layers(1, 640, 640);  // enough weights for threads
  network const small(1);
  for (ethosu::npu_config const& npu : {ethosu::u55_128::config, ethosu::u85_256::config}) {
    auto const files_with = [&](int threads) {
      options settings = setup(npu, "Shared_Sram");
      settings.threads = threads;
      auto const file_of = [&](model const& ir) {
        return value_or_refuse(tfl::compile_graph<toolchain>(ir, settings)).file;
      };
      return std::pair(file_of(large), file_of(small.ir()));
    };
    std::array others{std::async(std::launch::async, files_with, 2), std::async(std::launch::async, files_with, 7)};
    auto const alone = files_with(1);
    for (auto& other : others) CHECK((other.get() == alone));

    dice roll(2);
    recording const inputs = seeded_inputs(large, roll);
    CHECK(difference(simulate(alone.first, inputs), evaluate(large, inputs)) == "");
  }
}

TEST_CASE("work on threads fails as a plain loop would") {
  for (int const threads : {0, 1, 3, 20}) {
    std::array<int, 10> calls{};
    for_each_in_parallel(calls.size(), threads, [&](std::size_t at) { ++calls[at]; });
    CHECK(std::ranges::count(calls, 1) == 10);
    auto const fail_from_4 = [](std::size_t at) {
      if (at >= 4) refuse("at {}", at);
    };
    CHECK_THROWS_WITH(for_each_in_parallel(calls.size(), threads, fail_from_4), "at 4");
  }
}

TEST_CASE("the goal picks from a curve") {
  std::vector<tradeoff_point> curve{{400, 1000}, {100, 5000}, {300, 1005}, {350, 1200}, {200, 2000}};
  keep_front(curve);
  CHECK(curve.size() == 4);
  context where;
  CHECK(pick_from_front(curve, where)->sram_bytes == 300);  // the last 100 bytes buy only half a percent
  where.system.spends_limit = true;
  CHECK(pick_from_front(curve, where)->sram_bytes == 400);
  where.system.sram_limit_bytes = 299;
  CHECK(pick_from_front(curve, where)->sram_bytes == 200);
  where.optimise = goal::size;
  CHECK(pick_from_front(curve, where)->sram_bytes == 100);
  where.system.sram_limit_bytes = 99;
  CHECK(pick_from_front(curve, where) == nullptr);
}

}  // namespace
}  // namespace npuc::test
