// Include this in place of <npuc/cli.hpp>, and link //tools/units:command, to use the command that is already compiled.
// It serves any toolchain.
#pragma once

#include <npuc/prebuilt/simulator.hpp>
#include <npuc/prebuilt/toolchain.hpp>

#include <npuc/cli/run.hpp>
#include <npuc/targets/ethosu/device.hpp>

namespace npuc {

#define NPUC_UNIT extern template
#include <npuc/prebuilt/devices.inc>
#undef NPUC_UNIT

extern template int cli::run<>(toolkit const&, std::span<char const* const>, std::ostream&, std::ostream&);

}  // namespace npuc
