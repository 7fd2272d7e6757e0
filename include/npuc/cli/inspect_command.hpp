// `npuc inspect`
#pragma once

#include <npuc/cli/command_files.hpp>
#include <npuc/cli/report_json.hpp>
#include <npuc/cli/system_flags.hpp>

#include <ostream>

namespace npuc::cli::detail {

inline void print_streams(tflite::file const& model, accelerator const& npu, std::ostream& out) {
  for (std::size_t index = 0; index < model.subgraphs.size(); ++index) {
    tflite::subgraph const& graph = model.subgraphs[index];
    for (std::size_t at = 0; at < graph.operations.size(); ++at)
      if (npu.runs(graph.operations[at]))
        out << fmt::format("Subgraph {}, operator {}:\n{}\n", index, at,
                           npu.device->disassemble(payload_of(model, graph, graph.operations[at])));
  }
}

inline void run_inspect(toolkit const& tools, request asked, std::ostream& out) {
  compiled_file const compiled = read_compiled(asked.compiled, tools);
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
  report const summary{npu, system, measure(compiled.model, npu, system), compiled.data.size(),
                       compiled.wrapped.has_value()};
  std::map<std::string, int> const& on_cpu = summary.figures.cpu_operators;
  out << (asked.json ? file_facts(summary).document()
                     : summary_text(summary) + row("On the CPU", on_cpu.empty() ? "nothing" : counts_text(on_cpu)));
}

}  // namespace npuc::cli::detail
