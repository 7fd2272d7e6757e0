// Picking by indices. With indices that are known it is a concatenation of views; `gather` is for those that are not.
#pragma once

#include <npuc/ops/phases.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/ops/weighted.hpp>

#include <span>
#include <vector>

namespace npuc::nn {

/// `count` indices, from `begin` in steps of `step`.
struct index_run {
  int begin = 0, count = 1, step = 1;
};

inline std::vector<index_run> runs_of(std::span<std::int64_t const> indices) {
  std::vector<index_run> runs;
  for (std::int64_t const wide : indices) {
    auto const index = static_cast<int>(wide);
    if (!runs.empty() && runs.back().count == 1) runs.back().step = index - runs.back().begin;
    if (!runs.empty() && index == runs.back().begin + std::int64_t{runs.back().count} * runs.back().step)
      ++runs.back().count;
    else
      runs.push_back({index});
  }
  return runs;
}

/// One run for each phase of the indices' shortest period, if there are fewer than `limit`.
inline std::vector<index_run> phases_of(std::span<std::int64_t const> indices, int limit) {
  auto const count = static_cast<int>(indices.size());
  for (int period = 1; period < limit && period < count; ++period) {
    auto const step = static_cast<int>(indices[period] - indices[0]);
    auto const follows = [&](std::int64_t later, std::int64_t earlier) { return later == earlier + step; };
    if (!std::ranges::equal(indices.subspan(period), indices.first(count - period), follows)) continue;
    std::vector<index_run> phases;
    for (int phase = 0; phase < period; ++phase)
      phases.push_back({static_cast<int>(indices[phase]), phase_size(count, period, phase), step});
    return phases;
  }
  return {};
}

/// The weights, bias and scales with which output o of a weighted operator is its input `chosen[o]`, unchanged.
inline std::array<value, 3> selection_constants(builder& b, shape const& weights,
                                                std::span<std::int64_t const> chosen) {
  std::int64_t const inputs = element_count(weights) / weights[0];
  bytes ones(element_count(weights));
  for (std::int64_t row = 0; std::int64_t const input : chosen) ones[row++ * inputs + input] = 1;
  return {b.constant({element_type::i8, weights}, blob(std::move(ones))),
          b.constant({element_type::i64, {weights[0]}}, integers(chosen.size())),
          scales_constant(b, std::vector<multiplier>(chosen.size()))};
}

/// Whether weighted operators take and give these elements.
inline bool can_be_weighted(element_type element) {
  return element == element_type::i8 || element == element_type::u8 || element == element_type::i16;
}

/// These indices of one axis: a view for each run or for each phase, whichever are fewer. It emits `view` and `concat`,
/// and for the last axis also `matmul`.
inline value take(builder& b, value from, int axis, std::span<std::int64_t const> indices) {
  // Many short runs along the last axis would each move single elements, where one product moves whole rows.
  constexpr std::size_t most_runs = 4;
  constexpr std::int64_t most_weights = 1 << 14;
  std::vector<index_run> const runs = runs_of(indices);
  tensor_type const type = b.type(from);
  auto const count = static_cast<int>(indices.size());
  if (runs.size() > most_runs && axis == type.rank() - 1 && can_be_weighted(type.element) &&
      std::int64_t{count} * type.depth() <= most_weights) {
    auto const [weights, bias, scales] = selection_constants(b, {count, type.depth()}, indices);
    return b.add(matmul{}, {from, weights, bias, scales}, type.with(with_axis(type.shape, axis, count)));
  }
  std::vector<index_run> const phases = phases_of(indices, static_cast<int>(runs.size()));
  std::vector<value> parts;
  for (index_run const& run : phases.empty() ? runs : phases)
    parts.push_back(slice(b, from, axis, run.begin, run.count, run.step));
  return phases.empty() ? join(b, std::move(parts), axis) : interleave(b, std::move(parts), axis);
}

/// Picks any rows and columns of an image. If each pixel only repeats, that is one view.
inline value pick_pixels(builder& b, value image, integers const& rows, integers const& columns) {
  shape const from = b.type(image).shape;
  shape const to{from[0], static_cast<int>(rows.size()), static_cast<int>(columns.size()), from[3]};
  auto const only_repeats = [&](integers const& picked, int axis) {
    auto const repeated = [&](int output) { return output / (to[axis] / from[axis]); };
    return to[axis] % from[axis] == 0 && std::ranges::equal(picked, std::views::iota(0, to[axis]), {}, {}, repeated);
  };
  if (!only_repeats(rows, 1) || !only_repeats(columns, 2)) return take(b, take(b, image, 2, columns), 1, rows);
  value const spaced = reshape(b, image, {from[0], from[1], 1, from[2], 1, from[3]});
  shape const repeated{from[0], from[1], to[1] / from[1], from[2], to[2] / from[2], from[3]};
  return reshape(b, broadcast(b, spaced, repeated), to);
}

}  // namespace npuc::nn
