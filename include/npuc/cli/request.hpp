// A command line as plain data. `parse` is defined in parse.hpp.
#pragma once

#include <npuc/base/version.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace npuc::cli {

enum class action : std::uint8_t { compile, verify, simulate, inspect, quantize, ops, conform, reply };

struct request {
  cli::action action = action::compile;
  std::string reply;  // the help or the version

  std::string original, compiled;        // paths
  std::string accelerator;               // empty: the default
  std::string_view default_accelerator;  // for the help

  std::vector<std::string> configs;
  std::string system_config, memory_mode;
  std::optional<std::int64_t> arena_cache_size;

  std::string optimise = "Performance";
  std::string output_dir = "output";
  std::string output_format = "tflite", cop_format;
  bool separate_io_regions = false;
  std::vector<std::string> ignored_operators;
  int tolerance = 0, threads = 0;
  bool emit_c = false;
  std::string c_name, c_section;
  std::string report;
  std::vector<std::string> dump_ir, graphviz;  // passes
  bool timing = false;
  int cpu_tensor_alignment = 16;
  bool force_symmetric_weights = false;
  bool lists_system = false, lists_interface = false, lists_layers = false, lists_plan = false, lists_commands = false;
  std::vector<std::string> idle_flags;  // of Vela's, that were given
  // These take the place of a model.
  std::string list_configs;
  bool supported_ops_report = false;
  bool verify = false, verify_passes = false, tradeoff = false, show_cpu_operations = false;

  std::vector<std::string> calibration;
  std::string activations = "int8";

  std::vector<std::string> inputs, outputs;
  std::int64_t seed = 0;
  int invocations = 3, max_difference = 0, graphs = 100;

  bool disassemble = false, json = false, markdown = false;

  [[nodiscard]] std::vector<std::string> files_read() const {
    std::vector all{original, compiled};
    for (auto const* more : {&configs, &calibration, &inputs}) all.insert(all.end(), more->begin(), more->end());
    return all;
  }
};

/// Takes the arguments after the program's name, and refuses those that make no sense.
template <class Unused = void>
request parse(std::span<char const* const> arguments, std::string_view default_accelerator);

}  // namespace npuc::cli
