// What a compiled model, from any compiler, takes in time and memory. All comes from the file alone.
#pragma once

#include <npuc/tflite/file/metadata.hpp>
#include <npuc/verify/toolkit.hpp>

#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>

namespace npuc {

struct measurement {
  /// None if the NPU runs in a subgraph, since that may run any number of times.
  std::optional<stream_figures> streams;
  std::int64_t sram_bytes = 0;  // the cache if there is one, else the arena
  std::int64_t arena_bytes = 0, cache_bytes = 0;
  std::int64_t constant_bytes = 0, stream_bytes = 0;
  int npu_islands = 0;
  std::map<std::string, int> cpu_operators;
};

namespace detail {

/// The most bytes that are live at once in tensors that the runtime has to place itself.
inline std::int64_t unplanned_peak_bytes(tflite::subgraph const& graph, std::vector<bool> const& is_unplanned) {
  int const end = static_cast<int>(graph.operations.size());
  std::vector<int> first(graph.tensors.size(), 0), last(graph.tensors.size(), -1);
  for (int at = 0; tflite::operation const& op : graph.operations) {
    for (int const tensor : op.inputs)
      if (tensor >= 0) last[tensor] = graph.tensors[tensor].is_variable ? end : at;
    for (int const tensor : op.outputs) first[tensor] = last[tensor] = at;
    ++at;
  }
  for (int const tensor : graph.outputs) last[tensor] = end;

  std::vector<std::int64_t> live_bytes(end + 2);
  for (std::size_t tensor = 0; tensor < first.size(); ++tensor) {
    if (!is_unplanned[tensor] || graph.tensors[tensor].size_bytes < 0) continue;
    live_bytes[first[tensor]] += graph.tensors[tensor].size_bytes;
    live_bytes[last[tensor] + 1] -= graph.tensors[tensor].size_bytes;
  }
  std::partial_sum(live_bytes.begin(), live_bytes.end(), live_bytes.begin());
  return std::ranges::max(live_bytes);
}

/// `cache_tensors` are those of the main subgraph that the driver replaces with its own memory.
inline std::int64_t arena_bytes_of(tflite::file const& model, std::set<int> const& cache_tensors) {
  tflite::offline_plan const offsets = tflite::offline_offsets(model);
  std::int64_t planned_bytes = 0;
  std::vector<bool> is_unplanned(offsets.front().size());
  for (std::size_t graph = 0; graph < offsets.size(); ++graph) {
    for (int index = 0; index < std::ssize(offsets[graph]); ++index) {
      tflite::tensor const& tensor = model.subgraphs[graph].tensors[index];
      if (!model.buffers[tensor.buffer].empty() && !tensor.is_variable) continue;
      if (offsets[graph][index] != tflite::unplanned)
        planned_bytes = std::max(planned_bytes, offsets[graph][index] + tensor.size_bytes);
      else if (graph == 0)
        is_unplanned[index] = !cache_tensors.contains(index);
    }
  }
  return planned_bytes + unplanned_peak_bytes(model.subgraphs.front(), is_unplanned);
}

}  // namespace detail

/// The bytes of all constants. A buffer that several tensors share counts once.
inline std::int64_t tensor_data_bytes(tflite::file const& model) {
  std::vector<std::int64_t> sizes(model.buffers.size());
  for (tflite::subgraph const& graph : model.subgraphs)
    for (tflite::tensor const& tensor : graph.tensors) sizes[tensor.buffer] = std::ssize(model.buffers[tensor.buffer]);
  return std::reduce(sizes.begin(), sizes.end());
}

/// Refuses a stream that cannot be decoded. Whether it is legal, only the simulator says.
inline measurement measure(tflite::file const& compiled, accelerator const& npu, memory_system const& system) {
  constexpr std::size_t fast_scratch_slot = 3;
  measurement found{stream_figures{}};
  std::set<std::uint32_t> payloads;
  std::set<int> cache_tensors;
  for (tflite::subgraph const& graph : compiled.subgraphs) {
    bool const is_main = &graph == compiled.subgraphs.data();
    for (tflite::operation const& op : graph.operations) {
      if (!npu.runs(op)) {
        ++found.cpu_operators[tflite::operator_name(op)];
        continue;
      }
      byte_view const payload = payload_of(compiled, graph, op);
      payloads.insert(graph.tensors[op.inputs.front()].buffer);
      ++found.npu_islands;
      if (!is_main) found.streams.reset();
      if (found.streams) npu.device->estimate(payload, system, *found.streams);
      if (!system.has_cache()) continue;
      found.cache_bytes = std::max(found.cache_bytes, graph.tensors[op.inputs[fast_scratch_slot]].size_bytes);
      if (is_main) cache_tensors.insert(op.inputs[fast_scratch_slot]);
    }
  }
  if (found.streams) found.streams->cycles += npu.device->handover_cycles * std::max(found.npu_islands - 1, 0);
  for (std::uint32_t const buffer : payloads) found.stream_bytes += std::ssize(compiled.buffers[buffer]);
  found.constant_bytes = tensor_data_bytes(compiled) - found.stream_bytes;
  found.arena_bytes = detail::arena_bytes_of(compiled, cache_tensors);
  found.sram_bytes = system.has_cache() ? found.cache_bytes : found.arena_bytes;
  return found;
}

}  // namespace npuc
