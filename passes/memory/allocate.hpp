// Gives each buffer an area and an offset. What only the NPU sees goes to the cache, if there is one and it fits.
// Buffers are placed one by one in the lowest gap, in a few different orders, and the smallest result is kept.
#pragma once

#include <npuc/passes/memory/occupancy.hpp>
#include <npuc/passes/properties.hpp>

#include <cstdint>
#include <numeric>
#include <vector>

namespace npuc {

/// Each buffer that is ever live has bytes to itself meanwhile, and variables keep to their rules.
struct allocated {
  static void verify(compilation const& job) {
    std::vector<buffer> const& buffers = job.plan.buffers;
    std::vector<lifetime> const lives = lifetimes_of(job.plan);
    for (std::size_t a = 0; a < buffers.size(); ++a) {
      buffer const& one = buffers[a];
      if (lives[a].is_empty()) continue;
      if (one.offset < 0) refuse("buffer {} has no offset", a);
      if (one.role != buffer_role::internal && (one.brick != 0 || one.area != memory_area::arena))
        refuse("buffer {} is seen by the runtime, so it must be linear and in the arena", a);
      if (one.role == buffer_role::variable && one.source_tensors.size() != 1)
        refuse("buffer {} is a variable, so it must hold nothing else", a);
      for (std::size_t b = 0; b < a; ++b) {
        buffer const& other = buffers[b];
        if (one.area == other.area && lives[a].first <= lives[b].last && lives[b].first <= lives[a].last &&
            one.offset < other.offset + other.size_bytes && other.offset < one.offset + one.size_bytes)
          refuse("buffers {} and {} overlap", b, a);
      }
    }
  }
};

struct allocate : pass_defaults {
  static constexpr std::string_view name = "allocate";
  using needs = list<bufferized>;
  using provides = list<allocated>;

  static void run(compilation& job) {
    plan& planned = job.plan;
    memory_system const& system = job.context.system;
    std::vector<lifetime> const lives = lifetimes_of(planned);
    std::int64_t const limit = system.sram_limit_bytes.value_or(INT64_MAX);
    auto const unplaced = [&](bool internal_only) {
      std::vector<int> ids;
      for (int id = 0; id < std::ssize(lives); ++id)
        if (buffer const& b = planned.buffers[id];
            !lives[id].is_empty() && b.offset < 0 && (!internal_only || b.role == buffer_role::internal))
          ids.push_back(id);
      return ids;
    };

    if (system.has_cache()) job.program.cache_bytes = pack(planned, lives, unplaced(true), memory_area::cache, limit);
    job.program.has_cache = system.has_cache();
    job.program.arena_bytes = pack(planned, lives, unplaced(false), memory_area::arena, INT64_MAX);
    if (!system.has_cache() && job.program.arena_bytes > limit) refuse_for_lack_of_sram(job, lives);
    constexpr std::int64_t largest_arena = INT32_MAX;  // the runtime's offsets have 32 bits
    if (job.program.arena_bytes + job.program.cache_bytes > largest_arena)
      refuse("the arena must be under 2 GiB, but the model needs {} bytes", job.program.arena_bytes);
    for (buffer const& b : planned.buffers)
      for (int const tensor : b.source_tensors)
        if (b.offset >= 0) job.program.arena_offsets[tensor] = b.offset;
  }

private:
  /// The bytes that are live at each time. No plan can be smaller than the largest.
  static std::vector<std::int64_t> live_bytes(plan const& planned, std::vector<lifetime> const& lives,
                                              std::vector<int> const& ids) {
    std::vector<std::int64_t> live(planned.tasks.size() + 2);
    for (int const id : ids) {
      live[lives[id].first] += planned.buffers[id].size_bytes;
      live[lives[id].last + 1] -= planned.buffers[id].size_bytes;
    }
    std::partial_sum(live.begin(), live.end(), live.begin());
    return live;
  }

  struct packing {
    std::int64_t left_out_bytes = INT64_MAX, peak = 0;
    std::vector<std::pair<int, std::int64_t>> offsets;
  };

  static packing pack_in_order(plan const& planned, std::vector<lifetime> const& lives, std::vector<int> const& ids,
                               std::int64_t limit) {
    packing made{.left_out_bytes = 0};
    occupancy used(planned.tasks.size());
    for (int const id : ids) {
      std::int64_t const size = planned.buffers[id].size_bytes;
      std::vector<byte_interval> taken = used.taken(lives[id].first, lives[id].last);
      if (std::int64_t const offset = lowest_gap(taken, size); offset + size <= limit) {
        used.take({offset, offset + size}, lives[id]);
        made.offsets.emplace_back(id, offset);
      } else {
        made.left_out_bytes += size;
      }
    }
    made.peak = used.peak();
    return made;
  }

  /// Places as many of these buffers as fit under the limit, and gives the bytes that they span.
  static std::int64_t pack(plan& planned, std::vector<lifetime> const& lives, std::vector<int> ids, memory_area area,
                           std::int64_t limit) {
    std::vector<std::int64_t> const live = live_bytes(planned, lives, ids);
    std::int64_t const bound = std::ranges::max(live);
    packing best;
    auto const try_order = [&](auto priority) {
      if (best.left_out_bytes == 0 && best.peak == bound) return;
      std::vector<std::pair<decltype(priority(0)), int>> ranked;
      ranked.reserve(ids.size());
      for (int const id : ids) ranked.emplace_back(priority(id), -id);
      std::ranges::sort(ranked, std::greater{});
      std::ranges::transform(ranked, ids.begin(), [](auto const& entry) { return -entry.second; });
      packing made = pack_in_order(planned, lives, ids, limit);
      if (std::pair(made.left_out_bytes, made.peak) < std::pair(best.left_out_bytes, best.peak)) best = std::move(made);
    };
    auto const size = [&](int id) { return planned.buffers[id].size_bytes; };
    auto const length = [&](int id) { return std::int64_t{lives[id].last - lives[id].first + 1}; };
    auto const crowding = [&](int id) {
      return *std::max_element(live.begin() + lives[id].first, live.begin() + lives[id].last + 1);
    };
    try_order(size);
    try_order([&](int id) { return size(id) * length(id); });
    try_order([&](int id) { return std::pair(crowding(id), size(id)); });
    try_order([&](int id) { return std::pair(crowding(id), length(id)); });
    try_order([&](int id) { return std::pair(crowding(id), -size(id)); });

    for (auto const& [id, offset] : best.offsets) {
      planned.buffers[id].area = area;
      planned.buffers[id].offset = offset;
    }
    return best.peak;
  }

  [[noreturn]] static void refuse_for_lack_of_sram(compilation const& job, std::vector<lifetime> const& lives) {
    std::vector<int> ids;
    for (int id = 0; id < std::ssize(lives); ++id)
      if (!lives[id].is_empty()) ids.push_back(id);
    std::vector<std::int64_t> const live = live_bytes(job.plan, lives, ids);
    auto const peak = static_cast<int>(std::ranges::max_element(live) - live.begin());
    auto const holder = std::ranges::find_if(job.plan.calls, [&](call const& c) { return peak < c.tasks.end; });
    int const origin = job.plan.tasks.at(peak).op.value_or(holder->op).origin();
    throw sram_shortage(
        fmt::format("the model needs {} bytes of SRAM, most at operator {} ({}), but the limit is {}; raise "
                    "--arena-cache-size or the memory mode's arena_cache_size",
                    job.program.arena_bytes, origin, job.operator_names[origin], *job.context.system.sram_limit_bytes));
  }
};

}  // namespace npuc
