// The accelerator and the memory system that a command line asks for.
#pragma once

#include <npuc/cli/request.hpp>
#include <npuc/cli/vela_ini.hpp>
#include <npuc/targets/ethosu/systems.hpp>
#include <npuc/verify/toolkit.hpp>

namespace npuc::cli::detail {

/// Vela's default, unless the toolchain has no such target.
inline accelerator const& default_accelerator(toolkit const& tools) {
  auto const found =
      std::ranges::find(tools.accelerators, options{}.target, [](accelerator const& each) { return each.target.name; });
  return found != tools.accelerators.end() ? *found : tools.accelerators.at(0);
}

inline memory_system system_for(request const& asked, accelerator const& npu) {
  ethosu::system_request wanted{{}, asked.system_config, asked.memory_mode, asked.arena_cache_size};
  for (std::string const& path : asked.configs)
    std::ranges::move(value_or_refuse(read_config(path)), std::back_inserter(wanted.sections));
  if (asked.configs.empty() && wanted.system_config.empty() && wanted.memory_mode.empty() && !wanted.arena_cache_size)
    return npu.target.default_system();
  return value_or_refuse(resolve_system(npu.config(), wanted));
}

}  // namespace npuc::cli::detail
