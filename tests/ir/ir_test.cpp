// The algebra of windows against brute force, the graph, the text form, the verifier and the evaluator.
#include <npuc/conformance/random_graph.hpp>
#include <npuc/ir/evaluate.hpp>
#include <npuc/ir/text.hpp>

#include <doctest/doctest.h>

namespace npuc {
namespace {

using doctest::Contains;

integers indices(window const& of) {
  integers found{of.offset};
  for (strided_axis const& axis : of.axes) {
    integers longer;
    for (std::int64_t const start : found)
      for (int i = 0; i < axis.size; ++i) longer.push_back(start + i * axis.stride);
    found = longer;
  }
  return found;
}

integers picked(integers const& source, window const& by) {
  integers found = indices(by);
  for (std::int64_t& at : found) at = source.at(at);
  return found;
}

/// Whether any window of this shape has these indices. Its first step along each axis would fix it.
bool is_window(integers const& wanted, shape const& sizes) {
  window guess{wanted[0]};
  for (strided_axis const& axis : dense(sizes).axes) guess.add_axis(axis.size, wanted[axis.stride] - wanted[0]);
  return indices(guess) == wanted;
}

/// Up to three steps, so that strides and offsets of every kind occur.
window any_window(dice& roll, shape const& source) {
  window made = roll.view(source);
  for (int left = roll.between(0, 2); left > 0; --left) made = compose(roll.view(shape_of(made)), made).value_or(made);
  return made;
}

TEST_CASE("windows pick what NumPy would") {
  window const all = dense({2, 3});
  CHECK(indices(all) == integers{0, 1, 2, 3, 4, 5});
  CHECK(indices(slice(all, 1, 2, 2, -2)) == integers{2, 0, 5, 3});
  CHECK(indices(select(all, 1, 1)) == integers{1, 4});
  CHECK(indices(reverse(all, 0)) == integers{3, 4, 5, 0, 1, 2});
  CHECK(indices(transpose(dense({2, 2, 2}), {2, 0, 1})) == integers{0, 2, 4, 6, 1, 3, 5, 7});
  CHECK(indices(broadcast(dense({2, 1}), {2, 2, 2})) == integers{0, 0, 1, 1, 0, 0, 1, 1});
}

TEST_CASE("coalesce, reach and slice agree with brute force") {
  dice roll(1);
  for (int trial = 0; trial < 3000; ++trial) {
    window const w = any_window(roll, roll.sizes(roll.between(0, 4), 5));
    integers const all = indices(w);
    window const joined = coalesce(w);
    REQUIRE(indices(joined) == all);
    REQUIRE(coalesce(joined) == joined);
    REQUIRE(reach(w) == std::pair(std::ranges::min(all), std::ranges::max(all) + 1));
    REQUIRE(is_contiguous(w) ==
            (std::ranges::adjacent_find(all, [](auto a, auto b) { return b != a + 1; }) == all.end()));
    integers visited;
    for_each_index(w, [&](std::int64_t at) { visited.push_back(at); });
    REQUIRE(visited == all);

    if (w.axes.empty()) continue;
    int const axis = roll.between(0, static_cast<int>(w.axes.size()) - 1);
    int const begin = roll.between(0, w.axes[axis].size - 1);
    int const count = begin / 2 + 1;
    REQUIRE(indices(slice(w, axis, begin, count, -2)) ==
            picked(all, slice(dense(shape_of(w)), axis, begin, count, -2)));
    REQUIRE(reverse(reverse(w, axis), axis) == w);
  }
}

TEST_CASE("compose does both, and seldom misses a window that would") {
  dice roll(2);
  int possible = 0, found = 0;
  for (int trial = 0; trial < 10000; ++trial) {
    window const inner = any_window(roll, roll.sizes(roll.between(0, 4), 5));
    window const outer = any_window(roll, shape_of(inner));
    integers const wanted = picked(indices(inner), outer);
    possible += is_window(wanted, shape_of(outer)) ? 1 : 0;
    REQUIRE(compose(dense(shape_of(inner)), inner) == inner);
    if (auto const both = compose(outer, inner)) {
      ++found;
      REQUIRE(shape_of(*both) == shape_of(outer));
      REQUIRE(indices(*both) == wanted);
    }
  }
  CHECK(found > possible * 0.99);
}

TEST_CASE("invert undoes exactly the windows that take each element once") {
  dice roll(3);
  int inverted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    shape const source = roll.sizes(roll.between(0, 4), 4);
    window const w = any_window(roll, source);
    integers const all = indices(w);
    auto const back = invert(w, source);
    if (!std::ranges::is_permutation(all, indices(dense(source)))) {
      REQUIRE(!back);
      continue;
    }
    integers landing(all.size());
    for (std::int64_t at = 0; std::int64_t const from : all) landing[from] = at++;
    REQUIRE(back.has_value() == is_window(landing, source));
    if (back) REQUIRE(indices(*back) == landing);
    inverted += back ? 1 : 0;
  }
  CHECK(inverted > 1000);
}

struct square_of_argument {
  tensor_type type{element_type::i8, {2}};
  model ir;
  builder b{ir};
  graph& g = ir[graph_id::main];
  value x = b.argument(type);
  value square = b.add(nn::binary{.kind = nn::arithmetic::mul}, {x, x}, type);
};

TEST_CASE_FIXTURE(square_of_argument, "parallel edges keep their slots through a replacement") {
  value const other = b.argument(type);
  value const difference = b.add(nn::binary{.kind = nn::arithmetic::sub}, {x, square}, type);
  g.replace(x, other);
  CHECK(g.uses(x).empty());
  CHECK(g.uses(other) == std::vector<use>{{square.node, 0}, {square.node, 1}, {difference.node, 0}});
  CHECK(g.operands(difference.node) == std::vector{other, square});
}

TEST_CASE_FIXTURE(square_of_argument, "erasing takes what only that needed, and no id comes back") {
  value const last = b.add(nn::rescale{}, {square}, type);
  model const copy = ir.clone();
  erase_if_dead(g, square.node);
  CHECK(g.has(square.node));
  erase_if_dead(g, last.node);
  CHECK(g.order() == std::vector{x.node});
  CHECK(b.add(nn::rescale{}, {x}, type).node > last.node);
  CHECK_THROWS_WITH(b.add(nn::rescale{}, {square}, type), Contains("an id must name an operator"));
  CHECK(copy[graph_id::main].order() == std::vector{x.node, square.node, last.node});
}

TEST_CASE_FIXTURE(square_of_argument, "long lists of edges stay true while they are rewritten in any order") {
  dice roll(1);
  std::vector<value> parts(100);
  for (value& part : parts) part = b.add(nn::rescale{}, {x}, type);
  value const all = b.add(nn::concat{}, parts, type.with(shape{200}));
  for (int turn = 0; turn < 300; ++turn) {
    value& part = parts[roll.between(0, 99)];
    value const old = std::exchange(part, b.add(nn::rescale{}, {x}, type));
    g.replace(old, part);
    erase_if_dead(g, old.node);
    REQUIRE(g.operands(all.node) == parts);
    REQUIRE(g.predecessor_count(all.node) == 100);
    REQUIRE(g.successor_count(x.node) == 102);
    REQUIRE(g.successors(x.node).size() == 102);
    REQUIRE(g.uses(x).size() == 102);
    REQUIRE(g.order().size() == 103);
  }
  erase_if_dead(g, all.node);
  CHECK(g.order() == std::vector{x.node, square.node});
}

TEST_CASE_FIXTURE(square_of_argument, "order follows edges, then source positions") {
  b.set_origin(7);
  value const late = b.add(nn::rescale{}, {x}, type);
  b.set_origin(3);
  value const early = b.add(nn::rescale{}, {x}, type);
  CHECK(g.order() == std::vector{x.node, square.node, early.node, late.node});
  g.order_before(late.node, square.node);
  CHECK(g.order() == std::vector{x.node, late.node, square.node, early.node});
  CHECK(g.uses(late).empty());
  g.order_before(square.node, late.node);
  CHECK_THROWS_WITH(static_cast<void>(g.order()), Contains("cycle"));
}

model parse(std::string_view text) { return value_or_refuse(parse_model<nn::core_ops>(text)); }

TEST_CASE("text prints as it was parsed") {
  constexpr std::string_view text = R"(graph @0 {
  %0 = argument : i8[2, 1]<scale = [0.1, 3e-09], zero = [-3, 0], axis = 1>
  %1 = constant [-128, 127] : i8[2, 1]
  %2 = nn.binary(%0, %1) {kind = sub, a = {zero = -3}, scale = {value = 3, round = natural}} : i16[2, 1]
  yield(%2, %0)
}
)";
  CHECK((to_text(parse(text)) == text));
}

TEST_CASE("random graphs keep their text and their meaning through a round trip") {
  for (int seed = 0; seed < 100; ++seed) {
    dice roll(seed);
    model const built = random_graph::make(roll, 6);
    model const parsed = parse(to_text(built));
    REQUIRE(to_text(parsed) == to_text(built));
    std::vector<integers> inputs;
    for (value const input : built[graph_id::main].arguments)
      inputs.push_back(roll.elements(built[graph_id::main][input].type));
    REQUIRE(evaluator(parsed).invoke(inputs) == evaluator(built).invoke(inputs));
  }
}

TEST_CASE("damaged text is parsed or refused, and never taken for a bug") {
  for (int seed = 0; seed < 1500; ++seed) {
    dice roll(seed);
    std::string text = to_text(random_graph::make(roll, 2));
    constexpr std::array patches{"", "0", "1", "-", "_", ",", "%", "]", "}", "@", "\"", "9999999999", "2147483647"};
    std::size_t at = roll.wide(0, std::ssize(text) - 1);
    if (roll.one_in(2)) at = std::min(at, text.find_last_of("0123456789", at));
    text.replace(at, 1, roll.among(patches));
    auto const parsed = parse_model<nn::core_ops>(text);
    if (!parsed) REQUIRE_MESSAGE(!parsed.error().message.starts_with("internal"), parsed.error().message, text);
  }
}

TEST_CASE("the parser and the verifier say what is wrong") {
  // Each is the second line of a graph whose first is `%x = argument : i8[4]`.
  constexpr auto faults = std::to_array<std::pair<char const*, char const*>>({
      {"%y = nn.nothing(%x) : i8[4]", "line 2: there is no operator 'nn.nothing'"},
      {"%y = nn.rescale(%z) : i8[4]", "line 2: %z is not defined"},
      {"%x = nn.rescale(%x) : i8[4]", "line 2: %x is defined twice"},
      {"%y = nn.rescale(%y) : i8[4]", "line 2: %y is not defined"},
      {"%y, %y = nn.rescale(%x) : i8[4], i8[4]", "line 2: %y is defined twice"},
      {"%y = nn.rescale(%x) {zero = 1} : i8[4]", "there is no attribute 'zero'"},
      {"%y = nn.rescale(%x) {input_zero = 4294967296} : i8[4]", "is not a number that fits"},
      {"%y = nn.binary(%x, %x) {kind = xor} : i8[4]", "'xor' is not one of add, sub"},
      {"%y = nn.rescale(%x) i8[4]", "expected ':'"},
      {"%y = argument : i8[65536, 65536]", "a shape must hold"},
      {"%y = argument : i8[1, 1, 1, 1, 1, 1, 1, 1, 1]", "the list is too long"},
      {"%y = argument : i8[4]<scale = [1, 2], zero = [0]>", "one zero point for each scale"},
      {"%y = constant {data = x\"abc\"} : i8[2]", "pairs of hexadecimal digits"},
      {"%y = constant [1, 128] : i8[2]", "128 does not fit i8"},
      {"yield(%x) } graph @0 {", "defined twice"},
      {"yield(%x) } graph @1 {\n%a = argument : i8[4] } }", "expected a name"},
      {"} graph @1 { %x = argument : i8[4]", "graph @0 has no yield"},
      {"yield(_) } graph @1 { %x = argument : i8[4]", "yields an omitted value"},
      {"yield(%x)", "yield: a graph has only one"},
      {"%y = nn.rescale(%x, %x) : i8[4]", "too many operands"},
      {"%y, %z = nn.rescale(%x) : i8[4], i8[4]", "wrong number of results"},
      {"argument", "wrong number of results"},
      {"%y = nn.binary(%x) : i8[4]", "the operand 'rhs' is missing"},
      {"%y = nn.table(%x, %x) : i8[4]", "the operand 'entries' must be a constant"},
      {"%y = constant [1, 2] : i8[3]", "the bytes must fill the type"},
      {"%y = nn.rescale(%x) : i8[5]", "must have the result's shape"},
      {"%y = nn.rescale(%x) {output = {min = 1, max = 0}} : i8[4]", "clamp must not be empty"},
      {"%y = nn.rescale(%x) {scale = {shift = 64}} : i8[4]", "a scale must be"},
      {"%y = nn.view(%x) {picks = {offset = 1, axes = [{size = 4, stride = 1}]}} : i8[4]", "must lie within the input"},
      {"%y = nn.view(%x) {picks = {axes = [{size = 5, stride = 4611686018427387904}]}} : i8[5]", "must lie within"},
      {"%y = nn.view(%x) {picks = {axes = [{size = 1, stride = 9}]}} : i8[1]", "stride of 0"},
      {"%y = nn.view(%x) {picks = {axes = [{size = 2, stride = 1}]}} : i8[4]", "the window's shape"},
      {"%y = nn.concat(%x, %x) {axis = 1} : i8[8]", "its axis must exist"},
      {"%y = nn.concat(%x, %x) : i8[9]", "the parts must fill the result"},
      {"%y = nn.scan(%x) {body = @0, carried = 1} : i8[4]", "a graph that nothing else runs"},
      {"%y = nn.scan(%x) {body = @5, carried = 1} : i8[4]", "a graph that nothing else runs"},
      {"%y = nn.scan(%x) {body = @1, steps = 2} : i8[2, 4] yield(%y) } graph @1 { %x = argument : i8[4]",
       "its operands must match its body's arguments"},
      {"%y = nn.scan(%x) {body = @1, carried = 1} : i8[5] yield(%y) } graph @1 { %x = argument : i8[4]",
       "its results must match its body's"},
  });
  for (auto const& [line, complaint] : faults) {
    std::string const text = fmt::format("graph @0 {{ %x = argument : i8[4]\n{}\nyield(%x) }}", line);
    CHECK_THROWS_WITH_AS(parse(text), Contains(complaint), refusal);
  }
}

TEST_CASE("bodies nest 64 deep, and no deeper") {
  auto const nested = [](int depth) {
    std::string text;
    for (int id = 0; id < depth; ++id)
      text += fmt::format("graph @{} {{ %x = argument : i8[] %y = island(%x) {{body = @{}}} : i8[] yield(%y) }}", id,
                          id + 1);
    return text + fmt::format("graph @{} {{ %x = argument : i8[] yield(%x) }}", depth);
  };
  CHECK(evaluator(parse(nested(64))).invoke({{7}})[0] == integers{7});
  CHECK_THROWS_WITH_AS(parse(nested(65)), Contains("65 nested bodies, but the limit is 64"), refusal);
}

TEST_CASE("a reversed scan sums from the end, and its variable lasts") {
  model const ir = parse(R"(
    graph @0 {
      %xs = argument : i16[3]
      %start = nn.state_read {initial = 5} : i16[]
      %total, %sums = nn.scan(%start, %xs) {body = @1, steps = 3, carried = 1, reverse = true} : i16[], i16[3]
      nn.state_write(%total)
      yield(%sums, %start)
    }
    graph @1 {
      %before = argument : i16[]
      %x = argument : i16[]
      %after = nn.binary(%before, %x) : i16[]
      yield(%after, %after)
    })");
  evaluator run(ir);
  CHECK(run.invoke({{100, 20, 1}}) == std::vector<integers>{{126, 26, 6}, {5}});
  CHECK(run.invoke({{32767, 0, -6}}) == std::vector<integers>{{32767, 120, 120}, {126}});
  CHECK_THROWS_WITH(run.invoke({{1, 2}}), "input 0 must have 3 elements, not 2");
}

}  // namespace
}  // namespace npuc
