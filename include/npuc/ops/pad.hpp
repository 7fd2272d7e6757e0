// Padding with a constant needs no operator of its own: it is a concatenation with splats, one axis at a time.
// So whatever is true of concatenations is true of it, and the padded value is computed in place.
#pragma once

#include <npuc/ops/view.hpp>

#include <algorithm>
#include <optional>
#include <ranges>
#include <vector>

namespace npuc::nn {

/// How many elements to add at each end of an axis. Neither is negative.
struct margin {
  int before = 0, after = 0;
};

/// Surrounds a value with the one element of `fill`. It emits `view` and `concat`.
inline value pad(builder& b, value from, per_axis<margin> const& margins, value fill) {
  // Inner axes go first, so that the borders of outer ones are long runs, and a window can absorb them in turn.
  for (int axis = static_cast<int>(margins.size()) - 1; axis >= 0; --axis) {
    tensor_type const type = b.type(from);
    auto const border = [&](int size) { return pick(b, fill, npuc::broadcast({}, with_axis(type.shape, axis, size))); };
    std::vector<value> parts{from};
    if (margins[axis].before > 0) parts.insert(parts.begin(), border(margins[axis].before));
    if (margins[axis].after > 0) parts.push_back(border(margins[axis].after));
    from = join(b, std::move(parts), axis);
  }
  return from;
}
inline value pad(builder& b, value from, per_axis<margin> const& margins, std::int64_t fill) {
  if (std::ranges::all_of(margins, [](margin const& added) { return added.before == 0 && added.after == 0; }))
    return from;
  return pad(b, from, margins, b.constant(b.type(from).with(shape{}), integers{fill}));
}

}  // namespace npuc::nn
