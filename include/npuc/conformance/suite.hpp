// What any toolchain must pass, with whatever operators, rules, passes and targets it adds. For each target, each of
// the caller's cases and each seeded graph must:
//
//   - compile with every pass's contract and every rule's `emits` verified, and to the same bytes twice;
//   - give on the target's device what the evaluator gives, over several invocations;
//   - fit a smaller SRAM limit, or be refused;
//   - have payloads that the device accepts, lists and costs, and refuses when they are cut short.
//
// An operator's own `evaluate` must agree with its `legalize`, and each custom operator needs a case.
#pragma once

#include <npuc/conformance/random_graph.hpp>
#include <npuc/conformance/report.hpp>
#include <npuc/ir/text.hpp>
#include <npuc/passes/place/trial.hpp>
#include <npuc/tflite/compile_graph.hpp>
#include <npuc/verify/compare.hpp>
#include <npuc/verify/measure.hpp>

#include <boost/algorithm/string/predicate.hpp>

#include <cmath>

namespace npuc {
namespace detail {

/// Runs cases on one target. Each member refuses what does not conform.
template <class Unused> class conformance_bench {
public:
  conformance_bench(toolkit const& tools, accelerator const& npu)
      : tools_(tools), npu_(npu), tables_(npu.target.tables()), where_(npu.default_context()) {}

  void check_case(conformance_case const& given, goal optimise) {
    if (!boost::iends_with(given.name, ".ir")) {
      check_model(given.data, optimise);
      return;
    }
    std::vector<op_info const*> known = op_infos<list<builtin_ops, nn::core_ops>>();
    known.insert(known.end(), tables_.source.ops.begin(), tables_.source.ops.end());
    model const ir = value_or_refuse(parse_model(std::string(given.data.begin(), given.data.end()), known));
    std::string const text = to_text(ir);
    if (to_text(value_or_refuse(parse_model(text, known))) != text)
      refuse("its text form changes when it is read back");
    check_graph(ir, optimise, dice(0));
  }

  [[nodiscard]] bool runs_all_of(model const& ir) const {
    bool runs = true;
    for_each_operator(ir, graph_id::main, [&](node_ref op) {
      bool const is_structure = std::ranges::count(structure_, &op.info()) != 0;
      runs = runs && (is_structure || !obstacle_to(op, tables_, where_));
    });
    return runs;
  }

  void check_graph(model const& ir, goal optimise, dice roll) {
    auto const compile = [&](options const& how) { return tfl::compile_graph_for<Unused>(npu_.target, ir, how); };
    compiled_model const compiled = check_compiling(compile, optimise);
    tflite::file const file = tools_.read(compiled.file);
    kernel_library const library{tables_.source, where_};
    simulated_model simulated(file, tools_, npu_, library);
    model core = ir.clone();
    rewrite(core, graph_id::main,
            {.rules = tables_.source.rules, .context = where_, .backwards = true, .checked = true});
    evaluator legalized(core), declared(ir);

    graph const& main = ir[graph_id::main];
    std::vector<value> const results = main.operands(main.exit);
    for (int turn = 1; turn <= comparison_options{}.invocations; ++turn) {
      std::vector<integers> arguments;
      std::vector<bytes> inputs;
      for (value const input : main.arguments)
        inputs.push_back(pack(main[input].type.element, arguments.emplace_back(roll.elements(main[input].type))));
      std::vector<integers> const expected = legalized.invoke(arguments);
      if (auto const meant = attempt([&] { return declared.invoke(arguments); }); meant && meant.value() != expected)
        refuse("an operator's `legalize` does not give what its `evaluate` does");
      std::vector<bytes> const found = simulated.invoke(inputs);
      for (std::size_t at = 0; at < results.size(); ++at)
        if (found[at] != pack(main[results[at]].type.element, expected[at]))
          refuse("in invocation {}, the device's output {} differs from the evaluator's", turn, at);
    }
  }

  /// Those of the source and the core that a case has brought to the NPU.
  [[nodiscard]] bool has_reached(op_info const* op) const { return reached_.contains(op); }
  [[nodiscard]] target_tables const& tables() const { return tables_; }

private:
  void check_model(byte_view original, goal optimise) {
    compiled_model const compiled =
        check_compiling([&](options const& how) { return tools_.compile(original, how); }, optimise);
    comparison const found =
        value_or_refuse(compare_models<Unused>(tools_, tools_.read(original), tools_.read(compiled.file), {}));
    if (auto const& wrong = found.difference)
      refuse("in invocation {}, the device's output {} differs from the reference's{}", wrong->invocation + 1,
             wrong->output, wrong->first_layer ? fmt::format(", first at operator {}", *wrong->first_layer) : "");
  }

  compiled_model check_compiling(std::function<result<compiled_model>(options const&)> const& compile, goal optimise) {
    options how{.target = std::string(npu_.target.name), .optimise = optimise, .verify_passes = true};
    options watched = how;
    watched.after_pass = [&](std::string_view /*pass*/, compilation const& job) {
      for (graph_id const body : island_bodies(job.model))
        for_each_operator(job.model, body, [&](node_ref op) { reached_.insert(&op.info()); });
    };
    compiled_model compiled = value_or_refuse(compile(watched));
    if (value_or_refuse(compile(how)).file != compiled.file) refuse("a second compilation gives other bytes");
    check_payloads(compiled);

    std::int64_t const limit_bytes = compiled.program.sram_bytes() - 1;
    (how.system = compiled.system)->sram_limit_bytes = std::max<std::int64_t>(limit_bytes, 0);
    result<compiled_model> const tighter = compile(how);
    if (tighter ? tighter.value().program.sram_bytes() > how.system->sram_limit_bytes : is_bug(tighter.error()))
      refuse("an SRAM limit of {} bytes is neither met nor refused{}", limit_bytes,
             tighter ? "" : ": " + tighter.error().message);
    return compiled;
  }

  void check_payloads(compiled_model const& compiled) const {
    device const& npu = *npu_.device;
    for (auto const& each : compiled.program.calls) {
      auto const* const call = std::get_if<npu_call>(&each);
      if (call == nullptr) continue;
      if (!npu.accepts(call->payload)) refuse("the device does not accept its own target's payload");
      if (npu.disassemble(call->payload).empty()) refuse("the device lists a payload as nothing");
      stream_figures figures;
      npu.estimate(call->payload, compiled.system, figures);
      if (!std::isfinite(figures.cycles) || figures.cycles <= 0)
        refuse("the device estimates {} cycles for a payload", figures.cycles);
      bytes const cut(call->payload.begin(), call->payload.end() - (call->payload.empty() ? 0 : 1));
      if (auto const listed = attempt([&] { return npu.disassemble(cut); }); listed || is_bug(listed.error()))
        refuse("the device does not refuse a payload that is cut short");
    }
  }

  toolkit const& tools_;
  accelerator const& npu_;
  target_tables tables_;
  context where_;
  std::vector<op_info const*> structure_ = op_infos<nn::structural_ops>();
  std::set<op_info const*> reached_;
};

template <class Unused>
void check_conformance_of(toolkit const& tools, accelerator const& npu, conformance_options const& settings,
                          conformance_report& report) {
  conformance_bench<Unused> bench(tools, npu);
  auto const fail = [&](std::string_view about, std::string_view message) {
    report.failures.push_back({fmt::format("{}, {}: {}", npu.target.name, about, message)});
  };
  auto const passes = [&](std::string_view name, auto const& check) {
    result<void> const outcome = attempt(check);
    if (outcome)
      ++report.passed;
    else
      fail(name, outcome.error().message);
    return outcome.has_value();
  };
  constexpr std::array goals{goal::performance, goal::size};
  for (conformance_case const& given : settings.cases)
    passes(given.name, [&] {
      for (goal const optimise : goals) bench.check_case(given, optimise);
    });

  int graphs_run = 0;
  for (int nth = 0; nth < settings.graphs; ++nth) {
    std::uint64_t const seed = settings.seed + nth;
    dice roll(seed);
    model const ir = random_graph::make(roll, static_cast<int>(1 + seed % 8));
    if (!bench.runs_all_of(ir)) {
      ++report.skipped;
      continue;
    }
    ++graphs_run;
    if (!passes(fmt::format("seed {}", seed), [&] { bench.check_graph(ir, roll.among(goals), roll); }))
      report.failures.back().graph = to_text(ir);
  }
  if (graphs_run == 0 && settings.cases.empty()) fail("all cases", "it runs none of the seeded graphs; give a case");

  std::set<std::string_view> names;
  for (op_info const* const op : bench.tables().source.ops) {
    if (!names.insert(op->name).second) fail(op->name, "another operator has its name");
    if (!op->custom.empty() && !bench.has_reached(op)) fail(op->name, "no case has it on the NPU; give one");
  }
  for (op_info const* const op : op_infos<nn::core_ops>())
    if (bench.tables().knows(op) && !bench.has_reached(op)) report.unreached.emplace(op->name);
}

}  // namespace detail

template <class Unused>
conformance_report check_conformance(toolkit const& tools, conformance_options const& settings) {
  conformance_report report;
  result<void> const ran = attempt([&] {
    std::span<accelerator const> npus = tools.accelerators;
    if (!settings.target.empty()) npus = {&tools.named(settings.target), 1};
    for (accelerator const& npu : npus) detail::check_conformance_of<Unused>(tools, npu, settings, report);
  });
  if (!ran) report.failures.push_back({ran.error().message});
  return report;
}

}  // namespace npuc
