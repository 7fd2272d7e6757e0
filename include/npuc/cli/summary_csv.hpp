// The summary that Vela writes beside its output, with the same columns in the same units: sizes in KiB, bandwidths in
// GiB/s and times in seconds. A memory that holds nothing has zeros.
#pragma once

#include <npuc/cli/report.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <array>
#include <cctype>

namespace npuc::cli {
namespace detail {

using by_kind = std::array<double, 4>;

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
  void number(std::string_view column, double value) { text(column, fmt::to_string(value)); }
  /// A column for each kind of memory.
  void by_memory(std::string_view prefix, std::string_view suffix, by_kind const& values) {
    for (std::size_t kind = 0; kind < values.size(); ++kind)
      number(fmt::format("{}{}{}", prefix, memory_columns[kind], suffix), values[kind]);
  }
  [[nodiscard]] std::string header() const { return fmt::format("{}\r\n", fmt::join(columns_, ",")); }
  [[nodiscard]] std::string row() const { return fmt::format("{}\r\n", fmt::join(cells_, ",")); }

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

/// Constants in SRAM count as on-chip flash, as they do for Vela.
inline std::size_t kind_of(memory_area area, memory_system const& system) {
  bool const is_flash = area == memory_area::constants && !system.constants_external;
  return index_of(is_flash ? memory_kind::on_chip_flash : system.holding(area).kind);
}

inline void add_traffic(csv_record& record, stream_figures const& streams, memory_system const& system) {
  for (std::size_t kind = 0; kind < memory_columns.size(); ++kind) {
    double total = 0;
    auto const add = [&](std::string_view what, double area_traffic::* figure) {
      double sum = 0;
      for (std::size_t area = 0; area < streams.traffic.size(); ++area)
        if (kind_of(static_cast<memory_area>(area), system) == kind) sum += streams.traffic[area].*figure;
      record.number(fmt::format("{}_{}_bytes", memory_columns[kind], what), sum);
      total += sum;
    };
    add("feature_map_read", &area_traffic::feature_map_read_bytes);
    add("feature_map_write", &area_traffic::feature_map_write_bytes);
    add("weight_read", &area_traffic::weight_read_bytes);
    add("weight_write", &area_traffic::weight_write_bytes);
    record.number(fmt::format("{}_total_bytes", memory_columns[kind]), total);
  }
}

}  // namespace detail

inline std::string summary_csv(report const& of, std::string const& network, tflite::file const& original) {
  memory_system const& system = of.system;
  measurement const& figures = of.figures;
  stream_figures const& streams = figures.streams.value();
  detail::by_kind bandwidths{}, used{}, busy{streams.sram_cycles};
  busy[index_of(system.external.kind)] += streams.external_cycles;
  auto const holds = [&](memory_area area, std::int64_t size_bytes) {
    memory const& in = system.holding(area);
    std::size_t const kind = detail::kind_of(area, system);
    bandwidths[kind] = std::ldexp(system.clock_hz * in.clock_scale * in.ports * of.npu.device->beat_bytes, -30);
    used[kind] += std::ldexp(size_bytes, -10);
  };
  holds(memory_area::constants, figures.constant_bytes + figures.stream_bytes);
  holds(memory_area::arena, figures.arena_bytes);
  holds(memory_area::cache, figures.cache_bytes);
  for (double& cycles : busy) cycles = std::round(cycles);

  detail::csv_record record;
  record.text("experiment", "default");
  record.text("network", network);
  record.text("accelerator_configuration", detail::title_of(of.npu.target.name));
  record.text("system_config", system.system_name);
  record.text("memory_mode", system.mode_name);
  record.number("core_clock", system.clock_hz);
  record.number("arena_cache_size",
                std::ldexp(system.sram_limit_bytes.value_or(std::int64_t{1} << of.npu.device->address_bits), -10));
  record.by_memory("", "_bandwidth", bandwidths);
  record.text("weights_storage_area", detail::memory_titles[detail::kind_of(memory_area::constants, system)]);
  record.text("feature_map_storage_area", detail::memory_titles[detail::kind_of(memory_area::arena, system)]);
  record.number("inferences_per_second", system.clock_hz / streams.cycles);
  record.number("batch_size", 1);
  record.number("inference_time", streams.cycles / system.clock_hz);
  record.number("passes_before_fusing", original.subgraphs.front().operations.size());
  record.number("passes_after_fusing", streams.kernel_operations);
  record.by_memory("", "_memory_used", used);
  record.number("total_original_weights", tensor_data_bytes(original));
  record.number("total_npu_encoded_weights", figures.constant_bytes);
  detail::add_traffic(record, streams, system);
  record.number("nn_macs", streams.macs);
  record.number("nn_tops", 2 * streams.macs * system.clock_hz / streams.cycles / 1e12);
  record.number("cycles_npu", std::round(streams.kernel_cycles));
  record.by_memory("cycles_", "_access", busy);
  record.number("cycles_total", std::round(streams.cycles));
  return record.header() + record.row();
}

}  // namespace npuc::cli
