// Where to choose palettes afresh. Trained weights look alike throughout a tensor, so a section is as long as a slice
// may be. Clustered weights take few values, and others for each group of channels or each stacked matrix; a section
// of those ends where its values do.
#pragma once

#include <npuc/targets/ethosu/weights/palette.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <utility>

namespace npuc::ethosu::weights {

/// The most weights that a slice can code, 32767, in whole tiles.
inline constexpr std::size_t largest_section = 32767 / 64 * 64;

namespace detail {

inline constexpr std::size_t probe_size = 512;
using seen_values = std::array<bool, code_count>;  // by slot

/// The values of the first weights, if a palette holds them all, they recur, and they are not simply the smallest.
inline std::optional<seen_values> clusters_at(sequence_view weights) {
  if (weights.size() < probe_size) return {};
  seen_values seen{};
  int distinct = 0, nonzero = 0, largest = 0;
  for (int const weight : weights.first(probe_size)) {
    distinct += std::exchange(seen[slot_of(weight)], true) ? 0 : 1;
    if (distinct > largest_palette) return {};
    nonzero += weight != 0 ? 1 : 0;
    largest = std::max(largest, std::abs(weight));
  }
  if (nonzero < 4 * distinct || largest <= 2 * distinct) return {};
  return seen;
}

/// How far the clusters last: until a third of the weights are new, and not merely a rare one.
inline std::size_t clustered_length(sequence_view weights, seen_values seen) {
  for (std::size_t at = probe_size; at + probe_size < weights.size(); ++at) {
    if (seen[slot_of(weights[at])]) [[likely]]
      continue;
    int known = 0, unknown = 0;
    for (int const weight : weights.subspan(at, 64))
      if (weight != 0) ++(seen[slot_of(weight)] ? known : unknown);
    if (unknown >= 12 && 2 * unknown > known) return at / 8 * 8;
    seen[slot_of(weights[at])] = true;
  }
  return weights.size();
}

}  // namespace detail

/// The section with which `weights` begin.
inline sequence_view first_section(sequence_view weights) {
  weights = weights.first(std::min(weights.size(), largest_section));
  if (auto const seen = detail::clusters_at(weights)) return weights.first(detail::clustered_length(weights, *seen));
  constexpr std::size_t probe_step = 4 * detail::probe_size;
  for (std::size_t at = probe_step; at < weights.size(); at += probe_step)
    if (detail::clusters_at(weights.subspan(at))) return weights.first(at);
  return weights;
}

}  // namespace npuc::ethosu::weights
