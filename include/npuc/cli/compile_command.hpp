// `npuc MODEL`
#pragma once

#include <npuc/cli/c_source.hpp>
#include <npuc/cli/command_files.hpp>
#include <npuc/cli/compile_options.hpp>
#include <npuc/cli/report.hpp>
#include <npuc/cli/summary_csv.hpp>
#include <npuc/cli/verify_command.hpp>

#include <ostream>

namespace npuc::cli::detail {

/// So that the summary fits one screen.
inline constexpr std::size_t most_fallback_lines = 10, most_note_lines = 3;

/// Returns what there is to say of them.
inline std::string add_c_files(std::vector<output>& outputs, request const& asked, report const& summary,
                               tflite::file const& model, byte_view file) {
  if (asked.c_name.find('/') != std::string::npos)
    refuse("--c-name is '{}'; give a name without a folder, and the folder as --output-dir", asked.c_name);
  std::string const name = asked.c_name.empty() ? std::filesystem::path(asked.original).stem().string() : asked.c_name;
  c_files const made = c_sources(summary, model, file, {name, asked.c_section});
  std::string const stem = std::filesystem::path(asked.output_dir) / (name + "_model");
  outputs.push_back({stem + ".h", {made.header.begin(), made.header.end()}});
  outputs.push_back({stem + ".cc", {made.source.begin(), made.source.end()}});
  std::string text = row("C source", stem + ".h and .cc");
  for (micro_kernel const& each : micro_kernels(model))
    if (each.method.empty()) text += fmt::format("  tflite-micro has no kernel for {}; add your own\n", each.name);
  return text;
}

inline void run_compile(toolkit const& tools, request const& asked, std::ostream& out) {
  accelerator const& npu = tools.named(asked.accelerator);
  std::string dump;
  options const settings = options_for(tools, asked, npu, dump);
  bytes const source = value_or_refuse(read_bytes(asked.original));
  result<compiled_model> outcome = tools.compile(source, settings);
  out << dump;
  compiled_model compiled = about_file(asked.original, [&] { return value_or_refuse(std::move(outcome)); });

  bool const is_raw = settings.runtime != runtime_kind::interpreter;
  compiled_file const made(
      is_raw ? write_raw(raw_model_of(compiled, tools.read(compiled.file))) : std::move(compiled.file), tools);
  tflite::file const original = tools.read(source), &model = made.model;
  report const summary{npu, compiled.system, measure(model, npu, compiled.system), made.data.size()};
  std::string text = summary_text(summary) + packing_text(compiled.program);
  text += fallbacks_text(compiled, asked.show_cpu_operations ? SIZE_MAX : most_fallback_lines);
  text += notes_text(compiled.notes, asked.show_cpu_operations ? SIZE_MAX : most_note_lines);
  if (asked.verify)
    text += check_agreement(tools, original, model, {.tolerance = compiled.notes.empty() ? 0 : asked.tolerance});

  text += tradeoff_text(compiled.tradeoff, compiled.system);

  std::filesystem::path const folder = asked.output_dir;
  std::string const name = std::filesystem::path(asked.original).stem().string();
  std::string const system = boost::replace_all_copy(compiled.system.system_name, "/", "_");
  std::string const csv = summary_csv(summary, name, original);
  std::vector<output> outputs{{folder / fmt::format("{}_summary_{}.csv", name, system), {csv.begin(), csv.end()}}};
  if (asked.emit_c) text += add_c_files(outputs, asked, summary, model, made.data);
  outputs.push_back({folder / (name + (is_raw ? "_vela.npz" : "_vela.tflite")), made.data});
  write_outputs(outputs, asked.configs, asked.original);
  out << text << row("Written", outputs.back().path.string());
}

}  // namespace npuc::cli::detail
