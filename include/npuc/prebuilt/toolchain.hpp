// Include this in place of <npuc/toolchain.hpp>, and link //tools/units:compiler, to use the parts of npuc that are
// already compiled. A toolchain of your own then compiles only what it adds.
//
// Each .inc file lists what one unit instantiates. Anything that is not listed still works, and only takes longer.
#pragma once

#include <npuc/prebuilt/api.hpp>
#include <npuc/toolchain.hpp>

namespace npuc {

#define NPUC_UNIT extern template
#include <npuc/prebuilt/ethosu.inc>
#include <npuc/prebuilt/front_end.inc>
#include <npuc/prebuilt/operators.inc>
#include <npuc/prebuilt/passes.inc>
#include <npuc/prebuilt/schedule.inc>
#include <npuc/prebuilt/toolchain.inc>
#include <npuc/prebuilt/tosa.inc>
#include <npuc/prebuilt/u55.inc>
#include <npuc/prebuilt/u85.inc>
#undef NPUC_UNIT

}  // namespace npuc
