// What each command does. Each refuses or succeeds as a whole: files are written last.
#pragma once

#include <npuc/cli/operator_list.hpp>
#include <npuc/cli/report.hpp>
#include <npuc/cli/request.hpp>
#include <npuc/cli/summary_csv.hpp>
#include <npuc/cli/tensor_files.hpp>
#include <npuc/cli/vela_ini.hpp>
#include <npuc/ir/text.hpp>
#include <npuc/targets/ethosu/systems.hpp>
#include <npuc/verify/compare.hpp>

#include <boost/algorithm/string/predicate.hpp>

#include <filesystem>
#include <ostream>

namespace npuc::cli {
namespace detail {

/// So that the summary fits one screen.
inline constexpr std::size_t most_fallback_lines = 10, most_note_lines = 3;

/// Runs `work`, and says of a refusal which file it is about.
auto about_file(std::string_view path, auto const& work) {
  try {
    return work();
  } catch (refusal const& reason) {
    refuse("'{}': {}", path, reason.what());
  }
}

struct model_file : boost::noncopyable {
  model_file(std::string const& path, toolkit const& tools)
      : data(value_or_refuse(read_bytes(path))), model(about_file(path, [&] { return tools.read(data); })) {}
  bytes data;
  tflite::file model;
};

struct output {
  std::filesystem::path path;
  bytes data;
};

/// Writes all or none, and never over one of `sources`.
inline void write_outputs(std::span<output const> outputs, std::vector<std::string> sources, std::string const& model) {
  sources.push_back(model);
  std::error_code ignored;
  for (output const& each : outputs)
    for (std::string const& source : sources)
      if (is_regular_file(each.path, ignored) && equivalent(each.path, source, ignored))
        refuse("the output '{}' would overwrite the input '{}'; choose another place", each.path.string(), source);
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    result<void> const written = write_bytes(outputs[at].path, outputs[at].data);
    if (written) continue;
    for (output const& earlier : outputs.first(at))
      if (is_regular_file(symlink_status(earlier.path, ignored))) remove(earlier.path, ignored);
    refuse("{}", written.error().message);
  }
}

inline memory_system system_for(request const& asked, accelerator const& npu) {
  ethosu::system_request wanted{{}, asked.system_config, asked.memory_mode, asked.arena_cache_size};
  for (std::string const& path : asked.configs)
    std::ranges::move(value_or_refuse(read_config(path)), std::back_inserter(wanted.sections));
  if (asked.configs.empty() && wanted.system_config.empty() && wanted.memory_mode.empty() && !wanted.arena_cache_size)
    return npu.target.default_system();
  return value_or_refuse(resolve_system(npu.config(), wanted));
}

/// Refuses unless the models agree.
inline std::string check_agreement(toolkit const& tools, tflite::file const& original, tflite::file const& compiled,
                                   comparison_options const& settings) {
  comparison const found = value_or_refuse(compare_models(tools, original, compiled, settings));
  if (auto const& wrong = found.difference) {
    tflite::subgraph const& main = original.subgraphs.front();
    auto const name_of = [&](int tensor) { return tflite::printable(main.tensors[tensor].name); };
    std::string layer;
    if (wrong->first_layer) {
      tflite::operation const& op = main.operations[*wrong->first_layer];
      layer = fmt::format(", first at operator {} ({}, '{}')", *wrong->first_layer, tflite::operator_name(op),
                          name_of(op.outputs.front()));
    }
    refuse("the models differ{}: in invocation {}, output {} '{}' has {} of {} wrong, by up to {}", layer,
           wrong->invocation + 1, wrong->output, name_of(main.outputs[wrong->output]), wrong->wrong_values,
           counted(wrong->values, "value"), wrong->largest_steps);
  }
  std::string const verdict = found.unequal_values == 0
                                  ? "bit-exact in simulation:"
                                  : fmt::format("within {} in simulation: unequal are {} of",
                                                counted(settings.max_difference, "step"), found.unequal_values);
  std::string text = row("Verified", fmt::format("{} {} over {}", verdict, counted(found.values, "output value"),
                                                 counted(found.invocations, "invocation")));
  if (settings.tolerance > 0)
    text += row("", fmt::format("against a reference with the approximations of --tolerance {}", settings.tolerance));
  if (found.stand_ins.empty()) return text;
  return text + row("Not checked", counts_text(found.stand_ins) + ": no kernel, so both sides ran the same stand-in");
}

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

/// `dump` receives the IR that was asked for.
inline options options_for(toolkit const& tools, request const& asked, accelerator const& npu, std::string& dump) {
  if (asked.optimise != "Performance" && asked.optimise != "Size")
    refuse("--optimise is '{}'; choose Performance or Size", asked.optimise);
  options settings{.target = std::string(npu.target.name)};
  settings.optimise = asked.optimise == "Size" ? goal::size : goal::performance;
  settings.system = system_for(asked, npu);
  settings.ignored_operators = operator_names(asked.ignored_operators, tools);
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

/// Vela's default, unless the toolchain has no such target.
inline accelerator const& default_accelerator(toolkit const& tools) {
  auto const found =
      std::ranges::find(tools.accelerators, options{}.target, [](accelerator const& each) { return each.target.name; });
  return found != tools.accelerators.end() ? *found : tools.accelerators.at(0);
}

inline void run_compile(toolkit const& tools, request const& asked, std::ostream& out) {
  accelerator const& npu = asked.accelerator.empty() ? default_accelerator(tools) : tools.named(asked.accelerator);
  std::string dump;
  options const settings = options_for(tools, asked, npu, dump);
  bytes const source = value_or_refuse(read_bytes(asked.original));
  result<compiled_model> outcome = tools.compile(source, settings);
  out << dump;
  compiled_model compiled = about_file(asked.original, [&] { return value_or_refuse(std::move(outcome)); });

  tflite::file const original = tools.read(source), model = tools.read(compiled.file);
  report const summary{npu, compiled.system, measure(model, npu, compiled.system), compiled.file.size()};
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
  std::array const outputs{output{folder / fmt::format("{}_summary_{}.csv", name, system), {csv.begin(), csv.end()}},
                           output{folder / (name + "_vela.tflite"), std::move(compiled.file)}};
  write_outputs(outputs, asked.configs, asked.original);
  out << text << row("Written", outputs.back().path.string());
}

inline void run_verify(toolkit const& tools, request const& asked, std::ostream& out) {
  model_file const original(asked.original, tools), compiled(asked.compiled, tools);
  comparison_options settings{static_cast<std::uint64_t>(asked.seed), asked.invocations, asked.tolerance,
                              asked.max_difference};
  if (!asked.inputs.empty()) settings.inputs = read_inputs(asked.inputs, original.model.subgraphs.front());
  out << check_agreement(tools, original.model, compiled.model, settings);
}

inline void run_simulate(toolkit const& tools, request const& asked) {
  model_file const compiled(asked.compiled, tools);
  tflite::subgraph const& main = compiled.model.subgraphs.front();
  if (asked.outputs.size() != main.outputs.size())
    refuse("--output needs one file for each of the model's outputs, so {}, not {}", main.outputs.size(),
           asked.outputs.size());
  tensor_series const results = value_or_refuse(simulate_model(tools, compiled.model, read_inputs(asked.inputs, main)));
  std::vector<output> outputs;
  outputs.reserve(asked.outputs.size());
  for (std::string const& path : asked.outputs)
    outputs.push_back({path, output_file(path, results, main, outputs.size())});
  write_outputs(outputs, asked.inputs, asked.compiled);
}

inline void print_streams(tflite::file const& model, accelerator const& npu, std::ostream& out) {
  for (std::size_t index = 0; index < model.subgraphs.size(); ++index) {
    tflite::subgraph const& graph = model.subgraphs[index];
    for (std::size_t at = 0; at < graph.operations.size(); ++at)
      if (npu.runs(graph.operations[at]))
        out << fmt::format("Subgraph {}, operator {}:\n{}\n", index, at,
                           npu.streams.disassemble(payload_of(model, graph, graph.operations[at]).words));
  }
}

inline void run_inspect(toolkit const& tools, request asked, std::ostream& out) {
  model_file const compiled(asked.compiled, tools);
  accelerator const& npu = accelerator_for(compiled.model, tools);
  if (asked.disassemble) print_streams(compiled.model, npu, out);  // first, so that a broken stream can be looked at
  std::map<std::string, std::string> notes = tflite::read_notes(compiled.model);
  if (asked.system_config.empty()) asked.system_config = notes["system_config"];
  if (asked.memory_mode.empty()) asked.memory_mode = notes["memory_mode"];
  result<memory_system> const found = attempt([&] { return system_for(asked, npu); });
  if (!found && asked.configs.empty() && asked.system_config == notes["system_config"] &&
      asked.memory_mode == notes["memory_mode"])
    refuse("the file was compiled for {} and {}; give the --config file that defines them", asked.system_config,
           asked.memory_mode);
  memory_system const system = value_or_refuse(found);
  report const summary{npu, system, measure(compiled.model, npu, system), compiled.data.size()};
  std::map<std::string, int> const& on_cpu = summary.figures.cpu_operators;
  out << (asked.json ? json_text(summary)
                     : summary_text(summary) + row("On the CPU", on_cpu.empty() ? "nothing" : counts_text(on_cpu)));
}

inline void run_ops(toolkit const& tools, request const& asked, std::ostream& out) {
  std::span<accelerator const> npus = tools.accelerators;
  if (!asked.accelerator.empty()) npus = {&tools.named(asked.accelerator), 1};
  out << operator_list(tools, npus, asked.markdown);
}

}  // namespace detail

template <class Unused>
int run(toolkit const& tools, std::span<char const* const> arguments, std::ostream& out, std::ostream& err) {
  result<void> const outcome = attempt([&] {
    switch (request const asked = parse<Unused>(arguments); asked.action) {
    case action::compile: detail::run_compile(tools, asked, out); break;
    case action::verify: detail::run_verify(tools, asked, out); break;
    case action::simulate: detail::run_simulate(tools, asked); break;
    case action::inspect: detail::run_inspect(tools, asked, out); break;
    case action::ops: detail::run_ops(tools, asked, out); break;
    case action::reply: out << asked.reply; break;
    }
    if (!out.flush()) refuse("cannot write to the standard output");
  });
  if (outcome) return 0;
  std::string line = outcome.error().message;  // a path may hold a line break
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, '?');
  err << "npuc: " << line << '\n';
  return 1;
}

}  // namespace npuc::cli
