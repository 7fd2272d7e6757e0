// The one point where a toolchain's type lists are checked and flattened to tables, and the driver that runs them.
//
//   struct my_toolchain {
//     using front_end = tfl::front_end;
//     using other_front_ends = list<tosa::front_end>;    // optional
//     using targets = list<ethosu::u55_128, my_npu>;
//   };
//   result<compiled_model> compiled = compile<my_toolchain>(file, {.target = "ethos-u55-128"});
#pragma once

#include <npuc/base/suggest.hpp>
#include <npuc/framework/checks.hpp>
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

/// Variants that share their lists share this code.
template <class FrontEnds, class Support, class Native, class Optimisations, class Rules, class Fusions, class Passes,
          bool InPlace>
target_tables flatten_to_tables() {
  target_tables tables{.native_ops = op_infos<list<nn::structural_ops, Native>>(),
                       .writes_variables_in_place = InPlace};
  for_each_type<FrontEnds>([&]<class FrontEnd> {
    add_source_ops<typename FrontEnd::operators>(tables.source);
    if constexpr (requires { typename FrontEnd::simplifications; })
      add_rules<typename FrontEnd::simplifications>(tables.simplify);
  });
  add_support<Support>(tables.support);
  add_rules<Optimisations>(tables.optimize);
  add_rules<Rules>(tables.lower);
  add_rules<Fusions>(tables.fuse);
  for_each_type<Passes>([&]<class Pass> { tables.passes.push_back(describe_pass<Pass>()); });
  return tables;
}

template <class FrontEnds, class Target> target_description describe_target() {
  using passes = passes_of<Target>;
  return {
      Target::config.name, Target::runtime_operator, &Target::config,
      [] { return Target::default_system(Target::config); },
      &flatten_to_tables<FrontEnds, typename Target::support, typename Target::native_ops, optimisations_of<Target>,
                         typename Target::rules, typename Target::fusions, passes, Target::variable_writes::in_place>};
}

inline void run_passes(compilation& job) {
  std::vector<property_check> holding;
  for (pass_info const& pass : job.target.passes) {
    if (job.options.around_pass)
      job.options.around_pass(pass.name, [&] { pass.run(job); });
    else
      pass.run(job);
    if (job.options.verify_passes) {
      for (property_check const broken : pass.breaks) std::erase(holding, broken);
      holding.insert(holding.end(), pass.provides.begin(), pass.provides.end());
      result<void> const checked = attempt([&] {
        verify(job.model);
        for (property_check const check : holding) check(job);
      });
      if (!checked) report_bug(fmt::format("after the pass {}: {}", pass.name, checked.error().message));
    }
    if (job.options.after_pass) job.options.after_pass(pass.name, job);
  }
}

struct attempt_at : tradeoff_point {
  context where;
  compiled_model compiled;
};

/// Rewrites can spend SRAM on speed, before anything knows what a plan will take. So where one did, the passes run
/// again with less to spare, and the goal picks among the results. `import` is called for each run.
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
  // Gives the spare SRAM that was used.
  auto const run = [&](options const& how) {
    source_model source = import();
    if (source.npu_outputs) make_one_island(source.model, *source.npu_outputs);
    compilation job{tables, how, where, std::move(source.operator_names), std::move(source.model)};
    job.program.npu_operator = target.runtime_operator;
    try {
      run_passes(job);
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

template <class FrontEnd>
compiled_model compile_file(byte_view file, target_description const& target, options const& settings) {
  auto const source = FrontEnd::read(file);
  if constexpr (requires { &FrontEnd::has_custom_operator; })
    if (FrontEnd::has_custom_operator(source, target.runtime_operator))
      refuse("the model is already compiled: it holds an {} operator; give the original instead",
             target.runtime_operator);
  compiled_model compiled = compile_source([&] { return FrontEnd::import(source); }, target, settings);
  compiled.file = FrontEnd::write(source, compiled.program, compiled.system);
  return compiled;
}

}  // namespace detail

/// Checks a toolchain, and describes its targets.
template <class Toolchain> std::vector<target_description> targets_of() {
  std::vector<target_description> targets;
  if constexpr (is_ok<verdict_on<Toolchain>>) {
    for_each_type<flatten<typename Toolchain::targets>>([&]<class Target> {
      targets.push_back(detail::describe_target<front_ends_of<Toolchain>, Target>());
      targets.back().is_default = std::is_same_v<Target, default_target_of<Toolchain>>;
    });
  } else {
    static_assert(sizeof(verdict_on<Toolchain>) != 0);
  }
  return targets;
}

inline target_description find_target(std::vector<target_description> const& targets, std::string_view name) {
  std::vector<std::string> known;
  for (target_description const& target : targets) {
    if (name.empty() ? target.is_default : target.name == name) return target;
    known.emplace_back(target.name);
  }
  refuse("there is no accelerator '{}'; {}", name, suggestion(name, known));
}

/// Compiles the bytes of a model file to the bytes of another. The same input gives the same bytes.
template <class Toolchain> result<compiled_model> compile(byte_view file, options const& settings) {
  if constexpr (is_ok<verdict_on<Toolchain>>) {
    return attempt([&] {
      target_description const target = find_target(targets_of<Toolchain>(), settings.target);
      return with_front_end<Toolchain>(
          file, [&]<class FrontEnd> { return detail::compile_file<FrontEnd>(file, target, settings); });
    });
  } else {
    static_assert(sizeof(verdict_on<Toolchain>) != 0);
    return error{};
  }
}

}  // namespace npuc
