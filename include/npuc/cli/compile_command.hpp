// `npuc MODEL`
#pragma once

#include <npuc/cli/c_source.hpp>
#include <npuc/cli/command_files.hpp>
#include <npuc/cli/compile_options.hpp>
#include <npuc/cli/inspect_command.hpp>
#include <npuc/cli/listings.hpp>
#include <npuc/cli/operator_list.hpp>
#include <npuc/cli/pass_watch.hpp>
#include <npuc/cli/quantize_command.hpp>
#include <npuc/cli/report_page.hpp>
#include <npuc/cli/summary_csv.hpp>
#include <npuc/cli/symmetric_weights.hpp>
#include <npuc/cli/verify_command.hpp>

#include <ostream>

namespace npuc::cli::detail {

/// So that the summary fits one screen.
inline constexpr std::size_t most_fallback_lines = 10, most_note_lines = 3;

/// OUTPUT_DIR/NAME, with this ending.
inline std::filesystem::path output_path(request const& asked, std::string const& ending) {
  return std::filesystem::path(asked.output_dir) / (model_name(asked) + boost::replace_all_copy(ending, "/", "_"));
}

/// Returns what there is to say of them.
inline std::string add_c_files(std::vector<output>& outputs, request const& asked, report const& summary,
                               tflite::file const& model, byte_view file) {
  if (asked.c_name.find('/') != std::string::npos)
    refuse("--c-name is '{}'; give a name without a folder, and the folder as --output-dir", asked.c_name);
  std::string const name = asked.c_name.empty() ? model_name(asked) : asked.c_name;
  c_files const made = c_sources(summary, model, file, {name, asked.c_section, asked.cpu_tensor_alignment});
  std::string const stem = std::filesystem::path(asked.output_dir) / (name + "_model");
  outputs.push_back(text_file(stem + ".h", made.header));
  outputs.push_back(text_file(stem + ".cc", made.source));
  std::string text = row("C source", stem + ".h and .cc");
  for (micro_kernel const& each : micro_kernels(model))
    if (each.method.empty()) text += fmt::format("  tflite-micro has no kernel for {}; add your own\n", each.name);
  return text;
}

/// What is to be compiled: the file as it is, or quantised if there are samples.
inline quantised_file read_source(toolkit const& tools, request const& asked, std::ostream& err) {
  bytes source = value_or_refuse(read_bytes(asked.original));
  if (!asked.calibration.empty()) return quantize_file(tools, asked, source, err);
  if (asked.force_symmetric_weights)
    force_symmetric_weights(source, about_file(asked.original, [&] { return tools.read(source); }));
  return {std::move(source)};
}

/// The compiler plans only tensors that it can represent. The runtime puts the others in the arena too.
inline void require_within_limit(report const& summary) {
  if (std::int64_t const limit = summary.system.sram_limit_bytes.value_or(INT64_MAX);
      summary.figures.sram_bytes > limit)
    refuse("with the tensors that only the CPU can take, the model needs {} bytes of SRAM, but the limit is {}; raise "
           "--arena-cache-size, or the memory mode's arena_cache_size",
           summary.figures.sram_bytes, limit);
}

/// Tracing the curve searches more widely, and so may find another plan. A report must not change what it is about.
inline std::vector<tradeoff_point> trace_apart(toolkit const& tools, byte_view source, options settings) {
  settings.trace_tradeoff = true;
  settings.verify_passes = false;
  settings.after_pass = nullptr;
  settings.around_pass = nullptr;
  return value_or_refuse(tools.compile(source, settings)).tradeoff;
}

inline std::string compilation_text(request const& asked, report const& summary, compiled_model const& compiled) {
  return summary_text(summary) + packing_text(compiled.program) +
         fallbacks_text(compiled, asked.show_cpu_operations ? SIZE_MAX : most_fallback_lines) +
         notes_text(compiled.notes, asked.show_cpu_operations ? SIZE_MAX : most_note_lines);
}

inline void print_listings(request const& asked, report const& summary, tflite::file const& model, profile const& seen,
                           std::ostream& out) {
  if (asked.lists_system) out << system_text(summary.system);
  if (asked.lists_interface) out << interface_text(model);
  if (asked.lists_commands) print_streams(model, summary.npu, out);
  if (asked.lists_layers) out << layers_text(seen);
}

inline std::string facts_text(request const& asked, report const& summary, compiled_model const& compiled,
                              profile const& seen) {
  json_object facts = file_facts(summary);
  facts.add("model", model_name(asked)).add("version", version).add("verified", asked.verify);
  add_compiler_facts(facts, summary, compiled, seen);
  return facts.document();
}

/// With --json, `out` receives nothing else, and what else was asked for goes to `err`.
inline void compile_model(toolkit const& tools, request const& asked, std::ostream& out, std::ostream& err) {
  std::ostream& aside = asked.json ? err : out;
  accelerator const& npu = tools.named(asked.accelerator);
  std::vector<std::string> notes;
  options settings = options_for(tools, asked, npu, notes);
  pass_watch watch(asked, npu, settings);
  auto const [source, quantising] = read_source(tools, asked, err);
  tflite::file const original = about_file(asked.original, [&] { return tools.read(source); });
  require_integers(original, asked.original);
  result<compiled_model> outcome = tools.compile(source, settings);
  aside << (asked.timing ? watch.timing_text() : "") << watch.dump;
  compiled_model compiled = about_file(asked.original, [&] { return value_or_refuse(std::move(outcome)); });

  bool const is_raw = settings.runtime != runtime_kind::interpreter;
  compiled_file made(is_raw ? write_raw(raw_model_of(compiled, tools.read(compiled.file))) : std::move(compiled.file),
                     tools);
  tflite::file const& model = made.model;
  name_layers(watch.profile, original.subgraphs.front());
  report const summary{npu, *settings.system, measure(model, npu, compiled.system), made.data.size(), is_raw};
  about_file(asked.original, [&] { require_within_limit(summary); });
  aside << (asked.json ? quantising : "");
  std::string text = quantising + compilation_text(asked, summary, compiled), facts;
  if (asked.verify)
    text += check_agreement(tools, original, model, {.tolerance = compiled.notes.empty() ? 0 : asked.tolerance});
  text += tradeoff_text(compiled.tradeoff, compiled.system);
  if (asked.json || !asked.report.empty()) {
    if (!asked.tradeoff) compiled.tradeoff = trace_apart(tools, source, settings);
    facts = facts_text(asked, summary, compiled, watch.profile);
  }

  std::vector<output> outputs{text_file(output_path(asked, "_summary_" + compiled.system.system_name + ".csv"),
                                        summary_csv(summary, model_name(asked), original))};
  if (asked.lists_layers)
    outputs.push_back(text_file(output_path(asked, "_per-layer.csv"), layers_csv(summary, watch.profile)));
  for (auto const& [pass, drawing] : watch.drawings) {
    outputs.push_back(text_file(output_path(asked, "_after_" + pass + ".dot"), drawing));
    text += row("Graphviz", outputs.back().path.string());
  }
  if (!asked.calibration.empty()) outputs.push_back({output_path(asked, quantised_suffix(asked)), source});
  if (asked.emit_c) text += add_c_files(outputs, asked, summary, model, made.data);
  if (!asked.report.empty()) {
    outputs.push_back(text_file(asked.report, report_page(facts)));
    text += row("Report", asked.report);
  }
  outputs.push_back(
      {output_path(asked, is_raw ? "_vela.npz" : "_vela.tflite"), std::move(made.data)});  // `model` still sees it
  write_outputs(outputs, asked);

  print_listings(asked, summary, model, watch.profile, aside);
  for (std::string const& note : notes) aside << row("Note", note);
  out << (asked.json ? facts : text + row("Written", outputs.back().path.string()));
}

inline void run_compile(toolkit const& tools, request const& asked, std::ostream& out, std::ostream& err) {
  if (!asked.list_configs.empty()) {
    out << sections_text(asked.list_configs);
  } else if (asked.supported_ops_report) {
    std::array const page{text_file("SUPPORTED_OPS.md", operator_list(tools, tools.accelerators, true))};
    write_outputs(page, asked);
    out << row("Written", page.front().path.string());
  } else {
    compile_model(tools, asked, out, err);
  }
}

}  // namespace npuc::cli::detail
