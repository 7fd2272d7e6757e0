// Work whose outputs follow a pattern is done phase by phase: phase p makes outputs p, p + period, p + 2 * period...
// These helpers aim a window for one phase, and put the phases together. They emit `view` and `concat`.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/ops/pad.hpp>
#include <npuc/ops/sliding.hpp>

#include <algorithm>
#include <vector>

namespace npuc::nn {

/// How many of `total` indices belong to a phase.
inline int phase_size(int total, int period, int phase) { return ceil_div(total - phase, period); }

/// Index `j` of `phases[p]` becomes index `j * phases.size() + p`. The last phases may be one shorter than the first.
inline value interleave(builder& b, std::vector<value> phases, int axis) {
  shape sizes = b.type(phases[0]).shape;
  int const longest = sizes[axis];
  if (phases.size() == 1 || longest == 1) return join(b, std::move(phases), axis);
  shape stacked = sizes;
  stacked.insert(stacked.begin() + axis + 1, 1);
  value const filler = slice(b, phases[0], axis, 0, 1);
  int total = 0;
  for (value& phase : phases) {
    int const size = b.type(phase).shape[axis];
    total += size;
    phase = reshape(b, size == longest ? phase : join(b, {phase, filler}, axis), stacked);
  }
  sizes[axis] *= static_cast<int>(phases.size());
  return slice(b, reshape(b, join(b, std::move(phases), axis + 1), sizes), axis, 0, total);
}

/// Interleaves `make(row phase, column phase)` along the height and the width.
template <class Make> value interleave_image(builder& b, int row_phases, int column_phases, Make make) {
  std::vector<value> rows;
  for (int row = 0; row < row_phases; ++row) {
    std::vector<value> columns;
    for (int column = 0; column < column_phases; ++column) columns.push_back(make(row, column));
    rows.push_back(interleave(b, std::move(columns), 2));
  }
  return interleave(b, std::move(rows), 1);
}

/// Gives `outputs` windows like `along` whose first tap lies at `first`, which may be anywhere. It cuts from `image`
/// what they do not read, and pads it with `fill` only if one of them would miss it.
inline sliding_axis aim(builder& b, value& image, int axis, sliding_axis along, int first, int outputs,
                        std::int64_t fill) {
  if (outputs == 1) along.stride = 1;
  auto const span = static_cast<int>(along.dilated());
  int const travel = (outputs - 1) * along.stride;
  per_axis<margin> margins(4);
  margins[axis] = {std::max(0, 1 - span - first), std::max(0, first + travel + 1 - b.type(image).shape[axis])};
  image = pad(b, image, margins, fill);
  first += margins[axis].before;
  int const begin = std::max(first, 0);
  image = slice(b, image, axis, begin, std::min(b.type(image).shape[axis], first + travel + span) - begin);
  along.pad = begin - first;
  return along;
}

}  // namespace npuc::nn
