// Runs a target's passes on a model, as often as the search for the best use of SRAM needs.
#pragma once

#include <npuc/framework/front_end.hpp>
#include <npuc/framework/pass.hpp>
#include <npuc/ir/verify.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace npuc {

struct compiled_model {
  bytes file;
  npuc::program program;
  memory_system system;
  int source_operators = 0;
  std::vector<fallback> fallbacks;
  std::vector<std::string> notes;        // one line for each operator that is not bit-exact, with its bound
  std::vector<tradeoff_point> tradeoff;  // on request: from the least SRAM to the fewest cycles
};

/// A target, with the front ends that feed it.
struct target_description {
  std::string_view name, runtime_operator;
  std::any config;
  memory_system (*default_system)();
  target_tables (*tables)();
  bool is_default = false;
};

namespace detail {

/// Runs the passes from number `first` up to, but without, `end`.
inline void run_passes(compilation& job, std::size_t first, std::size_t end) {
  std::vector<property_check> holding;
  for (std::size_t at = 0; at < end; ++at) {
    pass_info const& pass = job.target.passes[at];
    for (property_check const broken : pass.breaks) std::erase(holding, broken);
    holding.insert(holding.end(), pass.provides.begin(), pass.provides.end());
    if (at < first) continue;
    if (job.options.around_pass)
      job.options.around_pass(pass.name, [&] { pass.run(job); });
    else
      pass.run(job);
    if (job.options.verify_passes) {
      result<void> const checked = attempt([&] {
        verify(job.model);
        for (property_check const check : holding) check(job);
      });
      if (!checked) report_bug(fmt::format("after the pass {}: {}", pass.name, checked.error().message));
    }
    if (job.options.after_pass) job.options.after_pass(pass.name, job);
  }
}

/// Starts each attempt at a model, and takes it through the passes that are common to all. If more attempts are likely,
/// it keeps a copy of the outcome for them.
class common_start {
public:
  common_start(std::function<source_model()> const& import, target_tables const& tables, context first,
               std::string_view npu_operator)
      : passes(std::ranges::find(tables.passes, false, &pass_info::is_common) - tables.passes.begin()), import_(import),
        tables_(tables), first_(std::move(first)), npu_operator_(npu_operator) {}

  std::size_t const passes;

  compilation operator()(options const& how, context const& where) {
    if (kept_ && !how.after_pass) return copy_of(*kept_, how, where);
    source_model source = import_();
    if (source.npu_outputs) make_one_island(source.model, *source.npu_outputs);
    compilation job{tables_, how, first_, std::move(source.operator_names), std::move(source.model)};
    job.program.npu_operator = npu_operator_;
    run_passes(job, 0, passes);
    job.context = where;
    if (!how.after_pass && (where.is_thorough || where.optimise == goal::size || has_loop(job.model)))
      kept_.emplace(copy_of(job, how, where));
    return job;
  }

private:
  static compilation copy_of(compilation const& job, options const& how, context const& where) {
    return {job.target, how, where, job.operator_names, job.model.clone(), job.fallbacks,
            job.notes,  {},  {},    job.program};
  }

  /// Any other graph than the main one is the body of an island, or of a loop.
  static bool has_loop(model const& ir) {
    graph const& main = ir[graph_id::main];
    auto const is_island = [&](node_id id) { return node_ref(main, id).is<island>(); };
    return std::ssize(ir) > 1 + std::ranges::count_if(main.order(), is_island);
  }

  std::function<source_model()> const& import_;
  target_tables const& tables_;
  context first_;  // what the common passes see in every attempt
  std::string_view npu_operator_;
  std::optional<compilation> kept_;
};

struct attempt_at : tradeoff_point {
  context where;
  compiled_model compiled;
};

/// Rewrites can spend SRAM on speed, before anything knows what a plan will take. So where one did, the passes run
/// again with less to spare, and the goal picks among the results. `import` may be called for each.
inline compiled_model best_attempt(std::function<source_model()> const& import, target_description const& target,
                                   options const& settings) {
  target_tables const tables = target.tables();
  context where{target.config, settings.system ? *settings.system : target.default_system(), settings.optimise,
                settings.tolerance};
  memory_system const& system = where.system;
  // Within a roomy cache, the first few plans are about as good as any.
  constexpr std::int64_t roomy_cache_bytes = 384 << 10;
  where.is_thorough = settings.trace_tradeoff || system.spends_limit ||
                      (system.sram_limit_bytes && (!system.has_cache() || system.sram_limit_bytes < roomy_cache_bytes));
  if (settings.optimise == goal::size && !settings.trace_tradeoff) where.spare_sram_bytes = 0;

  std::vector<attempt_at> attempts;
  std::vector<tradeoff_point> tradeoff;
  std::optional<sram_shortage> shortage;
  common_start start(import, tables, where, target.runtime_operator);
  // Gives the spare SRAM that was used.
  auto const run = [&](options const& how) {
    compilation job = start(how, where);
    try {
      run_passes(job, start.passes, tables.passes.size());
      attempts.push_back({{job.program.sram_bytes() + job.program.cpu_state_bytes, job.chosen.cycles},
                          where,
                          {{},
                           std::move(job.program),
                           system,
                           static_cast<int>(job.operator_names.size()),
                           std::move(job.fallbacks),
                           std::move(job.notes)}});
    } catch (sram_shortage const& lack) {
      if (!shortage || lack.needed_bytes < shortage->needed_bytes) shortage = lack;
    } catch (refusal const&) {
      if (attempts.empty()) throw;
      return std::int64_t{0};  // less SRAM can mean too many commands, which is no fault of the plans so far
    }
    tradeoff.insert(tradeoff.end(), job.tradeoff.begin(), job.tradeoff.end());
    return job.spare_sram_used_bytes;
  };

  options unobserved = settings;
  unobserved.after_pass = nullptr;
  auto const show = [&] {
    if (settings.after_pass) run(settings);
  };
  auto const try_out = [&] {
    try {
      return run(unobserved);
    } catch (...) {
      show();
      throw;
    }
  };
  constexpr std::int64_t least_useful_bytes = 256, little_bytes = 8 << 10;
  for (std::int64_t used = try_out(); used > (where.is_thorough ? 0 : little_bytes); used = try_out()) {
    // A quick search stops once less costs speed, or would save next to nothing.
    if (!where.is_thorough && !attempts.empty() &&
        (attempts.back().cycles > attempts.front().cycles * (1 + speed_tolerance(where)) ||
         used < attempts.back().sram_bytes / 16))
      break;
    where.spare_sram_bytes = used < least_useful_bytes ? 0 : used / (where.is_thorough ? 2 : 4);
  }
  if (where.is_thorough || settings.optimise == goal::size) {
    where.spare_sram_bytes = 0;
    where.is_frugal = true;
    try_out();
  }
  if (attempts.empty()) {
    show();
    throw sram_shortage(*shortage);
  }

  keep_front(attempts);
  attempt_at* const picked = pick_from_front(attempts, where);
  ensure(picked != nullptr, "a target's passes keep to the SRAM limit, or throw `sram_shortage`");
  attempt_at best = std::move(*picked);
  where = best.where;
  if (settings.trace_tradeoff) keep_front(best.compiled.tradeoff = tradeoff);
  show();
  return std::move(best.compiled);
}

inline compiled_model compile_source(std::function<source_model()> const& import, target_description const& target,
                                     options settings) {
  memory_system system = settings.system ? *settings.system : target.default_system();
  if (settings.optimise == goal::size && system.has_cache()) {
    // Any cache will do. So Size finds the least that spills no feature map, and then the fastest plan within that.
    options unobserved = settings;
    unobserved.after_pass = nullptr;
    unobserved.trace_tradeoff = false;
    system.sram_limit_bytes = best_attempt(import, target, unobserved).program.sram_bytes();
    system.spends_limit = true;
    settings.system = system;
    settings.optimise = goal::performance;
  }
  return best_attempt(import, target, settings);
}

}  // namespace detail
}  // namespace npuc
