// Fixtures rebuilt as NNAPI models, against the outputs recorded from tflite-micro and LiteRT.
#pragma once

#include "tests/nnapi/calling.hpp"
#include "tests/nnapi/packed_hal.hpp"

#include <set>

namespace npuc::test::android {

TEST_CASE("fixtures rebuilt as NNAPI models give their recorded outputs, however they are phrased") {
  dice roll(1);
  std::set<std::string> operations;
  for_each_expressible_fixture([&](fixture const& original) {
    plain_model const direct = rebuilt(original.file).value();
    CHECK(difference(on_host(converted(direct), {original.inputs[0]}), {original.outputs[0]}) == "");
    plain_model const other = rebuilt(original.file, {roll.one_in(2), roll.one_in(2), true}).value_or(direct);
    options const settings = roll.among(each_family());
    CHECK_MESSAGE(difference(on_npu(converted(other), original.inputs, settings), original.outputs) == "",
                  settings.target);
    for (nnapi::plain_operation const& op : other.operations) operations.insert(nnapi::operation_name(op.type));
  });
  CHECK(operations.size() >= 21);
}

TEST_CASE("an operator in float gives, within a step, what was recorded from its quantised twin") {
  dice roll(2);
  std::set<std::string> operations;
  for_each_expressible_fixture([&](fixture const& original) {
    tflite::subgraph const& main = original.file.subgraphs[0];
    auto const type_of = [&](std::int32_t index) { return tfl::detail::type_of(main.tensors[index]); };
    tensor_type const to = type_of(main.outputs[0]);
    nnapi::operand_code const floats = roll.one_in(3) ? tensor_float16 : tensor_float32;
    std::optional<plain_model> const model = rebuilt(original.file, {roll.one_in(2), roll.one_in(2), true, floats});
    if (!model || main.operations.size() != 1 || size_bytes(to.element) != 1) return;
    std::vector<bytes> inputs;
    for (std::int32_t const index : main.inputs)
      inputs.push_back(
          encoded(floats, reals_of(type_of(index), unpack(type_of(index).element, original.inputs[0][inputs.size()]))));
    converted_model const made = converted(*model);
    auto const is_close = [&](double real, std::int64_t code) {
      double const steps =
          std::clamp<double>(real / to.scale() + to.zero_point(), lowest(to.element), highest(to.element));
      return std::abs(std::round(steps) - static_cast<double>(code)) <= 1;
    };
    CHECK(std::ranges::equal(decoded(floats, on_host(made, {inputs})[0][0]), unpack(to.element, original.outputs[0][0]),
                             is_close));
    CHECK(std::ranges::count(answers(made), floats_reason) == model->operations.size());
    for (nnapi::plain_operation const& op : model->operations) operations.insert(nnapi::operation_name(op.type));
  });
  CHECK(operations.size() >= 20);
}

static_assert(nnapi::hal_policy<nnapi::hal_1_3> && nnapi::hal_policy<packed_hal> && !nnapi::hal_policy<int>);

TEST_CASE("a HAL 1.1 policy with another layout gives the same, and refuses what came later") {
  int runs = 0;
  for (std::string const name :
       {"conv_stride4", "depthwise_thresholds", "dense", "max_pool_stride4", "softmax_rows", "concat_rescaled"}) {
    INFO(name);
    fixture const original(fmt::format("npu_{}_u8", name));
    packed_model const model(rebuilt(original.file, {.states_padding = runs++ % 2 == 0}).value());
    converted_model const made = value_or_refuse(nnapi::convert<packed_hal>(model));
    CHECK(difference(on_npu(made, original.inputs, each_family()[runs % 3]), original.outputs) == "");
  }
  auto const complaint = [](std::string const& name) {
    return nnapi::convert<packed_hal>(packed_model(rebuilt(fixture(name).file).value())).error().message;
  };
  CHECK(complaint("npu_prelu_u8") == "operation 0 (PRELU): HAL 1.1 does not have it");
  CHECK(complaint("npu_depthwise_dilation3_u8") ==
        "operation 0 (DEPTHWISE_CONV_2D): input 8 (operand 8) is BOOL, which HAL 1.1 does not have");
  CHECK(complaint("npu_dense_i8") ==
        "the model's input 0 (operand 0) is TENSOR_QUANT8_ASYMM_SIGNED, which HAL 1.1 does not have");
}

inline std::int64_t largest_error(element_type type, bytes const& found, bytes const& expected) {
  integers const ours = unpack(type, found), theirs = unpack(type, expected);
  REQUIRE(ours.size() == theirs.size());
  return std::transform_reduce(ours.begin(), ours.end(), theirs.begin(), std::int64_t{0}, std::ranges::max,
                               [](std::int64_t a, std::int64_t b) { return std::abs(a - b); });
}

/// The first time step of each invocation in a fixture's trace, which tests/models/trace.py describes.
struct traced_steps {
  recording inputs;  // x, h and c
  std::vector<bytes> outputs;
  std::uint32_t batch = 0;
  bool is_one_step = false;

  traced_steps(std::string const& name, tflite::subgraph const& main) {
    tflite::operation const& lstm = main.operations.at(0);
    bytes const all = read("tests/models/" + name + ".trace");
    byte_view rest = all;
    auto const take = [&](std::int32_t index) {
      tensor_type const type = tfl::detail::type_of(main.tensors[index]);
      integers const whole =
          unpack(type.element, std::exchange(rest, rest.subspan(type.size_bytes())).first(type.size_bytes()));
      window first = dense(type.shape);
      if (type.rank() == 3) first = select(first, lstm.options.get<bool>(3) ? 0 : 1, 0);
      batch = first.axes[0].size;
      integers picked;
      for_each_index(first, [&](std::int64_t at) { picked.push_back(whole[at]); });
      return pack(type.element, picked);
    };
    while (!rest.empty()) {
      inputs.push_back({take(lstm.inputs[0]), take(lstm.inputs[18]), take(lstm.inputs[19])});
      outputs.push_back(take(main.outputs[0]));
      rest = rest.subspan(2 * main.tensors[main.outputs[0]].size_bytes);
    }
    is_one_step = main.tensors[main.outputs[0]].shape.size() == 2;
  }
};

TEST_CASE("QUANTIZED_LSTM follows LiteRT from states that are not zero, with every optional part") {
  std::vector<std::string> const names = names_in("tests/models", ".trace");
  REQUIRE(std::ranges::count(names, "litert_lstm_step_clips") == 1);
  for (int turn = 0; std::string const& name : names) {
    INFO(name);
    fixture const original(name);
    traced_steps const trace(name, original.file.subgraphs[0]);
    converted_model const cell = converted(rebuilt_cell(original.file, trace.batch));
    recording const found = on_host(cell, trace.inputs);
    std::int64_t output_error = 0, cell_error = 0;
    for (std::size_t nth = 0; nth < found.size(); ++nth) {
      CHECK(found[nth][0] == found[nth][2]);
      output_error = std::max(output_error, largest_error(element_type::i8, found[nth][2], trace.outputs[nth]));
      if (trace.is_one_step && nth + 1 < found.size())
        cell_error = std::max(cell_error, largest_error(element_type::i16, found[nth][1], trace.inputs[nth + 1][2]));
    }
    CHECK(output_error <= 1);
    CHECK(cell_error <= 16);

    compiled_model const compiled = value_or_refuse(nnapi::prepare<toolchain>(cell, each_family()[turn++ % 3]));
    CHECK(difference(simulate(compiled.file, trace.inputs), found) == "");
    CHECK(compiled.notes.at(0).starts_with("operation 0 (QUANTIZED_LSTM) has only LiteRT for a reference"));
  }
}

}  // namespace npuc::test::android
