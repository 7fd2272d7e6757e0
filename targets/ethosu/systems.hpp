// System configurations and memory modes, in the terms of Vela's .ini files, and the `memory_system` that a pair of
// them describes. A system configuration says which memory is on each of the two AXI ports, and how fast it is; a
// memory mode says which port serves the constants, the arena and the cache.
#pragma once

#include <npuc/base/memory_system.hpp>
#include <npuc/base/result.hpp>
#include <npuc/base/suggest.hpp>
#include <npuc/targets/ethosu/stock_systems.hpp>
#include <npuc/targets/ethosu/variants.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace npuc::ethosu {

struct system_request {
  /// From the user's files, in order. Sections of one name merge, and together hide the stock section of that name.
  std::vector<config_section> sections;
  std::string system_config, memory_mode;        // empty or "internal-default": the variant's defaults
  std::optional<std::int64_t> arena_cache_size;  // overrides the memory mode's
  /// Told of each key that looks misspelt, which is then ignored, as Vela ignores it. Without this it is refused.
  std::function<void(std::string)> on_doubt;
};

namespace detail {

/// A section with all that it inherits. Keys ignore case. It remembers which keys were asked for.
class section_reader {
public:
  section_reader(system_request const& request, std::string_view prefix, std::string_view name)
      : name_(fmt::format("{}{}", prefix, name)), on_doubt_(request.on_doubt) {
    std::span<config_section const> const users = request.sections;
    std::vector<config_section> const stock = stock_sections();
    std::vector<std::string> chain;
    for (std::optional<std::string> next = name_; next; next = take("inherit")) {
      bool const is_cycle = std::ranges::count(chain, *next) != 0;
      chain.push_back(*next);
      if (is_cycle) refuse("[{}] inherits in a circle: {}; remove one 'inherit'", name_, fmt::join(chain, " -> "));
      if (!add_defaults(users, *next) && !add_defaults(stock, *next)) refuse_unknown(chain, prefix, users, stock);
    }
  }

  template <class T> std::optional<T> number(std::string const& key, T lowest, T highest) {
    std::optional<std::string> text = take(key);
    if (!text) return std::nullopt;
    std::erase(*text, '_');  // as in 500_000_000
    T value{};
    char const* const last = text->data() + text->size();
    auto const [end, failure] = std::from_chars(text->data() + (text->starts_with('+') ? 1 : 0), last, value);
    if (failure == std::errc{} && end == last && value >= lowest && value <= highest) return value;
    refuse("[{}] {} is '{}'; expected a {}number from {} to {}", name_, key, *text,
           std::integral<T> ? "whole decimal " : "", lowest, highest);
  }

  /// The position of the key's value among `names`. The first of them is the default.
  std::size_t choice(std::string const& key, std::span<std::string_view const> names) {
    std::string const text = take(key).value_or(std::string(names.front()));
    auto const found = std::ranges::find(names, lower_case(text), lower_case);
    if (found == names.end()) refuse("[{}] {} is '{}'; expected one of {}", name_, key, text, fmt::join(names, ", "));
    return static_cast<std::size_t>(found - names.begin());
  }

  /// Keys that nobody asked for are for other tools, unless they look like a slip for one of ours.
  void report_misspelt_keys() const {
    for (auto const& [key, value] : unread_) {
      std::optional<std::string> const meant = nearest_name(key, asked_);
      if (!meant) continue;
      std::string doubt = fmt::format("[{}] has the unknown key '{}'; did you mean {}?", name_, key, *meant);
      if (!on_doubt_) refuse("{}", doubt);
      on_doubt_(std::move(doubt));
    }
  }

  std::optional<std::string> take(std::string const& key) {
    asked_.push_back(key);
    auto const entry = unread_.extract(lower_case(key));
    return entry ? std::optional(entry.mapped()) : std::nullopt;
  }

private:
  bool add_defaults(std::span<config_section const> sections, std::string const& name) {
    std::map<std::string, std::string> merged;
    for (config_section const& section : sections)
      if (section.name == name)
        for (auto const& [key, value] : section.settings) merged[lower_case(key)] = value;
    unread_.merge(merged);
    return std::ranges::count(sections, name, &config_section::name) != 0;
  }

  /// The last of `chain` does not exist.
  [[noreturn]] static void refuse_unknown(std::span<std::string const> chain, std::string_view prefix,
                                          std::span<config_section const> users,
                                          std::span<config_section const> stock) {
    bool const is_inherited = chain.size() > 1;
    std::size_t const untyped = is_inherited ? 0 : prefix.size();  // a flag names a section without its prefix
    std::vector<std::string> known;
    for (auto const sections : {users, stock})
      for (config_section const& section : sections)
        if (section.name.starts_with(prefix) && std::ranges::count(known, section.name.substr(untyped)) == 0)
          known.push_back(section.name.substr(untyped));
    std::string const typed = chain.back().substr(untyped);
    std::string const subject = is_inherited
                                    ? fmt::format("[{}] inherits from the unknown section", chain[chain.size() - 2])
                                : prefix == system_prefix ? "unknown system configuration"
                                                          : "unknown memory mode";
    refuse("{} '{}'; {}", subject, typed,
           suggestion(typed, known,
                      fmt::format("choose from {}, or define it in a --config file", fmt::join(known, ", "))));
  }

  std::string name_;
  std::function<void(std::string)> on_doubt_;
  std::map<std::string, std::string> unread_;
  std::vector<std::string> asked_;
};

/// Older files give no numbers in flight. Those of Arm's stock systems stand in for them.
/// One that is on no port may have zeros throughout.
inline memory read_memory(section_reader& system, memory_kind kind, bool is_attached) {
  constexpr int most = 1'000'000;
  auto const key = [&](std::string_view suffix) { return fmt::format("{}_{}", name_in_config(kind), suffix); };
  auto const whole = [&](std::string_view suffix, int lowest, int fallback) {
    return system.number(key(suffix), lowest, most).value_or(fallback);
  };
  bool const is_dram = kind == memory_kind::dram;
  int const fewest_in_flight = kind == memory_kind::sram ? 8 : 1;  // Arm's FVP gives SRAM 8, whatever the file says
  system.take(key("burst_length"));                                // the cycle model has no use for it
  return {.kind = kind,
          .clock_scale = system.number(key("clock_scale"), is_attached ? 1e-6 : 0, 1e6).value_or(1),
          .ports = whole("ports_used", is_attached ? 1 : 0, 1),
          .read_latency = whole("read_latency", 0, 0),
          .write_latency = whole("write_latency", 0, 0),
          .reads_in_flight = std::max(fewest_in_flight, whole("max_reads", 0, is_dram ? 24 : 2)),
          .writes_in_flight = std::max(fewest_in_flight, whole("max_writes", 0, is_dram ? 12 : 0))};
}

/// Fills in the clock and the memories. Returns the memory on each port.
inline std::array<memory_kind, 2> read_system(section_reader system, memory_system& into) {
  into.clock_hz = system.number("core_clock", 1.0, 1e12).value_or(1);
  std::array const ports{static_cast<memory_kind>(system.choice("axi0_port", memory_names)),
                         static_cast<memory_kind>(system.choice("axi1_port", memory_names))};
  for (std::size_t index = 0; index < memory_names.size(); ++index) {
    auto const kind = static_cast<memory_kind>(index);
    memory const read = read_memory(system, kind, std::ranges::count(ports, kind) != 0);
    if (read.kind == memory_kind::sram) into.sram = read;
    if (read.kind == ports[ports[0] == memory_kind::sram ? 1 : 0]) into.external = read;
  }
  system.report_misspelt_keys();
  return ports;
}

/// Fills in what lies where.
inline void read_mode(section_reader mode, std::array<memory_kind, 2> ports, npu_config const& npu,
                      memory_system& into) {
  constexpr auto port_names = std::to_array<std::string_view>({"Axi0", "Axi1"});
  std::size_t const constants = mode.choice("const_mem_area", port_names);
  std::size_t const arena = mode.choice("arena_mem_area", port_names);
  std::size_t const cache = mode.choice("cache_mem_area", port_names);
  into.sram_limit_bytes = mode.number<std::int64_t>("arena_cache_size", 0, std::int64_t{1} << npu.address_bits);
  mode.report_misspelt_keys();

  into.constants_external = ports[constants] != memory_kind::sram;
  into.arena_external = ports[arena] != memory_kind::sram;
  auto const require = [&](bool holds, std::string_view area, std::size_t port, std::string_view why_not) {
    if (!holds)
      refuse("memory mode {} puts the {} on {}, which is {} in {}; {}", into.mode_name, area, port_names[port],
             name_in_config(ports[port]), into.system_name, why_not);
  };
  require(ports[cache] == memory_kind::sram, "cache", cache, "the cache must be in Sram");
  require(!into.arena_external || ports[arena] == memory_kind::dram, "arena", arena,
          "that is read-only, so choose Shared_Sram or a system with Dram");
  require(!into.arena_external || npu.writes_external_memory, "arena", arena,
          fmt::format("{} writes only to Sram, so choose Shared_Sram or Sram_Only", npu.name));
  require(into.constants_external || (constants == arena && arena == cache), "constants", constants,
          "they may lie in Sram only if the arena and the cache are on the same port, as in Sram_Only");
}

}  // namespace detail

inline result<memory_system> resolve_system(npu_config const& npu, system_request const& request) {
  return attempt([&] {
    auto const chosen = [](std::string const& name, std::string_view fallback) {
      return name.empty() || name == "internal-default" ? std::string(fallback) : name;
    };
    memory_system system{.system_name = chosen(request.system_config, npu.default_system),
                         .mode_name = chosen(request.memory_mode, npu.default_memory_mode)};
    auto const ports = detail::read_system({request, system_prefix, system.system_name}, system);
    detail::read_mode({request, mode_prefix, system.mode_name}, ports, npu, system);
    if (request.arena_cache_size) system.offer_sram(*request.arena_cache_size, npu.address_bits, npu.name);
    return system;
  });
}

}  // namespace npuc::ethosu
