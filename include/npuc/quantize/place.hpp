// Some elements of a value, seen past the views and concatenations that only moved them. Exporters reshape, split and
// pack in many ways; as places, those ways are all the same.
#pragma once

#include <npuc/ops/reduce.hpp>
#include <npuc/ops/view.hpp>

#include <optional>

namespace npuc::real {

struct place {
  value of;
  window picks;

  friend bool operator==(place const&, place const&) = default;
};

/// If all that a window picks from a concatenation lies in one part: the place in that part.
inline std::optional<place> within_part(op_ref<nn::concat> const& op, window const& picks) {
  shape const around = nn::around_axes(op.result_type().shape, op->axis, op->axis + 1);
  auto const mapped = [&](std::int64_t offset, std::int64_t outer, std::int64_t along, std::int64_t inner) {
    window mapping{offset};
    for (int axis = 0; std::int64_t const stride : {outer, along, inner}) mapping.add_axis(around[axis++], stride);
    return compose(picks, mapping);
  };
  std::optional<window> const along = mapped(0, 0, 1, 0);
  if (!along) return std::nullopt;
  auto const [low, high] = reach(*along);
  for (std::int64_t begin = 0; value const part : op.operands()) {
    std::int64_t const size = op.type(part).shape[op->axis];
    if (low >= begin && high <= begin + size) {
      std::optional<window> const inside = mapped(-begin * around[2], size * around[2], around[2], 1);
      return inside ? std::optional(place{part, *inside}) : std::nullopt;
    }
    begin += size;
  }
  return std::nullopt;
}

/// The same elements where they were computed, or as near to that as one window reaches.
inline place resolve(graph const& g, place at) {
  for (;;) {
    node_ref const op(g, at.of.node);
    std::optional<place> earlier;
    if (auto const concat = op.as<nn::concat>()) earlier = within_part(*concat, at.picks);
    if (auto const view = op.as<nn::view>())
      if (auto const both = compose(at.picks, (*view)->picks)) earlier = {(*view)[nn::view::input], *both};
    if (!earlier) return at;
    at = *earlier;
  }
}

/// All of a value, as a matrix whose rows are its last axis.
inline place rows_of(graph const& g, value of) {
  tensor_type const& type = g[of].type;
  return resolve(g, {of, dense({static_cast<int>(type.count() / type.depth()), type.depth()})});
}

/// Whether a place is all of its value, in order.
inline bool is_whole(graph const& g, place const& at) {
  return is_contiguous(at.picks) && element_count(shape_of(at.picks)) == g[at.of].type.count();
}

}  // namespace npuc::real
