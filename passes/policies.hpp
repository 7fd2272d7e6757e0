// The three lowering policies that a target chooses among, or replaces. Each changes the program, never its results.
#pragma once

#include <npuc/passes/optimize/absorb_rescales.hpp>
#include <npuc/passes/optimize/compose_views.hpp>
#include <npuc/passes/optimize/drop_scaling.hpp>
#include <npuc/passes/optimize/fold_views.hpp>
#include <npuc/passes/optimize/hoist_matmul.hpp>
#include <npuc/passes/optimize/reverse_scan.hpp>
#include <npuc/passes/optimize/sink_transposes.hpp>
#include <npuc/passes/optimize/stack_matmuls.hpp>
#include <npuc/passes/optimize/tabulate.hpp>
#include <npuc/passes/optimize/trim_scan.hpp>
#include <npuc/passes/optimize/unroll.hpp>

#include <climits>

namespace npuc {

/// What suits any target.
using common_optimisations =
    list<compose_views, fold_views, transposition_rules, reverse_scan, read_last_step, drop_unused_sequence,
         rescale_absorptions, scaling_removals, elementwise_optimisations>;

// `gate_matmuls`: how a recurrent cell's products run.

/// All gates in one product, and the input's product for all steps at once.
struct stacked_gates {
  using rules = list<stack_matmuls, hoist_matmul, cut_scan_for_hoisting>;
};
/// One product for each gate and step, as the cell is written.
struct separate_gates {
  using rules = list<>;
};

// `unrolling`: when a loop is written out, for an NPU that has none.

/// The body is compiled once, and only its commands are repeated.
struct unroll_at_emit {
  using rules = list<unroll<1>>;
};
/// Each step is compiled by itself.
struct unroll_in_graph {
  using rules = list<unroll<INT_MAX>>;
};

// `variable_writes`: how a new state reaches its variable. Either way the variable is linear, lies in the arena and
// shares its bytes with nothing, so that the runtime can keep and reset it.

/// The operator that computes the state writes it there, once the old state has been read.
struct linear_in_place {
  static constexpr bool in_place = true;
};
/// The state is computed elsewhere and copied when the island ends.
struct copy_at_exit {
  static constexpr bool in_place = false;
};

}  // namespace npuc
