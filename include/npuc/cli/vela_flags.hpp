// Those of Vela's flags that change nothing in npuc, since they concern only Vela's own workings. A script may keep
// them; the summary names them in one note. docs/from-vela.md says what to use instead.
#pragma once

#include <array>
#include <string_view>

namespace npuc::cli {

inline constexpr auto idle_flags = std::to_array<std::string_view>({
    "--debug-force-legacy-core",
    "--debug-force-regor",
    "--disable-buffering",
    "--disable-cascading",
    "--disable-chaining",
    "--disable-fwd",
    "--disable-ifm-reuse",
    "--enable-debug-db",
    "--verbose-graph",
    "--verbose-high-level-command-stream",
    "--verbose-operators",
    "--verbose-packing",
    "--verbose-progress",
    "--verbose-quantization",
    "--verbose-tensor-format",
    "--verbose-tensor-purpose",
    "--verbose-weights",
});

inline constexpr auto idle_flags_with_values = std::to_array<std::string_view>({
    "--experimental-softmax-int16-neg-exp-range",
    "--hillclimb-max-iterations",
    "--max-block-dependency",
    "--recursion-limit",
    "--tensor-allocator",
});

}  // namespace npuc::cli
