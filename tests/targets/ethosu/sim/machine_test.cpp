// Whole files: Vela's, against tflite-micro's recorded outputs; those sabotaged; and small ones built here.
#include "tests/targets/ethosu/isa/assemble.hpp"
#include "tests/targets/ethosu/sim/read_bytes.hpp"

#include <npuc/prebuilt/simulator.hpp>
#include <npuc/targets/ethosu/isa/u55.hpp>
#include <npuc/targets/ethosu/sim/machine.hpp>
#include <npuc/tflite/file/read.hpp>

#include <set>

namespace npuc::ethosu::testing {
namespace {

std::filesystem::path const models = "tests/models";

struct fixture {
  bytes data, recorded;
  tflite::file file;

  explicit fixture(std::string const& name)
      : data(read_bytes(models / "vela" / name)),
        recorded(read_bytes(models / (name.substr(0, name.find('.')) + ".io"))),
        file(value_or_refuse(tflite::read_file(data))) {}

  /// The bytes of one operand of the first operator.
  std::span<std::uint8_t> operand(std::size_t position) {
    auto const& graph = file.subgraphs.front();
    byte_view const view = file.buffers[graph.tensors[graph.operations.front().inputs[position]].buffer];
    return std::span(data).subspan(view.data() - data.data(), view.size());
  }

  void replay() const {
    sim::machine machine(file, {}, sim::load_stock_stream);
    auto const& graph = file.subgraphs.front();
    auto next = recorded.begin();
    auto const take = [&](std::vector<std::int32_t> const& tensors) {
      std::vector<bytes> taken;
      for (int const tensor : tensors) {
        taken.emplace_back(next, next + graph.tensors[tensor].size_bytes);
        next += graph.tensors[tensor].size_bytes;
      }
      return taken;
    };
    for (int invocation = 0; invocation < 3; ++invocation)
      if (auto const outputs = machine.invoke(take(graph.inputs)); outputs != take(graph.outputs))
        refuse("invocation {} differs", invocation);
  }

  /// Replaces every command with this code.
  void rewrite(std::uint16_t code, std::uint32_t replacement) {
    payload const program = parse_payload(operand(0));
    for (std::size_t word = 0; word < program.words.size(); word = command_at(program.words, word).end_word)
      if (command_at(program.words, word).code == code)
        store(&operand(0)[program.stream_offset_bytes + 4 * word], replacement);
  }
};

TEST_CASE("Vela's output gives tflite-micro's results on every variant") {
  std::set<std::string> variants;
  for (auto const& entry : std::filesystem::directory_iterator(models / "vela")) {
    std::string const name = entry.path().filename();
    if (!name.starts_with("npu_")) continue;
    INFO(name);
    check_outcome([&] { fixture(name).replay(); }, "accepted");
    variants.insert(entry.path().stem().extension());
  }
  CHECK(variants.size() == u55_rows.size() + u85_rows.size());
}

TEST_CASE("Vela's output is rejected once it is sabotaged") {
  auto const check = [](std::string const& name, u55::name const& command, std::uint32_t replacement,
                        std::string_view part) {
    INFO(name);
    fixture sabotaged(name + ".tflite");
    sabotaged.rewrite(command.code, replacement);
    check_outcome([&] { sabotaged.replay(); }, part);
  };
  constexpr std::uint32_t harmless = u55::name("PMU_MASK").code;
  std::string const u55_softmax = "npu_softmax_beta_i16.ethos-u55-256", u85_lstm = "npu_lstm_stacked_i8.ethos-u85-128";
  for (std::string const& name : {u55_softmax, u85_lstm}) {
    check(name, "BLOCKDEP", assemble<u55_isa>("BLOCKDEP=3").front(), "BLOCKDEP 3 is too large");
    check(name, "OFM_REGION", assemble<u55_isa>("OFM_REGION=7").front(), "operator 0 (ethos-u): word ");
    check(name, "DMA_START", harmless, "is not loaded");
    check(name, "DMA_WAIT", assemble<u55_isa>("DMA_WAIT=1").front(), "DMA_WAIT is missing");
  }
  check(u85_lstm, "KERNEL_WAIT", harmless, "KERNEL_WAIT is missing");
}

TEST_CASE("a damaged file is refused or gives other results, and never does worse") {
  std::mt19937 random(1);
  for (std::string const name :
       {"npu_residual_cnn_i8.ethos-u55-128.tflite", "npu_residual_cnn_i8.ethos-u85-256.tflite"})
    for (std::size_t const operand : {0, 1}) {
      fixture damaged(name);
      int noticed = 0;
      for (int trial = 0; trial < 200; ++trial) {
        std::uint8_t& byte = damaged.operand(operand)[random() % damaged.operand(operand).size()];
        auto const flip = static_cast<std::uint8_t>(1U << random() % 8);
        byte ^= flip;
        std::string const outcome = outcome_of([&] { damaged.replay(); });
        CHECK(outcome.find("internal error") == std::string::npos);
        noticed += outcome != "accepted" ? 1 : 0;
        byte ^= flip;
      }
      CHECK(noticed > 50);
    }
}

std::vector<bytes> copy_input(int /*index*/, std::span<byte_view const> inputs) {
  CHECK(inputs[1].empty());
  return {bytes(inputs[0].begin(), inputs[0].end())};
}

/// An NPU operator that adds its input to a variable and gives the sum, and a CPU operator after it. Maps are 256
/// bytes.
struct accumulator {
  enum : std::uint8_t { program, constants, scratch, fast_scratch, input, state, sum, output };
  std::string commands = "ELEMENTWISE=1 IFM_BASE0=2048 OFM_BASE0=1024 POOL=1";
  npu_config config = u55_rows[3];
  std::vector<std::int32_t> offsets{-1, -1, 0, -1, 0, 1024, 2048, 3072};
  std::vector<std::int32_t> npu_inputs{program, constants, scratch, fast_scratch, input, state};
  std::int32_t cpu_code = tflite::builtin_code("QUANTIZE");
  std::size_t misalignment = 0;
  sim::cpu_kernel kernel = copy_input;
  sim::observer observe;

  /// The first output element of each of three invocations with inputs of 1. The variable is reset before the last.
  [[nodiscard]] std::vector<int> run(std::size_t input_bytes = 256) const {
    bytes stream(misalignment);
    append(stream, make_payload(config, assemble<u55_isa>(u55_setup() + commands + " STOP")));
    bytes const plan = tflite::encode_offline_plan({offsets}), read_only(16);
    tflite::subgraph graph{
        .tensors = {{.buffer = 1}, {.buffer = 2}, {.size_bytes = 2304}}, .inputs = {input}, .outputs = {output}};
    graph.tensors.resize(8, {.element = element_type::i8, .size_bytes = 256, .zero_points = {5}});
    graph.tensors[state].is_variable = true;
    graph.operations = {
        {.builtin_code = tflite::custom_builtin_code, .custom_code = "ethos-u", .inputs = npu_inputs, .outputs = {sum}},
        {.builtin_code = cpu_code, .inputs = {sum, -1}, .outputs = {output}}};
    tflite::file const file{.subgraphs = {graph},
                            .buffers = {{}, byte_view(stream).subspan(misalignment), read_only, plan},
                            .metadata = {{tflite::offline_plan_name, 3}}};
    sim::machine machine(file, kernel, sim::load_stock_stream);
    auto const invoke = [&] { return machine.invoke(std::array{bytes(input_bytes, 1)}, observe).front().front(); };
    std::vector<int> firsts{invoke(), invoke()};
    machine.reset();
    firsts.push_back(invoke());
    return firsts;
  }
};

TEST_CASE("a variable starts at its zero point and lasts, unless a later CPU kernel may take its bytes") {
  CHECK(accumulator{}.run() == std::vector{6, 7, 6});
  CHECK(accumulator{.config = {"acme", 0x3008, 0x10060000}}.run() == std::vector{6, 7, 6});
  auto const spoilt = accumulator{.cpu_code = tflite::builtin_code("SOFTMAX")}.run();
  CHECK((spoilt[0] == 6 && spoilt[1] != 7 && spoilt[2] == 6));
}

TEST_CASE("fast scratch does not last, and is the arena only if the same tensor is given twice") {
  accumulator model{.commands = "IFM_REGION=2 POOL=1"};
  auto const noise = model.run();
  CHECK(std::set(noise.begin(), noise.end()).size() == 3);
  model.npu_inputs[3] = accumulator::scratch;
  CHECK(model.run() == std::vector{1, 1, 1});
}

TEST_CASE("the observer sees each operation's result") {
  std::vector<std::pair<opcode, int>> seen;
  (void)accumulator{.observe = [&](sim::operation_result const& result) {
    CHECK((result.shape == extent{4, 4, 16} && result.type == element_type::i8 && result.data.size() == 256));
    seen.emplace_back(result.code, result.data.back());
  }}.run();
  REQUIRE(seen.size() == 6);
  CHECK((seen[0] == std::pair{opcode::add, 6} && seen[3] == std::pair{opcode::sum_pool, 7}));
}

TEST_CASE("what the runtime or the driver would not run is refused") {
  auto const check = [](accumulator const& model, std::string_view part) {
    check_outcome([&] { (void)model.run(); }, part);
  };
  check({.config = {.config_word = 0x1809}}, "unknown NPU");
  check({.config = {.config_word = 0x3008, .id_word = 0x10100000}}, "architecture");
  check({.offsets = {-1, -1, 0, -1, 8, 1024, 2048, 3072}}, "region 3 is not aligned");
  check({.offsets = {-1, -1, 0, -1, 0, 1024, 2048, 2064}}, "operator 1 (QUANTIZE): its output, tensor 7, overlaps");
  check({.offsets = {-1, -1, 0, -1, 0, 1024, 2048, 2048}, .cpu_code = tflite::builtin_code("RESHAPE")}, "accepted");
  check({.offsets = {-1, -1, 0, -1, 0, 1024, 2048, 0x7FFFFFF0}}, "2 GiB");
  check({.npu_inputs = {0, 1, 2, 3, -1}}, "no omitted operand");
  check({.misalignment = 4}, "the command stream is not aligned");
  check({.kernel = nullptr}, "no kernel for it");
  check({.kernel = [](int, std::span<byte_view const>) { return std::vector<bytes>{}; }}, "0 outputs were given");
  check_outcome([] { (void)accumulator{}.run(255); }, "input 0 has 255 bytes");
}

}  // namespace
}  // namespace npuc::ethosu::testing
