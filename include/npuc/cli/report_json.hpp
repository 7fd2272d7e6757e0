// The facts of `inspect --json`, and the fuller ones of `--json` and `--report`. docs/command.md lists the keys.
#pragma once

#include <npuc/cli/ethosu_row.hpp>
#include <npuc/cli/json.hpp>
#include <npuc/cli/profile.hpp>
#include <npuc/cli/report.hpp>

#include <cmath>
#include <functional>
#include <string>

namespace npuc::cli {

/// What a compiled file tells by itself.
inline json_object file_facts(report const& of) {
  measurement const& figures = of.figures;
  stream_figures const streams = figures.streams.value_or(stream_figures{});
  auto const if_known = [&](std::int64_t count) { return figures.streams ? std::optional(count) : std::nullopt; };
  json_object operators, facts;
  for (auto const& [name, count] : figures.cpu_operators) operators.add(name, count);
  facts.add("accelerator", of.npu.target.name)
      .add("system_config", of.system.system_name)
      .add("memory_mode", of.system.mode_name)
      .add("clock_hz", of.system.clock_hz)
      .add("cycles", if_known(std::llround(streams.cycles)))
      .add("sram_bytes", figures.sram_bytes)
      .add("arena_bytes", figures.arena_bytes)
      .add("cache_bytes", figures.cache_bytes)
      .add("constant_bytes", figures.constant_bytes)
      .add("stream_bytes", figures.stream_bytes)
      .add("file_bytes", of.file_bytes)
      .add("external_read_bytes", if_known(streams.external_read_bytes))
      .add("macs", if_known(std::llround(streams.macs)))
      .add("kernel_operations", if_known(streams.kernel_operations))
      .add("dmas", if_known(streams.dmas))
      .add("npu_islands", figures.npu_islands)
      .add("cpu_operators", operators.line());
  return facts;
}

/// What an NPU can do in a cycle, if it is an Ethos-U.
inline std::optional<int> macs_per_cycle(accelerator const& npu) {
  auto const* const row = find_ethosu_row(npu);
  return row != nullptr ? std::optional(row->macs) : std::nullopt;
}

namespace detail {

inline std::string_view name_of_limit(by_bottleneck const& cycles) {
  return names_of(bottleneck{})[index_of(largest_of(cycles))];
}
inline std::optional<int> layer_number(int origin) { return origin >= 0 ? std::optional(origin) : std::nullopt; }

inline json layer_json(layer const& of, std::ptrdiff_t number) {
  json_object made, shares;
  made.add("operator", number).add("kind", of.kind).add("name", of.name).add("result", of.result);
  made.add("runs_on", of.is_on_cpu ? "cpu" : "npu").add("sram_bytes", of.sram_bytes).add("kernels", of.kernels);
  if (of.kernels == 0) return made.line();
  for (std::size_t cause = 0; cause < of.cycles.size(); ++cause)
    shares.add(names_of(bottleneck{})[cause], std::llround(of.cycles[cause]));
  made.add("cycles", std::llround(total_of(of.cycles))).add("limit", name_of_limit(of.cycles));
  return made.add("cycles_by_limit", shares.line())
      .add("macs", std::llround(of.macs))
      .add("fetched_bytes", of.fetched_bytes)
      .line();
}

/// A reason reads "what is wrong; the remedy".
inline json fallback_json(fallback const& of) {
  std::size_t const end = of.reason.find("; ");
  std::string remedy = end != std::string::npos ? of.reason.substr(end + 2) : "";
  if (remedy.empty() || remedy.starts_with("beware"))
    remedy.insert(0, remedy.empty() ? "change the model so that this does not arise"
                                    : "change the model so that this does not arise; ");
  return json_object()
      .add("operator", of.source_operator)
      .add("kind", of.name)
      .add("reason", of.reason.substr(0, end))
      .add("remedy", remedy)
      .line();
}

inline json_object timed(std::string_view key, std::string_view kind, int origin, time_span when) {
  json_object made;
  made.add(key, kind).add("operator", layer_number(origin));
  return std::move(made.add("start", std::llround(when.start)).add("end", std::llround(when.end)));
}

inline json work_json(layer_work const& of) {
  json_object made = timed("kind", names_of(of.kind)[index_of(of.kind)], of.layer, {of.start, of.end});
  if (of.computes()) made.add("limit", name_of_limit(of.added_cycles));
  if (of.kind != work_kind::kernel) made.add("bytes", std::llround(of.moved_bytes));
  return made.line();
}

/// An island with no work of its own, such as the one that keeps variables alive, counts as handing over.
inline double handover_cycles(report const& of, profile const& seen) {
  if (seen.work.empty() || !of.figures.streams) return of.npu.device->handover_cycles * (of.figures.npu_islands - 1);
  double rest = of.figures.streams->cycles;
  for (layer_work const& each : seen.work) rest -= total_of(each.added_cycles);
  return rest;
}

inline json block_json(memory_block const& of) {
  json_object made = timed("role", of.role, of.layer, of.when);
  made.add("area", of.area == memory_area::cache ? "cache" : "arena")
      .add("offset", of.offset)
      .add("bytes", of.size_bytes);
  return (of.type.empty() ? made : made.add("type", of.type)).line();
}

}  // namespace detail

/// Adds what only the compiler knows.
inline void add_compiler_facts(json_object& facts, report const& of, compiled_model const& compiled,
                               profile const& seen) {
  auto const layer_json = [&](layer const& each) { return detail::layer_json(each, &each - seen.layers.data()); };
  auto const turn_json = [](cpu_turn const& each) {
    return detail::timed("kind", "cpu", each.layer, each.when).line();
  };
  auto const point_json = [](tradeoff_point const& each) {
    return json_object().add("sram_bytes", each.sram_bytes).add("cycles", std::llround(each.cycles)).line();
  };
  facts.add("macs_per_cycle", macs_per_cycle(of.npu))
      .add("handover_cycles", std::llround(detail::handover_cycles(of, seen)))
      .add("external_memory", of.system.external.kind == memory_kind::dram ? "DRAM" : "flash")
      .add("sram_limit_bytes", of.system.sram_limit_bytes)
      .add("feature_map_bytes", compiled.program.feature_map_bytes)
      .add("liveness_bound_bytes", compiled.program.liveness_bound_bytes)
      .add("inexact", json_array(compiled.notes, std::identity{}, true))
      .add("fallbacks", json_array(compiled.fallbacks, detail::fallback_json, true))
      .add("layers", json_array(seen.layers, layer_json, true))
      .add("tradeoff", json_array(compiled.tradeoff, point_json, true))
      .add("timeline", json_array(seen.work, detail::work_json, true))
      .add("cpu_turns", json_array(seen.cpu_turns, turn_json, true))
      .add("buffers", json_array(seen.blocks, detail::block_json, true));
}

}  // namespace npuc::cli
