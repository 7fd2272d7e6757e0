// Turns a plan with addresses into a schedule: tiles each task, chooses blocks, encodes the weights, and plans
// which constants are fetched into SRAM.
#pragma once

#include <npuc/passes/memory/allocate.hpp>
#include <npuc/targets/ethosu/schedule/weighted.hpp>

#include <map>
#include <utility>
#include <vector>

namespace npuc::ethosu {

/// Moves the addresses that count from a chunk to where that chunk lies.
inline void locate(job& of, chunk_use const& use, int region, std::int64_t offset) {
  auto const move = [&](std::span<byte_range> streams) {
    for (byte_range& stream : streams)
      if (stream.length > 0) stream = {region, stream.offset + offset, stream.length};
  };
  if (use.what == chunk_use::part::weights) move(of.links[0].weights);
  if (use.what == chunk_use::part::scales) move(of.links[0].scales);
  if (use.what != chunk_use::part::feature_map) return;
  feature_map& map = of.map(of.operands[use.operand]);
  map.region = region;
  map.base[0] += offset;
}

namespace detail {

class scheduler {
public:
  scheduler(compilation& job, back_end const& family)
      : job_(job), plan_(job.plan), system_(job.context.system), config_(job.context.config<npu_config>()),
        costs_(family, {config_, system_}),
        may_fetch_(system_.constants_external && job.context.optimise == goal::performance) {}

  schedule run() && {
    for_each_kernel([&](task_range tasks, loop const* within, bool /*begins_call*/) {
      task const& head = plan_.tasks[tasks.first];
      if (head.op && (*head.op)[kernel_op::weights])
        weights_.expect(op_ref<kernel_op>(*head.op), within != nullptr ? within->repeats : 1);
    });
    gather_small_constants();
    for_each_kernel([&](task_range tasks, loop const* within, bool begins_call) { add(tasks, within, begins_call); });

    occupancy const sram = occupancy_of(plan_, system_.sram_area());
    made_.prefetch =
        plan_prefetch(made_.steps, fetchables_, sram, may_fetch_ ? system_.sram_limit_bytes.value_or(INT32_MAX) : 0);
    (system_.has_cache() ? job_.program.cache_bytes : job_.program.arena_bytes) = made_.prefetch.sram_bytes;
    for (job_group& group : made_.groups)
      for (job& each : group.jobs) settle(each);
    job_.program.constants = pool_.contents();
    return std::move(made_);
  }

private:
  /// Calls `f` for each task of each island, or chain of them.
  template <class F> void for_each_kernel(F&& f) const {
    std::vector<task_range> const chains = chains_of(plan_);
    auto next_loop = plan_.loops.begin();
    for (call const& c : plan_.calls) {
      for (int at = c.tasks.first; c.op.is<island>() && at < c.tasks.end; at = chains[at].end) {
        if (next_loop != plan_.loops.end() && next_loop->tasks.end <= at) ++next_loop;
        bool const is_in_loop = next_loop != plan_.loops.end() && next_loop->tasks.first <= at;
        f(chains[at], is_in_loop ? &*next_loop : nullptr, at == c.tasks.first);
      }
    }
  }

  /// Small constant operands share one chunk, so that one DMA brings them all.
  void gather_small_constants() {
    constexpr std::int64_t small_bytes = 64;
    bytes all;
    for (task const& t : plan_.tasks) {
      for_each_access(t, [&](access const& place) {
        buffer const& b = plan_.buffers[place.buffer];
        if (b.role != buffer_role::constant || b.size_bytes > small_bytes) return;
        all.resize(round_up(all.size(), size_bytes(b.type.element)));
        if (small_offsets_.try_emplace(place.buffer, std::ssize(all)).second) append(all, b.data.view());
      });
    }
    small_constants_ = blob(std::move(all));
  }

  /// Tables, and operands that are constants.
  void attach_constants(job& to, std::span<task const> chain) {
    for (auto link = to.links.begin(); task const& t : chain) {
      if (auto const table = t.op ? t.op->producer<constant>(kernel_op::table) : std::nullopt)
        link->table_source = pool_.range_of(pool_.add((*table)->data));
      ++link;
    }
    for (int index = 0; index < std::ssize(to.operands); ++index) {
      int const id = to.operands[index].buffer;
      if (plan_.buffers[id].role != buffer_role::constant) continue;
      auto const small = small_offsets_.find(id);
      bool const is_small = small != small_offsets_.end();
      if (is_small) to.map(to.operands[index]).base[0] += small->second;
      to.chunks.push_back(
          {chunk_use::part::feature_map, index, pool_.add(is_small ? small_constants_ : plan_.buffers[id].data)});
    }
  }

  std::vector<job> jobs_for(std::span<task const> chain) {
    task const& head = chain.front();
    if (!head.op && head.inputs == head.outputs) return {};
    std::vector<std::vector<job>> alternatives = tiler(chain, plan_, config_).alternatives();
    for (std::vector<job>& pieces : alternatives)
      for (job& piece : pieces) attach_constants(piece, chain);
    if (head.op && (*head.op)[kernel_op::weights])
      return weights_.plan(op_ref<kernel_op>(*head.op), alternatives,
                           may_fetch_ ? system_.sram_area() : memory_area::constants);
    if (alternatives.size() == 1) return std::move(alternatives[0]);
    auto const cycles = [&](std::vector<job>& pieces) {
      return costs_.choose_blocks(pieces[0]).alone() * static_cast<double>(pieces[0].runs());
    };
    return std::move(*std::ranges::min_element(alternatives, {}, cycles));
  }

  void add(task_range tasks, loop const* within, bool begins_call) {
    if (begins_call) fetchable_of_chunk_.clear();
    starts_call_ = starts_call_ || begins_call;
    for (job& made : jobs_for(std::span(plan_.tasks).subspan(tasks.first, tasks.end - tasks.first))) {
      if (within == nullptr || within != open_loop_) {
        made_.groups.push_back({.repeats = within != nullptr ? within->repeats : 1});
        made_.steps.push_back({within != nullptr ? within->tasks : tasks, std::exchange(starts_call_, false)});
      }
      open_loop_ = within;
      for (chunk_use& use : made.chunks) use.fetchable = fetchable_of(use.chunk);
      add_costs(made_.steps.back(), made, static_cast<double>(made.runs() * made_.groups.back().repeats));
      made_.groups.back().jobs.push_back(std::move(made));
    }
  }

  int fetchable_of(int chunk) {
    auto const [entry, is_new] = fetchable_of_chunk_.try_emplace(chunk, static_cast<int>(fetchables_.size()));
    if (is_new) {
      byte_range const range = made_.fetchable_bytes.emplace_back(pool_.range_of(chunk));
      fetchables_.push_back({range.length, costs_.fetch_cycles(range.length)});
    }
    return entry->second;
  }

  /// The cost of a job with all its constants in SRAM, but for one fetchable.
  kernel_cost cost_without(job trial, int left_out) {
    for (chunk_use const& use : std::vector(trial.chunks))
      locate(trial, use, use.fetchable == left_out || !may_fetch_ ? 0 : static_cast<int>(system_.sram_area()), 0);
    return costs_.choose_blocks(trial, trial.links[0].weights[0].length > 0);
  }

  void add_costs(work_step& step, job const& of, double runs) {
    constexpr int command_bytes = 96;  // typical of one operation
    kernel_cost const cost = cost_without(of, -1);
    step.cycles += runs * cost.alone();
    step.busy_cycles += runs * (cost.external_busy + command_bytes * memory_timings({config_, system_})[1].byte_cycles);
    for (int last = -1; chunk_use const& use : of.chunks) {
      if (!may_fetch_ || std::exchange(last, use.fetchable) == use.fetchable) continue;
      kernel_cost const slow = cost_without(of, use.fetchable);
      step.reads.push_back(
          {use.fetchable, runs * (slow.alone() - cost.alone()), runs * (slow.external_busy - cost.external_busy)});
    }
  }

  /// Gives a job its final addresses, and the blocks that suit them.
  void settle(job& of) {
    for (chunk_use const& use : std::vector(of.chunks)) {
      if (std::optional<fetch> const& fetched = made_.prefetch.fetches[use.fetchable])
        locate(of, use, static_cast<int>(system_.sram_area()), fetched->offset);
      else
        locate(of, use, 0, made_.fetchable_bytes[use.fetchable].offset);
    }
    costs_.choose_blocks(of, of.links[0].weights[0].length > 0);
  }

  compilation& job_;
  plan const& plan_;
  memory_system const& system_;
  npu_config const& config_;
  costing costs_;
  bool may_fetch_;
  constant_pool pool_;
  weight_planner weights_{costs_, pool_};
  blob small_constants_;
  std::map<int, std::int64_t> small_offsets_;  // by buffer
  std::map<int, int> fetchable_of_chunk_;      // in this call
  std::vector<fetchable> fetchables_;
  loop const* open_loop_ = nullptr;
  bool starts_call_ = false;
  schedule made_;
};

}  // namespace detail

/// A template only so that a program can compile it once.
template <class = void> schedule make_schedule(compilation& job, back_end const& family) {
  return detail::scheduler(job, family).run();
}

}  // namespace npuc::ethosu
