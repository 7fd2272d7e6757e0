// What every Ethos-U family shares. A family adds `encoding`, `blocks`, `timing`, `weights`, `decoder` and
// `simulator`; a variant adds `config`.
#pragma once

#include <npuc/passes/memory/bufferize.hpp>
#include <npuc/passes/memory/reuse_inputs.hpp>
#include <npuc/passes/memory/widen_fills.hpp>
#include <npuc/passes/optimize/fold_thin_input.hpp>
#include <npuc/passes/optimize/reroll.hpp>
#include <npuc/passes/place/fold.hpp>
#include <npuc/passes/place/keep_variables.hpp>
#include <npuc/passes/place/place.hpp>
#include <npuc/passes/place/simplify.hpp>
#include <npuc/passes/policies.hpp>
#include <npuc/passes/rewrites.hpp>
#include <npuc/targets/ethosu/lower/estimate.hpp>
#include <npuc/targets/ethosu/lower/rules.hpp>
#include <npuc/targets/ethosu/passes.hpp>
#include <npuc/targets/ethosu/schedule/chain.hpp>
#include <npuc/targets/ethosu/schedule/describe.hpp>
#include <npuc/targets/ethosu/schedule/layout.hpp>
#include <npuc/targets/ethosu/support/limits.hpp>
#include <npuc/targets/ethosu/systems.hpp>
#include <npuc/targets/ethosu/variant_rules.hpp>

namespace npuc::ethosu {

template <class Decoder, class Timing, class Simulator> class device_with;  // in device.hpp

struct family {
  static constexpr std::string_view runtime_operator = npu_operator;
  static memory_system default_system(npu_config const& config) { return value_or_refuse(resolve_system(config, {})); }

  using config_rules = variant_rules;

  struct device {
    template <class Target>
    using for_target = device_with<typename Target::decoder, typename Target::timing, typename Target::simulator>;
  };

  /// None if a derived target has replaced the scheduler.
  static std::optional<run_order> run_order_of(compilation const& job) {
    auto const* const made = std::any_cast<schedule>(&job.schedule);
    return made != nullptr ? std::optional(describe_runs(*made)) : std::nullopt;
  }

  using gate_matmuls = stacked_gates;
  using unrolling = unroll_at_emit;
  using variable_writes = linear_in_place;

  using native_ops = list<kernel_op, gather_op>;
  using support = ethosu::support;
  using optimisations = list<common_optimisations, ethosu::optimisations>;
  using rules = lowerings;
  using fusions = ethosu::fusions;

  using passes =
      list<fold_constants, simplify, keep_variables, place, legalize, reroll, optimize, lower, fuse, bufferize,
           widen_fills, chain_kernels, reuse_inputs, choose_layouts, schedule_kernels, emit_commands>;
};

}  // namespace npuc::ethosu
