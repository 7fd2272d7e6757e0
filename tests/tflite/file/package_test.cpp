#include "samples.hpp"

#include <npuc/tflite/file/package.hpp>
#include <npuc/tflite/file/read.hpp>

#include <doctest/doctest.h>

namespace npuc::tflite {
namespace {

/// The chain's first two operators on the NPU, in one call.
program one_call() {
  return {.npu_operator = "ethos-u",
          .idle_payload = {9, 9, 9, 9},
          .calls = {npu_call{{1, 1, 1, 1}, {0}, {4}, {3}}, cpu_call{2}},
          .constants = {7, 7, 7},
          .arena_offsets = {{0, 16}, {3, 0}, {4, 32}, {5, 16}},
          .arena_bytes = 40};
}

struct packaged {
  bytes data;
  file model = value_or_refuse(read_file(data));
  subgraph graph = model.subgraphs.front();

  packaged(file const& source, program const& compiled, std::map<std::string, std::string> const& notes = {})
      : data(package(value_or_refuse(read_file(write_file(source))), compiled, notes)) {}

  [[nodiscard]] std::string names(std::vector<std::int32_t> const& tensors) const {
    std::vector<std::string_view> found(tensors.size());
    std::ranges::transform(tensors, found.begin(),
                           [&](int index) { return index < 0 ? "-" : graph.tensors[index].name; });
    return fmt::to_string(fmt::join(found, " "));
  }
  [[nodiscard]] std::string line(int index) const {
    operation const& op = graph.operations.at(index);
    return fmt::format("{} = {}({})", names(op.outputs), operator_name(op), names(op.inputs));
  }
  [[nodiscard]] tensor const& operand(int op, int position) const {
    return graph.tensors[graph.operations.at(op).inputs.at(position)];
  }
  [[nodiscard]] bytes contents(int op, int position) const {
    byte_view const view = model.buffers[operand(op, position).buffer];
    return {view.begin(), view.end()};
  }
};

TEST_CASE("an NPU call replaces its operators, and what only they used is dropped") {
  packaged const made(samples::chain("RESHAPE"), one_call());
  REQUIRE(made.graph.operations.size() == 2);
  CHECK(made.line(0) == "b = ethos-u(npu_payload_0 npu_constants npu_scratch npu_scratch in state)");
  CHECK(made.line(1) == "out = RESHAPE(b)");
  CHECK(made.graph.operations[1].version == 2);
  CHECK(std::ranges::equal(made.graph.operations[0].custom_options, bytes{1, 4, 1}));
  CHECK(made.contents(0, 0) == bytes{1, 1, 1, 1});
  CHECK(made.contents(0, 1) == bytes{7, 7, 7});
  CHECK(made.operand(0, 2).size_bytes == 40);
  CHECK(made.operand(0, 5).is_variable);
  CHECK(made.operand(0, 5).zero_points == std::vector<std::int64_t>{-3});
  // in, state, b, out, constants, scratch, payload; then the second subgraph
  CHECK(offline_offsets(made.model) == offline_plan{{16, 0, 32, 16, -1, 0, -1}, {-1}});
  CHECK(std::ranges::none_of(made.model.buffers,
                             [](byte_view data) { return std::ranges::equal(data, samples::weights); }));
  CHECK(children(made.model.source, schema::model::operator_codes).size() == 2);
}

TEST_CASE("signatures and metadata survive, and an old plan and old notes do not") {
  file source = samples::chain();
  source.metadata.insert(source.metadata.end(),
                         {{"OfflineMemoryAllocation", 1}, {"npuc", 1}, {"model_control_dependencies", 1}});
  CHECK_THROWS_AS(offline_offsets(source), refusal);
  packaged const made(source, one_call(), {{"memory_mode", "Shared_Sram"}});
  CHECK(made.model.description == "a chain");
  CHECK(made.names(made.graph.inputs) == "in");
  CHECK(made.names(made.graph.outputs) == "out");
  CHECK(made.names({made.model.signatures[0].outputs[0].tensor}) == "out");
  CHECK(made.model.signatures[1].outputs[0].name == "y");
  CHECK(std::ranges::equal(find_metadata(made.model, "author").value(), bytes_of(samples::author)));
  CHECK(read_notes(made.model) == std::map<std::string, std::string>{{"format", "1"}, {"memory_mode", "Shared_Sram"}});
  CHECK(made.model.metadata.size() == 3);
}

TEST_CASE("a CPU operator keeps its constants and its omitted operands") {
  program compiled = one_call();
  compiled.calls = {cpu_call{0}, npu_call{{1, 1, 1, 1}, {2}, {5}, {}}};
  packaged const made(samples::chain(), compiled);
  CHECK(made.line(0) == "a = FULLY_CONNECTED(in weights -)");
  CHECK(made.contents(0, 1) == bytes{1, 2, 3, 4, 5, 6});
}

TEST_CASE("the fast scratch lies behind the scratch, and no shared tensor is empty") {
  program compiled = one_call();
  compiled.has_cache = true;
  compiled.constants.clear();
  for (auto const& [cache_bytes, expected_bytes] : {std::pair{100, 100}, std::pair{0, 16}}) {
    compiled.cache_bytes = cache_bytes;
    packaged const made(samples::chain(), compiled);
    CHECK(made.operand(0, 3).size_bytes == expected_bytes);
    CHECK(offline_offsets(made.model)[0][made.graph.operations[0].inputs[3]] == 48);
    CHECK_FALSE(made.contents(0, 1).empty());
  }
  compiled.cache_bytes = std::int64_t{1} << 31;
  CHECK_THROWS_AS(packaged(samples::chain(), compiled), refusal);
}

TEST_CASE("variables stay live for as long as the runtime may place anything") {
  program compiled = one_call();
  SUBCASE("a later NPU call lists them") {
    compiled.calls.back() = npu_call{{2, 2, 2, 2}, {4}, {5}, {}};
    packaged const made(samples::chain(), compiled);
    CHECK(made.graph.operations.size() == 2);
    CHECK(made.line(1) == "out = ethos-u(npu_payload_1 npu_constants npu_scratch npu_scratch b state)");
  }
  SUBCASE("an idle call follows a kernel that may ask for scratch") {
    packaged const made(samples::chain("SOFTMAX"), compiled);
    CHECK(made.line(2) == " = ethos-u(npu_payload_2 npu_constants npu_scratch npu_scratch state)");
    CHECK(made.contents(2, 0) == compiled.idle_payload);
  }
  SUBCASE("and one whose output the runtime places") {
    compiled.arena_offsets.erase(5);
    CHECK(packaged(samples::chain("RESHAPE"), compiled).graph.operations.size() == 3);
  }
  SUBCASE("but not without variables") {
    std::get<npu_call>(compiled.calls.front()).variables.clear();
    CHECK(packaged(samples::chain("SOFTMAX"), compiled).graph.operations.size() == 2);
  }
}

TEST_CASE("a plan that leaves the arena is caught") {
  program compiled = one_call();
  compiled.arena_bytes = 33;
  CHECK_THROWS_AS(packaged(samples::chain(), compiled), std::logic_error);
}

}  // namespace
}  // namespace npuc::tflite
