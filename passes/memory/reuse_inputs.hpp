// An elementwise task writes over an input that dies with it, if each element goes exactly where it came from.
// The two buffers become one. A variable never takes part, and a copy that ends up in place does nothing.
#pragma once

#include <npuc/passes/memory/liveness.hpp>
#include <npuc/passes/properties.hpp>

#include <numeric>
#include <vector>

namespace npuc {

struct reuse_inputs : pass_defaults {
  static constexpr std::string_view name = "reuse-inputs";
  using needs = list<bufferized>;

  static void run(compilation& job) {
    plan& planned = job.plan;
    std::vector<lifetime> lives = lifetimes_of(planned);
    std::vector<task_range> const chains = chains_of(planned);
    std::vector<int> merged_into(planned.buffers.size());
    std::iota(merged_into.begin(), merged_into.end(), 0);
    auto const rename = [&](access& place) { place.buffer = merged_into[place.buffer]; };

    for (call const& island_call : planned.calls) {
      for (int at = island_call.tasks.first; at < island_call.tasks.end; ++at) {
        task& t = planned.tasks[at];
        for_each_access(t, rename);
        bool const is_alone = chains[at].end - chains[at].first == 1;
        if (!island_call.op.is<island>() || !is_alone || (t.op && !is_elementwise(*t.op))) continue;
        int const output = t.outputs[0].buffer;
        auto const dying = std::ranges::find_if(t.inputs, [&](access const& input) {
          return input && lives[input.buffer].last == at && lives[input.buffer].exact &&
                 may_share(job, t, input.buffer);
        });
        if (lives[output].first != at || !lives[output].exact || dying == t.inputs.end()) continue;

        merged_into[output] = dying->buffer;
        lives[dying->buffer].last = lives[output].last;
        absorb(planned.buffers[dying->buffer], planned.buffers[output]);
        rename(t.outputs[0]);
      }
    }
    for_each_access(planned, rename);
  }

private:
  static bool may_share(compilation const& job, task const& t, int input) {
    buffer const& from = job.plan.buffers[input];
    buffer const& to = job.plan.buffers[t.outputs[0].buffer];
    window const all = t.outputs[0].at;
    auto const is_in_step = [&](access const& place) {
      return place.buffer != input || (place.at == all && place.step == 0);
    };
    // With a cache, sharing with a tensor that the CPU sees would pull the other out of it.
    return &from != &to && !from.is_output && from.area == to.area &&
           (from.role == to.role || !job.context.system.has_cache()) && from.type.count() == to.type.count() &&
           from.type.size_bytes() == to.type.size_bytes() && element_count(shape_of(all)) == to.type.count() &&
           std::ranges::all_of(t.inputs, is_in_step);
  }

  static void absorb(buffer& kept, buffer& gone) {
    kept.role = std::max(kept.role, gone.role);
    kept.is_output = gone.is_output;
    kept.source_tensors.insert(kept.source_tensors.end(), gone.source_tensors.begin(), gone.source_tensors.end());
    gone = {};
  }
};

}  // namespace npuc
