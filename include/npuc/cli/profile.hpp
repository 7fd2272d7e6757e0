// Where one invocation's cycles and bytes go, by source operator and in time. It joins what the compiler planned to the
// device's trace of the payloads, whose kernels come in the target's `run_order`.
#pragma once

#include <npuc/passes/memory/allocate.hpp>
#include <npuc/verify/toolkit.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

namespace npuc::cli {

/// A source operator.
struct layer {
  std::string kind;
  std::string name, result;  // of its first output, where the source format has them
  bool is_on_cpu = false;
  int kernels = 0;  // with none, on the NPU, it was fused into another or needs no work
  by_bottleneck cycles{};
  double macs = 0, busy_cycles = 0, sram_cycles = 0, external_cycles = 0;
  std::int64_t fetched_bytes = 0;
  std::int64_t sram_bytes = 0;  // the most that is in use while it runs
};

inline double total_of(by_bottleneck const& cycles) { return std::reduce(cycles.begin(), cycles.end()); }
inline bottleneck largest_of(by_bottleneck const& cycles) {
  return static_cast<bottleneck>(std::ranges::max_element(cycles) - cycles.begin());
}

struct time_span {
  double start = INFINITY, end = -INFINITY;

  void cover(time_span const& other) { *this = {std::min(start, other.start), std::max(end, other.end)}; }
};

struct layer_work : timed_work {
  int layer = -1;
};

struct cpu_turn {
  int layer = -1;
  time_span when;  // a share of the handover between two islands; the operator's own time is unknown
};

struct memory_block {
  std::string_view role;
  memory_area area = memory_area::arena;
  std::int64_t offset = 0, size_bytes = 0;
  time_span when;
  int layer = -1;  // that writes it first; or reads it first, for fetched constants
  std::string type;
};

struct profile {
  std::vector<layer> layers;
  std::vector<layer_work> work;  // empty if the target gives no trace
  std::vector<cpu_turn> cpu_turns;
  std::vector<memory_block> blocks;
};

namespace detail {

class profiler {
public:
  profiler(compilation const& job, accelerator const& npu)
      : job_(job), plan_(job.plan), task_times_(plan_.tasks.size()) {
    for (std::string const& kind : job.operator_names) made_.layers.push_back({kind});
    for (fallback const& each : job.fallbacks) made_.layers.at(each.source_operator).is_on_cpu = true;
    if (npu.run_order_of != nullptr) order_ = npu.run_order_of(job);
    if (!order_) return;
    list_runs();
    follow_calls(*npu.device);
    if (made_.work.empty()) return;
    add_buffers();
    add_fetches();
    note_sram_in_use();
    for (layer_work const& each : made_.work) {
      layer_at(each.layer).sram_cycles += each.sram_cycles;
      layer_at(each.layer).external_cycles += each.external_cycles;
    }
  }

  profile take() && { return std::move(made_); }

private:
  struct run {
    kernel_run const* kernels = nullptr;
    std::size_t step = 0;
  };
  /// What is known of a fetchable.
  struct fetched {
    int layer = -1;  // that reads it first
    std::size_t last_step = 0;
    double end = 0;       // of its last reader
    std::size_t dma = 0;  // within `profile::work`
  };

  layer& layer_at(int origin) { return origin >= 0 ? made_.layers.at(origin) : nobody_; }

  void list_runs() {
    fetchables_.resize(order_->fetches.size());
    for (std::size_t step = 0; run_step const& group : order_->steps) {
      for (int repeat = 0; repeat < group.repeats; ++repeat)
        for (kernel_run const& each : group.runs) runs_.insert(runs_.end(), each.kernels, {&each, step});
      ++step;
    }
  }

  void follow_calls(device const& npu) {
    std::vector<int> waiting;  // the CPU's tasks since the last island
    auto const take_cpu_turns = [&](double cycles) {
      for (double start = now_; int const at : waiting) {
        task_times_[at] = {start, start + cycles / static_cast<double>(waiting.size())};
        made_.cpu_turns.push_back({plan_.tasks[at].origin, task_times_[at]});
        start = task_times_[at].end;
      }
      waiting.clear();
      now_ += cycles;
    };
    double handover_cycles = 0;  // the first island needs none
    for (std::size_t index = 0; index < plan_.calls.size(); ++index) {
      if (auto const* const island = std::get_if<npu_call>(&job_.program.calls.at(index))) {
        take_cpu_turns(std::exchange(handover_cycles, npu.handover_cycles));
        add_island(npu.trace(island->payload, job_.context.system));
      } else {
        waiting.push_back(plan_.calls[index].tasks.first);
      }
    }
    take_cpu_turns(0);
    ensure(made_.work.empty() || next_run_ == runs_.size(), "the trace has each of the schedule's runs");
  }

  void add_island(std::vector<timed_work> const& trace) {
    double const began = now_;
    for (timed_work const& each : trace) {
      layer_work& work = made_.work.emplace_back(each);
      work.start += began;
      work.end += began;
      if (work.computes()) add_run(work);
      if (work.kind != work_kind::fetch) continue;
      while (!order_->fetches.at(next_fetchable_)) ++next_fetchable_;
      fetchables_[next_fetchable_++].dma = made_.work.size() - 1;
    }
  }

  void add_run(layer_work& work) {
    auto const [kernels, step] = runs_.at(next_run_++);
    task_range const tasks = kernels->tasks;
    time_span const turn{now_, now_ + total_of(work.added_cycles)};
    now_ = turn.end;
    for (int at = tasks.first; at < tasks.end; ++at) task_times_[at].cover(turn);
    layer& its = layer_at(work.layer = plan_.tasks[tasks.first].origin);
    std::ranges::transform(its.cycles, work.added_cycles, its.cycles.begin(), std::plus{});
    ++its.kernels;
    its.macs += work.macs;
    its.busy_cycles += work.end - work.start;
    for (int const fetchable : kernels->fetchables) {
      fetched& read = fetchables_[fetchable];
      if (read.layer < 0) read.layer = work.layer;
      read.last_step = step;
      read.end = work.end;
    }
  }

  /// From the start of one task or any later one, to the end of another or any earlier one.
  [[nodiscard]] time_span time_of(int first, int last) const {
    double const start = std::min(reach_[first].start, now_);
    return {start, std::max(start, reach_[last].end)};
  }

  void add_buffers() {
    reach_ = task_times_;
    for (std::size_t at = 1; at < reach_.size(); ++at) reach_[at].end = std::max(reach_[at].end, reach_[at - 1].end);
    for (std::size_t at = reach_.size(); at-- > 1;)
      reach_[at - 1].start = std::min(reach_[at - 1].start, reach_[at].start);
    std::vector<int> writers(plan_.buffers.size(), -1);
    for (task const& t : plan_.tasks | std::views::reverse)
      for (access const& place : t.outputs)
        if (place) writers[place.buffer] = t.origin;

    std::vector<lifetime> const lives = lifetimes_of(plan_);
    std::vector<int> in_sram;
    for (int id = 0; id < std::ssize(lives); ++id) {
      buffer const& b = plan_.buffers[id];
      if (lives[id].is_empty() || is_separate_io(b.area)) continue;
      std::string_view const role = b.is_input                        ? "input"
                                    : b.is_output                     ? "output"
                                    : b.role == buffer_role::variable ? "state"
                                    : b.ring_rows != 0                ? "ring"
                                                                      : "feature_map";
      made_.blocks.push_back({role, b.area, b.offset, b.stored_bytes(), time_of(lives[id].first, lives[id].last),
                              b.is_input ? -1 : writers[id],
                              fmt::format("{}[{}]", name_of(b.type.element), fmt::join(b.type.shape, ", "))});
      if (b.area == job_.context.system.sram_area()) in_sram.push_back(id);
    }
    sram_by_task_ = live_bytes(plan_, lives, in_sram);
  }

  void add_fetches() {
    fetched_by_step_.resize(order_->steps.size() + 1);
    for (std::size_t index = 0; index < fetchables_.size(); ++index) {
      if (!order_->fetches[index]) continue;
      fetched_block const& planned = *order_->fetches[index];
      fetched const& each = fetchables_[index];
      std::int64_t const size = planned.size_bytes;
      layer_work& dma = made_.work[each.dma];
      layer_at(dma.layer = each.layer).fetched_bytes += size;
      made_.blocks.push_back(
          {"fetched", job_.context.system.sram_area(), planned.offset, size, {dma.start, each.end}, each.layer});
      fetched_by_step_[planned.step] += size;
      fetched_by_step_[each.last_step + 1] -= size;
    }
    std::partial_sum(fetched_by_step_.begin(), fetched_by_step_.end(), fetched_by_step_.begin());
  }

  void note_sram_in_use() {
    auto const note = [&](int at, std::int64_t fetched_bytes) {
      std::int64_t& most = layer_at(plan_.tasks[at].origin).sram_bytes;
      most = std::max(most, sram_by_task_[at] + fetched_bytes);
    };
    for (int at = 0; at < std::ssize(plan_.tasks); ++at) note(at, 0);
    for (run const& each : runs_) note(each.kernels->tasks.first, fetched_by_step_[each.step]);
  }

  compilation const& job_;
  plan const& plan_;
  std::optional<run_order> order_;
  profile made_;
  layer nobody_;
  std::vector<run> runs_;
  std::vector<fetched> fetchables_;
  std::size_t next_run_ = 0, next_fetchable_ = 0;
  double now_ = 0;
  std::vector<time_span> task_times_, reach_;
  std::vector<std::int64_t> sram_by_task_, fetched_by_step_;
};

}  // namespace detail

/// For a compilation whose last pass has run.
inline profile profile_of(compilation const& job, accelerator const& npu) { return detail::profiler(job, npu).take(); }

}  // namespace npuc::cli
