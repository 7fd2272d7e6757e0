// The accelerator and the memory system that a command line asks for.
#pragma once

#include <npuc/cli/request.hpp>
#include <npuc/cli/vela_ini.hpp>
#include <npuc/targets/ethosu/systems.hpp>
#include <npuc/verify/toolkit.hpp>

namespace npuc::cli::detail {

/// `notes` receives any doubts about the .ini files.
inline memory_system system_for(request const& asked, accelerator const& npu,
                                std::vector<std::string>* notes = nullptr) {
  ethosu::system_request wanted{{}, asked.system_config, asked.memory_mode, asked.arena_cache_size};
  wanted.on_doubt = [notes](std::string doubt) {
    if (notes != nullptr) notes->push_back(doubt += " It is ignored");
  };
  for (std::string const& path : asked.configs)
    std::ranges::move(value_or_refuse(read_config(path)), std::back_inserter(wanted.sections));
  // The default system is the one that every target has, whether or not Vela's files can describe it.
  memory_system usual = npu.target.default_system();
  auto const names = [](std::string const& typed, std::string const& name) { return typed.empty() || typed == name; };
  if (asked.configs.empty() && names(asked.system_config, usual.system_name) &&
      names(asked.memory_mode, usual.mode_name)) {
    if (asked.arena_cache_size) usual.offer_sram(*asked.arena_cache_size, npu.device->address_bits, npu.target.name);
    return usual;
  }
  return value_or_refuse(resolve_system(npu.config(), wanted));
}

}  // namespace npuc::cli::detail
