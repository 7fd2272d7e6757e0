// The suite `published`. It needs files that are not in the repository, so it runs only with --no-skip.
#pragma once

#include "tests/nnapi/calling.hpp"
#include "tests/nnapi/vectors.hpp"

#include <npuc/prebuilt/cli.hpp>
#include <npuc/verify/measure.hpp>

#include <cstdlib>

namespace npuc::test::android {

inline std::filesystem::path folder_from(char const* variable) {
  char const* const folder = std::getenv(variable);
  REQUIRE_MESSAGE(folder != nullptr, "set ", std::string(variable));
  return folder;
}

TEST_CASE("Android's vectors pass on the host, and on each family where it supports them" *
          doctest::test_suite("published") * doctest::skip()) {
  std::filesystem::path const folder = folder_from("NPUC_NNAPI_VECTORS");
  int cases = 0, simulated = 0;
  for (std::string const& file : names_in(folder, ".json")) {
    for (published_case const& each : published_cases(folder / (file + ".json"))) {
      INFO(each.name);
      CHECK_NOTHROW([&] {
        converted_model const model = converted(each.model);
        CHECK(each.mismatch(on_host(model, {each.inputs})[0]) == "");
        ++cases;
        // Only floats may keep a model from the NPU.
        if (!file.starts_with("quantized_lstm") && std::ranges::count(answers(model), floats_reason) != 0) return;
        for (options const& settings : each_family())
          CHECK_MESSAGE(each.mismatch(on_npu(model, {each.inputs}, settings)[0]) == "", settings.target);
        ++simulated;
      }());
    }
  }
  MESSAGE(cases, " cases, of which ", simulated, " on the simulator");
  CHECK(simulated > 0);
}

TEST_CASE("MLPerf Tiny's models give the outputs and the cycles that they do from .tflite" *
          doctest::test_suite("published") * doctest::skip()) {
  toolkit const tools = toolkit_of<toolchain>();
  for (std::string const name : {"mlperf_kws_int8", "mlperf_resnet8_int8"}) {
    bytes const original = read(folder_from("NPUC_MLPERF_MODELS") / (name + ".tflite"));
    converted_model const model = converted(rebuilt(tfl::front_end::read(original), {.hides_shapes = true}).value());
    dice roll(5);
    recording const inputs = seeded_inputs(model.ir, roll);
    for (options const& settings : each_family()) {
      auto const cycles = [&](bytes const& file) {
        return measure(tfl::front_end::read(file), tools.named(settings.target), *settings.system)
            .streams.value()
            .cycles;
      };
      bytes const theirs = value_or_refuse(compile<toolchain>(original, settings)).file;
      bytes const ours = value_or_refuse(nnapi::prepare<toolchain>(model, settings)).file;
      MESSAGE(name, " on ", settings.target, ": ", cycles(ours), " cycles");
      CHECK(cycles(ours) == cycles(theirs));
      CHECK(difference(simulate(ours, inputs), simulate(theirs, inputs)) == "");
    }
  }
}

}  // namespace npuc::test::android
