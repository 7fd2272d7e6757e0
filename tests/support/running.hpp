// Compiles models for any stock variant, and runs them on the evaluator and on the simulator.
#pragma once

#include <npuc/cli/files.hpp>
#include <npuc/conformance/dice.hpp>
#include <npuc/ir/text.hpp>
#include <npuc/prebuilt/simulator.hpp>
#include <npuc/prebuilt/toolchain.hpp>
#include <npuc/targets/ethosu/sim/machine.hpp>
#include <npuc/tflite/compile_graph.hpp>

namespace npuc::test {

inline constexpr int invocations = 3;

/// For each invocation, the bytes of each input or of each output.
using recording = std::vector<std::vector<bytes>>;

inline bytes read(std::filesystem::path const& path) { return value_or_refuse(cli::read_bytes(path)); }

/// The names of a folder's files with this extension, without it, in order.
inline std::vector<std::string> names_in(std::filesystem::path const& folder, std::string_view extension) {
  std::vector<std::string> names;
  for (auto const& entry : std::filesystem::directory_iterator(folder))
    if (entry.path().extension() == extension) names.push_back(entry.path().stem());
  std::ranges::sort(names);
  return names;
}

/// Options that verify every pass. An empty memory mode is the variant's default.
inline options setup(ethosu::npu_config const& npu, std::string memory_mode = {}, goal optimise = goal::performance) {
  return {.target = std::string(npu.name),
          .optimise = optimise,
          .system = value_or_refuse(ethosu::resolve_system(npu, {.memory_mode = std::move(memory_mode)})),
          .verify_passes = true};
}

inline options any_setup(ethosu::npu_config const& npu, dice& roll) {
  constexpr std::array modes{"Shared_Sram", "Sram_Only", "Dedicated_Sram_256KB"};
  char const* const mode = modes[roll.between(0, npu.writes_external_memory ? 2 : 1)];
  return setup(npu, mode, roll.one_in(3) ? goal::size : goal::performance);
}

inline std::string describe(options const& settings) {
  return fmt::format("--accelerator-config {} --memory-mode {} --optimise {}", settings.target,
                     settings.system->mode_name, settings.optimise == goal::size ? "Size" : "Performance");
}

/// What rules need to know of a stock target.
struct stock_target {
  explicit stock_target(options const& settings)
      : description(find_target(targets_of<toolchain>(), settings.target)), tables(description.tables()),
        where{description.config, settings.system.value_or(description.default_system()), settings.optimise} {}

  void legalize(model& ir) const {
    rewrite(ir, graph_id::main, {.rules = tables.source.rules, .context = where, .backwards = true, .checked = true});
  }

  target_description description;
  target_tables tables;
  context where;
};

inline recording seeded_inputs(model const& ir, dice& roll) {
  graph const& main = ir[graph_id::main];
  recording inputs(invocations);
  for (std::vector<bytes>& given : inputs)
    for (value const input : main.arguments)
      given.push_back(pack(main[input].type.element, roll.elements(main[input].type)));
  return inputs;
}

inline recording evaluate(model const& ir, recording const& inputs) {
  graph const& main = ir[graph_id::main];
  evaluator reference(ir);
  recording outputs;
  for (std::vector<bytes> const& given : inputs) {
    std::vector<integers> arguments;
    for (auto data = given.begin(); value const input : main.arguments)
      arguments.push_back(unpack(main[input].type.element, *data++));
    std::vector<integers> const results = reference.invoke(std::move(arguments));
    outputs.emplace_back();
    for (auto values = results.begin(); value const output : main.operands(main.exit))
      outputs.back().push_back(pack(main[output].type.element, *values++));
  }
  return outputs;
}

inline recording simulate(bytes const& compiled, recording const& inputs, ethosu::sim::cpu_kernel on_cpu = {}) {
  tflite::file const file = tfl::front_end::read(compiled);
  ethosu::sim::machine device(file, std::move(on_cpu), ethosu::sim::load_stock_stream);
  recording outputs;
  for (std::vector<bytes> const& given : inputs) outputs.push_back(device.invoke(given));
  return outputs;
}

/// Where two recordings first differ, or nothing.
inline std::string difference(recording const& found, recording const& expected) {
  if (found.size() != expected.size()) return "the numbers of invocations differ";
  for (std::size_t nth = 0; nth < expected.size(); ++nth) {
    if (found[nth].size() != expected[nth].size()) return "the numbers of outputs differ";
    for (std::size_t output = 0; output < expected[nth].size(); ++output)
      if (bytes const& these = found[nth][output]; these != expected[nth][output])
        return fmt::format("invocation {}, output {}, byte {}", nth, output,
                           std::ranges::mismatch(these, expected[nth][output]).in1 - these.begin());
  }
  return {};
}

}  // namespace npuc::test
