// `npuc MODEL`: its flags, its files and its refusals.
#pragma once

#include "tests/cli/workplace.hpp"

namespace npuc::cli::as_user {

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

TEST_CASE_FIXTURE(workplace, "--arena-cache-size also counts the tensors that only the CPU can take") {
  constexpr std::int8_t float16 = 1;
  bytes const original = test::read(model_path("mixed_float_ends"));
  tflite::file changed = tfl::front_end::read(original);
  tflite::tensor& result = changed.subgraphs[0].tensors[changed.subgraphs[0].outputs[0]];
  result.type_code = float16;
  result.shape = {50'000};
  std::string const model = put("half.tflite", tflite::write_file(changed));
  check_refused(compiling(model, {"--arena-cache-size", "99000"}), "but the limit is 99000");
  succeed(compiling(model, {"--arena-cache-size", "199000"}));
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

}  // namespace npuc::cli::as_user
