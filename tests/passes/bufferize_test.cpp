// One pass alone: this file includes no front end, no target and no other pass.
#include <npuc/ir/text.hpp>
#include <npuc/passes/memory/bufferize.hpp>

#include <doctest/doctest.h>

namespace npuc {
namespace {

/// Stands for any elementwise operator of a device.
struct work {
  static constexpr std::string_view name = "work";
  static constexpr bool variadic = true;
  static bool is_elementwise(node_ref /*op*/) { return true; }
};

/// The tasks for an island from i8[4] to i8[4]. Buffer 0 is its input, and 1 its output.
std::string tasks_for(std::string_view graphs, bool in_place = true) {
  std::string const text = "graph @0 { %x = argument : i8[4]  %y = island(%x) {body = @1} : i8[4]  yield(%y) }";
  target_tables const target{.writes_variables_in_place = in_place};
  options const settings;
  compilation job{.target = target, .options = settings};
  job.model = value_or_refuse(parse_model<list<work, nn::view, nn::concat, nn::scan, nn::state_read, nn::state_write>>(
      text + std::string(graphs)));
  graph& main = job.model[graph_id::main];
  main.set_source_tensor(main.arguments[0], 10);
  main.set_source_tensor(main.operand(main.exit, 0), 11);
  bufferize::run(job);
  bufferized::verify(job);
  job.plan.buffers.clear();
  return to_text(job.plan);
}

TEST_CASE("slices are read, and the parts of a concatenation written, in place") {
  CHECK(tasks_for(R"(graph @1 {
          %x = argument : i8[4]
          %half = nn.view(%x) {picks = {offset = 2, axes = [{size = 2, stride = 1}]}} : i8[2]
          %a = work(%half) : i8[2]
          %b = work(%half, %a) : i8[2]
          %y = nn.concat(%b, %a) : i8[4]
          yield(%y) })") == "work $0+2[2:1] -> $1+2[2:1]\n"
                            "work $0+2[2:1] $1+2[2:1] -> $1+0[2:1]\n");
}

TEST_CASE("a window that the operator cannot address is copied") {
  CHECK(tasks_for(R"(graph @1 {
          %x = argument : i8[4]
          %back = nn.view(%x) {picks = {offset = 3, axes = [{size = 4, stride = -1}]}} : i8[4]
          %y = work(%back) : i8[4]
          yield(%y) })") == "copy $0+3[4:-1] -> $2+0[4:1]\n"
                            "work $2+0[4:1] -> $1+0[4:1]\n");
}

TEST_CASE("a variable is written in place only after its last read") {
  auto const with_output_from = [](std::string_view operand, bool in_place) {
    return tasks_for(fmt::format(R"(graph @1 {{
          %x = argument : i8[4]
          %old = nn.state_read : i8[4]
          %new = work(%old, %x) : i8[4]
          nn.state_write(%new)
          %y = work({}) : i8[4]
          yield(%y) }})",
                                 operand),
                     in_place);
  };
  CHECK(with_output_from("%new", true) == "work $2+0[4:1] $0+0[4:1] -> $2+0[4:1]\n"
                                          "work $2+0[4:1] -> $1+0[4:1]\n");
  CHECK(with_output_from("%old", true) == "work $2+0[4:1] $0+0[4:1] -> $3+0[4:1]\n"
                                          "work $2+0[4:1] -> $1+0[4:1]\n"
                                          "copy $3+0[4:1] -> $2+0[4:1]\n");
  CHECK(with_output_from("%new", false).ends_with("copy $3+0[4:1] -> $2+0[4:1]\n"));
}

TEST_CASE("what a scan carries and stores is read back from the sequence") {
  CHECK(tasks_for(R"(graph @1 {
          %xs = argument : i8[4]
          %start = constant [0] : i8[]
          %last, %ys = nn.scan(%start, %xs) {body = @2, steps = 4, carried = 1} : i8[], i8[4]
          yield(%ys) }
        graph @2 {
          %before = argument : i8[]
          %x = argument : i8[]
          %after = work(%before, %x) : i8[]
          yield(%after, %after) })") == "work $2+0 $0+0 -> $1+0\n"
                                        "repeat 3:\n"
                                        "  work $1+0+1t $0+1+1t -> $1+1+1t\n");
}

}  // namespace
}  // namespace npuc
