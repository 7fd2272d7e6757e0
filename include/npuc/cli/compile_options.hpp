// From the flags for compiling to the compiler's options.
#pragma once

#include <npuc/cli/system_flags.hpp>
#include <npuc/ir/text.hpp>

#include <boost/algorithm/string/predicate.hpp>

namespace npuc::cli::detail {

/// As in Vela, case does not matter.
inline std::vector<std::string> operator_names(std::span<std::string const> typed, toolkit const& tools) {
  std::vector<std::string> known(tflite::builtin_names.begin(), tflite::builtin_names.end()), names;
  for (auto const& entry : tools.names_in_files) known.emplace_back(entry.second);
  for (std::string const& name : typed) {
    auto const found = std::ranges::find_if(known, [&](std::string const& each) { return boost::iequals(each, name); });
    if (found == known.end())
      refuse("--ignore-ops names the unknown operator '{}'; `npuc ops` lists those that the NPU can run", name);
    names.push_back(*found);
  }
  return names;
}

inline void choose_formats(request const& asked, accelerator const& npu, options& settings) {
  bool const is_raw = asked.output_format == "raw";
  if (!is_raw && asked.output_format != "tflite")
    refuse("--output-format is '{}'; choose tflite or raw", asked.output_format);
  if (!asked.cop_format.empty() && asked.cop_format != "COP1" && asked.cop_format != "COP2")
    refuse("--cop-format is '{}'; choose COP1 or COP2", asked.cop_format);
  if (asked.separate_io_regions && asked.cop_format == "COP1")
    refuse("--separate-io-regions needs COP2, but --cop-format is COP1; leave out one of them");
  if (asked.separate_io_regions && !is_raw)
    refuse("--separate-io-regions needs --output-format raw, since tflite-micro has no such regions");
  if (asked.emit_c && is_raw) refuse("--emit-c writes code for tflite-micro, which cannot run --output-format raw");
  if (is_raw || !asked.cop_format.empty()) static_cast<void>(npu.config());  // the formats are the Ethos-U driver's
  if (is_raw) settings.runtime = asked.separate_io_regions ? runtime_kind::bare_separate_io : runtime_kind::bare;
  settings.payload_version = asked.cop_format == "COP2" ? 2 : 1;
}

/// `dump` receives the IR that was asked for.
inline options options_for(toolkit const& tools, request const& asked, accelerator const& npu, std::string& dump) {
  if (asked.optimise != "Performance" && asked.optimise != "Size")
    refuse("--optimise is '{}'; choose Performance or Size", asked.optimise);
  options settings{.target = std::string(npu.target.name)};
  settings.optimise = asked.optimise == "Size" ? goal::size : goal::performance;
  settings.system = system_for(asked, npu);
  settings.ignored_operators = operator_names(asked.ignored_operators, tools);
  choose_formats(asked, npu, settings);
  settings.tolerance = asked.tolerance;
  settings.verify_passes = asked.verify_passes;
  settings.trace_tradeoff = asked.tradeoff;
  if (asked.dump_ir.empty()) return settings;

  std::vector<std::string_view> passes;
  for (target_tables const tables = npu.target.tables(); pass_info const& pass : tables.passes)
    passes.push_back(pass.name);
  if (std::ranges::count(passes, asked.dump_ir) == 0)
    refuse("there is no pass '{}'; choose one of {}", asked.dump_ir, fmt::join(passes, ", "));
  settings.after_pass = [&asked, &dump](std::string_view pass, compilation const& job) {
    if (pass == asked.dump_ir) dump = job.plan.calls.empty() ? to_text(job.model) : to_text(job.plan);
  };
  return settings;
}

}  // namespace npuc::cli::detail
