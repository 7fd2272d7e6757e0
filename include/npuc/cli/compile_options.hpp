// From the flags for compiling to the compiler's options.
#pragma once

#include <npuc/base/suggest.hpp>
#include <npuc/cli/system_flags.hpp>

#include <boost/algorithm/string/predicate.hpp>

namespace npuc::cli::detail {

/// As in Vela, case does not matter.
inline std::vector<std::string> operator_names(std::span<std::string const> typed, toolkit const& tools) {
  std::vector<std::string> known(tflite::builtin_names.begin(), tflite::builtin_names.end()), names;
  for (auto const& entry : tools.names_in_files) known.emplace_back(entry.second);
  for (std::string const& name : typed) {
    auto const found = std::ranges::find_if(known, [&](std::string const& each) { return boost::iequals(each, name); });
    if (found == known.end())
      refuse("--ignore-ops names the unknown operator '{}'; {}", name,
             suggestion(name, known, "`npuc ops` lists those that the NPU can run"));
    names.push_back(*found);
  }
  return names;
}

/// Refuses a value that is neither of the two.
inline bool is_second(std::string_view flag, std::string const& typed, std::array<std::string, 2> const& choices) {
  if (std::ranges::count(choices, typed) == 0)
    refuse("{} is '{}'; choose {} or {}", flag, typed, choices[0], choices[1]);
  return typed == choices[1];
}

inline void choose_formats(request const& asked, accelerator const& npu, options& settings) {
  bool const is_raw = is_second("--output-format", asked.output_format, {"tflite", "raw"});
  if (!asked.cop_format.empty() && is_second("--cop-format", asked.cop_format, {"COP1", "COP2"}))
    settings.payload_version = 2;
  if (asked.separate_io_regions && asked.cop_format == "COP1")
    refuse("--separate-io-regions needs COP2, but --cop-format is COP1; leave out one of them");
  if (asked.separate_io_regions && !is_raw)
    refuse("--separate-io-regions needs --output-format raw, since tflite-micro has no such regions");
  if (asked.emit_c && is_raw) refuse("--emit-c writes code for tflite-micro, which cannot run --output-format raw");
  if (is_raw || !asked.cop_format.empty()) require_ethosu(npu);  // the formats are the Ethos-U driver's
  if (is_raw) settings.runtime = asked.separate_io_regions ? runtime_kind::bare_separate_io : runtime_kind::bare;
}

/// `notes` receives what the user should know of the flags.
inline options options_for(toolkit const& tools, request const& asked, accelerator const& npu,
                           std::vector<std::string>& notes) {
  if (!asked.idle_flags.empty())
    notes.push_back(fmt::format("only Vela's own workings depend on {}; npuc ignores {}",
                                fmt::join(asked.idle_flags, ", "), asked.idle_flags.size() == 1 ? "it" : "them"));
  options settings{.target = std::string(npu.target.name)};
  settings.optimise = is_second("--optimise", asked.optimise, {"Performance", "Size"}) ? goal::size : goal::performance;
  settings.system = system_for(asked, npu, &notes);
  settings.ignored_operators = operator_names(asked.ignored_operators, tools);
  choose_formats(asked, npu, settings);
  settings.tolerance = asked.tolerance;
  settings.threads = asked.threads;
  settings.verify_passes = asked.verify_passes;
  settings.trace_tradeoff = asked.tradeoff;
  settings.cpu_tensor_alignment_bytes = asked.cpu_tensor_alignment;
  return settings;
}

}  // namespace npuc::cli::detail
