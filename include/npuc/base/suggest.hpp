// What to say of a mistyped name. Case never counts as a difference.
#pragma once

#include <npuc/base/text.hpp>

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace npuc {

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return lower;
}

namespace detail {

/// Levenshtein's distance.
inline std::size_t edit_distance(std::string_view source, std::string_view target) {
  std::vector<std::size_t> row(target.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char const letter : source) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == target[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

}  // namespace detail

/// The name that `typed` is probably a slip for.
inline std::optional<std::string> nearest_name(std::string_view typed, std::span<std::string const> names) {
  constexpr std::size_t max_slips = 2;
  auto const distance = [lower = lower_case(typed)](std::string const& name) {
    return detail::edit_distance(lower, lower_case(name));
  };
  auto const best = std::ranges::min_element(names, {}, distance);
  return best != names.end() && distance(*best) <= max_slips ? std::optional(*best) : std::nullopt;
}

/// "did you mean NAME?", for the nearest name or the only one that contains what was typed; or else `otherwise`.
inline std::string suggestion(std::string_view typed, std::span<std::string const> names, std::string otherwise) {
  auto const contains = [lower = lower_case(typed)](std::string const& name) {
    return lower_case(name).find(lower) != std::string::npos;
  };
  std::optional<std::string> meant = nearest_name(typed, names);
  if (!meant && std::ranges::count_if(names, contains) == 1) meant = *std::ranges::find_if(names, contains);
  return meant ? fmt::format("did you mean {}?", *meant) : std::move(otherwise);
}

/// With the whole list as the last resort.
inline std::string suggestion(std::string_view typed, std::span<std::string const> names) {
  return suggestion(typed, names, fmt::format("choose one of {}", fmt::join(names, ", ")));
}

}  // namespace npuc
