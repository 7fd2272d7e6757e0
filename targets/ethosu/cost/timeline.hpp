// The NPU's three engines in time: the command fetch, the DMAs and the kernels. Each does one piece of work at a time,
// and they slow one another only by sharing a memory. Commands are read in order, and stall on a full queue or a wait.
#pragma once

#include <npuc/targets/ethosu/cost/kernel.hpp>
#include <npuc/targets/ethosu/cost/transfer.hpp>
#include <npuc/targets/ethosu/isa/command.hpp>
#include <npuc/targets/ethosu/isa/common.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <vector>

namespace npuc::ethosu {

/// Feed it a stream's commands in order. Times are cycles since the stream began.
class timeline {
public:
  /// The times of one kernel or DMA.
  struct passage {
    double dma_stall_end = 0;  // when the stream last stopped waiting for a DMA, before it came to this command
    double issued = 0, start = 0, end = 0;
  };
  struct history {
    std::vector<passage> dmas, kernels;
  };

  explicit timeline(platform const& on, history* record = nullptr)
      : dmas_in_flight_(on.config.dmas_in_flight), record_(record) {
    int const holder = memory_of(static_cast<int>(memory_area::constants), on.system);
    memory_timing const timing = memory_timings(on)[holder];
    fetch_byte_cycles_ = std::max(timing.byte_cycles, timing.read_delay / command_buffer_bytes);
    engines_[fetch] = {.start = timing.read_delay, .left = command_buffer_bytes * fetch_byte_cycles_};
    engines_[fetch].load[holder] = timing.byte_cycles / fetch_byte_cycles_;
  }

  /// Takes the next words of the stream, one a cycle at most. The fetch's work is to fill its buffer again.
  void read_words(std::size_t words) {
    double const decoded = now_ + static_cast<double>(words);
    double const whole_buffer = command_buffer_bytes * fetch_byte_cycles_;
    engine& fetcher = engines_[fetch];
    if (fetcher.start == never) fetcher.start = now_;
    fetcher.left += 4 * static_cast<double>(words) * fetch_byte_cycles_;
    if (fetcher.left > whole_buffer + instant) {
      fetcher.left -= whole_buffer;
      while (fetcher.start != never) step(never);
      fetcher.start = now_;
      fetcher.left = whole_buffer;
    }
    run_until(decoded);
  }

  void issue(dma_cost const& cost) {
    wait_for(queue::dma, dmas_in_flight_ - 1);
    enqueue(dma, {{dma_stall_end_, now_}, {cost}});
  }

  void issue(kernel_cost const& cost, int block_dependency) {
    wait_for(queue::kernel, kernels_in_flight - 1);
    enqueue(kernel, {{dma_stall_end_, now_}, cost, block_dependency});
  }

  void wait_for(queue which, int unfinished) {
    work_queue const& line = queues_[which == queue::dma ? dma : kernel];
    std::int64_t const last = line.issued - unfinished - 1;
    if (last < 0) return;
    double const before = now_;
    while (line.done <= last) step(never);
    run_until(line.at(last).end);
    if (which == queue::dma && now_ > before) dma_stall_end_ = now_;
  }

  /// The time at which everything so far has ended.
  double finish() {
    wait_for(queue::dma, 0);
    wait_for(queue::kernel, 0);
    return now_;
  }

private:
  enum engine_index : std::uint8_t { dma, kernel, fetch, engine_count };

  static constexpr double command_buffer_bytes = 256;
  static constexpr double never = std::numeric_limits<double>::infinity(), instant = 1e-6;

  struct engine {
    double start = never;      // of its present work, if it has any
    double left = 0;           // cycles, at full speed
    by_memory<double> load{};  // the share of each memory that full speed takes
  };

  struct entry : passage {
    kernel_cost cost;
    int block_dependency = 0;
  };

  /// Remembers more entries than any queue has in flight.
  struct work_queue {
    std::array<entry, 8> recent;
    std::int64_t issued = 0, done = 0;

    entry& at(std::int64_t index) { return recent[static_cast<std::size_t>(index) % recent.size()]; }
    [[nodiscard]] entry const& at(std::int64_t index) const {
      return recent[static_cast<std::size_t>(index) % recent.size()];
    }
  };

  void enqueue(engine_index which, entry const& work) {
    work_queue& line = queues_[which];
    line.at(line.issued++) = work;
    if (line.issued == line.done + 1) begin_next(which);
  }

  void begin_next(engine_index which) {
    entry& next = queues_[which].at(queues_[which].done);
    kernel_cost const& cost = next.cost;
    double start = std::max(now_ + cost.constant_delay, next.issued + cost.lead);
    if (which == kernel && queues_[which].done > 0)
      start = std::max(start, may_read(queues_[which].at(queues_[which].done - 1), next) + cost.input_lead);
    next.start = start;
    double const length = std::max(cost.work, instant);
    engines_[which] = {start, cost.work, {cost.sram_busy / length, cost.external_busy / length}};
  }

  /// When a kernel can start to read so that each job j finds at most BLOCKDEP - j earlier blocks unwritten.
  /// That bound is linear in j, so the first or the last job that is held back decides.
  static double may_read(entry const& previous, entry const& next) {
    std::int64_t const slack = next.block_dependency;
    std::int64_t const first = std::max<std::int64_t>(0, slack - previous.cost.blocks + 1);
    std::int64_t const last = std::min(slack, next.cost.jobs - 1);
    if (first > last) return 0;
    double const block_cycles = previous.cost.flow / static_cast<double>(previous.cost.blocks);
    double const job_cycles = next.cost.flow / static_cast<double>(next.cost.jobs);
    std::int64_t const job = block_cycles > job_cycles ? last : first;
    return previous.end - static_cast<double>(slack - job) * block_cycles - static_cast<double>(job) * job_cycles;
  }

  void end_work(engine_index which) {
    engines_[which] = {.load = engines_[which].load};
    if (which == fetch) return;
    work_queue& line = queues_[which];
    entry& ended = line.at(line.done);
    ended.end = std::max(now_ + ended.cost.tail, line.done > 0 ? line.at(line.done - 1).end : 0);
    if (record_ != nullptr) (which == dma ? record_->dmas : record_->kernels).push_back(ended);
    if (++line.done < line.issued) begin_next(which);
  }

  /// An overloaded memory is shared equally, and what one engine does not need goes to the others.
  void share(int memory, std::array<double, engine_count>& speeds) const {
    std::array<double, engine_count> demands{};
    for (int i = 0; i < engine_count; ++i) demands[i] = speeds[i] * engines_[i].load[memory];
    auto const [least, most] = std::ranges::minmax(demands);
    double const total = demands[dma] + demands[kernel] + demands[fetch];
    if (total <= 1) return;
    double const cap = std::max({1.0 / 3, (1 - least) / 2, 1 - (total - most)});
    for (int i = 0; i < engine_count; ++i)
      if (demands[i] > cap) speeds[i] *= cap / demands[i];
  }

  /// Moves to the next moment at which an engine starts or ends, or to the deadline.
  void step(double deadline) {
    double length = deadline - now_;
    std::array<double, engine_count> speeds{};
    for (int i = 0; i < engine_count; ++i) {
      if (engines_[i].start <= now_ + instant)
        speeds[i] = 1;
      else
        length = std::min(length, engines_[i].start - now_);
    }
    share(1, speeds);
    share(0, speeds);
    std::array<double, engine_count> needs{never, never, never};
    for (int i = 0; i < engine_count; ++i)
      if (speeds[i] > 0) needs[i] = engines_[i].left / speeds[i];
    length = std::min(length, std::ranges::min(needs));
    now_ += length;
    for (engine_index const i : {dma, kernel, fetch}) {
      engines_[i].left -= length * speeds[i];
      if (needs[i] <= length + instant) end_work(i);
    }
  }

  void run_until(double deadline) {
    while (deadline - now_ > instant) step(deadline);
  }

  int dmas_in_flight_;
  history* record_;
  double fetch_byte_cycles_ = 0, now_ = 0, dma_stall_end_ = 0;
  std::array<engine, engine_count> engines_;
  std::array<work_queue, 2> queues_;
};

}  // namespace npuc::ethosu
