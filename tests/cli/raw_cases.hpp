// `--output-format raw`, and the commands that read such files.
#pragma once

#include "tests/cli/workplace.hpp"

#include <npuc/cli/raw_file.hpp>

namespace npuc::cli::as_user {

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

TEST_CASE_FIXTURE(raw_workplace, "the flash of raw output is its constants and commands, without the archive") {
  std::string const summary = compile("npu_residual_cnn_i8", {"--output-format=raw"});
  std::string const compiled = path / "out/npu_residual_cnn_i8_vela.npz";
  raw_model const made = value_or_refuse(read_raw(test::read(compiled)));
  std::string const flash =
      fmt::format("Flash        {:.2f} KiB:", static_cast<double>(made.constants.size() + made.payload.size()) / 1024);
  check_has(summary, flash);
  check_has(succeed({"inspect", compiled}), flash);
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

}  // namespace npuc::cli::as_user
