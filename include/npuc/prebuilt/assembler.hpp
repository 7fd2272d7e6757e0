// Include this in place of <npuc/targets/ethosu/assemble.hpp>, and link //tools/units:assembler.
#pragma once

#include <npuc/prebuilt/simulator.hpp>
#include <npuc/targets/ethosu/assembler.hpp>

namespace npuc::ethosu {

extern template result<assembly> assemble<>(npu_config const&, assembly_program const&);

}  // namespace npuc::ethosu
