// The one truth about what the NPU can run: lower the operator alone, on a scratch pad, and see what stops it.
// So every front end inherits the hardware's limits, and nothing half-lowered ever reaches the CPU.
#pragma once

#include <npuc/framework/isolate.hpp>
#include <npuc/passes/properties.hpp>

#include <algorithm>
#include <optional>
#include <string>

namespace npuc {

inline bool is_ignored(node_ref op, compilation const& job) {
  return std::ranges::count(job.options.ignored_operators, job.operator_names[op.origin()]) != 0;
}

/// Why a source operator must stay on the CPU, or nothing if it need not.
inline std::optional<std::string> obstacle_to(node_ref op, target_tables const& target, context const& where) {
  try {
    model alone = isolate_as_core(op, target.source, where);
    if (int const steps = target.source.error_steps(op).value_or(0); steps > where.tolerance)
      refuse("on the NPU it would differ from the reference by up to {0}; --tolerance {0} moves it there", steps);
    rewrite(alone, graph_id::main, {.rules = target.lower, .context = where, .support = &target.support});
    lowered::check(alone, graph_id::main, target);
    return std::nullopt;
  } catch (refusal const& reason) {
    return reason.what();
  }
}

/// Records what the user must know of an operator: why it stays on the CPU, or that it is inexact on the NPU.
inline void record_placement(compilation& job, node_ref op, std::optional<std::string> obstacle) {
  std::string const& name = job.operator_names[op.origin()];
  if (obstacle) {
    if (auto const caveat = job.target.source.cpu_caveat(op)) *obstacle += fmt::format("; beware: {}", *caveat);
    job.fallbacks.push_back({op.origin(), name, std::move(*obstacle)});
  } else if (auto const deviation = job.target.source.deviation(op)) {
    job.notes.push_back(fmt::format("operator {} ({}) {}", op.origin(), name, *deviation));
  } else if (int const steps = job.target.source.error_steps(op).value_or(0); steps > 0) {
    job.notes.push_back(fmt::format("operator {} ({}) differs from the reference by up to {} step{}", op.origin(), name,
                                    steps, steps == 1 ? "" : "s"));
  }
}

}  // namespace npuc
