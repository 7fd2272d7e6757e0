// What the command says about a compiled model on the screen.
#pragma once

#include <npuc/verify/measure.hpp>

#include <cmath>
#include <string>
#include <vector>

namespace npuc::cli {

struct report {
  accelerator const& npu;
  memory_system system;
  measurement figures;
  std::size_t file_bytes = 0;
  bool is_raw = false;  // then only the constants and the commands of the file go into the firmware
};

inline std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// "2 ADD, 1 MUL"
inline std::string counts_text(std::map<std::string, int> const& counts) {
  std::vector<std::string> each;
  each.reserve(counts.size());
  for (auto const& [name, count] : counts) each.push_back(fmt::format("{} {}", count, name));
  return fmt::format("{}", fmt::join(each, ", "));
}

inline std::string row(std::string_view label, std::string_view text) { return fmt::format("{:<13}{}\n", label, text); }

inline std::string summary_text(report const& of) {
  measurement const& figures = of.figures;
  auto const size = [](std::int64_t count) { return fmt::format("{:.2f} KiB", static_cast<double>(count) / 1024); };
  std::string text = row("Accelerator", fmt::format("{} at {:g} MHz", of.npu.target.name, of.system.clock_hz / 1e6));
  text += row("System", fmt::format("{}, {}", of.system.system_name, of.system.mode_name));
  text += row("SRAM", size(figures.sram_bytes) + (of.system.has_cache() ? " of cache" : " of arena"));
  if (of.system.has_cache()) text += row("DRAM", size(figures.arena_bytes) + " of arena");
  std::int64_t const flash_bytes =
      of.is_raw ? figures.constant_bytes + figures.stream_bytes : static_cast<std::int64_t>(of.file_bytes);
  text += row("Flash", fmt::format("{}: {} of constants, {} of commands", size(flash_bytes),
                                   size(figures.constant_bytes), size(figures.stream_bytes)));
  if (!figures.streams)
    return text + row("NPU time", "unknown: a subgraph uses the NPU, and may run any number of times");
  text += row("NPU time", fmt::format("{:.3f} ms, {:.0f} cycles (estimated)",
                                      1e3 * figures.streams->cycles / of.system.clock_hz, figures.streams->cycles));
  return text +
         row("NPU work", fmt::format("{} and {} in {}", counted(figures.streams->kernel_operations, "operation"),
                                     counted(figures.streams->dmas, "DMA"), counted(figures.npu_islands, "island")));
}

/// How well the allocator did.
inline std::string packing_text(program const& compiled) {
  std::int64_t const gap = compiled.feature_map_bytes - compiled.liveness_bound_bytes;
  return row("Feature maps", fmt::format("{} bytes of the SRAM, {} the liveness bound", compiled.feature_map_bytes,
                                         gap == 0 ? "at" : fmt::format("{} above", gap)));
}

/// Leaves out the plans that gain under half a percent on the line before, but for the fastest.
inline std::string tradeoff_text(std::span<tradeoff_point const> curve, memory_system const& system) {
  if (curve.empty()) return {};
  std::string text = fmt::format("\n{:>12} {:>12} {:>10}\n", "SRAM bytes", "cycles", "ms");
  for (double shown = INFINITY; tradeoff_point const& plan : curve) {
    if (plan.cycles > 0.995 * shown && &plan != &curve.back()) continue;
    shown = plan.cycles;
    text += fmt::format("{:12} {:12.0f} {:10.3f}\n", plan.sram_bytes, plan.cycles, 1e3 * plan.cycles / system.clock_hz);
  }
  return text;
}

inline std::string rest_text(std::size_t unlisted) {
  return unlisted == 0 ? "" : fmt::format("  and {} more; --show-cpu-operations lists them\n", unlisted);
}

/// Operators of one kind with one reason share a line.
inline std::string fallbacks_text(compiled_model const& compiled, std::size_t most_lines) {
  std::vector<std::pair<fallback const*, int>> groups;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> group_of;
  for (fallback const& each : compiled.fallbacks) {
    auto const [entry, is_new] = group_of.try_emplace({each.name, each.reason}, groups.size());
    if (is_new) groups.emplace_back(&each, 0);
    ++groups[entry->second].second;
  }
  std::string text = row(
      "On the CPU", fmt::format("{} of {}", compiled.fallbacks.size(), counted(compiled.source_operators, "operator")));
  std::size_t unlisted = compiled.fallbacks.size();
  for (auto const& [first, count] : std::span(groups).first(std::min(groups.size(), most_lines))) {
    text += fmt::format("  {} (operator {}{}): {}\n", first->name, first->source_operator,
                        count > 1 ? fmt::format(" and {} more", count - 1) : "", first->reason);
    unlisted -= count;
  }
  return text + rest_text(unlisted);
}

inline std::string notes_text(std::span<std::string const> notes, std::size_t most_lines) {
  if (notes.empty()) return {};
  std::span const listed = notes.first(std::min(notes.size(), most_lines));
  return row("Not exact", counted(std::ssize(notes), "operator")) + fmt::format("  {}\n", fmt::join(listed, "\n  ")) +
         rest_text(notes.size() - listed.size());
}

}  // namespace npuc::cli
