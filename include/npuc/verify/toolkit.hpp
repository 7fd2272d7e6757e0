// A toolchain without its types: all that is needed to compile a model, and to read, cost and run the result.
// `toolkit_of`, in describe.hpp, makes one. What takes a toolkit is compiled once, whatever the toolchain.
#pragma once

#include <npuc/framework/compile.hpp>
#include <npuc/targets/ethosu/sim/runner.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/verify/stream_figures.hpp>

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace npuc {

struct stream_reader {
  std::string (*disassemble)(std::span<std::uint32_t const> words);
  /// Adds a stream's figures to `total`.
  void (*estimate)(std::span<std::uint32_t const> words, ethosu::npu_config const&, memory_system const&,
                   stream_figures& total);
};

struct accelerator {
  target_description target;
  stream_reader streams;
  std::unique_ptr<ethosu::sim::stream_runner> (*load)(ethosu::payload const&, std::span<ethosu::sim::region const>,
                                                      ethosu::npu_config const&);

  [[nodiscard]] ethosu::npu_config const& config() const {
    return *std::any_cast<ethosu::npu_config const*>(target.config);
  }
  [[nodiscard]] context default_context() const { return {target.config, target.default_system()}; }
  [[nodiscard]] bool runs(tflite::operation const& op) const {
    return op.builtin_code == tflite::custom_builtin_code && op.custom_code == target.runtime_operator;
  }
};

struct toolkit {
  std::vector<accelerator> accelerators;
  std::map<std::string_view, std::string_view> names_in_files;  // by a source operator's name in the IR
  result<compiled_model> (*compile)(byte_view, options const&);
  tflite::file (*read)(byte_view);
  source_model (*import)(tflite::file const&);

  [[nodiscard]] accelerator const& named(std::string_view name) const {
    std::vector<target_description> targets;
    targets.reserve(accelerators.size());
    for (accelerator const& each : accelerators) targets.push_back(each.target);
    return *std::ranges::find(accelerators, find_target(targets, name).name,
                              [](accelerator const& each) { return each.target.name; });
  }

  [[nodiscard]] bool is_npu_operator(tflite::operation const& op) const {
    return std::ranges::any_of(accelerators, [&](accelerator const& each) { return each.runs(op); });
  }
};

inline ethosu::payload payload_of(tflite::file const& model, tflite::subgraph const& graph,
                                  tflite::operation const& op) {
  if (op.inputs.size() < 4 || std::ranges::count(op.inputs, -1) != 0)
    refuse("an {} operator needs a payload, constants, scratch and fast scratch; compile the model again",
           tflite::operator_name(op));
  return ethosu::parse_payload(model.buffers[graph.tensors[op.inputs.front()].buffer]);
}

/// The first accelerator that has the config word of all the model's payloads.
inline accelerator const& accelerator_for(tflite::file const& compiled, toolkit const& tools) {
  accelerator const* found = nullptr;
  for (tflite::subgraph const& graph : compiled.subgraphs) {
    for (tflite::operation const& op : graph.operations) {
      if (!tools.is_npu_operator(op)) continue;
      std::uint32_t const word = payload_of(compiled, graph, op).config_word;
      auto const match = std::ranges::find_if(tools.accelerators, [&](accelerator const& each) {
        return each.runs(op) && each.config().config_word == word;
      });
      if (match == tools.accelerators.end())
        refuse("the model is compiled for an unknown NPU, with the config word {:#010x}", word);
      if (found != nullptr && found != &*match)
        refuse("the model is compiled for both {} and {}; no system runs it", found->target.name, match->target.name);
      found = &*match;
    }
  }
  if (found == nullptr) refuse("the model is not compiled: it has no NPU operator; give the compiler's output");
  return *found;
}

}  // namespace npuc
