#include <npuc/prebuilt/simulator.hpp>
#include <npuc/targets/ethosu/assemble.hpp>

namespace npuc {

#define NPUC_UNIT extern template
#include <npuc/prebuilt/u55.inc>
#include <npuc/prebuilt/u85.inc>

template result<ethosu::assembly> ethosu::assemble<>(ethosu::npu_config const&, ethosu::assembly_program const&);

}  // namespace npuc
