// Include this in place of <npuc/cli.hpp>, and link //tools/units:command, to use the command that is already compiled.
// It serves any toolchain whose targets derive from the stock families.
#pragma once

#include "tools/units/compiler.hpp"
#include "tools/units/simulator.hpp"

#include <npuc/cli/run.hpp>

namespace npuc {

#define NPUC_UNIT extern template
#include "tools/units/streams.inc"
#undef NPUC_UNIT

extern template int cli::run<>(toolkit const&, std::span<char const* const>, std::ostream&, std::ostream&);

}  // namespace npuc
