// The LSTM cells that only LiteRT runs, against their bound; and what becomes of resource variables.
#include "tests/support/fixture.hpp"

#include <doctest/doctest.h>

#include <cmath>

namespace npuc::test {
namespace {

/// One invocation, as tests/models/trace.py records it.
struct traced {
  integers input, hidden, cell, output, ideal;
};

class cell_fixture : public fixture {
public:
  explicit cell_fixture(std::string const& name)
      : fixture(name), source_(tfl::front_end::import(file)), operands_(main().operations.at(0).inputs) {
    stock_target(setup(ethosu::u55_rows[0])).legalize(source_.model);
    bytes const all = read("tests/models/" + name + ".trace");
    byte_view rest = all;
    auto const take = [&](int tensor, element_type type) {
      auto const size = static_cast<std::size_t>(tfl::detail::type_of(main().tensors[tensor]).with(type).size_bytes());
      REQUIRE(size <= rest.size());
      return unpack(type, std::exchange(rest, rest.subspan(size)).first(size));
    };
    using enum element_type;
    do {
      trace.push_back({take(operands_[0], i8), take(hidden(), i8), take(cell(), i16), take(main().outputs[0], i8),
                       take(main().outputs[0], i16)});
      inputs.push_back({pack(i8, trace.back().input)});
    } while (!rest.empty());
    outputs = evaluate(source_.model, inputs);
  }

  /// The largest difference from LiteRT in the first time step of an invocation that begins with LiteRT's state.
  [[nodiscard]] std::int64_t error_of_one_step(traced const& recorded) const {
    evaluator cell_alone(source_.model);
    cell_alone.prefers_fallback = [](node_ref op) { return op.is<nn::state_read>(); };
    cell_alone.fallback = [&](node_ref op, frame& /*in*/) {
      return std::vector<integers>{op_ref<nn::state_read>(op)->variable == hidden() ? recorded.hidden : recorded.cell};
    };
    integers const found = cell_alone.invoke({recorded.input})[0];
    window first = dense(tfl::detail::type_of(result()).shape);
    if (first.axes.size() == 3) first = select(first, main().operations[0].options.get<bool>(3) ? 0 : 1, 0);
    std::int64_t largest = 0;
    for_each_index(first,
                   [&](std::int64_t at) { largest = std::max(largest, std::abs(found[at] - recorded.output[at])); });
    return largest;
  }

  [[nodiscard]] double squared_error(integers const& codes, traced const& recorded) const {
    double total = 0;
    for (std::size_t at = 0; at < codes.size(); ++at)
      total += std::pow(64 * (codes[at] - result().zero_points[0]) - recorded.ideal[at], 2);
    return total;
  }

  std::vector<traced> trace;

private:
  [[nodiscard]] tflite::subgraph const& main() const { return file.subgraphs[0]; }
  [[nodiscard]] tflite::tensor const& result() const { return main().tensors[main().outputs[0]]; }
  [[nodiscard]] int hidden() const { return operands_[tfl::lstm_ports::hidden.slot]; }
  [[nodiscard]] int cell() const { return operands_[tfl::lstm_ports::cell.slot]; }

  source_model source_;
  std::vector<std::int32_t> operands_;
};

TEST_CASE("a cell that only LiteRT runs keeps its bound, and the NPU computes what the evaluator does") {
  static std::vector<std::string> const names = names_in("tests/models", ".trace");
  REQUIRE(!names.empty());
  for (unsigned seed = 0; std::string const& name : names) {
    dice roll(seed++);
    SUBCASE(name.c_str()) {
      cell_fixture const cell(name);
      double ours = 0;
      double theirs = 0;
      for (auto output = cell.outputs.begin(); traced const& recorded : cell.trace) {
        CHECK(cell.error_of_one_step(recorded) <= 2);
        ours += cell.squared_error(unpack(element_type::i8, output++->front()), recorded);
        theirs += cell.squared_error(recorded.output, recorded);
      }
      CHECK(std::sqrt(ours / theirs) <= 1.1);

      for (ethosu::npu_config const& npu : {roll.among(ethosu::u55_rows), roll.among(ethosu::u85_rows)}) {
        options const settings = any_setup(npu, roll);
        INFO(describe(settings));
        compiled_model const compiled = value_or_refuse(compile<toolchain>(cell.data, settings));
        CHECK(compiled.fallbacks.empty());
        CHECK(compiled.notes.size() == 1);
        CHECK(difference(simulate(compiled.file, cell.inputs), cell.outputs) == "");
      }
    }
  }
}

compiled_model compile_fixture(std::string const& name) {
  return value_or_refuse(compile<toolchain>(fixture(name).data, setup(ethosu::u55_rows[2])));
}

TEST_CASE("a cell that tflite-micro runs has no note") { CHECK(compile_fixture("npu_lstm_i8").notes.empty()); }

TEST_CASE("the smallest plan of a cell holds its ends, its state and four of its inner vectors") {
  // 5 steps of 7 inputs and 11 units, each tensor padded to 16 bytes.
  constexpr int input = 48, output = 64, hidden = 16, cell = 32;
  compiled_model const compiled =
      value_or_refuse(compile<toolchain>(fixture("npu_lstm_i8").data, setup(ethosu::u55_rows[2], {}, goal::size)));
  CHECK(compiled.program.sram_bytes() <= input + output + hidden + cell + 4 * cell);
}

TEST_CASE("a limit counts the state of CPU operators, and an unused cache") {
  bytes const file = fixture("npu_lstm_last_step_dense_i8").data;
  options settings = setup(ethosu::u55_rows[2]);
  settings.trace_tradeoff = true;
  auto const fits = [&](std::int64_t limit_bytes) {
    options limited = settings;
    limited.system->sram_limit_bytes = limit_bytes;
    return compile<toolchain>(file, limited).has_value();
  };
  settings.ignored_operators = {"UNIDIRECTIONAL_SEQUENCE_LSTM"};
  std::int64_t const least = value_or_refuse(compile<toolchain>(file, settings)).tradeoff.front().sram_bytes;
  CHECK(fits(least));
  CHECK(!fits(least - 1));

  settings = setup(ethosu::u85_rows[0]);
  CHECK(fits(16));
  CHECK(!fits(15));
}

TEST_CASE("ignoring the operators that set a variable up leaves it on the CPU") {
  options settings = setup(ethosu::u55_rows[2]);
  settings.ignored_operators = {"VAR_HANDLE"};
  CHECK(!value_or_refuse(compile<toolchain>(fixture("npu_variable_several_accesses_i8").data, settings))
             .fallbacks.empty());
}

TEST_CASE("a half-filled group of a cell's operands is refused by its rule") {
  constexpr std::array<std::array<char const*, 3>, 5> cases{{
      {"missing_weight", "must each have input weights", "forget gate's recurrent weights is missing"},
      {"half_input_gate", "or none of them (CIFG)", "input gate's bias is missing"},
      {"half_peephole", "with peepholes", "output gate's peephole is missing"},
      {"half_projection", "must come with its weights", "projection's weights is missing"},
      {"half_layer_norm", "with layer normalisation", "input gate's normalisation is missing"},
  }};
  for (auto const& [name, rule, found] : cases) {
    std::vector<fallback> const fallbacks = compile_fixture(fmt::format("cpu_lstm_{}", name)).fallbacks;
    REQUIRE(fallbacks.size() == 1);
    std::string const& reason = fallbacks[0].reason;
    CHECK_MESSAGE((reason.find(rule) != std::string::npos && reason.ends_with(found)), reason);
  }
}

TEST_CASE("a resource variable leaves nothing behind, unless it stays on the CPU") {
  auto const outline_of = [](std::string const& name) {
    bytes const compiled = compile_fixture(name).file;
    tflite::file const file = tfl::front_end::read(compiled);
    std::string names = fmt::format("{} subgraphs:", file.subgraphs.size());
    for (tflite::operation const& op : file.subgraphs[0].operations) names += ' ' + tflite::operator_name(op);
    return names;
  };
  CHECK(outline_of("npu_variable_several_accesses_i8") == "1 subgraphs: ethos-u");
  CHECK(outline_of("npu_variable_of_floats_rescaled_i8") == "1 subgraphs: ethos-u");
  CHECK(outline_of("cpu_resource_variable") ==
        "2 subgraphs: CALL_ONCE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE L2_NORMALIZATION ethos-u");
}

}  // namespace
}  // namespace npuc::test
