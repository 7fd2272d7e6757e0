// The properties in which the shared passes state their contracts, each with its check at run time.
#pragma once

#include <npuc/framework/pass.hpp>
#include <npuc/ir/builtin.hpp>

#include <algorithm>
#include <vector>

namespace npuc {

/// The bodies of the main graph's islands.
inline std::vector<graph_id> island_bodies(model const& ir) {
  std::vector<graph_id> bodies;
  for (node_id const id : ir[graph_id::main].order())
    if (auto const op = node_ref(ir[graph_id::main], id).as<island>()) bodies.push_back((*op)->body);
  return bodies;
}

/// Calls `f` with each operator in the graph `top` and in the bodies within it.
template <class F> void for_each_operator(model const& ir, graph_id top, F&& f) {
  for (graph_id const body : graphs_in_use(ir, top))
    for (node_id const id : ir[body].order()) f(node_ref(ir[body], id));
}

/// Whatever the NPU will run lies in islands, and each other operator has its reason for staying on the CPU.
struct placed {
  static void verify(compilation const& job) {
    graph const& main = job.model[graph_id::main];
    for (node_id const id : main.order()) {
      node_ref const op(main, id);
      bool const is_source = op.is<foreign>() || std::ranges::count(job.target.source.ops, &op.info()) != 0;
      op.expect(!is_source || std::ranges::count(job.fallbacks, op.origin(), &fallback::source_operator) == 1,
                "it is neither in an island nor a fallback");
    }
  }
};

/// No island holds a source operator.
struct legalized {
  static void verify(compilation const& job) {
    for (graph_id const body : island_bodies(job.model))
      for_each_operator(job.model, body, [&](node_ref op) {
        op.expect(std::ranges::count(job.target.source.ops, &op.info()) == 0, "it has not been legalized");
      });
  }
};

/// Islands hold only the target's own operators, and those that become addresses and loops.
struct lowered {
  static void check(model const& ir, graph_id body, target_tables const& target) {
    for_each_operator(ir, body, [&](node_ref op) {
      op.expect(std::ranges::count(target.native_ops, &op.info()) != 0,
                target.knows(&op.info()) ? "the target has no form of it for these operands" : "the NPU lacks it");
    });
  }
  static void verify(compilation const& job) {
    for (graph_id const body : island_bodies(job.model)) check(job.model, body, job.target);
  }
};

/// There is a plan, and each access in it stays within its buffer.
struct bufferized {
  static void verify(compilation const& job) {
    std::vector<int> repeats(job.plan.tasks.size(), 1);
    for (loop const& l : job.plan.loops)
      std::fill(repeats.begin() + l.tasks.first, repeats.begin() + l.tasks.end, l.repeats);
    for (std::size_t at = 0; at < repeats.size(); ++at) {
      for_each_access(job.plan.tasks[at], [&](access const& place) {
        auto const [low, high] = reach(place.at);
        std::int64_t const travel = place.step * (repeats[at] - 1);
        if (low + std::min<std::int64_t>(travel, 0) < 0 ||
            high + std::max<std::int64_t>(travel, 0) > job.plan.buffers.at(place.buffer).type.count())
          refuse("task {} leaves buffer {}", at, place.buffer);
      });
    }
  }
};

}  // namespace npuc
