// The NNAPI front end, against outputs recorded from tflite-micro and LiteRT, and arithmetic done here.
// The suite `published` needs files that are not in the repository, so it runs only with --no-skip.
#include "tests/nnapi/packed_hal.hpp"
#include "tests/nnapi/vectors.hpp"
#include "tests/support/fixture.hpp"

#include <npuc/prebuilt/cli.hpp>
#include <npuc/verify/measure.hpp>

#include <doctest/doctest.h>

#include <cstdlib>
#include <set>

namespace npuc::test::android {

using enum nnapi::operand_code;
using enum nnapi::operand_lifetime;
using nnapi::converted_model;
using nnapi::operation_code;
using nnapi::plain_model;

static_assert(nnapi::hal_policy<nnapi::hal_1_3> && nnapi::hal_policy<packed_hal> && !nnapi::hal_policy<int>);

namespace {

converted_model converted(plain_model const& model) { return value_or_refuse(nnapi::convert<nnapi::hal_1_3>(model)); }

std::string complaint_about(plain_model const& model) {
  result<converted_model> const made = nnapi::convert<nnapi::hal_1_3>(model);
  return made ? "none" : made.error().message;
}

recording on_host(converted_model const& model, recording const& inputs) {
  recording outputs;
  for (std::vector<bytes> const& given : inputs) outputs.push_back(value_or_refuse(nnapi::evaluate(model, given)));
  return outputs;
}

recording on_npu(converted_model const& model, recording const& inputs, options const& settings) {
  return simulate(value_or_refuse(nnapi::prepare<toolchain>(model, settings)).file, inputs);
}

/// The default set-up of a U55, a U65 and a U85.
std::array<options, 3> each_family() {
  return {setup(ethosu::u55_rows[2]), setup(ethosu::u55_rows[4]), setup(ethosu::u85_rows[1])};
}

/// For each operation, "yes" or the reason.
std::vector<std::string> answers(converted_model const& model, options const& settings = each_family()[0]) {
  std::vector<std::string> found;
  for (auto const& status : value_or_refuse(nnapi::supported_operations<toolchain>(model, settings)))
    found.push_back(status.obstacle.value_or("yes"));
  return found;
}
constexpr char const* floats_reason = "the NPU has only integers, but it works on floats; quantise the model";

/// Adds an operation whose result, of unknown shape, is one of the model's outputs.
std::uint32_t finish(plain_model& model, std::string_view name, indices inputs, nnapi::plain_operand result) {
  result.lifetime = subgraph_output;
  model.operations.push_back({operation_code(name), std::move(inputs), {model.add(result)}});
  return model.outputs.back();
}

/// Holds the evaluator, and the NPU if it is to support the model, to the one output that is expected.
void check_gives(plain_model const& model, std::vector<std::vector<double>> const& inputs, shape const& sizes,
                 std::vector<double> const& expected, std::span<options const> setups = {}) {
  converted_model const made = converted(model);
  recording given(1);
  for (std::uint32_t const index : model.inputs)
    given[0].push_back(encoded(model.operands[index].type, inputs.at(given[0].size())));
  CHECK(made.output_types().back().shape == sizes);
  recording const outputs = on_host(made, given);
  std::vector<double> const found = decoded(model.operands[model.outputs.back()].type, outputs[0].back());
  auto const is_close = [](double ours, double theirs) { return std::abs(ours - theirs) <= 1e-6; };
  CHECK_MESSAGE(std::ranges::equal(found, expected, is_close), fmt::format("{}", fmt::join(found, ", ")));
  for (options const& settings : setups)
    CHECK_MESSAGE(difference(on_npu(made, given, settings), outputs) == "", settings.target);
}

/// Calls `f` with each fixture that NNAPI can express.
template <class F> void for_each_expressible_fixture(F f) {
  for (std::string const& name : names_in("tests/models", ".io")) {
    if (!name.starts_with("npu_") || name.ends_with("_i16") || name.starts_with("npu_fold_")) continue;
    INFO(name);
    if (fixture const original(name); rebuilt(original.file)) f(original);
  }
}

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

std::int64_t largest_error(element_type type, bytes const& found, bytes const& expected) {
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

TEST_CASE("any explicit padding gives the sums and means of its definition") {
  dice roll(3);
  constexpr std::array names{"CONV_2D", "AVERAGE_POOL_2D", "MAX_POOL_2D", "TRANSPOSE_CONV_2D"};
  for (int turn = 0; turn < 96; ++turn) {
    std::string_view const name = names[turn % names.size()];
    bool const pools = name.ends_with("POOL_2D"), scatters = name.starts_with("TRANSPOSE");
    // By axis: the width, then the height.
    std::array<int, 2> size{}, taps{}, stride{}, before{}, after{}, outputs{};
    for (int const axis : {0, 1}) {
      taps[axis] = roll.between(1, pools ? 9 : 4), stride[axis] = roll.between(1, 4),
      size[axis] = taps[axis] + roll.between(6, 9);
      before[axis] = roll.between(0, pools ? taps[axis] - 1 : 3),
      after[axis] = roll.between(0, pools ? taps[axis] - 1 : 3);
      outputs[axis] = scatters ? (size[axis] - 1) * stride[axis] + taps[axis] - before[axis] - after[axis]
                               : (size[axis] + before[axis] + after[axis] - taps[axis]) / stride[axis] + 1;
    }
    INFO(fmt::format("{}: size {}, taps {}, stride {}, padding {} and {}", name, fmt::join(size, "x"),
                     fmt::join(taps, "x"), fmt::join(stride, "x"), fmt::join(before, "x"), fmt::join(after, "x")));
    constexpr int zero = 5;
    std::vector<double> image(size[0] * size[1]), kernel(taps[0] * taps[1]), expected;
    for (double& x : image) x = pools ? roll.between(0, 127) : zero + roll.between(-2, 2);
    for (double& w : kernel) w = roll.between(-2, 2);
    for (int pixel = 0; pixel < outputs[0] * outputs[1]; ++pixel) {
      double sum = 0, total = 0, most = 0, count = 0;
      for (int tap = 0; tap < std::ssize(kernel); ++tap) {
        auto const source = [&](int axis, int output, int offset) {
          int const spread = output + before[axis] - offset;
          int const at = !scatters                    ? output * stride[axis] + offset - before[axis]
                         : spread % stride[axis] == 0 ? spread / stride[axis]
                                                      : -1;
          return at < size[axis] ? at : -1;
        };
        int const column = source(0, pixel % outputs[0], tap % taps[0]),
                  row = source(1, pixel / outputs[0], tap / taps[0]);
        if (column < 0 || row < 0) continue;
        double const x = image[row * size[0] + column];
        sum += (x - zero) * kernel[tap], total += x, most = std::max(most, x), ++count;
      }
      expected.push_back(!pools ? sum + zero : name == "MAX_POOL_2D" ? most : std::round(total / count));
    }

    plain_model model;
    auto const dimensions = [](std::array<int, 2> of) {
      return indices{1, std::uint32_t(of[1]), std::uint32_t(of[0]), 1};
    };
    indices inputs{model.add({tensor_quant8_asymm_signed, dimensions(size), 1, zero, subgraph_input})};
    if (!pools)
      inputs.insert(inputs.end(),
                    {model.add({tensor_quant8_asymm_signed, dimensions(taps), 1}, encoded(tensor_quant8_symm, kernel)),
                     model.add({tensor_int32, {1}, 1}, std::vector{0})});
    for (int const number : {before[0], after[0], before[1], after[1], stride[0], stride[1]})
      inputs.push_back(model.add_int32(number));
    if (pools) inputs.insert(inputs.end(), {model.add_int32(taps[0]), model.add_int32(taps[1])});
    inputs.insert(inputs.end(), {model.add_int32(0), model.add_bool(false)});
    finish(model, name, inputs, {tensor_quant8_asymm_signed, {}, 1, zero});
    check_gives(model, {image}, {1, outputs[1], outputs[0], 1}, expected, std::array{each_family()[turn % 3]});
  }
}

TEST_CASE("ELU takes any alpha, evaluates, and is not supported") {
  for (auto const& [tensor, scalar, alpha, below] : {std::tuple(tensor_float32, float32, 0.1, -0.0632121),
                                                     {tensor_float32, float32, 10, -6.3212056},
                                                     {tensor_float16, float16, 10, -6.3203125}}) {
    plain_model model;
    finish(model, "ELU",
           {model.add({tensor, {3}, 0, 0, subgraph_input}), model.add({scalar}, encoded(scalar, {alpha}))}, {tensor});
    check_gives(model, {{-1, 0, 2.5}}, {3}, {below, 0, 2.5});
    CHECK(answers(converted(model)) == std::vector<std::string>{floats_reason});
    CHECK(nnapi::prepare<toolchain>(converted(model), {}).error().message ==
          fmt::format("operation 0 (ELU) cannot run on the NPU: {}", floats_reason));
  }
}

TEST_CASE("the operations that no fixture has") {
  plain_model model;
  auto const input = [&](nnapi::operand_code type, indices sizes, float scale = 0, int zero = 0) {
    return model.add({type, std::move(sizes), scale, zero, subgraph_input});
  };
  auto const list = [&](std::vector<int> const& items) {
    return model.add({tensor_int32, {std::uint32_t(items.size())}}, items);
  };
  auto const setups = each_family();

  SUBCASE("LOGICAL_AND broadcasts, and takes any byte but 0 for true") {
    finish(model, "LOGICAL_AND", {input(tensor_bool8, {2, 1}), input(tensor_bool8, {3})}, {tensor_bool8});
    check_gives(model, {{0, 2}, {1, 0, 200}}, {2, 3}, {0, 0, 0, 1, 0, 1}, setups);
  }
  SUBCASE("LOGICAL_OR and LOGICAL_NOT") {
    std::uint32_t const negated = finish(model, "LOGICAL_NOT", {input(tensor_bool8, {2, 1})}, {tensor_bool8});
    finish(model, "LOGICAL_OR", {negated, input(tensor_bool8, {3})}, {tensor_bool8});
    check_gives(model, {{0, 2}, {1, 0, 200}}, {2, 3}, {1, 1, 1, 1, 0, 1}, setups);
  }
  SUBCASE("FILL with the RANK of floats") {
    std::uint32_t const rank = finish(model, "RANK", {input(tensor_float16, {1, 2, 1})}, {int32});
    finish(model, "FILL", {list({2, 2}), rank}, {tensor_int32});
    check_gives(model, {{0, 0}}, {2, 2}, {3, 3, 3, 3}, setups);
  }
  SUBCASE("FILL with a value and dimensions that come at run time") {
    finish(model, "FILL", {input(tensor_int32, {2}), input(int32, {})}, {tensor_int32, {1, 3}});
    check_gives(model, {{1, 3}, {-70000}}, {1, 3}, {-70000, -70000, -70000}, setups);
  }
  SUBCASE("FILL with a float") {
    finish(model, "FILL", {list({2}), model.add_float32(0.5F)}, {tensor_float32});
    check_gives(model, {}, {2}, {0.5, 0.5});
  }
  SUBCASE("QUANTIZE") {
    finish(model, "QUANTIZE", {input(tensor_float32, {4})}, {tensor_quant8_asymm, {}, 0.5F, 10});
    check_gives(model, {{-9, 0.74, 0.76, 500}}, {4}, {0, 11, 12, 255});
  }
  SUBCASE("DEQUANTIZE with a scale for each channel") {
    finish(model, "DEQUANTIZE",
           {model.add({tensor_quant8_symm_per_channel, {2, 2}, 0, 0, subgraph_input, {}, {0.5F, 4}, 0})},
           {tensor_float32});
    check_gives(model, {{1, -3, 2, 5}}, {2, 2}, {0.5, -1.5, 8, 20});
  }
  SUBCASE("MAXIMUM compares reals") {
    finish(model, "MAXIMUM", {input(tensor_quant8_asymm, {2}, 2, 10), input(tensor_quant8_asymm, {2}, 0.5F)},
           {tensor_quant8_asymm, {}, 1, 100});
    check_gives(model, {{15, 12}, {16, 16}}, {2}, {110, 108}, setups);
  }
  SUBCASE("those that keep their input's units, where a step is 1") {
    struct example {
      std::string_view name;
      shape sizes;
      std::vector<double> expected;
    };
    for (auto const& [name, sizes, expected] : {example{"RELU", {2, 2}, {0, 9, 0, 3}},
                                                {"RELU1", {2, 2}, {-1, 1, 0, 1}},
                                                {"RELU6", {2, 2}, {0, 6, 0, 3}},
                                                {"MINIMUM", {2, 2}, {-4, 5, -1, 3}},
                                                {"MAXIMUM", {2, 2}, {-1, 9, 0, 5}},
                                                {"MEAN", {2}, {-2, 6}}}) {
      for (nnapi::operand_code const type : {tensor_quant8_asymm_signed, tensor_float32}) {
        INFO(name);
        model = {};
        indices inputs{input(type, {2, 2}, 1)};
        if (name.ends_with("IMUM")) inputs.push_back(model.add({type, {2}, 1}, encoded(type, {-1, 5})));
        if (name == "MEAN") inputs.insert(inputs.end(), {list({-2}), model.add_int32(0)});
        finish(model, name, inputs, {type, {}, 1});
        check_gives(model, {{-4, 9, 0, 3}}, sizes, expected, std::span(setups).first(type == tensor_float32 ? 0 : 3));
      }
    }
  }
  SUBCASE("RELU1, between SQUEEZE and EXPAND_DIMS") {
    nnapi::plain_operand const result{tensor_quant8_asymm, {}, 0.125F, 100};
    std::uint32_t const flat =
        finish(model, "SQUEEZE", {input(result.type, {1, 3, 1}, result.scale, 100), model.add({.lifetime = no_value})},
               result);
    finish(model, "EXPAND_DIMS", {finish(model, "RELU1", {flat}, result), model.add_int32(-1)}, result);
    check_gives(model, {{0, 103, 200}}, {3, 1}, {92, 103, 108}, setups);
  }
  SUBCASE("SOFTMAX along the first axis") {
    finish(model, "SOFTMAX",
           {input(tensor_quant8_asymm, {2, 3}, 1), model.add_float32(std::log(3.F)), model.add_int32(0)},
           {tensor_quant8_asymm, {}, 0x1p-8F});
    check_gives(model, {{7, 1, 0, 7, 0, 1}}, {2, 3}, {128, 192, 64, 128, 64, 192}, setups);
  }
  SUBCASE("MAX_POOL_2D takes no time over the padding of a vast window") {
    indices inputs{input(tensor_quant8_asymm, {1, 1, 3, 1}, 1)};
    for (int const number : {1, 1, 1, INT32_MAX, INT32_MAX, 0}) inputs.push_back(model.add_int32(number));
    finish(model, "MAX_POOL_2D", inputs, {tensor_quant8_asymm, {}, 1});
    check_gives(model, {{4, 9, 2}}, {1, 1, 3, 1}, {9, 9, 9});
  }
  SUBCASE("CONV_2D of unsigned codes with a signed filter") {
    std::uint32_t const filter = model.add({tensor_quant8_symm_per_channel, {2, 1, 1, 2}, 0, 0, {}, {}, {1, 0.5F}},
                                           std::vector<std::int8_t>{1, -2, 4, 6});
    finish(model, "CONV_2D",
           {input(tensor_quant8_asymm, {1, 1, 1, 2}, 1, 128), filter, model.add({tensor_int32, {2}}, std::vector{1, 2}),
            model.add_int32(2), model.add_int32(1), model.add_int32(1), model.add_int32(0)},
           {tensor_quant8_asymm, {}, 1, 50});
    check_gives(model, {{131, 138}}, {1, 1, 1, 2}, {34, 87}, setups);
  }
}

/// Operands: 0 the image, 1 the filter, 2 the bias, 3 to 6 the scalars, and 7 the result, which 8 is the RELU of.
plain_model small_network() {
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

void give_at_run_time(plain_model& model, std::uint32_t index) {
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

void check_faults(plain_model const& sound, std::string const& prefix, std::vector<fault> const& faults) {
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

/// The operations that no fixture has: those on integers, or those that need floats.
plain_model sundry_operations(bool with_floats) {
  plain_model model;
  nnapi::plain_operand const codes{tensor_quant8_asymm, {}, 0.5F, 9};
  auto const input = [&](nnapi::operand_code type, indices sizes) {
    return model.add({type, std::move(sizes), type == codes.type ? 0.25F : 0, 0, subgraph_input});
  };
  auto const list = [&](int first, int second) { return model.add({tensor_int32, {2}}, std::vector{first, second}); };
  if (with_floats) {
    std::uint32_t const reals = finish(model, "FILL", {list(2, 3), input(float32, {})}, {tensor_float32});
    std::uint32_t const bent = finish(model, "ELU", {reals, model.add_float32(2)}, {tensor_float32});
    finish(model, "DEQUANTIZE", {finish(model, "QUANTIZE", {bent}, codes)}, {tensor_float16});
    return model;
  }
  std::uint32_t const negated = finish(model, "LOGICAL_NOT", {input(tensor_bool8, {2, 1})}, {tensor_bool8});
  finish(model, "LOGICAL_OR", {negated, input(tensor_bool8, {3})}, {tensor_bool8});
  finish(model, "FILL", {list(2, 2), finish(model, "RANK", {negated}, {int32})}, {tensor_int32});
  std::uint32_t made = finish(model, "MAXIMUM", {input(codes.type, {2, 3, 4}), input(codes.type, {4})}, codes);
  made = finish(model, "MEAN", {made, list(0, 1), model.add_int32(1)}, codes);
  made = finish(model, "EXPAND_DIMS", {made, model.add_int32(-1)}, codes);
  finish(model, "RELU6", {finish(model, "SQUEEZE", {made, list(0, 3)}, codes)}, codes);
  return model;
}

void damage(plain_model& model, dice& roll) {
  auto const any = [&](auto& items) -> auto& { return items[roll.wide(0, std::ssize(items) - 1)]; };
  auto const number = [&] {
    constexpr int huge_float = 0x7F000000, infinite_float = 0x7F800000;
    return roll.among(
        std::array{0, 1, 2, 3, 7, -1, -2, 127, 1 << 15, 1 << 30, INT32_MAX, INT32_MIN, huge_float, infinite_float});
  };
  auto const scale = [&] { return roll.among(std::array{0.F, -1.F, 1e-40F, 1e-9F, 1e9F, 3e38F, std::nanf("")}); };
  auto const index = [&] { return roll.wide(0, std::ssize(model.operands)); };
  nnapi::plain_operand& operand = any(model.operands);
  nnapi::plain_operation& operation = any(model.operations);
  switch (roll.between(0, 19)) {
  case 0: operand.type = static_cast<nnapi::operand_code>(roll.between(-1, 16)); break;
  case 1: operand.lifetime = static_cast<nnapi::operand_lifetime>(roll.between(-1, 7)); break;
  case 2: operand.dimensions.resize(roll.between(0, 9), 1); break;
  case 3:
  case 4:
    if (!operand.dimensions.empty()) any(operand.dimensions) = number();
    break;
  case 5:
  case 6: (operand.channel_scales.empty() ? operand.scale : any(operand.channel_scales)) = scale(); break;
  case 7: operand.channel_axis = operand.zero_point = number(); break;
  case 8: operand.data.resize(roll.wide(0, std::ssize(operand.data) + 1)); break;
  case 9: operation.type = roll.between(-1, 102); break;
  case 10: any(operation.inputs) = index(); break;
  case 11: any(roll.one_in(2) ? operation.outputs : model.outputs) = index(); break;
  case 12: operation.inputs.resize(roll.wide(1, std::ssize(operation.inputs) + 1)); break;
  case 13: std::swap(operation, any(model.operations)); break;
  default:
    if (operand.data.size() >= 4) store(&operand.data[4 * roll.wide(0, std::ssize(operand.data) / 4 - 1)], number());
  }
}

bool is_small(graph const& main) {
  return std::ranges::all_of(main.order(), [&](node_id id) {
    node_ref const op(main, id);
    return op.result_count() == 0 || op.result_type().count() <= 1 << 16;
  });
}

/// What has no obstacle must evaluate, and what is said to be supported must compile and give the same.
void check_keeps_its_word(converted_model const& model, dice& roll) {
  options const settings = roll.among(each_family());
  std::vector<std::string> const said = answers(model, settings);
  if (!is_small(model.main()) || !std::ranges::all_of(model.operations, &nnapi::operation_status::is_supported)) return;
  recording const inputs{seeded_inputs(model.ir, roll)[0]};
  recording const outputs = on_host(model, inputs);
  if (std::ranges::count(said, "yes") != std::ssize(said)) return;
  INFO(settings.target);
  // A bias near 2^31 overflows the reference's sum too. The simulator says so.
  if (result<recording> const ran = attempt([&] { return on_npu(model, inputs, settings); }))
    CHECK(difference(ran.value(), outputs) == "");
  else
    CHECK_MESSAGE(ran.error().message.find("an accumulator with its bias") != std::string::npos, ran.error().message);
}

TEST_CASE("a damaged model is refused with the place of the damage, or else it works") {
  char const* const asked = std::getenv("NPUC_DAMAGES");
  int const turns = asked != nullptr ? std::stoi(asked) : 5;
  dice roll(4);
  auto const try_damages = [&](plain_model const& sound, int count) {
    for (int turn = 0; turn < count; ++turn) {
      INFO("turn ", turn);
      plain_model model = sound;
      for (int left = roll.between(1, 3); left > 0; --left) damage(model, roll);
      if (result<converted_model> const made = nnapi::convert<nnapi::hal_1_3>(model))
        CHECK_NOTHROW(check_keeps_its_word(made.value(), roll));
      else
        CHECK_MESSAGE(
            (made.error().message.starts_with("operation") || made.error().message.starts_with("the model's")),
            made.error().message);
    }
  };
  for (bool const with_floats : {false, true}) {
    REQUIRE(complaint_about(sundry_operations(with_floats)) == "none");
    try_damages(sundry_operations(with_floats), 20 * turns);
  }
  for (std::string const& name : names_in("tests/models", ".trace")) {
    INFO(name);
    try_damages(rebuilt_cell(fixture(name).file, 2), turns);
  }
  for_each_expressible_fixture([&](fixture const& original) {
    phrasing const how{roll.one_in(2), roll.one_in(4), true,
                       roll.one_in(4) ? std::optional(tensor_float16) : std::nullopt};
    if (auto const model = rebuilt(original.file, how)) try_damages(*model, turns);
  });
}

std::filesystem::path folder_from(char const* variable) {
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

}  // namespace
}  // namespace npuc::test::android
