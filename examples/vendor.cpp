// Compiles a model with the vendor's operator for the vendor's NPU, and checks the result on the simulator.
#include "examples/acme.hpp"

#include <npuc/prebuilt/simulator.hpp>
#include <npuc/targets/ethosu/sim/machine.hpp>

#include <iostream>

namespace {

using namespace npuc;

/// One shuffle of two pixels with six channels.
bytes model_with(std::uint8_t groups) {
  tflite::tensor const pixels{
      .type_code = tflite::type_code(element_type::i8), .element = element_type::i8, .shape = {2, 6}, .size_bytes = 12};
  tflite::operation const shuffle{.builtin_code = tflite::custom_builtin_code,
                                  .custom_code = acme::channel_shuffle::custom,
                                  .inputs = {0},
                                  .outputs = {1},
                                  .custom_options = {&groups, 1}};
  tflite::subgraph const main{.tensors = {pixels, pixels}, .inputs = {0}, .outputs = {1}, .operations = {shuffle}};
  return tflite::write_file({.subgraphs = {main}, .buffers = {byte_view{}}});
}

void check_toolchain() {
  options const settings{.target = "acme-npu", .verify_passes = true};
  compiled_model const compiled = value_or_refuse(compile<acme::toolchain>(model_with(2), settings));
  ensure(compiled.system.system_name == "Ethos_U55_Deep_Embedded", "the variant brings its own default system");
  for (auto const& [tensor, offset] : compiled.program.arena_offsets)
    ensure(offset % acme::cache_line_bytes == 0, "the pass gives each tensor its own cache lines");

  tflite::file const file = value_or_refuse(tflite::read_file(compiled.file));
  ethosu::sim::machine device(file, {}, ethosu::sim::load_stock_stream);
  std::vector<bytes> const outputs = device.invoke(std::array{bytes{0, 1, 2, 3, 4, 5, 10, 11, 12, 13, 14, 15}});
  ensure(outputs[0] == bytes{0, 3, 1, 4, 2, 5, 10, 13, 11, 14, 12, 15}, "the NPU shuffles the channels");

  result<compiled_model> const uneven = compile<acme::toolchain>(model_with(4), settings);
  ensure(!uneven && uneven.error().message.ends_with("the groups must divide the channels, but there are 4 for 6"),
         "the constraint explains a refusal");
}

}  // namespace

int main() {
  result<void> const checked = attempt(check_toolchain);
  std::cout << (checked ? "acme-npu shuffles the channels" : checked.error().message) << '\n';
  return checked ? 0 : 1;
}
