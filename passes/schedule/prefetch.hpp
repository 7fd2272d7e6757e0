// Decides which constants a DMA brings into SRAM, where to, and when.
//
// The kernels run step by step. Whenever the DMA would be idle, it fetches the next constants that will be needed,
// however far ahead, if there are bytes that stay free until their last use. So weights that a loop reads stay
// resident, and those of slow layers arrive while earlier layers compute. The rest is read where it lies.
#pragma once

#include <npuc/passes/memory/occupancy.hpp>

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace npuc {

/// Constants that one DMA can fetch. They are listed in the order of their first use.
struct fetchable {
  std::int64_t size_bytes = 0;
  double dma_cycles = 0;
};

struct constant_read {
  int fetchable = 0;
  double extra_cycles = 0;  // that the step takes if they are not in SRAM
  double busy_cycles = 0;   // of their memory meanwhile
};

/// A kernel, or a whole loop or cascade.
struct work_step {
  task_range tasks;
  bool begins_call = false;  // SRAM keeps nothing from before
  double cycles = 0;         // with all its constants in SRAM
  double busy_cycles = 0;    // of the constants' memory, for other things such as commands
  std::vector<constant_read> reads;
};

struct fetch {
  std::int64_t offset = 0;
  int step = 0;
  std::optional<double> progress;  // the share of that step after which it starts; none: before the step

  friend bool operator==(fetch const&, fetch const&) = default;
};

struct prefetch_plan {
  std::vector<std::optional<fetch>> fetches;  // by fetchable; none: it is read where it lies
  std::int64_t sram_bytes = 0;
  double cycles = 0;
  bool wants_more = false;  // some fetch was put off for lack of room
};

/// The work of a plan whose buffers are placed.
struct workload {
  std::vector<work_step> steps;
  std::vector<fetchable> items;
};

class prefetcher {
public:
  /// `sram` is what the feature maps take.
  prefetcher(workload const& work, occupancy const& sram)
      : steps_(work.steps), items_(work.items), sram_(sram), needs_(items_.size()) {
    std::vector<work_step> const& steps = work.steps;
    for (int step = 0, call = 0; step < std::ssize(steps); ++step) {
      if (steps[step].begins_call) call = step;
      for (constant_read const& read : steps[step].reads) {
        need& its = needs_[read.fetchable];
        if (its.first_step < 0) its = {step, step, call};
        its.last_step = step;
        its.extra_cycles += read.extra_cycles;
        its.busy_cycles += read.busy_cycles;
      }
    }
  }

  /// Plans for an SRAM of this size, by following both engines through time.
  prefetch_plan plan_for(std::int64_t capacity) {
    made_ = {std::vector<std::optional<fetch>>(items_.size()), sram_.peak()};
    capacity_ = capacity;
    resident_.clear();
    resident_bytes_ = 0;
    std::vector<double> arrival(items_.size());
    double now = 0, dma_free = 0;
    int next = 0;
    for (int step = 0; step < std::ssize(steps_); ++step) {
      evict_before(step);
      for (; next < std::ssize(items_) && needs_[next].first_step == step; ++next) {
        double const ready = std::max(now, dma_free) + items_[next].dma_cycles;
        if (ready - now < needs_[next].extra_cycles && try_fetch(next, step, std::nullopt))
          arrival[next] = dma_free = ready;
      }

      double cycles = steps_[step].cycles, busy = steps_[step].busy_cycles;
      for (constant_read const& read : steps_[step].reads) {
        now = std::max(now, arrival[read.fetchable]);
        if (made_.fetches[read.fetchable]) continue;
        cycles += read.extra_cycles;
        busy += read.busy_cycles;
      }
      dma_free = std::max(dma_free, now) + busy;
      double end = std::max(now + cycles, std::min(dma_free, now + cycles + busy));

      for (; next < std::ssize(items_) && dma_free < end && within_reach(next, step); ++next) {
        if (!pays(next)) continue;
        double const ready = dma_free + items_[next].dma_cycles;
        bool const comes_too_late = needs_[next].first_step == step + 1 && ready - end > needs_[next].extra_cycles;
        if (comes_too_late || !try_fetch(next, step, std::max(0.0, (dma_free - now - busy) / cycles))) break;
        arrival[next] = dma_free = ready;
        // The memory is shared equally, so a kernel that needs over half of it is held up meanwhile.
        end += busy > cycles / 2 ? items_[next].dma_cycles * (2 - cycles / busy) * (cycles - busy) / cycles : 0;
      }
      now = end;
    }
    made_.cycles = now;
    return made_;
  }

private:
  struct need {
    int first_step = -1, last_step = -1, call_step = 0;
    double extra_cycles = 0, busy_cycles = 0;
  };

  [[nodiscard]] bool within_reach(int item, int step) const {
    constexpr int most_steps_ahead = 256;  // keeps planning linear
    return needs_[item].call_step <= step && needs_[item].first_step - step <= most_steps_ahead;
  }

  /// A DMA has costs of its own, which constants that are tiny or hardly missed do not repay.
  [[nodiscard]] bool pays(int item) const {
    constexpr double command_cycles = 32;
    return needs_[item].extra_cycles > command_cycles || needs_[item].busy_cycles > items_[item].dma_cycles;
  }

  void evict_before(int step) {
    std::erase_if(resident_, [&](byte_interval const& bytes) {
      bool const is_spent = needs_[bytes.owner].last_step < step;
      resident_bytes_ -= is_spent ? bytes.end - bytes.begin : 0;
      return is_spent;
    });
  }

  bool try_fetch(int item, int step, std::optional<double> progress) {
    std::int64_t const size = items_[item].size_bytes;
    std::int64_t const needed = resident_bytes_ + size;
    made_.wants_more = made_.wants_more || needed > capacity_;
    if (needed > capacity_) return false;
    std::vector<byte_interval> maps =
        sram_.taken(steps_[step].tasks.first, steps_[needs_[item].last_step].tasks.end - 1);
    std::ranges::sort(maps);
    // Each set in turn moves the offset up, until neither does. There are few feature maps, and many constants.
    std::int64_t offset = lowest_gap(maps, size);
    for (std::int64_t before = -1; offset != before && offset + size <= capacity_;) {
      before = lowest_gap(resident_, size, 1, offset);
      offset = lowest_gap(maps, size, 1, before);
    }
    made_.wants_more = made_.wants_more || offset + size > capacity_;
    if (offset + size > capacity_) return false;
    made_.fetches[item] = {offset, step, progress};
    made_.sram_bytes = std::max(made_.sram_bytes, offset + size);
    resident_.insert(std::ranges::upper_bound(resident_, offset, {}, &byte_interval::begin),
                     {offset, offset + size, item});
    resident_bytes_ = needed;
    return true;
  }

  std::vector<work_step> const& steps_;
  std::vector<fetchable> const& items_;
  occupancy const& sram_;
  std::vector<need> needs_;
  std::int64_t capacity_ = 0;
  prefetch_plan made_;
  std::vector<byte_interval> resident_;  // in order; each is owned by its item
  std::int64_t resident_bytes_ = 0;
};

}  // namespace npuc
