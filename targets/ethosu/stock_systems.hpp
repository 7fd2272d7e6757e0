// Arm's stock system configurations and memory modes, as the sections that Vela calls Arm/vela.ini.
#pragma once

#include <npuc/base/memory_system.hpp>
#include <npuc/base/text.hpp>

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace npuc::ethosu {

struct config_section {
  std::string name;  // with its prefix, as in "Memory_Mode.Shared_Sram"
  std::map<std::string, std::string> settings;

  friend bool operator==(config_section const&, config_section const&) = default;
};

inline constexpr std::string_view system_prefix = "System_Config.";
inline constexpr std::string_view mode_prefix = "Memory_Mode.";

/// By `memory_kind`.
inline constexpr auto memory_names = std::to_array<std::string_view>({"Sram", "Dram", "OnChipFlash", "OffChipFlash"});

constexpr std::string_view name_in_config(memory_kind kind) { return memory_names[static_cast<std::size_t>(kind)]; }

namespace detail {

struct stock_system {
  std::string_view name;
  double clock_hz = 0;
  memory axi0, axi1;
};

constexpr memory stock_sram(int latency, int in_flight, int ports = 1) {
  return {memory_kind::sram, 1, ports, latency, latency, in_flight, in_flight};
}
constexpr memory stock_flash(double clock_scale, int latency) {
  return {memory_kind::off_chip_flash, clock_scale, 1, latency, 0, 2, 0};
}
constexpr memory stock_dram(double clock_scale, int reads_in_flight, int ports = 1) {
  return {memory_kind::dram, clock_scale, ports, 500, 250, reads_in_flight, reads_in_flight / 2};
}

inline constexpr auto stock_systems = std::to_array<stock_system>({
    {"Ethos_U55_Deep_Embedded", 200e6, stock_sram(32, 8), stock_flash(0.0625, 64)},
    {"Ethos_U55_High_End_Embedded", 500e6, stock_sram(32, 4), stock_flash(0.125, 64)},
    {"Ethos_U65_Embedded", 500e6, stock_sram(32, 8), stock_flash(0.0625, 64)},
    {"Ethos_U65_Mid_End", 500e6, stock_sram(32, 8), stock_dram(0.46875, 12)},
    {"Ethos_U65_High_End", 1e9, stock_sram(32, 16), stock_dram(0.234375, 24)},
    {"Ethos_U65_Client_Server", 1e9, stock_sram(32, 16), stock_dram(0.75, 24)},
    {"Ethos_U85_SYS_Flash_Low", 200e6, stock_sram(8, 8, 2), stock_flash(0.0625, 32)},
    {"Ethos_U85_SYS_Flash_High", 500e6, stock_sram(32, 8, 2), stock_flash(0.0625, 64)},
    {"Ethos_U85_SYS_DRAM_Low", 500e6, stock_sram(16, 8, 2), stock_dram(0.46875, 24)},
    {"Ethos_U85_SYS_DRAM_Mid", 1e9, stock_sram(32, 8, 2), stock_dram(0.75, 64)},
    {"Ethos_U85_SYS_DRAM_High", 1e9, stock_sram(32, 8, 4), stock_dram(0.75, 64, 2)},
});

inline config_section section_of(stock_system const& system) {
  config_section section{fmt::format("{}{}", system_prefix, system.name),
                         {{"core_clock", fmt::to_string(system.clock_hz)}}};
  for (auto const& [port, attached] : {std::pair{"axi0_port", system.axi0}, std::pair{"axi1_port", system.axi1}}) {
    std::string const name(name_in_config(attached.kind));
    section.settings.insert({{port, name},
                             {name + "_clock_scale", fmt::to_string(attached.clock_scale)},
                             {name + "_ports_used", fmt::to_string(attached.ports)},
                             {name + "_read_latency", fmt::to_string(attached.read_latency)},
                             {name + "_write_latency", fmt::to_string(attached.write_latency)},
                             {name + "_max_reads", fmt::to_string(attached.reads_in_flight)},
                             {name + "_max_writes", fmt::to_string(attached.writes_in_flight)}});
  }
  return section;
}

}  // namespace detail

inline std::vector<config_section> stock_sections() {
  std::vector<config_section> sections;
  sections.reserve(detail::stock_systems.size());
  for (detail::stock_system const& system : detail::stock_systems) sections.push_back(detail::section_of(system));
  auto const add_mode = [&](std::string_view name, char const* constants, char const* arena) {
    sections.push_back({fmt::format("{}{}", mode_prefix, name),
                        {{"const_mem_area", constants}, {"arena_mem_area", arena}, {"cache_mem_area", "Axi0"}}});
  };
  add_mode("Sram_Only", "Axi0", "Axi0");
  add_mode("Shared_Sram", "Axi1", "Axi0");
  add_mode("Dedicated_Sram", "Axi1", "Axi1");
  std::string const dedicated = sections.back().name;
  for (int const kib : {256, 384, 512})
    sections.push_back({fmt::format("{}_{}KB", dedicated, kib),
                        {{"inherit", dedicated}, {"arena_cache_size", fmt::to_string(kib * 1024)}}});
  return sections;
}

}  // namespace npuc::ethosu
