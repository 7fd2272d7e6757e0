// The command as its users see it: arguments in; text, files and an exit status out.
#include "tests/cli/scratch_folder.hpp"
#include "tests/support/fixture.hpp"

#include <npuc/cli/raw_file.hpp>
#include <npuc/prebuilt/cli.hpp>

#include <boost/algorithm/string/split.hpp>
#include <boost/property_tree/json_parser.hpp>

#include <sstream>

namespace npuc::cli {
namespace {

using arguments = std::vector<std::string>;

std::string model_path(std::string const& name) { return "tests/models/" + name + ".tflite"; }
std::string vela_path(std::string const& name) { return model_path("vela/" + name); }
std::string original_of(std::string const& vela_name) { return vela_name.substr(0, vela_name.find('.')); }

std::string read_text(fs::path const& path) {
  bytes const data = test::read(path);
  return {data.begin(), data.end()};
}

void check_has(std::string const& text, std::string_view part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, "expected '", part, "' in: ", text);
}

struct outcome {
  int status = 0;
  std::string out, err;
};

template <class Toolchain = toolchain> outcome call(arguments const& words) {
  std::vector<char const*> argv{"npuc"};
  for (std::string const& word : words) argv.push_back(word.c_str());
  std::ostringstream out, err;
  int const status = run_cli<Toolchain>(static_cast<int>(argv.size()), argv.data(), out, err);
  return {status, out.str(), err.str()};
}

template <class Toolchain = toolchain> std::string succeed(arguments const& words) {
  outcome const done = call<Toolchain>(words);
  REQUIRE_MESSAGE(done.status == 0, done.err);
  CHECK(done.err.empty());
  return done.out;
}

void check_refused(arguments const& words, std::string_view part) {
  outcome const done = call(words);
  CHECK(done.status == 1);
  CHECK(done.out.empty());
  CHECK(std::ranges::count(done.err, '\n') == 1);
  check_has(done.err, part);
}

boost::property_tree::ptree facts_from(arguments words) {
  words.emplace_back("--json");
  std::istringstream text(succeed(words));
  boost::property_tree::ptree figures;
  read_json(text, figures);
  return figures;
}

boost::property_tree::ptree inspect(arguments words) {
  words.insert(words.begin(), "inspect");
  return facts_from(words);
}

/// The bytes of a constant operand of an operator, within the file.
std::span<std::uint8_t> operand(bytes& data, std::size_t op, std::size_t slot) {
  tflite::file const file = tfl::front_end::read(data);
  tflite::subgraph const& main = file.subgraphs.front();
  byte_view const view = file.buffers[main.tensors[main.operations[op].inputs[slot]].buffer];
  return std::span(data).subspan(view.data() - data.data(), view.size());
}

struct workplace : scratch_folder {
  [[nodiscard]] std::string put(std::string const& name, byte_view data) const {
    value_or_refuse(write_bytes(path / name, data));
    return path / name;
  }
  [[nodiscard]] std::string output(std::string const& name) const { return path / "out" / (name + "_vela.tflite"); }
  [[nodiscard]] arguments compiling(std::string const& model, arguments flags = {}) const {
    flags.insert(flags.end(), {model, "--output-dir", path / "out"});
    return flags;
  }
  /// Returns the summary.
  std::string compile(std::string const& name, arguments const& flags = {}) const {
    return succeed(compiling(model_path(name), flags));
  }
};

TEST_CASE_FIXTURE(workplace, "compiling writes what the library gives, under Vela's name") {
  std::string const name = "npu_residual_cnn_i8";
  bytes const source = test::read(model_path(name));
  auto const library = [&](options const& settings) {
    return value_or_refuse(npuc::compile<toolchain>(source, settings)).file;
  };

  std::string const summary = compile(name, {"--verify", "--verify-passes"});
  for (auto const* const part : {"ethos-u55-256 at 500 MHz", "Ethos_U55_High_End_Embedded, Shared_Sram", "SRAM",
                                 "Flash", "cycles (estimated)", "0 of 12 operators", "bit-exact"})
    check_has(summary, part);
  CHECK(test::read(output(name)) == library({}));

  compile(name, {"--accelerator-config=ethos-u55-32", "--accelerator-config", "ethos-u65-256", "--optimise", "Size",
                 "--memory-mode", "Sram_Only", "--config", "Arm/vela.ini"});
  CHECK(test::read(output(name)) == library(test::setup(ethosu::u55_rows[4], "Sram_Only", goal::size)));
}

TEST_CASE_FIXTURE(workplace, "several configuration files combine, and --arena-cache-size overrides them") {
  using namespace std::string_view_literals;
  std::string const board =
      put("a.ini", bytes_of("[System_Config.Board]\ninherit=System_Config.Ethos_U65_High_End\ncore_clock=123e6\n"sv));
  std::string const mode = put("b.ini", bytes_of("[Memory_Mode.Big]\ninherit=Memory_Mode.Dedicated_Sram_512KB\n"sv));
  std::string const name = "npu_heavy_cnn_i8";
  check_has(compile(name, {"--accelerator-config", "ethos-u65-256", "--system-config", "Board", "--memory-mode", "Big",
                           "--arena-cache-size", "08000", "--config", board, "--config", mode}),
            "at 123 MHz");
  CHECK(exists(path / "out" / (name + "_summary_Board.csv")));
  CHECK(inspect({output(name), "--config", board, "--config", mode}).get<int>("sram_bytes") <= 8000);
  check_refused({"inspect", output(name)}, "give the --config file that defines them");
}

TEST_CASE_FIXTURE(workplace, "the summary CSV has Vela's columns, and names stay text") {
  succeed(compiling(put("=a,\"b.tflite", test::read(model_path("npu_dense_i8")))));
  std::string text = read_text(path / "out" / "=a,\"b_summary_Ethos_U55_High_End_Embedded.csv");
  std::string const quoted = R"("'=a,""b")";
  text.replace(text.find(quoted), quoted.size(), "name");
  arguments cells;
  boost::split(cells, text, [](char c) { return c == ',' || c == '\r' || c == '\n'; }, boost::token_compress_on);
  constexpr std::size_t columns = 52;
  REQUIRE(cells.size() == 2 * columns + 1);
  auto const cell = [&](std::string const& column) {
    return cells.at(std::ranges::find(cells, column) - cells.begin() + columns);
  };
  CHECK(cell("network") == "name");
  CHECK(cell("accelerator_configuration") == "Ethos_U55_256");
  CHECK(cell("weights_storage_area") == "Off-chip Flash");
  CHECK(cell("off_chip_flash_bandwidth") == "0.46566128730773926");
  CHECK(std::stod(cell("inference_time")) * 500e6 == doctest::Approx(std::stod(cell("cycles_total"))).epsilon(0.01));

  test::fixture const dense("npu_dense_i8");
  tflite::subgraph const& main = dense.file.subgraphs.front();
  CHECK(std::stol(cell("nn_macs")) == main.tensors[main.operations[0].inputs[1]].size_bytes);
  CHECK(std::stoul(cell("sram_feature_map_write_bytes")) == dense.outputs[0][0].size());
}

TEST_CASE_FIXTURE(workplace, "the summary gives each CPU operator once, with its reason") {
  std::string const summary = compile("cpu_custom", {"--verify"});
  check_has(summary, "1 of 2 operators\n  AcmeShuffle (operator 0): it is a custom operator; replace it");
  check_has(summary, "1 AcmeShuffle: no kernel, so both sides ran the same stand-in");

  std::string const ignoring =
      compile("npu_residual_cnn_i8", {"--ignore-ops", "add,SOFTMAX", "--ignore-ops", "CONV_2D", "--verify"});
  for (auto const* const part :
       {"8 of 12 operators", "CONV_2D (operator 0 and 4 more): ", "ADD (operator 3 and 1 more): "})
    check_has(ignoring, part);
  CHECK(inspect({output("npu_residual_cnn_i8")}).get<int>("cpu_operators.CONV_2D") == 5);
}

TEST_CASE_FIXTURE(workplace, "--tolerance moves an inexact operator, and the summary says so") {
  std::string const name = "mixed_sqrt_i16";
  std::string const exact = compile(name), hint = "--tolerance ";
  REQUIRE(exact.find(hint) != std::string::npos);
  std::string const steps = std::to_string(std::stoi(exact.substr(exact.find(hint) + hint.size())));
  std::string const summary = compile(name, {"--tolerance", steps, "--verify"});
  for (auto const* const part :
       {"On the CPU   0 of", "(SQRT) differs from the reference by up to", "the approximations of"})
    check_has(summary, part);
  succeed({"verify", model_path(name), output(name), "--tolerance", steps});
  check_refused({"verify", model_path(name), output(name), "--invocations", "20"}, "(SQRT, ");
}

TEST_CASE_FIXTURE(workplace, "--ignore-ops leaves operators on the CPU, even those that would be folded") {
  check_has(compile("npu_fold_transposed_weights_i8", {"--verify"}), "0 of 3 operators");
  check_has(compile("npu_fold_quantize_i8", {"--verify", "--ignore-ops", "quantize"}),
            "1 of 2 operators\n  QUANTIZE (operator 0): --ignore-ops names it; ");
}

TEST_CASE_FIXTURE(workplace, "--dump-ir prints the model, or the plan once there is one") {
  check_has(compile("npu_dense_i8", {"--dump-ir", "legalize"}), "nn.matmul");
  check_has(compile("npu_dense_i8", {"--dump-ir", "schedule"}), " at arena+");
  std::string const all = compile("npu_dense_i8", {"--dump-ir", "all"});
  CHECK(all.find("// after place\n") < all.find("// after emit\n"));
  check_has(all, "// after emit\n");

  outcome const failed = call(compiling(model_path("npu_dense_i8"), {"--dump-ir=fuse", "--arena-cache-size=16"}));
  CHECK(failed.status == 1);
  check_has(failed.out, "graph @0");
}

TEST_CASE_FIXTURE(workplace, "--graphviz draws graphs and plans, and --timing lists each pass") {
  std::string const text = compile("npu_lstm_stacked_i8", {"--graphviz", "legalize,schedule", "--timing"});
  for (auto const* const part : {"\nplace ", "\nschedule ", "\n(total) "}) check_has(text, part);
  check_has(read_text(path / "out/npu_lstm_stacked_i8_after_legalize.dot"), R"(label="nn.scan  #1\l)");
  check_has(read_text(path / "out/npu_lstm_stacked_i8_after_schedule.dot"), R"(label="repeat )");
}

TEST_CASE_FIXTURE(workplace, "--emit-c gives the model's interface and exactly its operators") {
  std::string const name = "mixed_float_ends";
  compile(name, {"--emit-c", "--c-name", "3-way", "--c-section", "nn_model", "--cpu-tensor-alignment", "64"});
  std::string const header = read_text(path / "out/3-way_model.h");
  check_has(header, fmt::format("#define MODEL_3_WAY_MODEL_BYTES {}\n", fs::file_size(output(name))));
  for (auto const* const part : {"typedef float model_3_way_input_0_t;", "MODEL_3_WAY_ARENA_ALIGNMENT 64\n",
                                 "OPERATOR_COUNT 3\n", "AddDequantize()", "AddQuantize()", "AddEthosU()"})
    check_has(header, part);
  check_has(read_text(path / "out/3-way_model.cc"), R"(section("nn_model"))");
  check_has(compile("cpu_custom", {"--emit-c"}), "tflite-micro has no kernel for AcmeShuffle");
}

TEST_CASE_FIXTURE(workplace, "the layers account for all cycles and MACs, and the buffers for the SRAM") {
  for (std::string const name : {"npu_heavy_cnn_i8", "npu_residual_cnn_i8", "npu_lstm_stacked_i8", "mixed_cpu_between",
                                 "npu_concat_depth_i8", "mixed_lstm_then_cpu"}) {
    for (arguments const& flags : {arguments{}, {"--optimise=Size"}, {"--accelerator-config=ethos-u85-256"}}) {
      INFO(name, " ", fmt::to_string(fmt::join(flags, " ")));
      compile(name, flags);
      bytes const plain = test::read(output(name));
      auto const facts = facts_from(compiling(model_path(name), flags));
      CHECK(test::read(output(name)) == plain);

      auto const sum = [&](char const* list, char const* key) {
        double total = 0;
        for (auto const& entry : facts.get_child(list)) total += entry.second.get(key, 0.0);
        return total;
      };
      auto const cycles = inspect({output(name)}).get<double>("cycles");
      CHECK(std::abs(sum("layers", "cycles") + facts.get<double>("handover_cycles") - cycles) <=
            facts.get_child("layers").size());
      int const idle_cycles = facts.get<int>("handover_cycles") - 2000 * (facts.get<int>("npu_islands") - 1);
      CHECK((name == "mixed_lstm_then_cpu" ? idle_cycles > 0 && idle_cycles < 1000 : idle_cycles == 0));
      CHECK(sum("layers", "macs") == facts.get<double>("macs"));
      CHECK_FALSE(facts.get_child("tradeoff").empty());
      int top = 0;
      for (auto const& [key, block] : facts.get_child("buffers")) {
        CHECK(block.get<double>("end") <= cycles);
        if ((block.get<std::string>("area") == "cache") == (facts.get<int>("cache_bytes") != 0))
          top = std::max(top, block.get<int>("offset") + block.get<int>("bytes"));
      }
      if (top != 0) CHECK(top == facts.get<int>("sram_bytes"));
    }
  }
}

TEST_CASE_FIXTURE(workplace, "a gather by DMA counts as its layer's work") {
  auto const facts = facts_from(compiling(model_path("u85_gather_long_i8"), {"--accelerator-config=ethos-u85-128"}));
  for (auto const& [key, layer] : facts.get_child("layers"))
    CHECK((layer.get("kind", "") != "GATHER" || layer.get("limit", "") == "dma"));
  auto const is_gather = [](auto const& entry) { return entry.second.get("kind", "") == "gather"; };
  CHECK(std::ranges::any_of(facts.get_child("timeline"), is_gather));
}

TEST_CASE_FIXTURE(workplace, "each layer has its own MACs, and a slower memory becomes the limit") {
  auto const layers_with = [&](arguments const& flags) {
    std::vector<boost::property_tree::ptree> layers;
    for (auto const facts = facts_from(compiling(model_path("mixed_cpu_between"), flags));
         auto const& entry : facts.get_child("layers"))
      layers.push_back(entry.second);
    return layers;
  };
  auto const layers = layers_with({"--accelerator-config=ethos-u55-32", "--memory-mode=Sram_Only"});
  CHECK(layers.at(0).get<int>("macs") == 6 * 5 * 7 * 3 * 3 * 3);
  CHECK(layers.at(1).get<std::string>("runs_on") == "cpu");
  CHECK(layers.at(2).get<int>("macs") == 6 * 5 * 7 * 3 * 3 * 7);
  CHECK(layers.at(2).get<std::string>("limit") == "macs");

  std::string const slow =
      put("slow.ini", bytes_of(std::string_view("[System_Config.Slow]\nSram_clock_scale=0.01\n"
                                                "inherit=System_Config.Ethos_U55_High_End_Embedded")));
  CHECK(layers_with({"--config", slow, "--system-config=Slow", "--memory-mode=Sram_Only"})
            .at(2)
            .get<std::string>("limit") == "sram");
}

TEST_CASE_FIXTURE(workplace, "names stay text in JSON and in the report") {
  std::string const name = "<!--<script>\"\\\u00e9\u6a21";
  std::string const model = put(name + ".tflite", test::read(model_path("cpu_custom")));
  auto const facts = facts_from(compiling(model, {"--report", path / "r.html"}));
  CHECK(facts.get<std::string>("model") == name);
  check_has(facts.get_child("fallbacks").front().second.get<std::string>("remedy"), "replace it");
  CHECK(read_text(path / "r.html").find("<!--") == std::string::npos);
}

TEST_CASE_FIXTURE(workplace, "Vela's flags are honoured, or named in one note") {
  std::string const name = "mixed_cpu_between";
  std::string const text = compile(name, {"--accel=ethos-u55-64", "--tensor-allocator", "Greedy", "--disable-fwd",
                                          "--verbose-all", "--show-subgraph-io-summary"});
  for (auto const* const part :
       {"ethos-u55-64", "depend on --disable-fwd, --tensor-allocator; npuc ignores them\n",
        "OffChipFlash_clock_scale = 0.125", " at arena+", "STOP", "'input_0': INT8[1, 6, 5, 3]"})
    check_has(text, part);
  check_has(read_text(path / "out" / (name + "_per-layer.csv")), "\nL2_NORMALIZATION,L2_NORMALIZATION,CPU,");
  check_has(succeed({"--list-config-files"}), "Arm/vela.ini");
  check_has(succeed({"--list-configs", "Arm/vela.ini"}), "   Memory_Mode.Shared_Sram\n");

  std::string const slip = put("slip.ini", bytes_of(std::string_view("[Memory_Mode.M]\narena_cache_sise=16")));
  check_has(compile(name, {"--config", slip, "--memory-mode", "M"}), "did you mean arena_cache_size? It is ignored");
  check_has(compile(name, {"--config", slip}), "[Memory_Mode.M] needs --memory-mode M. It is ignored");
  CHECK(compile(name, {"--config", "Arm/vela.ini"}).find("Note") == std::string::npos);
}

TEST_CASE_FIXTURE(workplace, "--cpu-tensor-alignment aligns every planned tensor") {
  for (std::string const name : {"mixed_cpu_between_lstms", "npu_heavy_cnn_i8", "mixed_float_ends"}) {
    compile(name, {"--cpu-tensor-alignment", "256", "--optimise", "Size", "--verify", "--verify-passes"});
    bytes const data = test::read(output(name));
    tflite::offline_plan const offsets = tflite::offline_offsets(tfl::front_end::read(data));
    CHECK(std::ranges::max(offsets.front()) > 0);
    for (int const offset : offsets.front()) CHECK((offset == tflite::unplanned || offset % 256 == 0));
  }
}

TEST_CASE_FIXTURE(workplace, "--force-symmetric-int-weights compiles the model as if the weights' zero points were 0") {
  bytes const symmetric = test::read(model_path("npu_dense_i8"));
  tflite::file skewed = tfl::front_end::read(symmetric);
  tflite::subgraph& main = skewed.subgraphs.front();
  tflite::tensor& weights = main.tensors[main.operations[0].inputs[1]];
  std::ranges::fill(weights.zero_points, 9);
  weights.source = {};
  std::string const model = put("skewed.tflite", tflite::write_file(skewed));
  succeed(compiling(model, {"--force-symmetric-int-weights", "--verify"}));
  succeed({"verify", model_path("npu_dense_i8"), output("skewed")});
  succeed(compiling(model));
  check_refused({"verify", model_path("npu_dense_i8"), output("skewed")}, "the models differ");
}

TEST_CASE_FIXTURE(workplace, "a refusal is one line, and leaves no file") {
  std::string const good = model_path("npu_dense_i8");
  bytes const data = test::read(good);
  check_refused(compiling(path / "no\nne.tflite"), "No such file");
  check_refused(compiling(put("empty.tflite", {})), "is empty");
  check_refused(compiling(put("half.tflite", std::span(data).first(data.size() / 2))), "truncated");
  check_refused(compiling(model_path("float_model")), "--calibration samples.npy");
  check_refused(compiling(vela_path("npu_tanh_i16.ethos-u55-128")), "already compiled");
  for (auto const& [flag, value, part] : std::initializer_list<std::array<char const*, 3>>{
           {"--accelerator-config", "ethos-u56", "choose one of ethos-u55-32, "},
           {"--system-config", "Ethos_U55_High_End_Embeded", "did you mean Ethos_U55_High_End_Embedded?"},
           {"--memory-mode", "Fast", "unknown memory mode 'Fast'"},
           {"--config", "none.ini", "cannot read 'none.ini'"},
           {"--optimise", "Speed", "choose Performance or Size"},
           {"--arena-cache-size", "4k", "expected a whole number"},
           {"--arena-cache-size", "16", "SRAM"},
           {"--tolerance", "-1", "expected a whole number from 0"},
           {"--ignore-ops", "CONV", "unknown operator 'CONV'"},
           {"--dump-ir", "parse", "place, legalize, "},
           {"--accelerator-config", "u55-128", "did you mean ethos-u55-128?"},
           {"--accelerator-config", "Ethos_U85-512", "did you mean ethos-u85-512?"},
           {"--ignore-ops", "SOFMAX", "did you mean SOFTMAX?"},
           {"--graphviz", "legalise", "did you mean legalize?"},
           {"--optimize", "Size", "there is no flag --optimize; did you mean --optimise?"},
           {"--output", "x", "ambiguous; choose one of --output-dir, --output-format"},
           {"--cpu-tensor-alignment", "24", "expected a power of 2"},
           {"--c-name", "x", "requires --emit-c"},
           {"--colour", "red", "see npuc --help"}})
    check_refused(compiling(good, {flag, value}), part);
  check_refused(compiling(good, {"--emit-c", "--c-name", "../x"}), "without a folder");
  check_refused(compiling(good, {"--emit-c", "--c-section", "a\nb"}), "only letters");
  check_refused({"inspct", good}, "did you mean npuc inspect?");
  check_refused({}, "MODEL is required");
  CHECK_FALSE(exists(path / "out"));
}

TEST_CASE_FIXTURE(workplace, "an output never replaces an input, and all are written or none") {
  bytes const data = test::read(model_path("npu_dense_i8"));
  std::string const model = put("m.tflite", data);
  create_directory(path / "out");
  fs::create_symlink(model, output("m"));
  check_refused(compiling(model), "would overwrite the input");
  CHECK(test::read(model) == data);

  fs::remove(output("m"));
  fs::create_directory(output("m"));
  check_refused(compiling(model), "it is a folder");
  CHECK(std::distance(fs::directory_iterator(path / "out"), {}) == 1);

  fs::remove(output("m"));
  succeed(compiling(model));
  fs::path const csv = path / "out/m_summary_Ethos_U55_High_End_Embedded.csv";
  std::pair const earlier(test::read(output("m")), test::read(csv));
  check_refused(compiling(model, {"--accelerator-config=ethos-u55-32", "--report", "/dev/full"}), "No space left");
  check_refused(compiling(model, {"--report", output("m")}), "two outputs");
  check_refused(compiling(model, {"--report", path / "new/../m.tflite"}), "would overwrite the input");
  CHECK(std::pair(test::read(output("m")), test::read(csv)) == earlier);
  CHECK(test::read(model) == data);
}

TEST_CASE("there is help, and a version") {
  check_has(succeed({"--help"}), "npuc simulate");
  check_has(succeed({"verify", "-h"}), "--invocations");
  CHECK(succeed({"--version"}).starts_with("npuc 0."));
}

TEST_CASE("verify accepts Vela's output") {
  for (std::string const& name : test::names_in("tests/models/vela", ".tflite")) {
    INFO(name);
    check_has(succeed({"verify", model_path(original_of(name)), vela_path(name), "--seed", "7", "--invocations", "2"}),
              "over 2 invocations");
  }
}

TEST_CASE_FIXTURE(workplace, "verify rejects Vela's output once a weight or a wait is corrupted") {
  for (std::string const name :
       {"npu_heavy_cnn_i8.ethos-u55-256", "npu_heavy_cnn_i8.ethos-u85-512", "npu_lstm_stacked_i8.ethos-u85-128"}) {
    INFO(name);
    bytes wrong_weight = test::read(vela_path(name)), wrong_wait = wrong_weight;
    std::span const constants = operand(wrong_weight, 0, 1);
    constexpr std::size_t places = 8;  // one byte alone may be padding, or an entry that nothing looks up
    for (std::size_t place = 1; place < places; ++place) constants[constants.size() * place / places] ^= 0xFF;
    check_refused({"verify", model_path(original_of(name)), put("weight.tflite", wrong_weight)}, "npuc: ");

    std::span const stream = operand(wrong_wait, 0, 0);
    ethosu::payload const program = ethosu::parse_payload(stream);
    for (std::size_t word = 0; word < program.words.size(); word = ethosu::command_at(program.words, word).end_word)
      if (ethosu::command_at(program.words, word).code == ethosu::u55::name("DMA_WAIT").code)
        store<std::uint32_t>(&stream[program.stream_offset_bytes + 4 * word], ethosu::u55::name("KERNEL_WAIT").code);
    check_refused({"verify", model_path(original_of(name)), put("wait.tflite", wrong_wait)}, "DMA_WAIT");
  }
}

TEST_CASE_FIXTURE(workplace, "verify names the layer whose weights differ, in Vela's output and in npuc's") {
  int layers = 0;
  for (std::string const name : {"npu_residual_cnn_i8.ethos-u55-128", "npu_residual_cnn_i8.ethos-u85-256",
                                 "npu_heavy_cnn_i8.ethos-u55-256", "npu_lstm_stacked_i8.ethos-u85-128",
                                 "npu_lstm_last_step_dense_i8.ethos-u55-128", "mixed_cpu_between.ethos-u55-128"}) {
    test::fixture const original(original_of(name));
    compile(original_of(name), {"--accelerator-config", name.substr(name.find('.') + 1)});
    for (std::size_t index = 0; tflite::operation const& op : original.file.subgraphs.front().operations) {
      std::size_t const at = index++;
      std::string const kind = tflite::operator_name(op);
      if (!kind.ends_with("CONV_2D") && kind != "FULLY_CONNECTED" && !kind.ends_with("LSTM")) continue;
      bytes changed = original.data;
      std::ranges::reverse(operand(changed, at, 1));
      for (std::string const& compiled : {vela_path(name), output(original_of(name))}) {
        INFO(compiled);
        check_refused({"verify", put("changed.tflite", changed), compiled},
                      fmt::format("first at operator {} ({},", at, kind));
      }
      ++layers;
    }
  }
  CHECK(layers == 7 + 7 + 4 + 2 + 2 + 2);
}

TEST_CASE_FIXTURE(workplace, "verify follows floats that became a table through reshapes and splits") {
  for (char const* const name : {"npu_through_floats_i8", "npu_split_floats_i8"})
    check_has(compile(name, {"--verify"}), "bit-exact");
}

TEST_CASE_FIXTURE(workplace, "verify accepts a small difference only on request") {
  compile("npu_dense_i8");
  bytes changed = test::read(model_path("npu_dense_i8"));
  tflite::file const file = tfl::front_end::read(changed);
  tflite::subgraph const& main = file.subgraphs.front();
  auto const scale = [&](int tensor) { return main.tensors[tensor].scales.front(); };
  std::vector<int> const& operands = main.operations[0].inputs;
  auto const half_step =
      static_cast<std::int32_t>(scale(main.outputs[0]) / scale(operands[0]) / scale(operands[1]) / 2);
  std::uint8_t* const bias = operand(changed, 0, 2).data();
  store(bias, load<std::int32_t>(bias) + half_step);

  arguments words{"verify", put("changed.tflite", changed), output("npu_dense_i8"), "--invocations", "20"};
  check_refused(words, "wrong, by up to 1\n");
  words.emplace_back("--max-difference=1");
  check_has(succeed(words), "within 1 step");
}

TEST_CASE_FIXTURE(workplace, "verify refuses what it cannot compare") {
  std::string const original = model_path("npu_tanh_i16"), compiled = vela_path("npu_tanh_i16.ethos-u55-128");
  check_refused({"verify", compiled, original}, "give the original first");
  check_refused({"verify", original, original}, "is not compiled");
  check_refused({"verify", model_path("npu_dense_i8"), compiled}, "give the model that it was compiled from");
  check_refused({"verify", original, compiled, "--invocations", "0"}, "from 1 to");
  check_refused({"verify", original, put("empty.tflite", {})}, "empty.tflite': ");
}

TEST_CASE_FIXTURE(workplace, "simulate gives tflite-micro's outputs, from raw files and from arrays") {
  for (std::string const name : {"npu_lstm_batch3_i8", "mixed_float_ends"}) {
    INFO(name);
    test::fixture const recorded(name);
    bytes inputs, outputs;
    for (auto const& each : recorded.inputs) append(inputs, each[0]);
    for (auto const& each : recorded.outputs) append(outputs, each[0]);
    compile(name);
    succeed({"simulate", output(name), "--input", put("in.bin", inputs), "--output", path / "out.bin"});
    CHECK(test::read(path / "out.bin") == outputs);
    check_has(succeed({"verify", model_path(name), output(name), "--input", path / "in.bin"}), "over 3 invocations");

    tflite::subgraph const& main = recorded.file.subgraphs.front();
    auto const array = [&](int index, bytes const& data) {
      tflite::tensor const& tensor = main.tensors[index];
      return npy_array{tensor.element, {tensor.shape.begin(), tensor.shape.end()}, data};
    };
    npy_array first = array(main.inputs[0], recorded.inputs[0][0]);
    arguments const simulating{"simulate", output(name),    "--input", put("in.npy", write_npy(first)),
                               "--output", path / "out.npy"};
    succeed(simulating);
    CHECK(test::read(path / "out.npy") == write_npy(array(main.outputs[0], recorded.outputs[0][0])));

    std::ranges::reverse(first.shape);
    check_refused({"simulate", output(name), "--input", put("in.npy", write_npy(first)), "--output", path / "x"},
                  "convert the array");
    check_refused({"simulate", output(name), "--input", put("short", bytes(5)), "--output", path / "x"},
                  "holds 5 bytes");
    check_refused({"simulate", output(name), "--output", path / "x"}, "so 1, not 0");
    check_refused({"simulate", output(name), "--input", path / "in.bin", "--output", path / "in.bin"},
                  "would overwrite");
  }
  compile("cpu_custom");
  check_refused({"simulate", output("cpu_custom"), "--input", put("in.bin", bytes(28)), "--output", path / "x"},
                "(AcmeShuffle): it runs on the CPU, and npuc has no kernel for it");
  CHECK_FALSE(exists(path / "x"));
}

TEST_CASE_FIXTURE(workplace, "inspect measures either compiler's output") {
  std::string const theirs = vela_path("mixed_cpu_between.ethos-u55-128");
  auto const figures = inspect({theirs});
  CHECK(figures.get<std::string>("accelerator") == "ethos-u55-128");
  CHECK(figures.get<std::uintmax_t>("file_bytes") == fs::file_size(theirs));
  CHECK(figures.get<int>("npu_islands") == 2);
  CHECK(figures.get<int>("kernel_operations") == 3);
  CHECK(figures.get<int>("cpu_operators.L2_NORMALIZATION") == 1);
  CHECK(figures.get<int>("sram_bytes") == figures.get<int>("arena_bytes"));
  CHECK(figures.get<int>("cycles") > 2000);
  CHECK(inspect({theirs, "--memory-mode", "Sram_Only"}).get<int>("cycles") < figures.get<int>("cycles"));
  check_has(succeed({"inspect", theirs, "--disassemble"}), "ELEMENTWISE 1 (add)");
  check_refused({"inspect", model_path("npu_dense_i8")}, "is not compiled");

  std::string const summary = compile("npu_heavy_cnn_i8", {"--memory-mode", "Sram_Only"});
  std::string const again = succeed({"inspect", output("npu_heavy_cnn_i8")});
  CHECK(summary.starts_with(again.substr(0, again.find("On the CPU"))));
}

TEST_CASE("ops gives a variant's constraints") {
  std::string const list = succeed({"ops", "--accelerator-config", "ethos-u65-256"});
  for (auto const* const part : {"covers ethos-u65-256.", "\nCONV_2D\n", "(CIFG)", "\nnn.conv\n"})
    check_has(list, part);
  CHECK(list.find("ethos-u85") == std::string::npos);
}

TEST_CASE("the page of operators is up to date") {
  bool const is_current = succeed({"ops", "--markdown"}) == read_text("docs/operators.md");
  CHECK_MESSAGE(is_current, "make it again: ./run ops --markdown > docs/operators.md");
}

struct acme_npu : ethosu::u55_128 {
  static constexpr ethosu::npu_config config =
      ethosu::detail::u55_row("acme-128", 0x00002007, {1, 2, 8}, {32, true, 4, 8, 8, 12});
};

struct acme_toolchain : toolchain {
  using targets = list<acme_npu>;
};

TEST_CASE_FIXTURE(workplace, "a vendor's variant has the whole command") {
  std::string const name = "npu_residual_cnn_i8";
  check_has(succeed<acme_toolchain>(compiling(model_path(name), {"--verify"})), "bit-exact");
  check_has(succeed<acme_toolchain>({"inspect", output(name)}), "acme-128");
  check_refused({"inspect", output(name)}, "unknown NPU, with a payload that starts 434f50310100100007200000");
}

struct raw_workplace : workplace {
  /// Returns the path of the result.
  [[nodiscard]] std::string compile_raw(std::string const& model, arguments flags = {}) const {
    flags.emplace_back("--output-format=raw");
    succeed(compiling(model, flags));
    return path / "out" / (fs::path(model).stem().string() + "_vela.npz");
  }

  void check_simulates(std::string const& compiled, test::recording const& inputs,
                       test::recording const& outputs) const {
    auto const column = [](test::recording const& of, std::size_t at) {
      bytes all;
      for (auto const& invocation : of) append(all, invocation[at]);
      return all;
    };
    arguments words{"simulate", compiled};
    for (std::size_t at = 0; at < inputs[0].size(); ++at)
      words.insert(words.end(), {"--input", put(fmt::format("in{}", at), column(inputs, at))});
    for (std::size_t at = 0; at < outputs[0].size(); ++at)
      words.insert(words.end(), {"--output", path / std::to_string(at)});
    succeed(words);
    for (std::size_t at = 0; at < outputs[0].size(); ++at)
      CHECK(test::read(path / std::to_string(at)) == column(outputs, at));
  }
};

TEST_CASE_FIXTURE(raw_workplace, "raw output gives tflite-micro's outputs in each layout, and so does Vela's") {
  for (std::string const& vela_name : test::names_in("tests/models/vela_raw", ".npz")) {
    INFO(vela_name);
    std::string const name = original_of(vela_name), npu = vela_name.substr(name.size() + 1);
    std::string const theirs = "tests/models/vela_raw/" + vela_name + ".npz";
    test::fixture const recorded(name);
    check_simulates(theirs, recorded.inputs, recorded.outputs);
    check_has(succeed({"verify", model_path(name), theirs}), "bit-exact");
    CHECK(inspect({theirs}).get<std::string>("accelerator") == npu);
    raw_model const expected = value_or_refuse(read_raw(test::read(theirs)));

    for (std::string const layout : {"--cop-format=COP1", "--cop-format=COP2", "--separate-io-regions"}) {
      std::string const ours = compile_raw(model_path(name), {"--accelerator-config", npu, layout, "--verify-passes"});
      check_simulates(ours, recorded.inputs, recorded.outputs);
      raw_model const made = value_or_refuse(read_raw(test::read(ours)));
      CHECK(made.payload[3] == (layout.ends_with('1') ? '1' : '2'));
      CHECK(made.inputs[0].area == (layout.ends_with("regions") ? memory_area::inputs : memory_area::arena));
      CHECK(made.inputs[0].element == recorded.file.subgraphs[0].tensors[recorded.file.subgraphs[0].inputs[0]].element);
      auto const facts = [](raw_tensor const& of) { return std::tie(of.shape, of.scales, of.zero_points); };
      CHECK(made.outputs[0].scales.size() == 1);
      CHECK(std::ranges::equal(made.inputs, expected.inputs, {}, facts, facts));
      CHECK(std::ranges::equal(made.outputs, expected.outputs, {}, facts, facts));
    }
  }
}

TEST_CASE_FIXTURE(raw_workplace, "with ExecuTorch's arguments, an unrolled LSTM stores and fetches its weights once") {
  test::fixture const recorded("tosa/npu_unrolled_lstm");
  std::string const model = put("out.tosa", recorded.data), compiled = path / "output/out_vela.npz";
  succeed({"--accelerator-config=ethos-u55-128", "--config=Arm/vela.ini", "--output-format=raw",
           "--system-config=Ethos_U55_High_End_Embedded", "--memory-mode=Shared_Sram",
           "--output-dir=" + (path / "output").string(), model, "--verbose-all"});
  check_simulates(compiled, recorded.inputs, recorded.outputs);
  check_has(succeed({"verify", model, compiled}), "bit-exact");

  constexpr int steps = 4, inputs = 64, units = 16, weight_bytes = 4 * units * (inputs + units);
  constexpr int step_bytes = 2 * 4 * units * 10 + 5 * 256;  // a record for each output of two products, and five tables
  auto const facts = inspect({compiled});
  int const constant_bytes = facts.get<int>("constant_bytes");
  CHECK(constant_bytes < weight_bytes * 5 / 4 + steps * step_bytes);
  CHECK(facts.get<int>("external_read_bytes") < facts.get<int>("stream_bytes") + constant_bytes + weight_bytes / 8);
}

TEST_CASE_FIXTURE(raw_workplace, "in raw output, an output may be an input, a constant or another output") {
  test::fixture changed("npu_dense_i8");
  tflite::subgraph& main = changed.file.subgraphs.front();
  int const made = main.outputs[0], weights = main.operations[0].inputs[1];
  byte_view const constant = changed.file.buffers[main.tensors[weights].buffer];
  test::recording all, unmade;
  for (std::size_t turn = 0; turn < changed.inputs.size(); ++turn) {
    unmade.push_back({changed.inputs[turn][0], {constant.begin(), constant.end()}});
    all.push_back({changed.outputs[turn][0], unmade[turn][0], unmade[turn][1], changed.outputs[turn][0]});
  }
  for (std::string const layout : {"--cop-format=COP1", "--separate-io-regions"}) {
    main.outputs = {made, main.inputs[0], weights, made};
    check_simulates(compile_raw(put("all.tflite", write_file(changed.file)), {layout}), changed.inputs, all);
    main.outputs = {main.inputs[0], weights};
    check_simulates(compile_raw(put("unmade.tflite", write_file(changed.file)), {layout}), changed.inputs, unmade);
  }
}

TEST_CASE_FIXTURE(raw_workplace,
                  "what raw output cannot express is refused, and so is a file that contradicts itself") {
  std::string const model = model_path("npu_lstm_batch3_i8");
  check_refused(compiling(model_path("mixed_cpu_between"), {"--output-format=raw"}), "whole model on the NPU");
  check_refused(compiling(model, {"--output-format=npz"}), "tflite or raw");
  check_refused(compiling(model, {"--cop-format=COP3"}), "COP1 or COP2");
  check_refused(compiling(model, {"--separate-io-regions"}), "needs --output-format raw");
  check_refused(compiling(model, {"--output-format=raw", "--separate-io-regions", "--cop-format=COP1"}), "needs COP2");
  CHECK_FALSE(exists(path / "out"));

  std::string const compiled = compile_raw(model, {"--memory-mode", "Sram_Only"});
  CHECK(inspect({compiled}).get<std::string>("memory_mode") == "Sram_Only");
  std::vector<npz_member> const fields = value_or_refuse(read_npz(test::read(compiled)));
  auto const check_with = [&](std::string const& name, std::vector<std::int64_t> const& values, std::string_view part) {
    std::vector<npz_member> changed = fields;
    std::erase_if(changed, [&](npz_member const& each) { return each.name == name; });
    if (!values.empty()) changed.push_back({name, detail::npy_of_numbers({std::ssize(values)}, values)});
    check_refused({"inspect", put("changed.npz", write_npz(changed))}, part);
  };
  check_with("cmd_data", {}, "no field cmd_data");
  check_with("input_offset", {-16}, "whole numbers");
  check_with("input_offset", {0, 0}, "holds 2 numbers");
  check_with("input_offset", {1 << 30}, "its region ends at");
  check_with("output_region", {4}, "output 0 is in region 4");
  check_with("output_elem_size", {3}, "elements of 3 bytes");
  check_with("variable_quantization", {}, "zero point");
}

TEST_CASE_FIXTURE(workplace, "seeded indices and shifts stay within what TOSA defines") {
  int checked = 0;
  for (std::string const& name : test::names_in("tests/models/tosa", ".tosa")) {
    if (!name.ends_with("_shift") && name != "u85_gather_varying") continue;
    check_has(
        succeed(compiling("tests/models/tosa/" + name + ".tosa", {"--accelerator-config=ethos-u85-256", "--verify"})),
        "bit-exact");
    ++checked;
  }
  CHECK(checked >= 4);
}

/// The samples of a float fixture, as f32[24, 1, 5, 7].
npy_array samples_of(std::string const& name) {
  std::vector<npz_member> const all = value_or_refuse(read_npz(test::read("tests/models/float/" + name + ".npz")));
  return value_or_refuse(read_npy(std::ranges::find(all, "x", &npz_member::name)->npy));
}

TEST_CASE_FIXTURE(workplace, "a float model is quantised and compiled in one command") {
  std::string const model = model_path("float/lstm_state_io");
  check_refused(compiling(model), "npuc " + model + " --calibration samples.npy");
  CHECK_FALSE(exists(path / "out"));

  std::string const samples = put("x.npy", write_npy(samples_of("lstm_state_io")));
  std::string const summary = succeed(compiling(model, {"--calibration", samples, "--activations=int16", "--verify"}));
  for (auto const* const part : {"from 24 samples", "LSTM of 6 units and 5 steps", "state_1:0' is int16", "% RMS",
                                 "Costs most   the LSTM", "On the CPU   0 of", "bit-exact"})
    check_has(summary, part);
  succeed({"quantize", "--calibration", samples, model, "--activations=int16", "--output", path / "q.tflite"});
  CHECK(test::read(path / "q.tflite") == test::read(path / "out/lstm_state_io_int16.tflite"));
}

TEST_CASE_FIXTURE(workplace, "samples give the same model however they are saved, or a message that names them") {
  auto const quantising = [&](std::string const& samples) -> arguments {
    return {"quantize", model_path("float/gru_while"), "--calibration", samples, "--output", path / "q.tflite"};
  };
  auto const quantised = [&](std::string const& samples) {
    succeed(quantising(samples));
    return test::read(path / "q.tflite");
  };
  bytes const expected = quantised("tests/models/float/gru_while.npz");
  npy_array array = samples_of("gru_while");
  array.shape = {24, 5, 7};
  CHECK(quantised(put("no batch.npy", write_npy(array))) == expected);

  npy_array doubles{element_type::i64, array.shape};
  for (std::size_t at = 0; at < array.data.size(); at += 4)
    append(doubles.data, bytes_of(std::span<double const>(std::array{double{load<float>(&array.data[at])}})));
  bytes file = write_npy(doubles);
  std::ranges::search(file, std::string_view("<i8")).begin()[1] = 'f';
  CHECK(quantised(put("doubles.npy", file)) == expected);

  array.shape = {24, 7, 5};
  check_refused(quantising(put("turned.npy", write_npy(array))), "turned.npy': the array is [24, 7, 5], but the input");
  array.shape = {24, 5, 7};
  std::fill_n(&array.data[std::size_t{4} * 35 * 3], 4, 0xff);
  check_refused(quantising(put("nan.npy", write_npy(array))), "sample 3 for the input 'serving_default_x:0' holds NaN");
  check_refused({"quantize", model_path("npu_residual_cnn_i8"), "--calibration", path / "no batch.npy"},
                "FLOAT32 inputs");
  check_refused({"quantize", model_path("float/gru_while"), "--calibration", path / "doubles.npy", "--output",
                 path / "doubles.npy"},
                "would overwrite the input");
  CHECK(test::read(path / "q.tflite") == expected);
}

}  // namespace
}  // namespace npuc::cli
