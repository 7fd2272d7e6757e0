// What the last pass of any target does: turn the plan's calls into the program's, with a payload for each island.
#pragma once

#include <npuc/ops/state.hpp>
#include <npuc/passes/properties.hpp>

#include <boost/container_hash/hash.hpp>

#include <unordered_map>

namespace npuc {

/// An island as the runtime sees it, but for its commands.
inline npu_call describe_call(op_ref<island> const& op, model const& ir) {
  npu_call made;
  for (value const operand : op.operands()) made.inputs.push_back(op.graph()[operand].source_tensor);
  for (value const result : results_of(op)) made.outputs.push_back(op.graph()[result].source_tensor);
  std::erase(made.outputs, -1);  // copies, of which the file need not know
  for_each_operator(ir, op->body, [&](node_ref inner) {
    if (auto const read = inner.as<nn::state_read>()) made.variables.push_back((*read)->variable);
    auto const write = inner.as<nn::state_write>();
    if (write && std::ranges::count(made.variables, (*write)->variable) == 0)
      made.variables.push_back((*write)->variable);
  });
  return made;
}

/// `payload_for` takes an island's tasks, and gives its commands as the driver takes them.
template <class F> void write_calls(compilation& job, F payload_for) {
  for (call const& each : job.plan.calls) {
    if (auto const op = each.op.as<island>()) {
      npu_call made = describe_call(*op, job.model);
      made.payload = payload_for(each.tasks);
      job.program.calls.emplace_back(std::move(made));
    } else {
      job.program.calls.emplace_back(cpu_call{each.op.origin()});
    }
  }
}

/// Calls `f` with each task in the order in which it runs: loops are written out, with their accesses moved along.
template <class F> void for_each_run(plan const& planned, task_range tasks, F f) {
  for (int first = tasks.first; first < tasks.end;) {
    auto const next = std::ranges::lower_bound(planned.loops, first, {}, [](loop const& l) { return l.tasks.first; });
    loop const here = next != planned.loops.end() && next->tasks.first == first ? *next : loop{{first, first + 1}};
    for (int round = 0; round < here.repeats; ++round) {
      for (int at = first; at < here.tasks.end; ++at) {
        task moved = planned.tasks[at];
        for_each_access(moved, [&](access& place) { place.at.offset += round * std::exchange(place.step, 0); });
        f(std::as_const(moved));
      }
    }
    first = here.tasks.end;
  }
}

/// Gives the offset of these bytes in the program's constants. Equal ones are stored once.
class constant_store {
public:
  explicit constant_store(program& of) : all_(&of.constants) {}

  std::int64_t offset_of(blob const& data) {
    auto const [entry, is_new] = offsets_.try_emplace(data, std::ssize(*all_));
    if (is_new) append(*all_, data.view());
    all_->resize(round_up(all_->size(), buffer_alignment));
    return entry->second;
  }

private:
  bytes* all_;
  std::unordered_map<blob, std::int64_t, boost::hash<blob>> offsets_;
};

}  // namespace npuc
