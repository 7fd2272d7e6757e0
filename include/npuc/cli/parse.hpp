// The command's flags and help. Those for compiling are spelt as Vela's are.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/cli/request.hpp>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <array>
#include <charconv>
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

inline void add_compile_flags(CLI::App& app, request& into) {
  add_text(app, "MODEL", "", into.original, "A quantised .tflite file")->required();
  add_text(app, "--accelerator-config", "NPU", into.accelerator,
           fmt::format("The NPU (default: {})", into.default_accelerator).c_str());
  add_system_flags(app, into);
  add_text(app, "--optimise", "GOAL", into.optimise, "Performance (the default) or Size");
  add_number(app, "--arena-cache-size", into.arena_cache_size, 0, "The most SRAM to use, in bytes");
  add_text(app, "--output-dir", "FOLDER", into.output_dir, "Where NAME_vela.tflite goes (default: output)");
  add_text(app, "--output-format", "FORMAT", into.output_format, "tflite (the default), or raw for NAME_vela.npz");
  add_text(app, "--cop-format", "FORMAT", into.cop_format, "Of the driver's payload: COP1 (the default) or COP2");
  app.add_flag("--separate-io-regions", into.separate_io_regions,
               "In raw output, put the inputs in region 3 and the outputs in region 4. Implies COP2");
  add_list(app, "--ignore-ops", "OP[,OP...]", into.ignored_operators, "Leave these kinds of operator on the CPU")
      ->allow_extra_args(false)
      ->delimiter(',');
  add_number(app, "--tolerance", into.tolerance, 0, "Let an operator on the NPU be wrong by N steps (default: 0)");
  app.add_flag("--show-cpu-operations", into.show_cpu_operations, "List CPU operators and inexact ones, however many");
  app.add_flag("--verify", into.verify, "Simulate the result, and write it only if it agrees with the original");
  app.add_flag("--tradeoff", into.tradeoff, "Also print the curve of SRAM against cycles");
  CLI::Option* const emit_c = app.add_flag("--emit-c", into.emit_c, "Also write NAME_model.h and NAME_model.cc");
  add_text(app, "--c-name", "NAME", into.c_name, "Names those files and their symbols (default: the model's name)")
      ->needs(emit_c);
  add_text(app, "--c-section", "NAME", into.c_section, "The model's linker section (default: .rodata.NAME_model)")
      ->needs(emit_c);
  app.add_flag("--verify-passes", into.verify_passes, "Check the IR after each pass");
  add_text(app, "--dump-ir", "PASS", into.dump_ir, "Print the IR after this pass");
  app.set_version_flag("--version", fmt::format("npuc {}", version), "Print the version");
}

inline void add_verify_flags(CLI::App& app, request& into) {
  add_text(app, "ORIGINAL", "", into.original, "The .tflite file that was compiled")->required();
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

inline void add_ops_flags(CLI::App& app, request& into) {
  add_text(app, "--accelerator-config", "NPU", into.accelerator, "The NPU (default: all of them)");
  app.add_flag("--markdown", into.markdown, "Print a page of Markdown");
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
    {"ops", "Lists the operators that can run on the NPU, with their constraints", add_ops_flags},
});

inline std::string list_of_commands() {
  std::string text = "Other commands, each with its own --help:";
  for (command const& each : std::span(commands).subspan(1))
    text += fmt::format("\n  npuc {:<10}{}", each.name, each.purpose);
  return text;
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
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend() - (is_named ? 1 : 0)));
  } catch (CLI::CallForHelp const&) {
    return {action::reply, app.help()};
  } catch (CLI::CallForVersion const& call) {
    return {action::reply, fmt::format("{}\n", call.what())};
  } catch (CLI::ParseError const& mistake) {
    refuse("{}; see {} --help", mistake.what(), app.get_name());
  }
  return made;
}

}  // namespace npuc::cli
