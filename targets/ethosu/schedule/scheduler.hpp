// The Ethos-U side of the search for a schedule: it says what each piece of work costs with the buffers and constants
// placed one way or another, and at the end gives the chosen plan's jobs their addresses and blocks.
#pragma once

#include <npuc/passes/schedule/search.hpp>
#include <npuc/targets/ethosu/schedule/jobs.hpp>
#include <npuc/targets/ethosu/schedule/layout.hpp>
#include <npuc/targets/ethosu/schedule/stripes.hpp>
#include <npuc/targets/ethosu/schedule/unroll.hpp>

#include <map>
#include <utility>
#include <vector>

namespace npuc::ethosu {

namespace detail {

class scheduler {
public:
  scheduler(compilation& job, back_end const& family)
      : job_(job), plan_(job.plan), system_(job.context.system), config_(job.context.config<npu_config>()),
        costs_(family, {config_, system_}), maker_(plan_, costs_, job.options.threads),
        slow_memory_(memory_timings(costs_.on())[1]) {
    for (buffer& b : job.plan.buffers)
      if (prefers_sram(b, system_)) b.area = system_.sram_area();
    for (call const& each : plan_.calls) add_units(each);
    for (unit const& its : units_)
      for (auto const& each : its.jobs) count_passes(each, its.repeats);
  }

  schedule run() && {
    schedule_costs target{.spill_cycles =
                              std::max(slow_memory_.byte_cycles, slow_memory_.read_delay / dma_buffer_bytes(config_)),
                          .describe_work = [this] { return describe_work(); },
                          .exact_cycles = [this](prefetch_plan const& fetches) { return exact_cycles(fetches); }};
    for (unit const& each : units_) target.units.push_back(describe(each));
    prefetch_plan const fetches = search_schedule(job_, target);
    job_.program.constants = lay_out_constants();
    return settle(fetches);
  }

private:
  /// The jobs of a `work_unit`.
  struct unit {
    task_range tasks;
    int call_start = 0;  // its first task
    int repeats = 1;
    std::vector<job> jobs;
    std::optional<std::vector<job>> by_rows;  // made when first needed
  };
  /// The jobs of a `work_step`: a whole cascade, or some of one unit's.
  struct step_source {
    cascade const* stripes = nullptr;
    std::size_t unit = 0, first_job = 0, jobs = 0;
  };

  void add_units(call const& of) {
    if (!of.op.is<island>()) {
      units_.push_back({of.tasks, of.tasks.first});
      return;
    }
    maker_.begin_call();
    for (int at = of.tasks.end; at-- > of.tasks.first;)
      first_write_[{of.tasks.first, plan_.tasks[at].outputs[0].buffer}] = at;
    for (int at = of.tasks.first; at < of.tasks.end; at = units_.back().tasks.end) {
      auto const repeated = std::ranges::lower_bound(plan_.loops, at, {}, [](loop const& l) { return l.tasks.first; });
      bool const is_loop = repeated != plan_.loops.end() && repeated->tasks.first == at;
      unit made{is_loop ? repeated->tasks : chains_[at], of.tasks.first, is_loop ? repeated->repeats : 1};
      for (int first = at; first < made.tasks.end; first = chains_[first].end)
        std::ranges::move(jobs_for(made, chains_[first], false), std::back_inserter(made.jobs));
      units_.push_back(std::move(made));
    }
  }

  /// A convolution reads its input again for each block of output channels.
  void count_passes(job const& of, int repeats) {
    constexpr int usual_block_depth = 32;
    for (mapped_operand const& operand : of.operands) {
      operation const& link = of.links[operand.link];
      bool const is_read_again = operand.map == &operation::ifm && mixes_depth(link.code);
      std::int64_t const elements = (link.*operand.map).shape.volume() * of.runs() * repeats *
                                    (is_read_again ? ceil_div(link.ofm.shape.c, usual_block_depth) : 1);
      buffer& b = job_.plan.buffers[operand.buffer];
      b.passes += static_cast<double>(elements) / static_cast<double>(std::max<std::int64_t>(b.type.count(), 1));
    }
  }

  std::vector<job> jobs_for(unit const& in, task_range chain, bool by_rows) {
    std::vector<job> made = maker_.jobs_for(chain, by_rows, [&](int buffer) {
      auto const write = first_write_.find({in.call_start, buffer});
      return write == first_write_.end() || write->second >= in.tasks.end;
    });
    for (job& each : made) each.tasks = chain;
    return made;
  }

  std::vector<job> const& by_rows(unit& of) {
    if (!of.by_rows) of.by_rows = jobs_for(of, of.tasks, true);
    return *of.by_rows;
  }

  [[nodiscard]] int rows_of_image(unit const& of) const {
    auto const chain = std::span(plan_.tasks).subspan(of.tasks.first, of.tasks.end - of.tasks.first);
    auto const has_rows = [](task const& t) { return t.op && t.op->is<kernel_op>() && has_adjacent_channels(t); };
    if (of.jobs.empty() || of.repeats > 1 || !std::ranges::all_of(chain, has_rows)) return 0;
    access const& output = chain.back().outputs[0];
    if (!goes_by_rows(output, plan_.buffers[output.buffer])) return 0;
    int const rows = output.at.axes[1].size;
    std::vector<std::vector<job>> const tiled = tiler(chain, plan_, config_).alternatives(true);
    return rows > 1 && tiled.size() == 1 && tiled[0].size() == 1 && can_stripe(tiled[0][0], rows) ? rows : 0;
  }

  work_unit describe(unit const& of) {
    work_unit made{.tasks = of.tasks, .rows = rows_of_image(of)};
    std::map<int, std::int64_t> chunk_bytes;
    for (job const& each : of.jobs) {
      operation const& head = each.links[0];
      auto const runs = static_cast<double>(each.runs() * of.repeats);
      kernel_cost const cost = cost_with(each, [](relocation const& part) { return part.chunk.has_value(); });
      made.cycles += runs * cost.in_sequence;
      made.unstaged_cycles += runs * cost_with(each, [](relocation const& /*part*/) { return false; }).in_sequence;
      made.stripe_overhead_cycles += (cost.alone() + cost.in_sequence) / 2 - cost.flow;
      window_axis const& y = each.is_turned ? head.x : head.y;
      made.window = {y.stride, y.dilated(), y.pad_before};
      made.row_granule = is_elementwise(head.code) ? 1 : config_.microblock.h;
      constexpr double weights_a_cycle = 8;
      if (has_weights(head.code))
        made.least_stripe_cycles += 1.0 * head.ofm.shape.c * head.y.taps * head.x.taps *
                                    (mixes_depth(head.code) ? head.ifm.shape.c : 1) / weights_a_cycle / config_.cores;
      for (relocation const& part : each.relocations)
        if (part.chunk && system_.constants_external)
          chunk_bytes[*part.chunk] = maker_.pool().range_of(*part.chunk).length;
    }
    std::int64_t largest = 0;
    for (auto const& [chunk, size] : chunk_bytes) {
      made.constant_bytes += size;
      made.load_cycles += costs_.fetch_cycles(size);
      largest = std::max(largest, size);
    }
    made.staging_bytes = of.repeats > 1 ? made.constant_bytes : std::min(made.constant_bytes, 2 * largest);
    return made;
  }

  /// Gives a job its addresses. `place(relocation)` says where each fetchable lies.
  template <class Place> job located(job of, Place&& place) const {
    auto const move_map = [&](mapped_operand const& operand, byte_range const& to) {
      feature_map& map = of.map(operand);
      map.region = to.region;
      map.base[0] += to.offset;
      if (map.height0 < map.shape.h) map.base[2] += to.offset;
    };
    auto const move_streams = [](std::span<byte_range> streams, byte_range const& to) {
      for (byte_range& stream : streams)
        if (stream.length > 0) stream = {to.region, stream.offset + to.offset, stream.length};
    };
    if (of.streams_buffer) {
      move_streams(of.links[0].weights, bytes_of(*of.streams_buffer));
      move_streams(of.links[0].scales, bytes_of(*of.streams_buffer));
    }
    per_map<bool> is_moved(of.operands.size());
    for (relocation const& part : of.relocations) {
      if (part.what == relocation::part::weights) move_streams(of.links[0].weights, place(part));
      if (part.what == relocation::part::scales) move_streams(of.links[0].scales, place(part));
      if (part.what != relocation::part::feature_map) continue;
      move_map(of.operands[part.operand], place(part));
      is_moved[part.operand] = true;
    }
    for (std::size_t index = 0; index < of.operands.size(); ++index)
      if (!is_moved[index]) move_map(of.operands[index], bytes_of(of.operands[index].buffer));
    return of;
  }

  [[nodiscard]] byte_range bytes_of(int id) const {
    buffer const& b = plan_.buffers[id];
    return {static_cast<int>(b.area), b.offset, b.size_bytes};
  }
  [[nodiscard]] byte_range home_of(relocation const& part, job const& in) const {
    return part.chunk ? maker_.pool().range_of(*part.chunk) : bytes_of(in.operands[part.operand].buffer);
  }
  [[nodiscard]] bool is_slow(byte_range const& range) const { return memory_of(range.region, system_) != 0; }

  /// The cost of one run, with those fetchables in SRAM for which `is_fetched(relocation)`.
  template <class IsFetched> kernel_cost cost_with(job const& of, IsFetched&& is_fetched) {
    job trial = located(of, [&](relocation const& part) {
      byte_range const home = home_of(part, of);
      return is_slow(home) && is_fetched(part) ? byte_range{static_cast<int>(system_.sram_area())} : home;
    });
    return costs_.choose_blocks(trial, trial.links[0].weights[0].length > 0);
  }

  /// Numbers the fetchables in the order of their first use. Each call of the NPU fetches for itself.
  void number_fetchables(job& of, int call_start, workload& work) {
    for (relocation& part : of.relocations) {
      byte_range const home = home_of(part, of);
      auto const key = std::tuple(call_start, part.chunk, part.chunk ? 0 : of.operands[part.operand].buffer);
      auto const [entry, is_new] = fetchables_.try_emplace(key, static_cast<int>(work.items.size()));
      part.fetchable = entry->second;
      if (!is_new) continue;
      homes_.push_back(home);
      work.items.push_back({home.length, costs_.fetch_cycles(home.length)});
    }
  }

  void add_costs(work_step& step, job const& of, double runs) {
    constexpr int command_bytes = 64;  // typical of one operation
    kernel_cost const cost = cost_with(of, [](relocation const& /*part*/) { return true; });
    step.cycles += runs * cost.in_sequence;
    step.busy_cycles +=
        runs * (cost.external_busy + (system_.constants_external ? command_bytes * slow_memory_.byte_cycles : 0));
    for (int last = -1; relocation const& missed : of.relocations) {
      if (std::exchange(last, missed.fetchable) == missed.fetchable) continue;
      kernel_cost const slow =
          cost_with(of, [&](relocation const& part) { return part.fetchable != missed.fetchable; });
      step.reads.push_back({missed.fetchable, runs * (slow.in_sequence - cost.in_sequence),
                            runs * (slow.external_busy - cost.external_busy)});
    }
  }

  workload describe_work() {
    workload work;
    fetchables_.clear();
    homes_.clear();
    sources_.clear();
    int call_start = -1;
    auto const begin_step = [&](task_range tasks, step_source const& source) {
      int const its_call = units_[source.unit].call_start;
      work.steps.push_back({tasks, std::exchange(call_start, its_call) != its_call});
      sources_.push_back(source);
    };
    auto next_cascade = plan_.cascades.begin();
    for (std::size_t at = 0; at < units_.size();) {
      if (next_cascade != plan_.cascades.end() && next_cascade->tasks.first == units_[at].tasks.first) {
        begin_step(next_cascade->tasks, {&*next_cascade, at});
        for (cascade_member const& member : next_cascade++->members) add_stripe_costs(units_[at++], member, work);
        continue;
      }
      unit& its = units_[at];
      for (std::size_t index = 0; job & each : its.jobs) {
        if (index == 0 || its.repeats == 1)
          begin_step(its.tasks, {nullptr, at, index, its.repeats == 1 ? 1 : its.jobs.size()});
        number_fetchables(each, its.call_start, work);
        add_costs(work.steps.back(), each, static_cast<double>(each.runs() * its.repeats));
        ++index;
      }
      ++at;
    }
    return work;
  }

  /// From one stripe in the middle.
  void add_stripe_costs(unit& of, cascade_member const& member, workload& work) {
    by_rows(of);
    for (job& each : *of.by_rows) {
      number_fetchables(each, of.call_start, work);
      add_costs(work.steps.back(), rows_of(each, (member.rows - member.pace) / 2, member.pace, plan_),
                (member.rows + (member.lead[0] % member.pace != 0 ? member.pace / 2.0 : 0)) / member.pace);
    }
  }

  /// Stores those chunks that the work described last reads: other plans may have had weights in other orders.
  bytes lay_out_constants() {
    std::vector<int> used = maker_.tables();
    for (auto const& [key, fetchable] : fetchables_)
      if (auto const chunk = std::get<1>(key)) used.push_back(*chunk);
    bytes contents = maker_.pool().keep_only(std::move(used));
    describe_work();
    return contents;
  }

  /// For the work that was described last.
  schedule settle(prefetch_plan const& fetches) {
    schedule made{.fetchable_bytes = homes_, .prefetch = fetches};
    for (step_source const& source : sources_) {
      unit const& its = units_[source.unit];
      job_group& group = made.groups.emplace_back(job_group{.repeats = its.repeats});
      made.tasks.push_back(its.tasks);
      std::ranges::copy(std::span(its.jobs).subspan(source.first_job, source.jobs), std::back_inserter(group.jobs));
      if (source.stripes != nullptr)
        for_each_stripe(*source.stripes, [&](std::size_t member, int first, int count) {
          for (job const& each : *units_[source.unit + member].by_rows)
            append_stripe(group.jobs, each, first, count, plan_, source.stripes->upwards);
        });
      for (job& each : group.jobs) {
        each = located(std::move(each), [&](relocation const& part) {
          std::optional<fetch> const& fetched = fetches.fetches[part.fetchable];
          return fetched ? byte_range{static_cast<int>(system_.sram_area()), fetched->offset} : homes_[part.fetchable];
        });
        for (operation& link : each.links)
          if (link.table_source.length > 0)
            link.table_source = maker_.pool().range_of(static_cast<int>(link.table_source.offset));
        costs_.choose_blocks(each, each.links[0].weights[0].length > 0);
      }
    }
    return made;
  }

  double exact_cycles(prefetch_plan const& fetches) {
    schedule const made = settle(fetches);
    unroller steps(made, system_);
    double cycles = -handover_cycles;
    for (call const& each : plan_.calls) {
      if (!each.op.is<island>()) continue;
      auto const out = costs_.family().open_stream(config_);
      steps.write_until(each.tasks.end, *out);
      cycles += handover_cycles + costs_.family().cycles_of(out->finish(), costs_.on());
    }
    return cycles;
  }

  compilation& job_;
  plan const& plan_;
  memory_system const& system_;
  npu_config const& config_;
  costing costs_;
  job_maker maker_;
  memory_timing slow_memory_;
  std::vector<task_range> chains_ = chains_of(plan_);
  std::map<std::pair<int, int>, int> first_write_;  // the task, by call and buffer
  std::vector<unit> units_;

  // Of the work that was described last.
  std::map<std::tuple<int, std::optional<int>, int>, int> fetchables_;
  std::vector<byte_range> homes_;
  std::vector<step_source> sources_;
};

}  // namespace detail

/// A template only so that a program can compile it once.
template <class = void> schedule make_schedule(compilation& job, back_end const& family) {
  return detail::scheduler(job, family).run();
}

}  // namespace npuc::ethosu
