// What a driver hears and can change: the query's answers, the messages for malformed models, and added converters.
#pragma once

#include "tests/nnapi/calling.hpp"

namespace npuc::test::android {

/// Operands: 0 the image, 1 the filter, 2 the bias, 3 to 6 the scalars, and 7 the result, which 8 is the RELU of.
inline plain_model small_network() {
  plain_model model;
  indices const inputs{model.add({tensor_quant8_asymm, {1, 4, 4, 2}, 0.5F, 3, subgraph_input}),
                       model.add({tensor_quant8_asymm, {3, 2, 2, 2}, 0.25F}, bytes(24, 1)),
                       model.add({tensor_int32, {3}, 0.125F}, std::vector{0, 1, 2}),
                       model.add_int32(2),
                       model.add_int32(1),
                       model.add_int32(1),
                       model.add_int32(0)};
  model.operations.push_back({operation_code("CONV_2D"), inputs, {model.add({tensor_quant8_asymm, {}, 1})}});
  finish(model, "RELU", {7}, {tensor_quant8_asymm, {}, 1});
  return model;
}

inline void give_at_run_time(plain_model& model, std::uint32_t index) {
  model.operands[index].lifetime = subgraph_input;
  model.inputs.push_back(index);
}

TEST_CASE("the query answers for each operation, with the reason for each refusal") {
  using strings = std::vector<std::string>;
  plain_model model = small_network();
  CHECK(answers(converted(model)) == strings{"yes", "yes"});
  CHECK(answers(converted(model), {.ignored_operators = {"RELU"}}) ==
        strings{"yes", "the options name it among the ignored operators"});

  SUBCASE("a shape is inferred even for what is declined") {
    give_at_run_time(model, 1);
    CHECK(answers(converted(model)) == strings{"the weights must be constant, but it is computed at run time", "yes"});
  }
  SUBCASE("a shape that depends on an input stays unknown") {
    give_at_run_time(model, 4);
    CHECK(answers(converted(model)) ==
          strings{"input 4 (stride along the width, operand 4) must be constant, but it is given at run time",
                  "the shape of input 0 (operand 7) must be known, but it is not"});
  }
  SUBCASE("an operation without a converter passes on the shape that it declares") {
    model.operations[0].type = nnapi::first_vendor_code;
    model.operands[7].dimensions = {5};
    CHECK(answers(converted(model)) == strings{"npuc has no converter for it", "yes"});
    CHECK(nnapi::evaluate(converted(model), {}).error().message ==
          "operation 0 (code 10000) cannot be evaluated: npuc has no converter for it");
  }
  SUBCASE("the target's limits apply") {
    model.operands[0].dimensions = {1, 2, 70000, 2};
    CHECK(answers(converted(model)) ==
          strings{"height, width and depth must be at most 65536, but one is 70000", "yes"});
  }
  SUBCASE("so do npuc's") {
    model.operands[0].dimensions = {1, 70000, 70000, 2};
    CHECK(answers(converted(model))[0] == "input 0 (operand 0) must have from 1 byte to under 2 GiB, on at most 8 "
                                          "axes, but its shape is [1, 70000, 70000, 2]");
  }
}

TEST_CASE("an operation that would become millions of operators is declined") {
  plain_model model;
  auto const answer = [&](std::string_view name, indices inputs, std::vector<int> const& scalars) {
    for (int const number : scalars) inputs.push_back(model.add_int32(number));
    inputs.push_back(model.add_bool(false));
    finish(model, name, inputs, {model.operands[0].type, {}, 1});
    return converted(std::exchange(model, {})).operations[0].obstacle.value_or("none");
  };
  CHECK(answer("TRANSPOSE_CONV_2D",
               {model.add({tensor_quant8_asymm, {1, 2, 2, 1}, 1, 0, subgraph_input}),
                model.add({tensor_quant8_asymm, {1, 1, 1, 1}, 1}, bytes{1}),
                model.add({tensor_int32, {1}, 1}, std::vector{0})},
               {0, 0, 0, 0, 9000, 9000, 0}) ==
        "the product of the strides must be at most 4096, but they are 9000 and 9000");
  auto const reals = [&](indices sizes) { return model.add({tensor_float32, std::move(sizes), 0, 0, subgraph_input}); };
  CHECK(answer("GROUPED_CONV_2D", {reals({1, 1, 1, 1 << 24}), reals({1 << 24, 1, 1, 1}), reals({1 << 24})},
               {1, 1, 1, 1 << 24, 0}) == "in float it must have at most 4096 groups, but it has 16777216");
}

/// On integers it changes nothing.
struct floor_of_codes {
  static constexpr std::int32_t code = operation_code("FLOOR");

  template <class Hal> static void convert(nnapi::call<Hal>& op) {
    op.expect_counts({1});
    nnapi::operand const x = op.input(0, {}, {tensor_quant8_asymm});
    op.ir.define(op.output_like(x), op.ir.value_of(x));
  }
};

TEST_CASE("a driver can add a converter") {
  plain_model model = small_network();
  model.operations[1].type = floor_of_codes::code;
  CHECK(answers(converted(model))[1] == "npuc has no converter for it");
  converted_model const made =
      value_or_refuse(nnapi::convert<nnapi::hal_1_3, list<floor_of_codes, nnapi::converters>>(model));
  CHECK(on_npu(made, {{bytes(32, 7)}}, each_family()[0])[0][0] == bytes(27, 4));
}

struct fault {
  std::function<void(plain_model&)> make;
  std::string message;
};

inline void check_faults(plain_model const& sound, std::string const& prefix, std::vector<fault> const& faults) {
  REQUIRE(complaint_about(sound) == "none");
  for (auto const& [make, message] : faults) {
    plain_model model = sound;
    make(model);
    CHECK(complaint_about(model) == prefix + message);
  }
}

TEST_CASE("a malformed model gets a message that names the operation and the operand") {
  using m = plain_model&;
  check_faults(
      small_network(), "operation 0 (CONV_2D): ",
      {{[](m it) { it.operations[0].inputs.pop_back(); },
        "it must have 7 or 8 or 10 or 11 or 13 inputs in HAL 1.3, but it has 6"},
       {[](m it) { it.operations[0].inputs[1] = 99; }, "input 1 (operand 99) does not exist: the model has 9 operands"},
       {[](m it) { it.operations[0].inputs[0] = 8; }, "input 0 (operand 8) is read before any operation writes it"},
       {[](m it) { it.operations[0].outputs[0] = 1; },
        "output 0 (operand 1) cannot be written: its lifetime is CONSTANT_COPY"},
       {[](m it) { it.inputs.clear(); }, "input 0 (operand 0) is not among the model's inputs"},
       {[](m it) { it.operands[1].lifetime = no_value; }, "input 1 (filter, operand 1) must not be omitted"},
       {[](m it) { it.operands[1].data.pop_back(); },
        "input 1 (filter, operand 1) must have 24 bytes of data, but it has 23"},
       {[](m it) { it.operands[1].scale = 0; }, "input 1 (operand 1) must have a positive scale, but it has 0"},
       {[](m it) { it.operands[7].scale = std::nanf(""); },
        "output 0 (operand 7) must have a positive scale, but it has nan"},
       {[](m it) { it.operands[1].dimensions[0] = 0; }, "input 1 (operand 1) is a constant, but its shape is unknown"},
       {[](m it) { it.operands[1].dimensions[0] = UINT32_MAX; },
        "input 1 (filter, operand 1) must have 34359738360 bytes of data, but it has 24"},
       {[](m it) { it.operations[0].inputs[0] = 7; }, "input 0 (operand 7) is read before any operation writes it"},
       {[](m it) { it.operands[1].zero_point = -1; },
        "input 1 (operand 1) must have a zero point from 0 to 255, but it has -1"},
       {[](m it) { it.operands[1].dimensions = {3, 2, 1, 4}; },
        "input 1 (filter, operand 1) must take the input's 2 channels, but its shape is [3, 2, 1, 4]"},
       {[](m it) { it.operands[2].type = tensor_float32; },
        "input 2 (bias, operand 2) must be TENSOR_INT32, but it is TENSOR_FLOAT32"},
       {[](m it) { it.operands[2].scale = 1; },
        "input 2 (bias, operand 2) must have the input's scale times the filter's, which is 0.125, but it has 1"},
       {[](m it) { it.operands[5].data[0] = 0; },
        "input 5 (stride along the height, operand 5) must be at least 1, but it is 0"},
       {[](m it) { it.operands[0].dimensions[1] = 1; },
        "input 0 (operand 0) must hold the 2x2 window once it is padded, but its size is 1x4"},
       {[](m it) { it.operands[7].dimensions = {0, 4, 0, 0}; },
        "output 0 (operand 7) must have the shape [1, 3, 3, 3], but it declares [0, 4, 0, 0]"}});
  check_faults(
      small_network(), "",
      {{[](m it) { it.operands[8].zero_point = 1; },
        "operation 1 (RELU): output 0 (operand 8) must have the scale 1 and the zero point 0, but it has 1 and 1"},
       {[](m it) { it.operations[1].outputs = {7}; }, "operation 1 (RELU): output 0 (operand 7) is written twice"},
       {[](m it) { it.inputs.push_back(0); }, "the model's input 1 (operand 0) is written twice"},
       {[](m it) { it.outputs = {9}; }, "the model's output 0 (operand 9) does not exist: the model has 9 operands"},
       {[](m it) { it.outputs.clear(); }, "the model's list of outputs must not be empty"},
       {[](m it) { it.operations.pop_back(); }, "the model's output 0 (operand 8) is written by no operation"}});

  auto const omit = [](int slot) { return [slot](m it) { it.operands[slot].lifetime = no_value; }; };
  check_faults(
      rebuilt_cell(fixture("litert_lstm_time_major_peephole_projection_layer_norm").file, 2),
      "operation 0 (QUANTIZED_LSTM): ",
      {{[](m it) { it.operations[0].outputs.pop_back(); }, "it must have 3 outputs, but it has 2"},
       {[](m it) { it.operations[0].inputs[19] = it.add({.lifetime = no_value}); },
        "input 19 (cell state, operand 35) must not be omitted"},
       {omit(6),
        tfl::lstm_has_three_gates::text() + ", but the operand for the forget gate's recurrent weights is missing"},
       {omit(12), tfl::lstm_input_gate_is_whole::text() + ", but the operand for the input gate's bias is missing"},
       {omit(11),
        tfl::lstm_peepholes_are_whole::text() + ", but the operand for the output gate's peephole is missing"},
       {omit(16), tfl::lstm_projection_is_whole::text() + ", but the operand for the projection's weights is missing"},
       {omit(22), tfl::lstm_norms_are_whole::text() + ", but the operand for the cell's normalisation is missing"},
       {[](m it) { it.operands[3].dimensions = {7, 13}; },
        "input 3 (cell's input weights, operand 3) must have the shape [13, 7], but it has [7, 13]"},
       {[](m it) { it.operands[24].data = encoded(float32, {-1}); },
        "input 24 (cell clip, operand 24) must not be negative, but it is -1"},
       {[](m it) { it.operands[27].data = encoded(float32, {0}); },
        "input 27 (intermediate scale, operand 27) must be positive, but it is 0"}});
}

}  // namespace npuc::test::android
