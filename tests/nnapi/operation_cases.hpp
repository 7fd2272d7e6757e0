// Single operations, against arithmetic done here.
#pragma once

#include "tests/nnapi/calling.hpp"

namespace npuc::test::android {

/// Holds the evaluator, and the NPU if it is to support the model, to the one output that is expected.
inline void check_gives(plain_model const& model, std::vector<std::vector<double>> const& inputs, shape const& sizes,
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

}  // namespace npuc::test::android
