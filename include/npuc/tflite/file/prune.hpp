// Drops the tensors and buffers of a file that nothing uses, and renumbers the rest.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/file/file.hpp>
#include <npuc/tflite/file/schema.hpp>

#include <cstdint>
#include <utility>
#include <vector>

namespace npuc::tflite {
namespace detail {

/// Calls `visit` with each place that holds the index of a tensor of the main subgraph.
template <class Visit> void for_each_tensor_use(file& model, Visit visit) {
  auto const visit_all = [&](std::vector<std::int32_t>& list) {
    for (std::int32_t& index : list)
      if (index >= 0) visit(index);
  };
  subgraph& graph = model.subgraphs.front();
  visit_all(graph.inputs);
  visit_all(graph.outputs);
  for (operation& op : graph.operations)
    for (auto* list : {&op.inputs, &op.outputs, &op.intermediates}) visit_all(*list);
  for (signature& entry : model.signatures)
    if (entry.subgraph == 0)
      for (auto* list : {&entry.inputs, &entry.outputs})
        for (named_tensor& named : *list) visit(named.tensor);
}

/// Blockwise and multi-axis quantisation keep their scales in other tensors, and name those by index.
inline void require_no_tensor_links(tensor const& of) {
  constexpr std::uint8_t first_linking_tag = 2;
  table const quantization = child(of.source, schema::tensor::quantization);
  if (quantization.get<std::uint8_t>(schema::quantization::details_type) >= first_linking_tag)
    refuse("tensor '{}' has blockwise or multi-axis quantisation, which npuc cannot carry over; quantise it per tensor "
           "or per channel",
           printable(of.name));
}

}  // namespace detail

/// Prunes the main subgraph. Returns the former index of each tensor that is left; their order is kept.
inline std::vector<int> prune_tensors(file& model) {
  std::vector<tensor> all = std::exchange(model.subgraphs.front().tensors, {});
  std::vector<bool> is_used(all.size());
  detail::for_each_tensor_use(model, [&](std::int32_t index) { is_used.at(index) = true; });

  std::vector<int> former;
  std::vector<std::int32_t> renumbered(all.size());
  for (int index = 0; index < std::ssize(all); ++index) {
    if (!is_used[index]) continue;
    detail::require_no_tensor_links(all[index]);
    renumbered[index] = static_cast<std::int32_t>(former.size());
    former.push_back(index);
    model.subgraphs.front().tensors.push_back(std::move(all[index]));
  }
  detail::for_each_tensor_use(model, [&](std::int32_t& index) { index = renumbered[index]; });
  return former;
}

/// Leaves one empty buffer, the first, for all that has no data.
inline void prune_buffers(file& model) {
  std::vector<byte_view> const all = std::exchange(model.buffers, std::vector<byte_view>(1));
  std::vector<std::uint32_t> renumbered(all.size());
  auto const keep = [&](std::uint32_t& index) {
    if (renumbered[index] == 0 && !all[index].empty()) {
      renumbered[index] = static_cast<std::uint32_t>(model.buffers.size());
      model.buffers.push_back(all[index]);
    }
    index = renumbered[index];
  };
  for (subgraph& graph : model.subgraphs)
    for (tensor& each : graph.tensors) keep(each.buffer);
  for (metadata_entry& entry : model.metadata) keep(entry.buffer);
  for (std::uint32_t& index : model.metadata_buffers) keep(index);
}

}  // namespace npuc::tflite
