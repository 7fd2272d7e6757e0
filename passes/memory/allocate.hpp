// Gives each buffer an area and an offset. What only the NPU sees goes to the cache, if there is one and it fits.
#pragma once

#include <npuc/base/sort.hpp>
#include <npuc/passes/memory/pack.hpp>
#include <npuc/passes/properties.hpp>

#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace npuc {

/// Whether a cascade's output lies so that, in this direction, it overwrites only consumed rows of its input.
inline bool is_safe(buffer_overlap const& overlap, plan const& planned, bool upwards) {
  buffer const& input = planned.buffers[overlap.input];
  buffer const& output = planned.buffers[overlap.output];
  std::int64_t const input_end = input.offset + input.size_bytes, output_end = output.offset + output.size_bytes;
  if (input.area != output.area || input_end <= output.offset || output_end <= input.offset) return true;
  return upwards ? output_end >= input_end + overlap.lead_bytes[1]
                 : output.offset + overlap.lead_bytes[0] <= input.offset;
}

/// Each buffer that is ever live has bytes to itself meanwhile, and variables keep to their rules.
struct allocated {
  static void verify(compilation const& job) {
    std::vector<buffer> const& buffers = job.plan.buffers;
    std::vector<lifetime> const lives = lifetimes_of(job.plan);
    auto const may_overlap = [&](int a, int b) {
      return std::ranges::any_of(job.plan.cascades, [&](cascade const& c) {
        return c.overlap && std::minmax(c.overlap->input, c.overlap->output) == std::minmax(a, b) &&
               is_safe(*c.overlap, job.plan, c.upwards);
      });
    };
    for (int a = 0; a < std::ssize(buffers); ++a) {
      buffer const& one = buffers[a];
      if (lives[a].is_empty()) continue;
      if (one.offset < 0) refuse("buffer {} has no offset", a);
      if (one.role != buffer_role::internal && (one.brick != 0 || one.ring_rows != 0 || one.area == memory_area::cache))
        refuse("buffer {} is seen by the runtime, so it must be linear and outside the cache", a);
      if (one.role == buffer_role::variable && one.source_tensors.size() != 1)
        refuse("buffer {} is a variable, so it must hold nothing else", a);
      for (int b = 0; b < a; ++b) {
        buffer const& other = buffers[b];
        if (one.area == other.area && lives[a].first <= lives[b].last && lives[b].first <= lives[a].last &&
            one.offset < other.offset + other.stored_bytes() && other.offset < one.offset + one.stored_bytes() &&
            !may_overlap(a, b))
          refuse("buffers {} and {} overlap", b, a);
      }
    }
  }
};

/// Whether a buffer lies in the SRAM that the compiler plans, if there is room.
inline bool prefers_sram(buffer const& of, memory_system const& system) {
  return of.role != buffer_role::constant && !is_separate_io(of.area) &&
         (!system.has_cache() || of.role == buffer_role::internal);
}

/// Places all buffers afresh, and notes the result in the program. The cache takes no more than `cache_bytes`.
inline void allocate_buffers(compilation& job, std::int64_t cache_bytes) {
  plan& planned = job.plan;
  program& out = job.program;
  std::vector<lifetime> const lives = lifetimes_of(planned);
  int const alignment = job.options.cpu_tensor_alignment_bytes;
  if (alignment < buffer_alignment || !std::has_single_bit(static_cast<unsigned>(alignment)))
    refuse("--cpu-tensor-alignment is {}; expected a power of 2, from {}", alignment, buffer_alignment);
  std::map<memory_area, std::int64_t> ends;
  for (buffer& b : planned.buffers) {
    if (b.role != buffer_role::internal) b.alignment_bytes = alignment;
    b.offset =
        is_separate_io(b.area) ? std::exchange(ends[b.area], round_up(ends[b.area] + b.size_bytes, alignment)) : -1;
  }
  auto const fill = [&](memory_area area, std::int64_t limit_bytes) {
    std::vector<int> ids;
    for (int id = 0; id < std::ssize(lives); ++id)
      if (buffer const& b = planned.buffers[id];
          !lives[id].is_empty() && b.offset < 0 && (area == memory_area::arena || prefers_sram(b, job.context.system)))
        ids.push_back(id);
    packing const made = pack(planned, lives, ids, limit_bytes);
    for (auto const& [id, offset] : made.offsets) {
      planned.buffers[id].area = area;
      planned.buffers[id].offset = offset;
    }
    if (area == job.context.system.sram_area())
      std::tie(out.feature_map_bytes, out.liveness_bound_bytes) = std::tie(made.peak_bytes, made.bound_bytes);
    return made.peak_bytes;
  };
  out.has_cache = job.context.system.has_cache();
  out.cache_bytes = out.has_cache ? fill(memory_area::cache, cache_bytes) : 0;
  out.arena_bytes = fill(memory_area::arena, INT64_MAX);
  for (cascade& c : planned.cascades) c.upwards = c.overlap && !is_safe(*c.overlap, planned, false);
  for (buffer const& b : planned.buffers)
    for (int const tensor : b.source_tensors)
      if (b.offset >= 0 && b.area == memory_area::arena) out.arena_offsets[tensor] = b.offset;
  auto const offsets_of = [&](std::vector<access> const& places) {
    std::vector<std::int64_t> offsets;
    for (access const& place : places) offsets.push_back(place ? planned.buffers[place.buffer].offset : 0);
    return offsets;
  };
  out.input_offsets = offsets_of(planned.inputs);
  out.output_offsets = offsets_of(planned.outputs);
}

/// The largest tensors that are live when most is.
inline std::string describe_peak(compilation const& job) {
  plan const& planned = job.plan;
  std::vector<lifetime> const lives = lifetimes_of(planned);
  std::vector<int> ids;
  for (int id = 0; id < std::ssize(lives); ++id)
    if (!lives[id].is_empty() && !is_separate_io(planned.buffers[id].area)) ids.push_back(id);
  std::vector<std::int64_t> const live = live_bytes(planned, lives, ids);
  auto const peak = static_cast<int>(std::ranges::max_element(live) - live.begin());
  std::erase_if(ids, [&](int id) { return peak < lives[id].first || lives[id].last < peak; });
  sort_stably(ids, std::greater{}, [&](int id) { return planned.buffers[id].stored_bytes(); });

  constexpr std::size_t most_named = 4;
  std::vector<std::string> named;
  for (int const id : ids | std::views::take(most_named)) {
    buffer const& b = planned.buffers[id];
    auto const writer = std::ranges::find_if(planned.tasks, [&](task const& t) {
      return t.op && t.op->origin() >= 0 && std::ranges::count(t.outputs, id, &access::buffer) != 0;
    });
    std::string source = b.is_input ? "an input" : b.role == buffer_role::variable ? "state" : "a copy";
    if (!b.is_input && b.role != buffer_role::variable && writer != planned.tasks.end())
      source = fmt::format("from operator {}, {}", writer->op->origin(), job.operator_names.at(writer->op->origin()));
    named.push_back(fmt::format("{} bytes of {}[{}] ({})", b.stored_bytes(), name_of(b.type.element),
                                fmt::join(b.type.shape, ","), source));
  }
  if (ids.size() > most_named) named.push_back(fmt::format("{} more", ids.size() - most_named));
  std::int64_t apart_bytes = 0;
  for (int const id : ids) apart_bytes += planned.buffers[id].stored_bytes();
  return fmt::format("{}{}", fmt::join(named, ", "), apart_bytes > live[peak] ? ", two of them overlapping" : "");
}

/// Refuses a program that is past the limit of its SRAM, or of any arena.
inline void check_limits(compilation const& job) {
  std::int64_t const needed = job.program.sram_bytes() + job.program.cpu_state_bytes;
  if (std::int64_t const limit = job.context.system.sram_limit_bytes.value_or(INT64_MAX); needed > limit)
    throw sram_shortage(
        needed, fmt::format("the model needs at least {} bytes of SRAM, but the limit is {}; its peak holds {}; "
                            "raise --arena-cache-size, or the memory mode's arena_cache_size",
                            needed, limit, describe_peak(job)));
  constexpr std::int64_t largest_arena = INT32_MAX;  // the runtime's offsets have 32 bits
  if (job.program.arena_bytes + job.program.cache_bytes > largest_arena)
    refuse("the arena must be under 2 GiB, but the model needs {} bytes", job.program.arena_bytes);
}

/// For a target that runs each task whole, and so has no schedule to search for.
struct allocate : pass_defaults {
  static constexpr std::string_view name = "allocate";
  using needs = list<bufferized>;
  using provides = list<allocated>;

  static void run(compilation& job) {
    allocate_buffers(job, job.context.system.sram_limit_bytes.value_or(INT64_MAX));
    check_limits(job);
  }
};

}  // namespace npuc
