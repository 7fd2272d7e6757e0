// `npuc verify`.
#pragma once

#include "tests/cli/workplace.hpp"

namespace npuc::cli::as_user {

/// The bytes of a constant operand of an operator, within the file.
inline std::span<std::uint8_t> operand(bytes& data, std::size_t op, std::size_t slot) {
  tflite::file const file = tfl::front_end::read(data);
  tflite::subgraph const& main = file.subgraphs.front();
  byte_view const view = file.buffers[main.tensors[main.operations[op].inputs[slot]].buffer];
  return std::span(data).subspan(view.data() - data.data(), view.size());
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

}  // namespace npuc::cli::as_user
