// Builds a graph through the API, compiles it, and runs the result on the simulator.
#include <npuc/prebuilt/api.hpp>
#include <npuc/prebuilt/simulator.hpp>
#include <npuc/targets/ethosu/sim/machine.hpp>

#include <iostream>

namespace {

using namespace npuc;

/// A dense layer with a ReLU, whose results add up from one invocation to the next.
model running_total() {
  using enum element_type;
  model ir;
  builder b(ir);
  value const input = b.argument({i8, {1, 3}});
  value const weights = b.constant({i8, {2, 3}}, integers{2, 4, 6, -2, 0, -2});
  value const bias = b.constant({i64, {2}}, integers{10, 0});
  value const halve = nn::scales_constant(b, std::vector(2, nn::multiplier_for(0.5)));
  value const layer = b.add(nn::matmul{.sum = {.output = {.min = 0}}}, {input, weights, bias, halve}, {i8, {1, 2}});
  value const before = b.add(nn::state_read{}, {}, b.type(layer));
  value const total = b.add(nn::binary{.kind = nn::arithmetic::add}, {before, layer}, b.type(layer));
  nn::write_back(b, before, total);
  b.yield({total});
  return ir;
}

void compile_and_run() {
  compiled_model const compiled =
      value_or_refuse(tfl::compile_graph<toolchain>(running_total(), {.target = "ethos-u85-256"}));
  tflite::file const file = value_or_refuse(tflite::read_file(compiled.file));
  ethosu::sim::machine device(file, {}, ethosu::sim::load_stock_stream);
  ensure(device.invoke(std::array{bytes{1, 2, 3}})[0] == bytes{19, 0}, "(2 + 8 + 18 + 10) / 2, and a ReLU of -4");
  ensure(device.invoke(std::array{bytes{1, 0, 0}})[0] == bytes{25, 0}, "(2 + 10) / 2 is added");
}

}  // namespace

int main() {
  npuc::result<void> const outcome = npuc::attempt(compile_and_run);
  std::cout << (outcome ? "the graph runs" : outcome.error().message) << '\n';
  return outcome ? 0 : 1;
}
