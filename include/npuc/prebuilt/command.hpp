// The command for a toolkit that another file makes: `run_cli(tools, ...)`, and `check_conformance`.
// This header is light. Link //tools/units:command.
#pragma once

#include <npuc/cli/run.hpp>
#include <npuc/conformance/report.hpp>
#include <npuc/prebuilt/api.hpp>

namespace npuc {

extern template int cli::run<>(toolkit const&, std::span<char const* const>, std::ostream&, std::ostream&);
extern template conformance_report check_conformance<>(toolkit const&, conformance_options const&);

}  // namespace npuc
