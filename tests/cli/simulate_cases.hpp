// `npuc simulate`.
#pragma once

#include "tests/cli/workplace.hpp"

#include <npuc/cli/npy.hpp>

namespace npuc::cli::as_user {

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

}  // namespace npuc::cli::as_user
