// What any target can start from: the passes from a source model to a plan, and the usual policies. It still has to
// declare `config`, `runtime_operator`, `native_ops`, `support`, `rules` and `passes`.
#pragma once

#include <npuc/passes/memory/bufferize.hpp>
#include <npuc/passes/place/fold.hpp>
#include <npuc/passes/place/place.hpp>
#include <npuc/passes/policies.hpp>
#include <npuc/passes/rewrites.hpp>

namespace npuc {

/// One that runs every `nn::table` may also put `simplify` before `place`.
using planning_passes = list<fold_constants, place, legalize, optimize, lower, fuse, bufferize>;

/// Placement does not foresee optimisations, so these defaults make no operator that a target might not run.
struct target_defaults {
  static memory_system default_system(auto const& /*config*/) {
    return {.system_name = "Default",
            .mode_name = "Shared_Sram",
            .clock_hz = 100e6,
            .external = {memory_kind::on_chip_flash}};
  }

  using gate_matmuls = separate_gates;
  using unrolling = unroll_at_emit;
  using variable_writes = linear_in_place;

  using optimisations = list<compose_views>;
  using fusions = list<>;
};

}  // namespace npuc
