// The vendors' toolchains of examples/, the conformance suite against broken ones, and the assembler's refusals.
#include "examples/acme/acme.hpp"
#include "examples/acme/cache_lines.hpp"
#include "examples/tiny/tiny.hpp"
#include "tests/cli/scratch_folder.hpp"

#include <npuc/cli/files.hpp>
#include <npuc/ir/text.hpp>
#include <npuc/prebuilt/assembler.hpp>
#include <npuc/prebuilt/command.hpp>
#include <npuc/targets/ethosu/sim/machine.hpp>

#include <doctest/doctest.h>

#include <sstream>

namespace npuc::vendors_test {
namespace {

using doctest::Contains;

bytes contents_of(std::string const& path) { return value_or_refuse(cli::read_bytes(path)); }

model parsed(std::string_view text) { return value_or_refuse(parse_model<nn::core_ops>(text)); }

/// One shuffle of two pixels with six channels.
bytes shuffle_in(std::uint8_t groups) {
  tflite::tensor const pixels = tfl::tensor_for({element_type::i8, {2, 6}});
  tflite::operation const shuffle{.builtin_code = tflite::custom_builtin_code,
                                  .custom_code = "AcmeChannelShuffle",
                                  .inputs = {0},
                                  .outputs = {1},
                                  .custom_options = {&groups, 1}};
  tflite::subgraph const main{.tensors = {pixels, pixels}, .inputs = {0}, .outputs = {1}, .operations = {shuffle}};
  return tflite::write_file({.subgraphs = {main}, .buffers = {byte_view{}}});
}

TEST_CASE("a vendor's operator, pass and variant take effect") {
  compiled_model const compiled = value_or_refuse(acme::tools().compile(shuffle_in(2), {.verify_passes = true}));
  CHECK(compiled.system.system_name == "Ethos_U55_Deep_Embedded");
  REQUIRE(compiled.program.arena_offsets.size() == 2);
  for (auto const& [tensor, offset] : compiled.program.arena_offsets) CHECK(offset % acme::cache_line_bytes == 0);

  tflite::file const file = value_or_refuse(tflite::read_file(compiled.file));
  ethosu::sim::machine device(file, {}, ethosu::sim::load_stock_stream);
  CHECK(device.invoke(std::array{bytes{0, 1, 2, 3, 4, 5, 10, 11, 12, 13, 14, 15}})[0] ==
        bytes{0, 3, 1, 4, 2, 5, 10, 13, 11, 14, 12, 15});
  CHECK(acme::tools()
            .compile(shuffle_in(4), {})
            .error()
            .message.ends_with("the groups must divide the channels, but there are 4 for 6"));
}

TEST_CASE("a vendor's policies take the place of the stock ones") {
  using counts = std::pair<int, int>;  // stock, then the vendor's
  auto const count_after = [](std::string_view pass, auto const& compile, auto const& count) {
    counts found{-1, -1};
    for (bool const is_stock : {true, false}) {
      options how{.target = is_stock ? "ethos-u55-128" : "acme-npu"};
      how.after_pass = [&](std::string_view name, compilation const& job) {
        if (name == pass) (is_stock ? found.first : found.second) = static_cast<int>(count(job));
      };
      REQUIRE(compile(is_stock, how));
    }
    return found;
  };
  auto const lstm = [data = contents_of("examples/lstm.tflite")](bool is_stock, options const& how) {
    return is_stock ? compile<toolchain>(data, how) : acme::tools().compile(data, how);
  };
  auto const products_in_the_loop = [](compilation const& job) {
    int found = 0;
    for_each_operator(job.model, graphs_in_use(job.model).back(),
                      [&](node_ref op) { found += op.is<nn::matmul>() ? 1 : 0; });
    return found;
  };
  CHECK(count_after("optimize", lstm, products_in_the_loop) == counts{1, 2});

  model const summing = parsed(R"(graph @0 {
    %xs = argument : i8[4, 16]
    %before = nn.state_read : i8[16]
    %after = nn.scan(%before, %xs) {body = @1, steps = 4, carried = 1} : i8[16]
    nn.state_write(%after)
    yield(%before)
  }
  graph @1 {
    %sum = argument : i8[16]
    %x = argument : i8[16]
    %next = nn.binary(%sum, %x) : i8[16]
    yield(%next)
  })");
  auto const sum = [&](bool is_stock, options const& how) {
    return is_stock ? tfl::compile_graph<toolchain>(summing, how)
                    : tfl::compile_graph_for(acme::tools().named({}).target, summing, how);
  };
  CHECK(count_after("bufferize", sum, [](compilation const& job) { return job.plan.loops.size(); }) == counts{1, 0});
  auto const state_is_in_place = [](compilation const& job) { return job.target.writes_variables_in_place; };
  CHECK(count_after("bufferize", sum, state_is_in_place) == counts{1, 0});
}

/// What the small NPU's command prints on either stream.
doctest::String tiny_command(std::vector<std::string> const& arguments, int expected_status = 0) {
  std::vector<char const*> argv{"tiny-npuc"};
  for (std::string const& each : arguments) argv.push_back(each.c_str());
  std::ostringstream text;
  int const status = run_cli(tiny::tools(), static_cast<int>(argv.size()), argv.data(), text, text);
  CHECK_MESSAGE(status == expected_status, text.str());
  return text.str().c_str();
}

TEST_CASE_FIXTURE(cli::scratch_folder, "an NPU that is not an Ethos-U has the whole command") {
  std::string const original = "examples/lstm.tflite", compiled = path / "lstm_vela.tflite";
  doctest::String const summary = tiny_command({original, "--output-dir", path, "--verify"});
  for (char const* const part : {"tiny-16", "bit-exact", "2 of 3 operators", "nn.softmax: the NPU lacks it"})
    CHECK(summary == Contains(part));
  CHECK(tiny_command({"verify", original, compiled}) == Contains("bit-exact"));
  CHECK(tiny_command({"inspect", compiled, "--disassemble"}) == Contains("dense 12x960"));
  CHECK(tiny_command({"--help"}) == Contains("default: tiny-16"));

  REQUIRE(cli::write_bytes(path / "in.bin", bytes(std::size_t{30} * 40, 7)));
  tiny_command({"simulate", compiled, "--input", path / "in.bin", "--output", path / "out.bin"});
  CHECK(contents_of(path / "out.bin").size() == 12);

  doctest::String const operators = tiny_command({"ops"});
  CHECK(operators == Contains("FULLY_CONNECTED"));
  CHECK(operators != Contains("MAX_POOL_2D"));
  CHECK(tiny_command({original, "--output-dir", path, "--arena-cache-size", "100"}, 1) == Contains("limit is 100"));
  CHECK(tiny_command({original, "--output-dir", path, "--memory-mode", "Sram_Only"}, 1) == Contains("not an Ethos-U"));
  CHECK(tiny_command({original, "--output-dir", path, "--output-format", "raw"}, 1) == Contains("not an Ethos-U"));
}

/// The suite's first complaint about a toolkit, or nothing.
doctest::String complaint(toolkit const& tools, std::string_view graph = {}) {
  conformance_options settings{.graphs = graph.empty() ? 10 : 0};
  if (!graph.empty()) settings.cases = {{"CASE.IR", {graph.begin(), graph.end()}}};
  conformance_report const found = check_conformance(tools, settings);
  return found.failures.empty() ? "" : found.failures.front().message.c_str();
}

template <auto Change> toolkit tiny_with_tables() {
  toolkit tools = tiny::tools();
  tools.accelerators[0].target.tables = [] {
    target_tables tables = tiny::tools().accelerators[0].target.tables();
    Change(tables);
    return tables;
  };
  return tools;
}

template <auto Run> void add_last_pass(target_tables& to) { to.passes.push_back({"spoil", Run}); }

void pile_up_buffers(compilation& job) {
  for (buffer& each : job.plan.buffers) each.offset = 0;
}
void spoil_constants(compilation& job) { std::ranges::fill(job.program.constants, 0); }
void grow_the_arena(compilation& job) { job.program.arena_bytes += 1024; }
void count_runs(compilation& job) {
  static std::uint8_t runs = 0;
  job.program.constants.push_back(++runs);
}

/// It says that it negates, and does nothing.
struct false_negation {
  static constexpr std::string_view name = "test.negate", custom = "Negate";
  static constexpr std::array ports{port{0, "input"}};
  using constraints = list<>;
  using emits = list<>;
  static value legalize(node_ref op, builder& /*b*/) { return op[ports[0]]; }
  static integers evaluate(node_ref /*op*/, frame& in) { return nn::detail::map_elements(in[ports[0]], std::negate{}); }
};
void add_false_negation(target_tables& to) { add_source_ops<false_negation>(to.source); }

TEST_CASE("the conformance suite finds what is broken") {
  CHECK(complaint(tiny::tools()) == "");
  CHECK(complaint(tiny::tools(), "\uFEFFgraph @0 {\r\n%x = argument : i8[4]\r\nyield(%x)\r\n}\r\n") == "");
  CHECK(complaint(tiny_with_tables<add_last_pass<pile_up_buffers>>()) == Contains("after the pass spoil"));
  CHECK(complaint(tiny_with_tables<add_last_pass<spoil_constants>>()) == Contains("differs from the evaluator"));
  CHECK(complaint(tiny_with_tables<add_last_pass<grow_the_arena>>()) == Contains("neither met nor refused"));
  CHECK(complaint(tiny_with_tables<add_last_pass<count_runs>>()) == Contains("other bytes"));
  CHECK(complaint(acme::tools()) == "acme-npu, acme.channel_shuffle: no case has it on the NPU; give one");
  CHECK(complaint(tiny_with_tables<add_false_negation>(),
                  "graph @0 { %x = argument : i8[4] %y = test.negate(%x) : i8[4] yield(%y) }") ==
        Contains("`legalize` does not give"));

  toolkit other_device = tiny::tools();
  other_device.accelerators[0].device = make_device<tiny::simulator>(tiny::npu_config{"tiny-8", 8});
  CHECK(complaint(other_device) == Contains("does not accept"));
}

TEST_CASE("the assembler takes depthwise weights, scalars, tables and copies") {
  using namespace ethosu;
  bytes negations(256);
  for (int x = -128; x < 128; ++x) negations[x + 128] = static_cast<std::uint8_t>(-x);
  for (std::string_view const variant : {"ethos-u55-32", "ethos-u65-512", "ethos-u85-256"}) {
    feature_map in;
    byte_range out;
    assembly made = value_or_refuse(assemble(variant, [&](assembler& npu) {
      in = npu.new_map({1, 2, 2});
      feature_map const weighted = npu.new_map({1, 1, 2}), negated = npu.new_map({1, 1, 2});
      operation weigh = operation_on(opcode::depthwise, in, weighted);
      weigh.x.taps = 2;
      channel_scale const one{.multiplier = 1 << 30, .shift = 30};
      npu.give_weights(weigh, std::vector<std::int8_t>{1, 10, 2, 3}, std::array{one, one});
      npu.run(weigh);
      operation add = operation_on(opcode::add, weighted, negated, scalar_operand(5));
      add.function = activation::table;
      add.table_source = npu.add_constant(negations);
      npu.run(add);
      out = npu.reserve(16, 2);
      npu.copy({{arena_region, negated.base[0], 16}, out.region, out.offset});
    }));
    bytes arena(made.region_bytes[arena_region]), other(made.region_bytes[out.region]);
    std::ranges::copy(bytes{1, 2, 3, 4}, arena.begin() + in.base[0]);
    sim::load_stock_stream(parse_payload(made.payload),
                           std::array<region, 3>{{{made.constants, true}, {arena}, {other}}})
        ->run({});
    CHECK(static_cast<std::int8_t>(other[0]) == -(1 * 1 + 3 * 10 + 5));
    CHECK(static_cast<std::int8_t>(other[1]) == -(2 * 2 + 4 * 3 + 5));
  }
}

TEST_CASE("the assembler names the command that it cannot take") {
  using namespace ethosu;
  auto const refusal_of = [](auto const& change) {
    result<assembly> const made = assemble("ethos-u55-128", [&](assembler& npu) {
      feature_map const in = npu.new_map({8, 8, 16}), out = npu.new_map({8, 8, 16});
      operation op = operation_on(opcode::max_pool, in, out);
      npu.run(op);
      change(op, npu);
      npu.run(op);
      npu.run(operation_on(opcode::abs, in, out));
    });
    return made ? "" : made.error().message;
  };
  auto const check = [&](char const* part, std::function<void(operation&)> const& change) {
    std::string const found = refusal_of([&](operation& op, assembler& /*npu*/) { change(op); });
    CHECK(found.starts_with("command 1 ("));
    CHECK(doctest::String(found.c_str()) == Contains(part));
  };
  CHECK(refusal_of([](operation& /*op*/, assembler& /*npu*/) {}).empty());
  check("region 1", [](operation& op) { op.ofm.base[0] += 16; });
  check("overlap", [](operation& op) { op.ofm.base[0] = 16; });
  check("expected 1 to 65536", [](operation& op) { op.ofm.shape.c = 0; });
  check("no such window", [](operation& op) { op.y.stride = 0; });
  check("call give_weights", [](operation& op) { op.code = opcode::conv; });
  check("only U85 has", [](operation& op) { op.reverse = reversal::h; });
  check("fits SHRAM", [](operation& op) { op.blocks = {{32, 64, 128}, {1, 2, 8}}; });
  CHECK(refusal_of([](operation& op, assembler& npu) {
          op.code = opcode::conv;
          npu.give_weights(op, std::vector<std::int8_t>(16), {});
        }) == "the weights: there must be 256, but there are 16");
  CHECK(refusal_of([](operation& op, assembler& npu) {
          op.code = opcode::conv;
          npu.give_weights(op, std::vector<std::int8_t>(256), {});
        }) == "the weights: there must be 16 scales, but there are 0");
  CHECK_THROWS_WITH(value_or_refuse(assemble("ethos-u85-20480", {})), Contains("ethos-u85-2048"));
}

}  // namespace
}  // namespace npuc::vendors_test
