// How large a model may be, in any format. A reader checks these before it builds anything of that size.
// docs/limits.md lists them, with those that belong to one format or operator.
#pragma once

#include <npuc/base/result.hpp>

#include <cstdint>
#include <limits>
#include <string_view>

namespace npuc {

/// What a flatbuffer's signed 32-bit links can span.
inline constexpr std::size_t max_file_bytes = std::numeric_limits<std::int32_t>::max() - 1;

inline constexpr std::size_t max_operators = 1'000'000;
inline constexpr std::size_t max_tensors = 4'000'000;
inline constexpr std::size_t max_subgraphs = 65'536;
/// Of graphs that run one another. The passes recurse that deep.
inline constexpr std::size_t max_nesting = 64;
inline constexpr std::size_t max_steps = 1'000'000;

/// `counted` names what there are `count` of, in the plural.
inline void expect_within_limit(std::size_t count, std::size_t limit, std::string_view counted) {
  if (count > limit) refuse("there are {} {}, but the limit is {}; make the model smaller", count, counted, limit);
}

}  // namespace npuc
