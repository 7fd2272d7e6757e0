// The summary that Vela writes beside its output, with the same columns in the same units: sizes in KiB, bandwidths in
// GiB/s and times in seconds. A figure that npuc does not estimate is left empty.
#pragma once

#include <npuc/cli/report.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <array>
#include <cctype>

namespace npuc::cli {
namespace detail {

/// By `memory_kind`.
inline constexpr auto memory_columns = std::to_array({"sram", "dram", "on_chip_flash", "off_chip_flash"});
inline constexpr auto memory_titles = std::to_array({"SRAM", "DRAM", "On-chip Flash", "Off-chip Flash"});

class csv_record {
public:
  /// The text stays one cell, and a spreadsheet does not take it for a formula.
  void text(std::string_view column, std::string cell) {
    if (cell.find_first_of("=+-@\t\r") == 0) cell.insert(0, 1, '\'');
    if (cell.find_first_of(",\"\r\n") != std::string::npos)
      cell = fmt::format("\"{}\"", boost::replace_all_copy(cell, "\"", "\"\""));
    columns_.emplace_back(column);
    cells_.push_back(std::move(cell));
  }
  void number(std::string_view column, std::optional<double> value = {}) {
    text(column, value ? fmt::to_string(*value) : "");
  }
  /// A column for each kind of memory.
  void by_memory(std::string_view prefix, std::string_view suffix, std::array<std::optional<double>, 4> values) {
    for (std::size_t kind = 0; kind < values.size(); ++kind)
      number(fmt::format("{}{}{}", prefix, memory_columns[kind], suffix), values[kind]);
  }
  [[nodiscard]] std::string str() const {
    return fmt::format("{}\r\n{}\r\n", fmt::join(columns_, ","), fmt::join(cells_, ","));
  }

private:
  std::vector<std::string> columns_, cells_;
};

/// From ethos-u55-128 to Ethos_U55_128.
inline std::string title_of(std::string_view accelerator) {
  std::string title = boost::replace_all_copy(std::string(accelerator), "-", "_");
  for (std::size_t at = 0; at < title.size(); ++at)
    if (at == 0 || title[at - 1] == '_') title[at] = static_cast<char>(std::toupper(title[at] & 0xFF));
  return title;
}

}  // namespace detail

inline std::string summary_csv(report const& of, std::string const& network, int source_operators) {
  memory_system const& system = of.system;
  measurement const& figures = of.figures;
  stream_figures const& streams = figures.streams.value();
  // Constants in SRAM count as on-chip flash, as they do for Vela.
  std::size_t const constants = index_of(system.constants_external ? system.external.kind : memory_kind::on_chip_flash);
  std::size_t const arena = index_of(system.holding(memory_area::arena).kind);

  std::array<std::optional<double>, 4> bandwidths, used{0, 0, 0, 0};
  auto const bandwidth = [&](memory const& in) {
    return std::ldexp(system.clock_hz * in.clock_scale * in.ports * of.npu.config().beat_bytes, -30);
  };
  bandwidths[index_of(memory_kind::sram)] = bandwidth(system.sram);
  bandwidths[constants] = bandwidth(system.holding(memory_area::constants));
  bandwidths[arena] = bandwidth(system.holding(memory_area::arena));
  *used[index_of(memory_kind::sram)] += std::ldexp(figures.cache_bytes, -10);
  *used[constants] += std::ldexp(figures.constant_bytes + figures.stream_bytes, -10);
  *used[arena] += std::ldexp(figures.arena_bytes, -10);

  detail::csv_record record;
  record.text("experiment", "default");
  record.text("network", network);
  record.text("accelerator_configuration", detail::title_of(of.npu.target.name));
  record.text("system_config", system.system_name);
  record.text("memory_mode", system.mode_name);
  record.number("core_clock", system.clock_hz);
  record.number("arena_cache_size",
                std::ldexp(system.sram_limit_bytes.value_or(std::int64_t{1} << of.npu.config().address_bits), -10));
  record.by_memory("", "_bandwidth", bandwidths);
  record.text("weights_storage_area", detail::memory_titles[constants]);
  record.text("feature_map_storage_area", detail::memory_titles[arena]);
  record.number("inferences_per_second", system.clock_hz / streams.cycles);
  record.number("batch_size", 1);
  record.number("inference_time", streams.cycles / system.clock_hz);
  record.number("passes_before_fusing", source_operators);
  record.number("passes_after_fusing", streams.kernel_operations);
  record.by_memory("", "_memory_used", used);
  record.number("total_original_weights");
  record.number("total_npu_encoded_weights");
  for (auto const* const memory : detail::memory_columns)
    for (auto const* const what : {"feature_map_read", "feature_map_write", "weight_read", "weight_write", "total"})
      record.number(fmt::format("{}_{}_bytes", memory, what));
  for (auto const* const column : {"nn_macs", "nn_tops", "cycles_npu"}) record.number(column);
  record.by_memory("cycles_", "_access", {});
  record.number("cycles_total", std::round(streams.cycles));
  return record.str();
}

}  // namespace npuc::cli
