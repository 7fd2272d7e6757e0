// The passes that each apply one of the toolchain's sets of rules to every island.
#pragma once

#include <npuc/framework/rewrite.hpp>
#include <npuc/passes/properties.hpp>

namespace npuc {

inline void rewrite_islands(compilation& job, rewriting how) {
  how.checked = job.options.verify_passes;
  for (graph_id const body : island_bodies(job.model)) rewrite(job.model, body, how);
}

/// From source operators to core ones.
struct legalize : pass_defaults {
  static constexpr std::string_view name = "legalize";
  static constexpr bool is_common = true;
  using needs = list<placed>;
  using provides = list<legalized>;

  static void run(compilation& job) {
    rewrite_islands(job, {.rules = job.target.source.rules, .context = job.context, .backwards = true});
  }
};

/// The target's `optimisations`, and the rules of its policies for unrolling and for gate products.
struct optimize : pass_defaults {
  static constexpr std::string_view name = "optimize";
  using needs = list<legalized>;
  using breaks = list<lowered>;

  static void run(compilation& job) {
    rewrite_islands(job, {job.target.optimize, job.context});
    // What a rule may have bought with spare SRAM is a sequence that a loop reads.
    for (graph_id const body : island_bodies(job.model))
      for_each_operator(job.model, body, [&](node_ref op) {
        for (value const operand : op.info().body != nullptr ? op.operands() : std::vector<value>{})
          job.spare_sram_used_bytes = std::max(job.spare_sram_used_bytes, op.type(operand).size_bytes());
      });
    job.spare_sram_used_bytes = std::min(job.spare_sram_used_bytes, job.context.spare_sram_bytes);
  }
};

/// From core operators to the target's own. Their constraints are checked again, since `optimize` has made new ones.
struct lower : pass_defaults {
  static constexpr std::string_view name = "lower";
  using needs = list<legalized>;
  using provides = list<lowered>;

  static void run(compilation& job) { rewrite_islands(job, {job.target.lower, job.context, &job.target.support}); }
};

/// The target's `fusions`, which join its own operators. Users go first, so each can still claim its producer.
struct fuse : pass_defaults {
  static constexpr std::string_view name = "fuse";
  using needs = list<lowered>;

  static void run(compilation& job) {
    rewrite_islands(job, {.rules = job.target.fuse, .context = job.context, .backwards = true});
  }
};

}  // namespace npuc
