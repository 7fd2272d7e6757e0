// The command's flags and help. Those for compiling are spelt as Vela's are.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/base/suggest.hpp>
#include <npuc/cli/request.hpp>
#include <npuc/cli/vela_flags.hpp>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <limits>

namespace npuc::cli {
namespace detail {

/// As in Vela, the last of a repeated flag wins.
inline CLI::Option* add_text(CLI::App& app, char const* flag, char const* kind, std::string& into, char const* help) {
  return app.add_option(flag, into, help)->type_name(kind)->take_last();
}

inline CLI::Option* add_list(CLI::App& app, char const* flag, char const* kind, std::vector<std::string>& into,
                             char const* help) {
  return app.add_option(flag, into, help)->type_name(kind);
}

inline void add_names(CLI::App& app, char const* flag, char const* kind, std::vector<std::string>& into,
                      char const* help) {
  add_list(app, flag, kind, into, help)->allow_extra_args(false)->delimiter(',');
}

/// CLI11's own conversion would read 0400 as octal.
template <class T> CLI::Option* add_number(CLI::App& app, char const* flag, T& into, int lowest, char const* help) {
  auto const convert = [&into, flag, lowest](CLI::results_t const& values) {
    std::conditional_t<std::is_same_v<T, int>, int, std::int64_t> number = 0;
    std::string const& text = values.back();
    auto const [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (failure != std::errc{} || end != text.data() + text.size() || number < lowest)
      refuse("{} is '{}'; expected a whole number from {} to {}", flag, text, lowest,
             std::numeric_limits<decltype(number)>::max());
    into = number;
    return true;
  };
  return app.add_option(flag, CLI::callback_t(convert), help)->type_name("N")->take_last();
}

inline void add_system_flags(CLI::App& app, request& into) {
  add_list(app, "--config", "FILE", into.configs, "An .ini file as Vela takes it; Arm/vela.ini is built in. Repeatable")
      ->allow_extra_args(false);
  add_text(app, "--system-config", "NAME", into.system_config, "A System_Config section: the clock and the memories");
  add_text(app, "--memory-mode", "NAME", into.memory_mode, "A Memory_Mode section: what lies in which memory");
}

inline void add_debugging_flags(CLI::App& app, request& into) {
  app.option_defaults()->group("For debugging a pass");
  app.add_flag("--verify-passes", into.verify_passes, "Check the IR after each pass");
  add_names(app, "--dump-ir", "PASS[,PASS...]", into.dump_ir, "Print the IR after these passes, or after all");
  add_names(app, "--graphviz", "PASS[,PASS...]", into.graphviz, "Write it as NAME_after_PASS.dot");
  app.add_flag("--timing", into.timing, "Print the time that each pass takes");
}

inline void add_vela_flags(CLI::App& app, request& into) {
  app.option_defaults()->group("As in Vela, whose other flags are accepted with a note");
  add_number(app, "--cpu-tensor-alignment", into.cpu_tensor_alignment, 16,
             "Of the tensors that the CPU sees (default: 16)");
  app.add_flag("--force-symmetric-int-weights", into.force_symmetric_weights, "Set signed weights' zero points to 0");
  app.add_flag("--verbose-config", into.lists_system, "Print the system's settings");
  app.add_flag("--verbose-performance,--verbose-cycle-estimate", into.lists_layers,
               "Print each layer's cycles, and write NAME_per-layer.csv");
  app.add_flag("--verbose-schedule,--verbose-allocation", into.lists_plan, "Print the buffers and the tasks");
  app.add_flag("--verbose-register-command-stream", into.lists_commands, "Print the commands");
  auto const list_all = [&into] {
    into.lists_system = into.lists_layers = into.lists_plan = into.lists_commands = true;
  };
  app.add_flag_callback("--verbose-all", list_all, "Print all of those");
  app.add_flag("--show-subgraph-io-summary", into.lists_interface, "Print the inputs and outputs");
  app.add_flag("--supported-ops-report", into.supported_ops_report, "Only write SUPPORTED_OPS.md, in this folder");
  add_text(app, "--list-configs", "FILE", into.list_configs, "Only print the sections of this .ini file");
  auto const reply = [](char const* text) { return [text] { throw CLI::CallForVersion(text, 0); }; };
  app.add_flag_callback("--list-config-files", reply("Available config files:\nArm/vela.ini"),
                        "Only print the built-in ones");

  app.option_defaults()->group("");  // hidden
  app.add_flag_callback("--api-version", reply("npuc has a C++ API in place of Vela's, with the version of --version"));
  for (std::string_view const flag : idle_flags)
    app.add_flag_callback(std::string(flag), [&into, flag] { into.idle_flags.emplace_back(flag); });
  for (std::string_view const flag : idle_flags_with_values) {
    auto const note = [&into, flag](CLI::results_t const& /*values*/) {
      into.idle_flags.emplace_back(flag);
      return true;
    };
    app.add_option(std::string(flag), CLI::callback_t(note))->take_last();
  }
  app.option_defaults()->group("Options");
}

inline CLI::Option* add_calibration_flags(CLI::App& app, request& into) {
  CLI::Option* const samples = add_list(app, "--calibration", "FILE", into.calibration,
                                        "Samples for a float model: a .npy file for each input, or a .npz");
  add_text(app, "--activations", "TYPE", into.activations, "int8 (the default), or int16 for 16x8")->needs(samples);
  return samples;
}

inline void add_compile_flags(CLI::App& app, request& into) {
  add_text(app, "MODEL", "", into.original, "A .tflite or .tosa file");
  add_text(app, "--accelerator-config", "NPU", into.accelerator,
           fmt::format("The NPU (default: {})", into.default_accelerator).c_str());
  add_system_flags(app, into);
  add_calibration_flags(app, into);
  add_text(app, "--optimise", "GOAL", into.optimise, "Performance (the default) or Size");
  add_number(app, "--arena-cache-size", into.arena_cache_size, 0, "The most SRAM to use, in bytes");
  add_text(app, "--output-dir", "FOLDER", into.output_dir, "Where NAME_vela.tflite goes (default: output)");
  add_text(app, "--output-format", "FORMAT", into.output_format, "tflite (the default), or raw for NAME_vela.npz");
  add_text(app, "--cop-format", "FORMAT", into.cop_format, "Of the driver's payload: COP1 (the default) or COP2");
  app.add_flag("--separate-io-regions", into.separate_io_regions,
               "In raw output, put the inputs in region 3 and the outputs in region 4. Implies COP2");
  add_names(app, "--ignore-ops", "OP[,OP...]", into.ignored_operators, "Leave these kinds of operator on the CPU");
  add_number(app, "--tolerance", into.tolerance, 0, "Let an operator on the NPU be wrong by N steps (default: 0)");
  app.add_flag("--show-cpu-operations", into.show_cpu_operations, "List CPU operators and inexact ones, however many");
  app.add_flag("--verify", into.verify, "Simulate the result, and write it only if it agrees with the original");
  app.add_flag("--tradeoff", into.tradeoff, "Also print the curve of SRAM against cycles");
  CLI::Option* const emit_c = app.add_flag("--emit-c", into.emit_c, "Also write NAME_model.h and NAME_model.cc");
  add_text(app, "--c-name", "NAME", into.c_name, "Names those files and their symbols (default: the model's name)")
      ->needs(emit_c);
  add_text(app, "--c-section", "NAME", into.c_section, "The model's linker section (default: .rodata.NAME_model)")
      ->needs(emit_c);
  add_text(app, "--report", "FILE", into.report, "Also write an HTML page of where the cycles and the bytes go");
  app.add_flag("--json", into.json, "Print the report's facts as JSON, in place of the summary");
  add_number(app, "--threads", into.threads, 1, "For large layers' weights (default: one for each core, up to 4)");
  add_debugging_flags(app, into);
  add_vela_flags(app, into);
  app.set_version_flag("--version", fmt::format("npuc {}", version), "Print the version");
}

inline void add_verify_flags(CLI::App& app, request& into) {
  add_text(app, "ORIGINAL", "", into.original, "The file that was compiled")->required();
  add_text(app, "COMPILED", "", into.compiled, "npuc's output, or Vela's")->required();
  add_number(app, "--seed", into.seed, 0, "Chooses the inputs (default: 0)");
  add_number(app, "--tolerance", into.tolerance, 0, "The --tolerance with which npuc compiled it (default: 0)");
  add_number(app, "--max-difference", into.max_difference, 0, "Accept outputs that are wrong by N steps (default: 0)");
  CLI::Option* const count = add_number(app, "--invocations", into.invocations, 1, "How many to compare (default: 3)");
  add_list(app, "--input", "FILE", into.inputs, "A .npy or raw file for each input, in place of seeded values")
      ->excludes(count);
}

inline void add_simulate_flags(CLI::App& app, request& into) {
  add_text(app, "COMPILED", "", into.compiled, "npuc's output, or Vela's")->required();
  add_list(app, "--input", "FILE", into.inputs, "A .npy or raw file for each input; it may hold several invocations");
  add_list(app, "--output", "FILE", into.outputs, "A file for each output: raw, unless it ends in .npy")->required();
}

inline void add_inspect_flags(CLI::App& app, request& into) {
  add_text(app, "COMPILED", "", into.compiled, "npuc's output, or Vela's")->required();
  add_system_flags(app, into);
  CLI::Option* const json = app.add_flag("--json", into.json, "Print the figures as JSON");
  app.add_flag("--disassemble", into.disassemble, "Print the command streams too")->excludes(json);
}

inline void add_quantize_flags(CLI::App& app, request& into) {
  add_text(app, "FLOAT", "", into.original, "A float or hybrid .tflite file");
  add_calibration_flags(app, into)->required();
  add_list(app, "--output", "FILE", into.outputs, "The file to write (default: NAME_int8.tflite or NAME_int16.tflite)")
      ->allow_extra_args(false);
}

inline void add_ops_flags(CLI::App& app, request& into) {
  add_text(app, "--accelerator-config", "NPU", into.accelerator, "The NPU (default: all of them)");
  app.add_flag("--markdown", into.markdown, "Print a page of Markdown");
}

inline void add_conform_flags(CLI::App& app, request& into) {
  add_list(app, "CASE", "", into.inputs, "A model, or an .ir file with a graph as text");
  add_text(app, "--accelerator-config", "NPU", into.accelerator, "The NPU (default: all of them)");
  add_number(app, "--graphs", into.graphs, 0, "How many seeded graphs to add for each NPU (default: 100)");
  add_number(app, "--seed", into.seed, 0, "That of the first graph (default: 0)");
}

struct command {
  std::string_view name, purpose;
  void (*add_flags)(CLI::App&, request&);
};

/// By `action`.
inline constexpr auto commands = std::to_array<command>({
    {"", "Compiles a quantised model for an Arm Ethos-U NPU", add_compile_flags},
    {"verify", "Checks that a compiled model computes what its original does", add_verify_flags},
    {"simulate", "Runs a compiled model on given inputs", add_simulate_flags},
    {"inspect", "Reports a compiled model's memory, estimated cycles and commands", add_inspect_flags},
    {"quantize", "Makes an integer model of a float one", add_quantize_flags},
    {"ops", "Lists the operators that can run on the NPU, with their constraints", add_ops_flags},
    {"conform", "Tests the operators, passes and targets that this command was built with", add_conform_flags},
});

inline std::string list_of_commands() {
  std::string text = "Other commands, each with its own --help:";
  for (command const& each : std::span(commands).subspan(1))
    text += fmt::format("\n  npuc {:<10}{}", each.name, each.purpose);
  return text;
}

/// As in Vela, a flag may be cut short where only one begins so. Refuses one that is unknown.
inline void spell_out_flags(std::vector<std::string>& arguments, CLI::App const& app) {
  std::vector<std::string> known;
  for (CLI::Option const* const each : app.get_options())
    for (std::string const& name : each->get_lnames()) known.push_back("--" + name);
  for (std::string& argument : arguments) {
    if (argument == "--") return;
    std::string const typed = argument.substr(0, argument.find('='));
    if (!typed.starts_with("--") || std::ranges::count(known, typed) != 0) continue;
    std::vector<std::string> longer = known;
    std::erase_if(longer, [&](std::string const& name) { return !name.starts_with(typed); });
    if (longer.size() > 1) refuse("{} is ambiguous; choose one of {}", typed, fmt::join(longer, ", "));
    if (longer.empty())
      refuse("there is no flag {}; {}", typed, suggestion(typed, known, fmt::format("see {} --help", app.get_name())));
    argument.replace(0, typed.size(), longer.front());
  }
}

/// A first word that names no file may be a slip for a command.
inline void refuse_mistyped_command(std::string const& word) {
  std::vector<std::string> names;
  for (command const& each : std::span(commands).subspan(1)) names.emplace_back(each.name);
  std::error_code ignored;
  if (auto const meant = nearest_name(word, names); meant && !std::filesystem::exists(word, ignored))
    refuse("there is no command or file '{}'; did you mean npuc {}?", word, *meant);
}

}  // namespace detail

template <class Unused> request parse(std::span<char const* const> arguments, std::string_view default_accelerator) {
  using detail::commands;
  auto const* chosen = std::ranges::find(commands, arguments.empty() ? "" : arguments.front(), &detail::command::name);
  if (chosen == commands.end()) chosen = commands.begin();
  bool const is_named = !chosen->name.empty();

  request made{.action = static_cast<action>(chosen - commands.begin()), .default_accelerator = default_accelerator};
  CLI::App app(std::string(chosen->purpose), is_named ? fmt::format("npuc {}", chosen->name) : "npuc");
  chosen->add_flags(app, made);
  if (!is_named) app.footer(detail::list_of_commands());
  std::vector<std::string> words(arguments.begin() + (is_named ? 1 : 0), arguments.end());
  if (!is_named && !words.empty() && !words.front().starts_with('-')) detail::refuse_mistyped_command(words.front());
  detail::spell_out_flags(words, app);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (CLI::CallForHelp const&) {
    return {action::reply, app.help()};
  } catch (CLI::CallForVersion const& call) {
    return {action::reply, fmt::format("{}\n", call.what())};
  } catch (CLI::ParseError const& mistake) {
    refuse("{}; see {} --help", mistake.what(), app.get_name());
  }
  if (made.original.empty() && made.calibration.size() > 1) {  // the list took the model too
    made.original = made.calibration.back();
    made.calibration.pop_back();
  }
  if (made.action == action::quantize && made.original.empty()) refuse("FLOAT is required; see npuc quantize --help");
  if (!is_named && made.original.empty() && made.list_configs.empty() && !made.supported_ops_report)
    refuse("MODEL is required; see npuc --help");
  return made;
}

}  // namespace npuc::cli
