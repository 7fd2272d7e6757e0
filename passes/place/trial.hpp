// The one truth about what the NPU can run: lower the operator alone, on a scratch pad, and see what stops it.
// So every front end inherits the hardware's limits, and nothing half-lowered ever reaches the CPU.
#pragma once

#include <npuc/framework/isolate.hpp>
#include <npuc/passes/properties.hpp>

#include <optional>
#include <string>

namespace npuc {

/// Why a source operator must stay on the CPU, or nothing if it need not.
inline std::optional<std::string> obstacle_to(node_ref op, target_tables const& target, context const& where) {
  try {
    model alone = isolate_as_core(op, target.source, where);
    rewrite(alone, graph_id::main, {.rules = target.lower, .context = where, .support = &target.support});
    lowered::check(alone, graph_id::main, target);
    return std::nullopt;
  } catch (refusal const& reason) {
    return reason.what();
  }
}

}  // namespace npuc
