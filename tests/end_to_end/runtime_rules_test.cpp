// What tflite-micro, Arm's driver and NXP's delegate demand of a compiled file, and mostly do not check. The payload
// and the plan are taken apart here word by word, without npuc's own readers of them.
#include "tests/support/fixture.hpp"

#include <doctest/doctest.h>

namespace npuc::test {
namespace {

std::vector<std::uint32_t> words_in(byte_view data) {
  REQUIRE(data.size() % 4 == 0);
  std::vector<std::uint32_t> words(data.size() / 4);
  std::memcpy(words.data(), data.data(), data.size());
  return words;
}

/// As a runtime sees it.
class shipped_file {
public:
  explicit shipped_file(bytes data) : data_(std::move(data)), file_(tfl::front_end::read(data_)) {
    plan_ = words_in(tflite::find_metadata(file_, "OfflineMemoryAllocation").value());
    std::size_t tensors = 0;
    for (tflite::subgraph const& graph : file_.subgraphs) tensors += graph.tensors.size();
    REQUIRE(plan_.size() == 3 + tensors);
    REQUIRE(plan_[2] == tensors);
    std::ranges::copy_if(main().operations, std::back_inserter(calls_), is_call);
    REQUIRE_FALSE(calls_.empty());
  }

  void check(std::uint32_t config_word) const {
    for (tflite::operation const& call : calls_) {
      check_operands(call);
      check_payload(constant(call.inputs[0]), config_word);
    }
    check_plan();
  }

  [[nodiscard]] std::int64_t fast_scratch_bytes() const { return main().tensors[calls_[0].inputs[3]].size_bytes; }

private:
  static bool is_call(tflite::operation const& op) { return op.custom_code == "ethos-u"; }
  [[nodiscard]] tflite::subgraph const& main() const { return file_.subgraphs.front(); }
  [[nodiscard]] byte_view constant(int tensor) const { return file_.buffers[main().tensors[tensor].buffer]; }
  [[nodiscard]] std::int64_t start_of(int tensor) const { return static_cast<std::int32_t>(plan_[3 + tensor]); }
  [[nodiscard]] std::int64_t end_of(int tensor) const { return start_of(tensor) + main().tensors[tensor].size_bytes; }

  /// The payload, the constants, the scratch and the fast scratch, and then data, which the scratch must cover.
  void check_operands(tflite::operation const& call) const {
    CHECK(std::ranges::equal(call.custom_options, bytes{1, 4, 1}));  // the FlexBuffer of the integer 1
    REQUIRE(call.inputs.size() >= 4);
    CHECK(call.inputs[1] == calls_[0].inputs[1]);
    CHECK(start_of(call.inputs[2]) == 0);
    std::vector<int> operands = call.inputs;
    operands.insert(operands.end(), call.outputs.begin(), call.outputs.end());
    for (int slot = 0; int const tensor : operands) {
      INFO("operand ", slot);
      REQUIRE(tensor >= 0);
      CHECK(constant(tensor).empty() == (slot >= 2));
      std::int64_t const place = slot < 2 ? constant(tensor).data() - data_.data() : start_of(tensor);
      CHECK((place >= 0 && place % 16 == 0));
      CHECK((slot < 4 ? size_bytes(main().tensors[tensor].element) == 1 : end_of(tensor) <= end_of(call.inputs[2])));
      ++slot;
    }
  }

  static void check_payload(byte_view payload, std::uint32_t config_word) {
    constexpr std::uint32_t config = 1, stream = 2, padding = 5, has_second_word = 0x4000, stop = 0;
    std::vector<std::uint32_t> const words = words_in(payload);
    CHECK(std::ranges::equal(payload.first(4), std::string_view("COP1")));
    CHECK((words.at(1) & 0xFF) == config);
    CHECK(words.at(2) == config_word);
    CHECK((words.at(3) >> 16) == (config_word >> 28 == 2 ? 0x2000 : 0x1006));  // versions 2.0.0 and 1.0.6

    std::size_t at = 4;
    while (words.at(at) == padding) ++at;
    std::uint32_t const record = words[at++];
    CHECK((record & 0xFF) == stream);
    CHECK(at % 4 == 0);
    CHECK(at + (record >> 16 | (record & 0xFF00) << 8) == words.size());
    while ((words.at(at) & 0xFFFF) != stop) at += (words[at] & has_second_word) != 0 ? 2 : 1;
    CHECK(at + 1 == words.size());
  }

  /// The first and the last operator that need a tensor. State must last from one invocation to the next.
  [[nodiscard]] std::pair<int, int> life_of(int tensor) const {
    std::vector<tflite::operation> const& operations = main().operations;
    int const count = static_cast<int>(operations.size());
    if (main().tensors[tensor].is_variable) return {-1, count};
    auto const is_among = [&](std::vector<int> const& some) { return std::ranges::count(some, tensor) != 0; };
    int first = -1, last = -1;
    for (int at = 0; at < count; ++at) {
      if (is_among(operations[at].outputs)) first = at;
      if (is_among(operations[at].outputs) || is_among(operations[at].inputs)) last = at;
    }
    return {first, is_among(main().outputs) ? count : last};
  }

  /// Tensors share bytes only one after the other, or where the NPU writes one over the other.
  void check_plan() const {
    auto const precedes = [&](int one, int other) {
      int const last = life_of(one).second, first = life_of(other).first;
      return last < first || (last == first && last >= 0 && is_call(main().operations[last]));
    };
    std::vector<int> planned;
    for (int tensor = 0; tensor < std::ssize(main().tensors); ++tensor) {
      if (start_of(tensor) < 0 || tensor == calls_[0].inputs[2]) continue;
      for (int const other : planned) {
        INFO(main().tensors[tensor].name, " and ", main().tensors[other].name);
        if (start_of(tensor) < end_of(other) && start_of(other) < end_of(tensor))
          CHECK((precedes(tensor, other) || precedes(other, tensor)));
      }
      planned.push_back(tensor);
    }
  }

  bytes data_;
  tflite::file file_;
  std::vector<std::uint32_t> plan_;  // three words, and an offset for each tensor
  std::vector<tflite::operation> calls_;
};

/// What the hardware reports, and the driver compares.
std::map<std::string_view, std::uint32_t> config_words() {
  return {{"ethos-u55-32", 0x00001005},   {"ethos-u55-64", 0x00001006},  {"ethos-u55-128", 0x00001807},
          {"ethos-u55-256", 0x00003008},  {"ethos-u65-256", 0x10003008}, {"ethos-u65-512", 0x10006009},
          {"ethos-u85-128", 0x20000117},  {"ethos-u85-256", 0x20000118}, {"ethos-u85-512", 0x20001119},
          {"ethos-u85-1024", 0x2000251A}, {"ethos-u85-2048", 0x2000261B}};
}

TEST_CASE("a compiled file keeps the rules of the runtimes, on every variant") {
  for (char const* const name :
       {"npu_residual_cnn_i8", "npu_lstm_stacked_i8", "mixed_cpu_between", "mixed_cpu_between_lstms",
        "mixed_float_ends", "mixed_metadata", "mixed_variables_across_islands", "mixed_variable_on_cpu", "cpu_while"}) {
    fixture const original(name);
    for (auto const& [npu, config_word] : config_words()) {
      options const settings{.target = std::string(npu)};
      INFO(std::string(name), " on ", settings.target);
      compiled_model const compiled = value_or_refuse(compile<toolchain>(original.data, settings));
      shipped_file(compiled.file).check(config_word);
      if (original.inputs.empty()) continue;
      // The simulator starts each job with no register or table set, and puts noise wherever a runtime may.
      cpu_operators const on_cpu(original, compiled, stock_target(settings));
      CHECK(difference(simulate(compiled.file, original.inputs, std::cref(on_cpu)), original.outputs) == "");
    }
  }
}

TEST_CASE("by default the fast scratch fits the 384 KiB of an i.MX 93, even where more would be faster") {
  model const ir = value_or_refuse(parse_model(R"(graph @0 {
    %x = argument : i8[1, 200, 200, 16]
    %w = argument : i8[1, 200, 200, 16]
    %a = nn.binary(%x, %w) {kind = mul} : i8[1, 200, 200, 16]
    %b = nn.binary(%a, %x) : i8[1, 200, 200, 16]
    %c = nn.binary(%a, %b) {kind = mul} : i8[1, 200, 200, 16]
    %d = nn.binary(%c, %a) : i8[1, 200, 200, 16]
    %e = nn.binary(%d, %b) {kind = mul} : i8[1, 200, 200, 16]
    %y = nn.binary(%e, %x) : i8[1, 200, 200, 16]
    yield(%y)
  })",
                                               op_infos<list<nn::structural_ops, nn::binary>>()));
  auto const fast_scratch_bytes = [&](std::string const& memory_mode) {
    options settings = setup(ethosu::u65_256::config);
    settings.system = value_or_refuse(resolve_system(ethosu::u65_256::config, {{}, "Ethos_U65_High_End", memory_mode}));
    shipped_file const shipped(value_or_refuse(tfl::compile_graph<toolchain>(ir, settings)).file);
    shipped.check(config_words().at("ethos-u65-256"));
    return shipped.fast_scratch_bytes();
  };
  CHECK(fast_scratch_bytes("") <= 384 * 1024);
  CHECK(fast_scratch_bytes("Dedicated_Sram") > 384 * 1024);
}

}  // namespace
}  // namespace npuc::test
