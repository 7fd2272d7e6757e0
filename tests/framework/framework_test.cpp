// The framework on a toy toolchain. Declarations can lie, so most of these tell a lie and expect to be caught.
#include "tests/support/toy.hpp"

#include <npuc/framework/isolate.hpp>

#include <doctest/doctest.h>

namespace npuc {
namespace {

using doctest::Contains;

static_assert(std::is_same_v<flatten<list<int, list<list<>, char>, long>>, list<int, char, long>>);
static_assert(std::is_same_v<insert_after<list<list<int, char>, long>, int, bool>, list<int, bool, char, long>>);

template <class... Passes> struct with_passes : toy::target {
  using passes = list<Passes...>;
};
template <class... Passes> using verdict_on_passes = verdict_on<toy::toolchain<with_passes<Passes...>>>;

struct sneaks : pass_defaults {
  static constexpr std::string_view name = "reverse";
  static void run(compilation& job) { std::ranges::reverse(job.operator_names); }
};
struct confesses : sneaks {
  using breaks = list<toy::sorted>;
};
struct boasts : sneaks {
  using provides = list<toy::row>;
};

static_assert(std::is_same_v<verdict_on_passes<toy::sort, confesses, toy::sort, toy::pack>, ok>);
static_assert(std::is_same_v<verdict_on_passes<toy::sort, confesses, toy::pack>,
                             pass_needs_a_property_that_does_not_hold_here<toy::pack, toy::sorted>>);
static_assert(std::is_same_v<verdict_on_passes<boasts>, property_lacks_verify<toy::row>>);

template <class Op> model one_operator(int elements) {
  model ir;
  builder b(ir);
  tensor_type const type{element_type::i8, {elements}};
  b.yield({b.add(Op{}, {b.argument(type)}, type)});
  return ir;
}

node_ref last_operator(model const& ir) {
  graph const& main = ir[graph_id::main];
  return {main, main.operand(main.exit, 0).node};
}

template <class Target> compiled_model run_target(options const& settings) {
  auto const import = [] { return source_model{one_operator<toy::identity>(1), {"b", "c", "a"}}; };
  return detail::compile_source(import, targets_of<toy::toolchain<Target>>().at(0), settings);
}

template <class... Rules> model rewritten(int elements, support_set const* support = nullptr) {
  rule_set rules;
  add_rules<list<Rules...>>(rules);
  model ir = one_operator<nn::rescale>(elements);
  rewrite(ir, graph_id::main, {.rules = rules, .context = {}, .support = support, .checked = true});
  return ir;
}

struct hides_what_it_adds : toy::lower_rescale {
  using emits = list<>;
};
struct loops : toy::lower_rescale {
  static constexpr std::string_view name = "loops";
  using emits = list<nn::rescale>;
  static value rewrite(node_ref op, builder& b) { return b.add_like(op, op.operands()).result(); }
};
struct declines : loops {
  static bool match(node_ref /*op*/) { return false; }
};
struct changes_the_type : toy::lower_rescale {
  static value rewrite(node_ref op, builder& b) {
    return b.add(toy::step{}, op.operands(), op.result_type().with(element_type::i16));
  }
};

TEST_CASE("passes run in the order of their list") {
  std::string seen;
  options const settings{.verify_passes = true,
                         .after_pass = [&](std::string_view pass, compilation const&) { seen.append(pass) += ' '; }};
  CHECK(run_target<with_passes<toy::sort, toy::pack, confesses>>(settings).program.constants == bytes{'a', 'b', 'c'});
  CHECK(seen == "sort pack reverse ");
}

TEST_CASE("a pass that breaks a property in silence is named") {
  using target = with_passes<toy::sort, sneaks>;
  CHECK_THROWS_WITH(run_target<target>({.verify_passes = true}), Contains("after the pass reverse: the names are not"));
}

TEST_CASE("an unknown target is refused with the nearest known one") {
  CHECK_THROWS_WITH(find_target(targets_of<toy::toolchain<toy::target>>(), "tot"),
                    Contains("there is no accelerator 'tot'; did you mean toy?"));
}

TEST_CASE("the first rule that matches applies") {
  model const ir = rewritten<declines, toy::lower_rescale, loops>(4);
  CHECK(last_operator(ir).is<toy::step>());
  CHECK(ir[graph_id::main].order().size() == 3);
}

struct pack_unless_frugal : toy::pack {
  static void run(compilation& job) {
    if (job.context.is_frugal) refuse("too many commands");
    toy::pack::run(job);
  }
};
struct never_frugal : toy::target {
  using passes = list<toy::sort, pack_unless_frugal>;
};

TEST_CASE("an attempt with less SRAM that is refused leaves those before it") {
  CHECK(run_target<never_frugal>({.trace_tradeoff = true}).program.constants == bytes{'a', 'b', 'c'});
}

TEST_CASE("a rule is held to its declaration") {
  CHECK_THROWS_WITH(rewritten<hides_what_it_adds>(4), Contains("lower-rescale adds toy.step, which is not in"));
  CHECK_THROWS_WITH(rewritten<loops>(4), Contains("the rule loops never stops applying"));
  CHECK_THROWS_WITH(rewritten<changes_the_type>(4), Contains("a rule must keep the types"));
}

TEST_CASE("a broken constraint gives its sentence and the value found") {
  target_tables const tables = targets_of<toy::toolchain<toy::target>>().at(0).tables();
  constexpr char const* sentence = "the result must have at most 8 elements, but it has 9";
  CHECK_NOTHROW(rewritten<toy::lower_rescale>(8, &tables.support));
  CHECK_THROWS_WITH(rewritten<toy::lower_rescale>(9, &tables.support), sentence);

  model const small = one_operator<toy::identity>(2);
  integers const input{5, -7};
  CHECK(reference_kernel(last_operator(small), tables.source, {})(std::array{&input}).at(0) == input);
  model const large = one_operator<toy::identity>(9);
  CHECK_THROWS_WITH(isolate_as_core(last_operator(large), tables.source, {}), sentence);
}

}  // namespace
}  // namespace npuc
