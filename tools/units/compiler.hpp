// Include this in place of <npuc/toolchain.hpp>, and link //tools/units:compiler, to use the parts of npuc that are
// already compiled. A toolchain of your own then compiles only what it adds.
//
// Each .inc file lists what one unit instantiates. Anything that is not listed still works, and only takes longer.
#pragma once

#include <npuc/toolchain.hpp>

namespace npuc {

#define NPUC_UNIT extern template
#include "tools/units/ethosu.inc"
#include "tools/units/front_end.inc"
#include "tools/units/operators.inc"
#include "tools/units/passes.inc"
#include "tools/units/schedule.inc"
#include "tools/units/u55.inc"
#include "tools/units/u85.inc"
#undef NPUC_UNIT

extern template std::vector<target_description> targets_of<toolchain>();
extern template result<compiled_model> compile<toolchain>(byte_view, options const&);

}  // namespace npuc
