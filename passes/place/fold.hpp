// Computes at compile time what depends on no input, so that neither processor has to. It runs before placement,
// since weights, axes and sizes must be constants there.
#pragma once

#include <npuc/passes/place/trial.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <vector>

namespace npuc {

struct fold_constants : pass_defaults {
  static constexpr std::string_view name = "fold-constants";
  static constexpr bool is_common = true;

  static void run(compilation& job) {
    graph& main = job.model[graph_id::main];
    std::vector<node_id> const order = main.order();
    std::set<node_id> const steps = steps_in(main, order);
    std::int64_t const most_bytes = largest_fold_bytes(main, order);
    for (node_id const id : order) {
      if (!main.has(id) || std::ranges::count(job.target.source.ops, main[id].info) == 0) continue;
      node_ref const op(main, id);
      if (op.info().has_effects || is_ignored(op, job)) continue;
      bool const folds =
          is_worth_folding(op, most_bytes) && !(steps.contains(id) && !obstacle_to(op, job.target, job.context));
      if (auto const results = folds ? attempt([&] { return compute(op, job); }) : error{})
        replace_by_constants(op, results.value(), job);
      else
        drop_unread_operands(op, job);
    }
    for (node_id const id : main.order() | std::views::reverse) {
      if (!main.has(id)) continue;
      auto const unknown = node_ref(main, id).as<foreign>();
      if (unknown && (*unknown)->is_pure && main.successor_count(id) == 0) main.erase(id);
      erase_if_dead(main, id);
    }
  }

private:
  /// The operators that share a matrix of weights with another of their kind, and those that make their inputs. The
  /// first step of a sequence stays like the others even if its state is constant, so that all can be rolled up.
  static std::set<node_id> steps_in(graph const& main, std::vector<node_id> const& order) {
    std::map<std::pair<std::uint8_t const*, std::string_view>, std::vector<node_id>> sharers;
    for (node_id const id : order) {
      auto const weights = node_ref(main, id).producer<constant>(main.operand(id, 1));
      if (weights && weights->result_type().rank() == 2 && weights->result_type().quant && main.operand(id, 0))
        sharers[{(*weights)->data.data(), main[id].info->name}].push_back(id);
    }
    std::set<node_id> found;
    for (auto const& [weights, ids] : sharers)
      for (node_id const id : ids)
        if (ids.size() > 1) found.insert({id, main.operand(id, 0).node});
    return found;
  }

  static bool is_unread(node_ref op, std::size_t slot) {
    return slot < op.info().ports.size() && op.info().ports[slot].unread;
  }

  /// Growth compounds along a chain, so that a few operators could fold to gigabytes.
  static std::int64_t largest_fold_bytes(graph const& main, std::vector<node_id> const& order) {
    std::int64_t largest_bytes = 1 << 20;
    for (node_id const id : order)
      if (auto const known = node_ref(main, id).as<constant>())
        largest_bytes = std::max(largest_bytes, std::ssize((*known)->data));
    return 8 * largest_bytes;
  }

  /// A broadcast or a fill is smaller as it stands, and costs the NPU only an address.
  static bool is_worth_folding(node_ref op, std::int64_t most_bytes) {
    constexpr std::int64_t small_bytes = 256;
    std::int64_t given_bytes = 0;
    for (std::size_t slot = 0; value const operand : op.operands()) {
      if (is_unread(op, slot++) || !operand) continue;
      if (!op.producer<constant>(operand)) return false;
      given_bytes += op.type(operand).size_bytes();
    }
    std::int64_t made_bytes = 0;
    for (value const result : results_of(op)) made_bytes += op.type(result).size_bytes();
    return made_bytes <= std::clamp(2 * given_bytes, small_bytes, most_bytes);
  }

  /// Refuses what neither the operator's core form nor its own `evaluate` can compute.
  static std::vector<integers> compute(node_ref op, compilation const& job) {
    bool const has_core_form = !job.target.source.support.objection(op, job.context);
    context exact = job.context;
    exact.tolerance = 0;
    model alone = has_core_form ? isolate_as_core(op, job.target.source, exact) : isolate(op);
    graph& g = alone[graph_id::main];
    // The only arguments are operands that are not read, and may be huge.
    std::erase_if(g.arguments, [&](value argument) { return g.successor_count(argument.node) == 0; });
    std::vector<integers> unread;
    for (value const argument : g.arguments) unread.emplace_back(g[argument].type.count());
    return evaluator(alone).invoke(std::move(unread));
  }

  static void replace_by_constants(node_ref op, std::vector<integers> const& results, compilation& job) {
    builder b(job.model, graph_id::main, op.origin());
    std::vector<value> constants;
    for (value const result : results_of(op)) {
      auto const [type, source_tensor] = op.graph()[result];
      bytes data = pack(type.element, results[result.result]);
      job.program.folded_tensors[source_tensor] = data;
      constants.push_back(b.constant(type, blob(std::move(data))));
    }
    replace_operator(op, constants, b);
  }

  /// On the NPU an operator need not wait for what it does not read. On the CPU the runtime may still want it.
  static void drop_unread_operands(node_ref op, compilation& job) {
    std::vector<value> const given = op.operands();
    std::vector<value> operands = given;
    for (port const& at : op.info().ports)
      if (at.unread && at.optional && !op.producer<constant>(at)) operands[at.slot] = {};
    if (operands == given || obstacle_to(op, job.target, job.context)) return;
    builder b(job.model);
    replace_operator(op, results_of(b.add_like(op, operands)), b);
  }
};

}  // namespace npuc
