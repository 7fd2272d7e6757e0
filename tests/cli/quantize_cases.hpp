// `npuc quantize` and `--calibration`.
#pragma once

#include "tests/cli/workplace.hpp"

#include <npuc/cli/npy.hpp>
#include <npuc/cli/npz.hpp>

namespace npuc::cli::as_user {

/// The samples of a float fixture, as f32[24, 1, 5, 7].
inline npy_array samples_of(std::string const& name) {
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

}  // namespace npuc::cli::as_user
