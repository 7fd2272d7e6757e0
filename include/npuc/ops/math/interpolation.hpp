// TFLite's tables for 16-bit functions: 513 points, 128 input steps apart, with straight lines between them.
#pragma once

#include <npuc/ir/integers.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace npuc::nn {

inline constexpr int interpolation_points = 513;

inline constexpr int interpolation_bits = 7;

/// With `interpolation_bits` of fraction.
inline std::int64_t interpolate_unrounded(integers const& points, std::int64_t x) {
  auto const below = static_cast<std::size_t>(256 + (x >> 7));
  return points[below] * 128 + (points[below + 1] - points[below]) * (x & 127);
}

inline std::int64_t interpolate(integers const& points, std::int64_t x) {
  return (interpolate_unrounded(points, x) + 64) >> 7;
}

/// Samples `f` from `low` to `high`, in output steps of `1 / steps_per_unit`. Each point is moved to halve the error
/// midway to the next. The reference works in float32, and the same in double would differ.
template <class F> integers sample_for_interpolation(F&& f, float low, float high, float steps_per_unit) {
  float const step = (high - low) / (interpolation_points - 1);
  auto const at = [&](float x) { return f(x) * steps_per_unit; };
  auto const limited = [](float y) { return static_cast<std::int64_t>(std::clamp(y, -32768.0F, 32767.0F)); };
  integers points;
  points.reserve(interpolation_points);
  for (int i = 0; i + 1 < interpolation_points; ++i) {
    float const x = low + static_cast<float>(i) * step;
    float const here = std::round(at(x));
    float const line_midway = std::round((at(low + static_cast<float>(i + 1) * step) + here) / 2);
    float const error_midway = line_midway - std::round(at(x + step / 2));
    points.push_back(limited(here - std::round(error_midway / 2)));
  }
  points.push_back(limited(std::round(at(high))));
  return points;
}

}  // namespace npuc::nn
