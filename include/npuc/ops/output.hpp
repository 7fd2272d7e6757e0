// What every arithmetic core operator does last: add a zero point, clamp, and saturate to the result's type.
#pragma once

#include <npuc/ir/builder.hpp>
#include <npuc/ops/math/multiplier.hpp>

#include <algorithm>
#include <cstdint>

namespace npuc::nn {

struct output_range {
  std::int32_t zero = 0;
  std::int32_t min = INT32_MIN, max = INT32_MAX;  // of the stored value, so they include the zero point
  NPUC_ATTRIBUTES(zero, min, max)

  [[nodiscard]] std::int64_t finish(std::int64_t scaled, element_type type) const {
    if (type == element_type::i64 && min == INT32_MIN && max == INT32_MAX) return scaled + zero;  // no clamp at all
    return std::clamp(std::clamp<std::int64_t>(scaled + zero, min, max), lowest(type), highest(type));
  }
  [[nodiscard]] bool clamps(element_type type) const { return min > lowest(type) || max < highest(type); }
};

inline void expect_valid(node_ref op, output_range const& range, multiplier const& scale = {}) {
  op.expect(range.min <= range.max, "its clamp must not be empty");
  op.expect(scale.is_valid(), "a scale must be positive and below 2^31");
}

}  // namespace npuc::nn
