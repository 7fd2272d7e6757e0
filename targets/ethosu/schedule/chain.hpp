// Chains a kernel to the elementwise kernels after it, where the NPU can hand blocks on without touching memory.
#pragma once

#include <npuc/passes/properties.hpp>
#include <npuc/targets/ethosu/cost/traffic.hpp>
#include <npuc/targets/ethosu/schedule/tile.hpp>

#include <span>
#include <vector>

namespace npuc::ethosu {

struct chain_kernels : pass_defaults {
  static constexpr std::string_view name = "chain-kernels";
  using needs = list<bufferized>;

  static void run(compilation& job) {
    plan& planned = job.plan;
    auto const& config = job.context.config<npu_config>();
    if (config.can.longest_chain == 1) return;
    std::vector<int> accesses(planned.buffers.size());
    for (task const& t : planned.tasks) for_each_access(t, [&](access const& place) { ++accesses[place.buffer]; });
    std::vector<bool> is_edge(planned.tasks.size() + 1);
    for (call const& c : planned.calls) is_edge[c.tasks.first] = true;
    for (loop const& l : planned.loops) is_edge[l.tasks.first] = is_edge[l.tasks.end] = true;

    for (int first = 0, next = 1; next < std::ssize(planned.tasks); ++next) {
      auto const chain = std::span(planned.tasks).subspan(first, next + 1 - first);
      task& last = planned.tasks[next - 1];
      last.chained = !is_edge[next] && std::ssize(chain) <= config.can.longest_chain &&
                     hands_on(last, chain.back(), planned) && accesses[last.outputs[0].buffer] == 2 &&
                     is_legal(chain, planned, config) && pays(chain, job);
      if (!last.chained) first = next;
    }
  }

private:
  /// Whether `to` reads all that `from` writes, element for element.
  static bool hands_on(task const& from, task const& to, plan const& planned) {
    if (!from.op || !to.op || !from.op->is<kernel_op>() || !to.op->is<kernel_op>() || !is_elementwise(*to.op))
      return false;
    if (is_resize(op_ref<kernel_op>(*from.op)->code)) return false;
    opcode const code = op_ref<kernel_op>(*to.op)->code;
    return (is_elementwise(code) || code == opcode::sum_pool) && std::ranges::count(to.inputs, from.outputs[0]) == 1 &&
           planned.buffers[from.outputs[0].buffer].role == buffer_role::internal;
  }

  static int memory_inputs(std::span<task const> chain, plan const& planned, npu_config const& config) {
    int count = 1 - static_cast<int>(chain.size());
    for (task const& link : chain) {
      auto const reads = std::ranges::count_if(link.inputs, [](access const& place) { return bool(place); });
      bool const has_scalar = link.inputs[kernel_op::input2.slot] && (is_scalar(link.inputs[0], planned, config) ||
                                                                      is_scalar(link.inputs[1], planned, config));
      count += static_cast<int>(reads) - (has_scalar ? 1 : 0);
    }
    return count;
  }

  static bool is_legal(std::span<task const> chain, plan const& planned, npu_config const& config) {
    access const& output = chain.back().outputs[0];
    int tables = 0;
    for (task const& link : chain) {
      tables += (*link.op)[kernel_op::table] ? 1 : 0;
      for (access const& input : link.inputs) {
        // All links run at once, so the output must not overtake what an earlier link still reads.
        if (input.buffer == output.buffer && (input != output || !is_elementwise(*link.op))) return false;
        // All links share the first one's axes, so none may need another axis for its depth.
        bool const is_binary = bool(link.inputs[kernel_op::input2.slot]);
        if (input && is_elementwise(*link.op) && !has_adjacent_channels(input, is_binary)) return false;
      }
    }
    return tables <= 1 && has_adjacent_channels(output, false) && memory_inputs(chain, planned, config) <= 3;
  }

  static bool has_adjacent_channels(access const& place, bool may_repeat) {
    if (place.at.axes.empty() || place.at.axes.back().size == 1) return true;
    return place.at.axes.back().stride == 1 || (may_repeat && place.at.axes.back().stride == 0);
  }

  /// A link saves a round trip through memory, but each map in and after a chain must be described again in full.
  static bool pays(std::span<task const> chain, compilation const& job) {
    constexpr double description_bytes = 48, command_buffer_bytes = 256;
    platform const on{job.context.config<npu_config>(), job.context.system};
    auto const timings = memory_timings(on);
    memory_timing const& commands = timings[memory_of(0, on.system)];
    double const cycles_per_command_byte = std::max(commands.byte_cycles, commands.read_delay / command_buffer_bytes);
    auto const bytes_saved = static_cast<double>(2 * chain[chain.size() - 2].op->result_type().size_bytes());
    double const saved = timings[0].read_delay + timings[0].write_delay + bytes_saved * timings[0].channel_byte_cycles;
    double const maps = chain.size() == 2 ? 3 : 1;
    return saved > maps * description_bytes * cycles_per_command_byte;
  }
};

}  // namespace npuc::ethosu
