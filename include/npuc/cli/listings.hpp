// What Vela's --verbose-* and --list-* flags show.
#pragma once

#include <npuc/cli/report_json.hpp>
#include <npuc/cli/summary_csv.hpp>
#include <npuc/cli/vela_ini.hpp>

#include <algorithm>
#include <string>

namespace npuc::cli {

/// --list-configs
inline std::string sections_text(std::string const& path) {
  std::string text = fmt::format("Configurations defined in {}:\n", path);
  for (ethosu::config_section const& each : value_or_refuse(read_configs({path})))
    if (each.name != "DEFAULT") text += fmt::format("   {}\n", each.name);
  return text;
}

/// --verbose-config, with the keys of the .ini files.
inline std::string system_text(memory_system const& system) {
  std::string text = fmt::format("System configuration {}:\n", system.system_name);
  auto const add = [&](std::string_view key, auto const& value) { text += fmt::format("   {} = {}\n", key, value); };
  add("core_clock", system.clock_hz);
  for (memory const* const each : {&system.sram, &system.external}) {
    if (each == &system.external && each->kind == memory_kind::sram) break;
    std::string const name(ethosu::name_in_config(each->kind));
    add(name + "_clock_scale", each->clock_scale);
    add(name + "_ports_used", each->ports);
    add(name + "_read_latency", each->read_latency);
    add(name + "_write_latency", each->write_latency);
    add(name + "_max_reads", each->reads_in_flight);
    add(name + "_max_writes", each->writes_in_flight);
  }
  text += fmt::format("Memory mode {}:\n", system.mode_name);
  add("constants", ethosu::name_in_config(system.holding(memory_area::constants).kind));
  add("arena", ethosu::name_in_config(system.holding(memory_area::arena).kind));
  add("arena_cache_size", system.sram_limit_bytes ? fmt::to_string(*system.sram_limit_bytes) : "no limit");
  return text + '\n';
}

/// INT8[1, 4]
inline std::string type_text(tflite::tensor const& of) {
  return fmt::format("{}[{}]", tflite::type_name(of), fmt::join(of.shape, ", "));
}

/// Gives each layer the name and type of its first output, if these are the operators that were compiled.
inline void name_layers(profile& in, tflite::subgraph const& source) {
  if (in.layers.size() != source.operations.size()) return;
  for (auto op = source.operations.begin(); layer & each : in.layers) {
    std::vector<std::int32_t> const& outputs = op++->outputs;
    if (outputs.empty()) continue;
    std::string_view const name = source.tensors[outputs.front()].name;
    each.name = tflite::printable(name.substr(0, name.find(';')));  // the converter lists all that it has fused
    each.result = type_text(source.tensors[outputs.front()]);
  }
}

/// --show-subgraph-io-summary
inline std::string interface_text(tflite::file const& model) {
  std::string text;
  for (int number = 0; tflite::subgraph const& graph : model.subgraphs) {
    text += fmt::format("Subgraph {}:\n", number++);
    for (auto const& [side, indices] : {std::pair("input", &graph.inputs), std::pair("output", &graph.outputs)}) {
      for (std::int32_t const index : *indices) {
        tflite::tensor const& each = graph.tensors[index];
        text += fmt::format("   {:<7}'{}': {}, {}\n", side, tflite::printable(each.name), type_text(each),
                            counted(std::max<std::int64_t>(each.size_bytes, 0), "byte"));
      }
    }
  }
  return text + '\n';
}

/// --verbose-performance
inline std::string layers_text(profile const& of) {
  constexpr std::string_view columns = "{:>5}  {:<28} {:>10} {:<12} {:>12} {:>10}  {}\n";
  std::string text = fmt::format(columns, "#", "Operator", "Cycles", "Limit", "MACs", "SRAM bytes", "Name");
  for (int number = 0; layer const& each : of.layers)
    text += fmt::format(columns, number++, each.kind, std::llround(total_of(each.cycles)),
                        each.is_on_cpu      ? "(CPU)"
                        : of.work.empty()   ? "(no trace)"
                        : each.kernels == 0 ? "(no work)"
                                            : detail::name_of_limit(each.cycles),
                        std::llround(each.macs), each.sram_bytes, each.name);
  return text + '\n';
}

/// NAME_per-layer.csv, with Vela's columns.
inline std::string layers_csv(report const& summary, profile const& of) {
  stream_figures const& streams = summary.figures.streams.value();
  auto const percent = [](double part, double whole) { return whole > 0 ? 100 * part / whole : 0; };
  std::string text;
  for (layer const& each : of.layers) {
    double const cycles = total_of(each.cycles);
    detail::by_kind busy{each.sram_cycles};
    busy[index_of(summary.system.external.kind)] += each.external_cycles;
    detail::csv_record record;
    record.text("Original Operator", each.kind);
    record.text("NNG Operator", each.kind);
    record.text("Target", each.is_on_cpu ? "CPU" : "NPU");
    record.number("Staging Usage", each.sram_bytes);
    record.number("Peak% (Staging)", percent(each.sram_bytes, summary.figures.sram_bytes));
    record.number("Op Cycles", std::round(cycles));
    record.number("Network% (cycles)", percent(cycles, streams.cycles));
    record.number("NPU", std::round(each.busy_cycles));
    for (std::size_t kind = 0; char const* const column : {"SRAM AC", "DRAM AC", "OnFlash AC", "OffFlash AC"})
      record.number(column, std::round(busy[kind++]));
    record.number("MAC Count", each.macs);
    record.number("Network% (MAC)", percent(each.macs, streams.macs));
    record.number("Util% (MAC)", percent(each.macs, cycles * macs_per_cycle(summary.npu).value_or(0)));
    record.text("Name", each.name);
    text += (text.empty() ? record.header() : "") + record.row();
  }
  return text;
}

}  // namespace npuc::cli
