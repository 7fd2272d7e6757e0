// Decides what runs on the NPU, gathers it into the fewest islands, and fixes the order of the main graph.
#pragma once

#include <npuc/ops/view.hpp>
#include <npuc/passes/place/outline.hpp>
#include <npuc/passes/place/trial.hpp>

#include <array>
#include <functional>
#include <queue>
#include <set>
#include <vector>

namespace npuc {

struct place : pass_defaults {
  static constexpr std::string_view name = "place";
  static constexpr bool is_common = true;
  using provides = list<placed>;

  static void run(compilation& job) {
    graph& main = job.model[graph_id::main];
    if (auto const given = island_bodies(job.model); !given.empty()) {
      for (graph_id const body : given) insist_on_npu(job, body);
      return;
    }
    for (node_id const id : main.order()) erase_if_dead(main, id);
    bool const has_cpu = job.options.runtime == runtime_kind::interpreter;
    std::vector<node_id> const copies = has_cpu ? std::vector<node_id>{} : copy_unmade_outputs(job.model);
    std::vector<node_id> const order = main.order();

    std::vector<bool> on_npu(main.size());
    for (node_id const id : copies) on_npu[index_of(id)] = true;
    for (node_id const id : order) {
      node_ref const op(main, id);
      if (!is_work(op) || on_npu[index_of(id)]) continue;
      std::optional<std::string> reason = reason_for_cpu(op, job);
      on_npu[index_of(id)] = !reason;
      record_placement(job, op, std::move(reason));
    }
    if (!has_cpu && !job.fallbacks.empty()) refuse_for_lack_of_cpu(job.fallbacks);
    if (has_cpu ? !has_work_for_npu(main, order, on_npu) : main[main.exit].arity == 0) refuse_for_lack_of_work(job);

    node_id previous = node_id::none;
    auto const run_next = [&](node_id id) {
      if (previous != node_id::none) main.order_before(previous, id);
      previous = id;
    };
    for (std::vector<node_id> const& turn : take_turns(main, order, on_npu)) {
      if (on_npu[index_of(turn.front())])
        run_next(outline(job.model, turn));
      else
        std::ranges::for_each(turn, run_next);
    }
  }

private:
  static bool is_work(node_ref op) { return !is_leaf(op) && !op.is<argument>() && !op.is<yield>(); }

  static std::optional<std::string> reason_for_cpu(node_ref op, compilation const& job) {
    return is_ignored(op, job) ? "--ignore-ops names it; take it off that list"
                               : obstacle_to(op, job.target, job.context);
  }

  /// A model that comes with islands has been placed by its author.
  static void insist_on_npu(compilation const& job, graph_id body) {
    for_each_operator(job.model, body, [&](node_ref op) {
      if (!is_work(op) || op.info().body != nullptr) return;
      if (auto const reason = reason_for_cpu(op, job))
        refuse("operator {} ({}) cannot run on the NPU: {}", op.origin(), job.operator_names[op.origin()], *reason);
    });
  }

  /// An output that is an input or a constant needs no operator, unless only the NPU can put it in its place.
  static std::vector<node_id> copy_unmade_outputs(model& ir) {
    builder b(ir);
    graph& main = b.graph();
    std::vector<value> outputs = main.operands(main.exit);
    std::vector<node_id> copies;
    for (value& output : outputs) {
      tensor_type const type = b.type(output);
      if (is_work({main, output.node}) || type.count() == 0) continue;
      output = b.add(nn::view{dense(type.shape)}, {output}, type);
      copies.push_back(output.node);
    }
    if (copies.empty()) return {};
    main.erase(main.exit);
    b.yield(outputs);
    return copies;
  }

  [[noreturn]] static void refuse_for_lack_of_cpu(std::vector<fallback> const& fallbacks) {
    fallback const& first = fallbacks.front();
    refuse("raw output needs the whole model on the NPU, but operator {} ({}){} cannot run there: {}; change the "
           "model, or compile it to a .tflite file",
           first.source_operator, first.name,
           fallbacks.size() > 1 ? fmt::format(" and {} more", fallbacks.size() - 1) : "", first.reason);
  }

  /// In a model that computes with floats, moving a few indices about does not count.
  static bool has_work_for_npu(graph const& main, std::vector<node_id> const& order, std::vector<bool> const& on_npu) {
    bool any = false, quantised = false, floats = false;
    for (node_id const id : order) {
      node_ref const op(main, id);
      any = any || on_npu[index_of(id)];
      for (auto const& tensors : {op.operands(), results_of(op)}) {
        for (value const tensor : tensors) {
          quantised = quantised || (tensor && on_npu[index_of(id)] && op.type(tensor).quant);
          floats = floats || (tensor && op.type(tensor).element == element_type::f32);
        }
      }
    }
    return any && (quantised || !floats);
  }

  [[noreturn]] static void refuse_for_lack_of_work(compilation const& job) {
    if (job.fallbacks.empty()) refuse("nothing can run on the NPU: no output of the model needs an operator");
    // An operator that npuc knows says most about the remedy.
    graph const& main = job.model[graph_id::main];
    std::set<int> known;
    for (node_id const id : main.order())
      if (is_work({main, id}) && !node_ref(main, id).is<foreign>()) known.insert(main[id].origin);
    fallback const& shown = *std::ranges::max_element(
        job.fallbacks, {}, [&](fallback const& each) { return known.contains(each.source_operator); });
    refuse("nothing can run on the NPU: operator {} ({}): {}", shown.source_operator, shown.name, shown.reason);
  }

  /// The CPU and the NPU take turns, each running all that it can, in source order. The CPU begins; then no order
  /// has fewer turns of the NPU.
  static std::vector<std::vector<node_id>> take_turns(graph const& main, std::vector<node_id> const& order,
                                                      std::vector<bool> const& on_npu) {
    std::vector<std::size_t> position(main.size()), waiting(main.size());
    std::array<std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>>, 2> ready;
    auto const make_ready = [&](node_id id) { ready[on_npu[index_of(id)] ? 1 : 0].push(position[index_of(id)]); };
    for (std::size_t at = 0; node_id const id : order) {
      position[index_of(id)] = at++;
      waiting[index_of(id)] = main.predecessor_count(id);
      if (waiting[index_of(id)] == 0) make_ready(id);
    }

    std::vector<std::vector<node_id>> turns;
    for (std::size_t side = 0; !ready[0].empty() || !ready[1].empty(); side = 1 - side) {
      std::vector<node_id> turn;
      while (!ready[side].empty()) {
        node_id const id = order[ready[side].top()];
        ready[side].pop();
        if (is_work({main, id})) turn.push_back(id);
        for (node_id const next : main.successors(id))
          if (--waiting[index_of(next)] == 0) make_ready(next);
      }
      if (!turn.empty()) turns.push_back(std::move(turn));
    }
    return turns;
  }
};

}  // namespace npuc
