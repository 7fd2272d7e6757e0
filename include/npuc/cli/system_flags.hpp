// The accelerator and the memory system that a command line asks for.
#pragma once

#include <npuc/cli/ethosu_row.hpp>
#include <npuc/cli/request.hpp>
#include <npuc/cli/vela_ini.hpp>
#include <npuc/targets/ethosu/systems.hpp>
#include <npuc/verify/toolkit.hpp>

namespace npuc::cli::detail {

/// A file that is given, but whose sections no flag chooses, would otherwise be passed over in silence.
inline void doubt_unchosen_sections(ethosu::system_request const& wanted) {
  std::vector<ethosu::config_section> const stock = ethosu::stock_sections();
  auto const doubt = [&](std::string_view flag, std::string_view prefix) {
    auto const own = std::ranges::find_if(wanted.sections, [&](ethosu::config_section const& each) {
      return each.name.starts_with(prefix) && std::ranges::count(stock, each.name, &ethosu::config_section::name) == 0;
    });
    if (own != wanted.sections.end())
      wanted.on_doubt(fmt::format("[{}] needs {} {}.", own->name, flag, own->name.substr(prefix.size())));
  };
  if (wanted.system_config.empty()) doubt("--system-config", ethosu::system_prefix);
  if (wanted.memory_mode.empty()) doubt("--memory-mode", ethosu::mode_prefix);
}

/// `notes` receives any doubts about the .ini files.
inline memory_system system_for(request const& asked, accelerator const& npu,
                                std::vector<std::string>* notes = nullptr) {
  ethosu::system_request wanted{value_or_refuse(read_configs(asked.configs)), asked.system_config, asked.memory_mode,
                                asked.arena_cache_size};
  wanted.on_doubt = [notes](std::string doubt) {
    if (notes != nullptr) notes->push_back(doubt += " It is ignored");
  };
  doubt_unchosen_sections(wanted);
  // The default system is the one that every target has, whether or not Vela's files can describe it.
  memory_system usual = npu.target.default_system();
  auto const names = [](std::string const& typed, std::string const& name) { return typed.empty() || typed == name; };
  if (asked.configs.empty() && names(asked.system_config, usual.system_name) &&
      names(asked.memory_mode, usual.mode_name)) {
    if (asked.arena_cache_size) usual.offer_sram(*asked.arena_cache_size, npu.device->address_bits, npu.target.name);
    return usual;
  }
  return value_or_refuse(resolve_system(require_ethosu(npu), wanted));
}

}  // namespace npuc::cli::detail
