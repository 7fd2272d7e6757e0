// The three steps of an NNAPI driver: say what is supported, prepare a model, and execute it, here on the simulator.
// A real driver gives `convert` a policy for its own structs in place of `hal_1_3`.
#include <npuc/nnapi.hpp>
#include <npuc/prebuilt/api.hpp>
#include <npuc/prebuilt/simulator.hpp>
#include <npuc/targets/ethosu/sim/machine.hpp>

#include <iostream>

namespace {

using namespace npuc;
using enum nnapi::operand_code;
using enum nnapi::operand_lifetime;

/// A quantised layer with a RELU, and perhaps an ELU in float after it. No result states its shape.
nnapi::plain_model network(bool with_elu) {
  nnapi::plain_model model;
  std::uint32_t const input = model.add({tensor_quant8_asymm_signed, {1, 3}, 0.5F, 0, subgraph_input});
  std::uint32_t const weights =
      model.add({tensor_quant8_asymm_signed, {2, 3}, 0.25F}, std::vector<std::int8_t>{4, 8, -4, -4, 0, 2});
  std::uint32_t const bias = model.add({tensor_int32, {2}, 0.125F}, std::vector{8, 0});
  std::uint32_t const layer =
      model.add({tensor_quant8_asymm_signed, {}, 0.5F, 0, with_elu ? temporary_variable : subgraph_output});
  model.operations.push_back(
      {nnapi::operation_code("FULLY_CONNECTED"), {input, weights, bias, model.add_int32(1)}, {layer}});
  if (!with_elu) return model;

  std::uint32_t const reals = model.add({tensor_float32});
  std::uint32_t const output = model.add({.type = tensor_float32, .lifetime = subgraph_output});
  model.operations.push_back({nnapi::operation_code("DEQUANTIZE"), {layer}, {reals}});
  model.operations.push_back({nnapi::operation_code("ELU"), {reals, model.add_float32(0.1F)}, {output}});
  return model;
}

void drive() {
  options const settings{.target = "ethos-u65-256"};

  // 1. getSupportedOperations: the runtime shows the whole model.
  nnapi::converted_model const whole = value_or_refuse(nnapi::convert<nnapi::hal_1_3>(network(true)));
  auto const answers = value_or_refuse(nnapi::supported_operations<toolchain>(whole, settings));
  for (nnapi::operation_status const& answer : answers)
    std::cout << answer.name << ": " << answer.obstacle.value_or("supported") << '\n';
  ensure(answers[0].is_supported() && !answers[1].is_supported() && !answers[2].is_supported(), "floats stay behind");

  // 2. prepareModel: the runtime hands over the part that is supported, as a model of its own.
  nnapi::converted_model const part = value_or_refuse(nnapi::convert<nnapi::hal_1_3>(network(false)));
  compiled_model const prepared = value_or_refuse(nnapi::prepare<toolchain>(part, settings));

  // 3. execute: the bytes of each input go in, and those of each output come back.
  tflite::file const file = value_or_refuse(tflite::read_file(prepared.file));
  ethosu::sim::machine device(file, {}, ethosu::sim::load_stock_stream);
  std::vector<bytes> const outputs = device.invoke(std::array{bytes{6, 4, 2}});
  std::cout << fmt::format("output of shape [{}]: {}\n", fmt::join(part.output_types()[0].shape, ", "),
                           fmt::join(outputs[0], " "));
  ensure(outputs[0] == bytes{14, 0}, "the reals (3, 2, 1) give (7, 0)");
}

}  // namespace

int main() {
  result<void> const driven = attempt(drive);
  if (!driven) std::cerr << driven.error().message << '\n';
  return driven ? 0 : 1;
}
