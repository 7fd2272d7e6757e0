// Include this in place of <npuc/cli.hpp>, and link //tools/units:command, to use the command that is already compiled.
// It serves any toolchain.
#pragma once

#include <npuc/prebuilt/command.hpp>
#include <npuc/prebuilt/simulator.hpp>
#include <npuc/prebuilt/toolchain.hpp>
#include <npuc/targets/ethosu/device.hpp>

namespace npuc {

#define NPUC_UNIT extern template
#include <npuc/prebuilt/devices.inc>
#undef NPUC_UNIT

}  // namespace npuc
