// The metadata entries that npuc understands: the arena plan, and its own notes.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/tflite/file/file.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace npuc::tflite {

/// The entry that tells tflite-micro where each tensor lies in the arena.
inline constexpr std::string_view offline_plan_name = "OfflineMemoryAllocation";

/// The offset of a constant, or of a tensor that the runtime places.
inline constexpr std::int32_t unplanned = -1;

/// By subgraph, then by tensor.
using offline_plan = std::vector<std::vector<std::int32_t>>;

/// The entry that holds npuc's notes, each a line `key=text`.
inline constexpr std::string_view notes_name = "npuc";

inline std::optional<byte_view> find_metadata(file const& model, std::string_view name) {
  auto const entry = std::ranges::find(model.metadata, name, &metadata_entry::name);
  if (entry == model.metadata.end()) return std::nullopt;
  return model.buffers[entry->buffer];
}

namespace detail {

/// The words before the offsets.
struct plan_header {
  std::int32_t version = 0, subgraphs = 0, tensors = 0;
};

}  // namespace detail

/// The file's arena offsets; all `unplanned` if it has none. Refuses a plan that does not fit the file's tensors.
inline offline_plan offline_offsets(file const& model) {
  offline_plan plan;
  std::size_t count = 0;
  for (subgraph const& graph : model.subgraphs) count += plan.emplace_back(graph.tensors.size(), unplanned).size();
  std::optional<byte_view> const data = find_metadata(model, offline_plan_name);
  if (!data) return plan;

  if (data->size() < sizeof(detail::plan_header) + count * sizeof(std::int32_t) ||
      load<detail::plan_header>(data->data()).tensors != static_cast<std::int64_t>(count))
    refuse("the {} metadata does not list the model's {} tensors; compile the model again", offline_plan_name, count);
  std::uint8_t const* word = data->data() + sizeof(detail::plan_header);
  for (auto& offsets : plan)
    for (std::int32_t& offset : offsets) {
      offset = load<std::int32_t>(word);
      word += sizeof offset;
      if (offset < unplanned) refuse("the {} metadata holds the negative offset {}", offline_plan_name, offset);
    }
  return plan;
}

/// The inverse of `offline_offsets`: the contents of the metadata entry.
inline bytes encode_offline_plan(offline_plan const& plan) {
  bytes data(sizeof(detail::plan_header));
  detail::plan_header header{.subgraphs = static_cast<std::int32_t>(plan.size())};
  for (auto const& offsets : plan) {
    append(data, bytes_of(offsets));
    header.tensors += static_cast<std::int32_t>(offsets.size());
  }
  store(data.data(), header);
  return data;
}

/// The notes that `package` wrote, with "format" among them. Empty if npuc did not write the file.
inline std::map<std::string, std::string> read_notes(file const& model) {
  std::map<std::string, std::string> notes;
  byte_view const stored = find_metadata(model, notes_name).value_or(byte_view{});
  std::istringstream lines(std::string(stored.begin(), stored.end()));
  for (std::string key; std::getline(lines, key, '=');) std::getline(lines, notes[key]);
  return notes;
}

}  // namespace npuc::tflite
