// What compiled models promise besides their results: where data lies, what the CPU keeps, limits and policies.
#include "tests/support/fixture.hpp"

#include <doctest/doctest.h>

namespace npuc::test {
namespace {

using doctest::Contains;

constexpr ethosu::npu_config const& u55 = ethosu::u55_128::config;
constexpr ethosu::npu_config const& u85 = ethosu::u85_256::config;

template <class Toolchain = toolchain>
compiled_model compile_fixture(fixture const& original, options const& settings) {
  return value_or_refuse(compile<Toolchain>(original.data, settings));
}

/// Calls `look` with the final plan.
void with_plan(fixture const& original, options settings, std::function<void(plan const&)> const& look) {
  bool seen = false;
  settings.after_pass = [&](std::string_view pass, compilation const& job) {
    if (pass == "emit") look(job.plan);
    seen = seen || pass == "emit";
  };
  compile_fixture(original, settings);
  CHECK(seen);
}

TEST_CASE("a slice with several readers is read in place") {
  for (ethosu::npu_config const& npu : {u55, u85})
    with_plan(fixture("npu_slice_three_readers_i8"), setup(npu, "Shared_Sram"), [](plan const& planned) {
      REQUIRE(planned.tasks.size() == 4);  // the producer and its readers
      access const& whole = planned.tasks[0].outputs[0];
      for (task const& reader : std::span(planned.tasks).subspan(1)) {
        CHECK(reader.inputs[0].buffer == whole.buffer);
        CHECK(reader.inputs[0].at.offset > 0);
      }
    });
}

TEST_CASE("an LSTM writes h straight into its output") {
  for (char const* name : {"npu_lstm_i8", "npu_lstm_batch3_i16", "npu_lstm_time_major_batch3_i8"})
    with_plan(fixture(name), setup(u55), [](plan const& planned) {
      int in_loop = 0;
      for (task const& writer : planned.tasks) {
        if (!planned.buffers[writer.outputs[0].buffer].is_output) continue;
        CHECK((writer.op && op_ref<ethosu::kernel_op>(*writer.op)->code == ethosu::opcode::mul));
        in_loop += writer.outputs[0].step != 0 ? 1 : 0;
      }
      CHECK(in_loop == 1);
    });
}

TEST_CASE("variables are linear, lie in the arena and share nothing") {
  for (char const* name : {"npu_lstm_stacked_i8", "mixed_cpu_between_lstms"})
    for (options const& settings :
         {setup(u55), setup(u85, "Dedicated_Sram_384KB"), setup(u85, "Sram_Only", goal::size)})
      with_plan(fixture(name), settings, [](plan const& planned) {
        CHECK(std::ranges::count(planned.buffers, buffer_role::variable, &buffer::role) == 4);
        for (buffer const& variable : planned.buffers) {
          if (variable.role != buffer_role::variable) continue;
          CHECK((variable.brick == 0 && variable.area == memory_area::arena && variable.offset >= 0));
          CHECK(std::ranges::count_if(planned.buffers, [&](buffer const& other) {
                  return other.area == memory_area::arena && other.offset >= 0 &&
                         other.offset < variable.offset + variable.size_bytes &&
                         variable.offset < other.offset + other.size_bytes;
                }) == 1);
        }
      });
}

TEST_CASE("state survives a CPU operator that follows, and would not without the last operator") {
  fixture const original("mixed_lstm_then_cpu");
  compiled_model const compiled = compile_fixture(original, setup(u55));
  cpu_operators const on_cpu(original, compiled, stock_target(setup(u55)));
  CHECK(difference(simulate(compiled.file, original.inputs, std::cref(on_cpu)), original.outputs) == "");

  tflite::file cut = tfl::front_end::read(compiled.file);
  cut.subgraphs[0].operations.pop_back();
  CHECK(difference(simulate(tflite::write_file(cut), original.inputs, std::cref(on_cpu)), original.outputs)
            .starts_with("invocation 1"));
}

/// An operator with its tensors and their data, as a file of its own, so that no index shows.
bytes alone(tflite::file const& model, tflite::subgraph const& in, tflite::operation op) {
  tflite::file made{.subgraphs = {{}}, .buffers = {byte_view{}}};
  for (auto* indices : {&op.inputs, &op.outputs, &op.intermediates})
    for (std::int32_t& index : *indices) {
      if (index < 0) continue;
      tflite::tensor& tensor = made.subgraphs[0].tensors.emplace_back(in.tensors[index]);
      made.buffers.push_back(model.buffers[tensor.buffer]);
      tensor.buffer = made.buffers.size() - 1;
      index = static_cast<std::int32_t>(made.subgraphs[0].tensors.size() - 1);
    }
  made.subgraphs[0].operations = {op};
  return tflite::write_file(made);
}

TEST_CASE("CPU operators and other subgraphs are unchanged, and keep their order") {
  for (std::string const& name : names_in("tests/models", ".tflite")) {
    if (!name.starts_with("cpu_")) continue;
    INFO(name);
    fixture const original(name);
    compiled_model const compiled = compile_fixture(original, setup(u55));
    tflite::file const file = tfl::front_end::read(compiled.file);
    REQUIRE(file.subgraphs.size() == original.file.subgraphs.size());
    for (std::size_t at = 0; at < file.subgraphs.size(); ++at) {
      tflite::subgraph const& source = original.file.subgraphs[at];
      std::vector<bytes> expected, found;
      for (int index = 0; tflite::operation const& op : source.operations)
        if (std::ranges::count(compiled.fallbacks, index++, &fallback::source_operator) != 0 || at > 0)
          expected.push_back(alone(original.file, source, op));
      for (tflite::operation const& op : file.subgraphs[at].operations)
        if (op.custom_code != ethosu::npu_operator) found.push_back(alone(file, file.subgraphs[at], op));
      CHECK(found == expected);
    }
  }
}

TEST_CASE("metadata and signatures survive") {
  fixture const original("mixed_metadata");
  bytes const compiled = compile_fixture(original, setup(u85)).file;
  tflite::file const file = tfl::front_end::read(compiled);
  CHECK(file.description == "A model with metadata and a signature");
  CHECK(std::ranges::equal(tflite::find_metadata(file, "labels").value(), std::string_view("yes\nno\nunknown\n")));
  auto const signatures = [](tflite::file const& of) {
    std::string text;
    for (tflite::signature const& each : of.signatures)
      for (auto const* side : {&each.inputs, &each.outputs})
        for (auto const& [name, tensor] : *side)
          text += fmt::format("{}.{}={} ", each.key, name, of.subgraphs[each.subgraph].tensors[tensor].name);
    return text;
  };
  CHECK(signatures(file) == signatures(original.file));
  CHECK(signatures(file).starts_with("serving_default.features="));
}

/// What the file asks of the runtime.
std::int64_t sram_bytes(compiled_model const& compiled) {
  tflite::file const file = tfl::front_end::read(compiled.file);
  tflite::subgraph const& main = file.subgraphs[0];
  constexpr int fast_scratch = 3;  // the scratch itself, unless there is a cache
  return main.tensors[main.operations[0].inputs[fast_scratch]].size_bytes;
}

TEST_CASE("the arena cache size is a hard limit") {
  for (char const* name : {"npu_residual_cnn_i8", "npu_lstm_long_i8", "npu_lstm_stacked_i16"}) {
    fixture const original(name);
    for (options settings : {setup(u55), setup(u85, "Shared_Sram"), setup(u85, "Dedicated_Sram")}) {
      int fitted = 0, refused = 0;
      for (auto limit = sram_bytes(compile_fixture(original, settings)); limit >= 16; limit = limit * 3 / 4 - 1) {
        INFO(name, " ", describe(settings), " --arena-cache-size ", limit);
        settings.system->sram_limit_bytes = limit;
        if (result<compiled_model> const compiled = compile<toolchain>(original.data, settings)) {
          CHECK((refused == 0 && sram_bytes(compiled.value()) <= limit));
          CHECK(difference(simulate(compiled.value().file, original.inputs), original.outputs) == "");
          ++fitted;
        } else {
          CHECK(doctest::String(compiled.error().message.c_str()) == Contains("raise --arena-cache-size"));
          ++refused;
        }
      }
      CHECK(fitted > 0);
      CHECK((refused == 0) == settings.system->has_cache());  // what does not fit a cache lies outside it
    }
  }
}

struct with_separate_gates : ethosu::u55_128 {
  using gate_matmuls = separate_gates;
};
struct with_unrolled_graph : ethosu::u55_128 {
  using unrolling = unroll_in_graph;
};
struct with_copied_state : ethosu::u55_128 {
  using variable_writes = copy_at_exit;
};

template <class Target> struct toolchain_for : toolchain {
  using targets = list<Target>;
};

TEST_CASE_TEMPLATE("another policy changes the stream and not the result", Target, with_separate_gates,
                   with_unrolled_graph, with_copied_state) {
  for (char const* name : {"npu_lstm_i8", "npu_lstm_batch3_i16", "npu_lstm_stacked_i8"}) {
    INFO(std::string(name));
    fixture const original(name);
    compiled_model const changed = compile_fixture<toolchain_for<Target>>(original, setup(u55));
    auto const stream = [](compiled_model const& of) { return std::get<npu_call>(of.program.calls.at(0)).payload; };
    CHECK(stream(changed) != stream(compile_fixture(original, setup(u55))));
    CHECK(difference(simulate(changed.file, original.inputs), original.outputs) == "");
  }
}

TEST_CASE("a graph that the NPU or the runtime cannot take is refused") {
  constexpr auto faults = std::to_array<std::pair<char const*, char const*>>({
      {"%w = argument : i64[1]  %y = nn.binary(%w, %w) : i64[1]", "(nn.binary) cannot run on the NPU"},
      {"%y = nn.state_read {initial = 1} : i16[1]", "only an i8 variable can start at other than 0"},
      {"%y = nn.state_read {variable = -1} : i16[1]", "a variable's number must be"},
      {"%y = nn.state_read : i16[1]  %z = nn.state_read : i16[1]", "must be read only once"},
      {"%y = nn.state_read : i16[1]  nn.state_write(%x)", "be read with the same type"},
      {"%y = argument : i16[0]", "must not be opaque or empty"},
  });
  for (auto const& [lines, complaint] : faults) {
    model const ir =
        value_or_refuse(parse_model(fmt::format("graph @0 {{ %x = argument : i16[9] {} yield(%y) }}", lines),
                                    op_infos<list<nn::structural_ops, nn::binary>>()));
    CHECK_THROWS_WITH(value_or_refuse(tfl::compile_graph<toolchain>(ir, {})), Contains(complaint));
  }
}

}  // namespace
}  // namespace npuc::test
