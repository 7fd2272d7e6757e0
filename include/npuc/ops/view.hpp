// Operators that only rearrange: `view` picks elements through a window, and `concat` is its dual.
// Neither computes. When buffers are assigned they become addresses, or copies where the target needs them.
#pragma once

#include <npuc/ir/builder.hpp>

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

namespace npuc::nn {

struct view {
  static constexpr std::string_view name = "nn.view";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  window picks;  // from the input, taken as dense
  NPUC_ATTRIBUTES(picks)

  static void verify(op_ref<view> const& op) {
    op.expect(same_storage(op.result_type(), op.type(input).with(shape_of(op->picks))),
              "the result must have the window's shape and the input's elements");
    constexpr std::string_view inside = "the window must lie within the input";
    std::int64_t const count = op.type(input).count();
    op.expect(op->picks.offset >= 0 && op->picks.offset <= count, inside);
    for (auto const [size, stride] : op->picks.axes) {
      op.expect(size != 1 || stride == 0, "an axis of size 1 must have a stride of 0");
      op.expect(stride >= -count && stride <= count, inside);  // so that `reach` cannot overflow
    }
    auto const [low, high] = reach(op->picks);
    op.expect(low >= 0 && high <= count, inside);
  }
  static integers evaluate(op_ref<view> const& op, frame& in) {
    integers picked;
    picked.reserve(op.result_type().count());
    for_each_index(op->picks, [&, &source = in[input]](std::int64_t at) { picked.push_back(source[at]); });
    return picked;
  }
};

struct concat {
  static constexpr std::string_view name = "nn.concat";
  static constexpr bool variadic = true;
  int axis = 0;
  NPUC_ATTRIBUTES(axis)

  /// Where each operand lies in `whole`, a window with the result's shape.
  static std::vector<window> parts(op_ref<concat> const& op, window const& whole) {
    std::vector<window> found;
    for (int begin = 0; value const part : op.operands()) {
      int const size = op.type(part).shape[op->axis];
      found.push_back(slice(whole, op->axis, std::exchange(begin, begin + size), size));
    }
    return found;
  }

  static void verify(op_ref<concat> const& op) {
    tensor_type const whole = op.result_type();
    op.expect(op->axis >= 0 && op->axis < whole.rank(), "its axis must exist");
    std::int64_t total = 0;
    for (value const part : op.operands()) {
      op.expect(part && op.type(part).rank() == whole.rank(), "the parts must have the result's rank");
      int const size = op.type(part).shape[op->axis];
      op.expect(same_storage(op.type(part), whole.with(with_axis(whole.shape, op->axis, size))),
                "the parts must match the result, but for their sizes along the axis");
      total += size;
    }
    op.expect(total == whole.shape[op->axis], "the parts must fill the result");
  }
  static integers evaluate(op_ref<concat> const& op, frame& in) {
    integers whole(op.result_type().count());
    for (auto operand = in.operands.begin(); window const& part : parts(op, dense(op.result_type().shape)))
      for_each_index(part, [&, next = (*operand++)->begin()](std::int64_t at) mutable { whole[at] = *next++; });
    return whole;
  }
};

/// All of a value.
inline window whole(builder const& b, value of) { return dense(b.type(of).shape); }

/// Adds a view, unless it changes nothing. A view of a view becomes one view where it can.
inline value pick(builder& b, value from, window picks) {
  if (auto const inner = b.producer(from).as<view>()) {
    if (auto const both = compose(picks, (*inner)->picks)) return pick(b, (*inner)[view::input], *both);
  }
  if (picks == whole(b, from)) return from;
  tensor_type const type = b.type(from).with(shape_of(picks));
  return b.add(view{std::move(picks)}, {from}, type);
}

inline value reshape(builder& b, value from, shape const& sizes) { return pick(b, from, dense(sizes)); }
inline value slice(builder& b, value from, int axis, int begin, int count, int step = 1) {
  return pick(b, from, npuc::slice(whole(b, from), axis, begin, count, step));
}
inline value select(builder& b, value from, int axis, int index) {
  return pick(b, from, npuc::select(whole(b, from), axis, index));
}
inline value transpose(builder& b, value from, per_axis<int> const& order) {
  return pick(b, from, npuc::transpose(whole(b, from), order));
}
/// The shape that two broadcast to, aligned at their last axes as in NumPy. Nothing if there is none.
inline std::optional<shape> common_shape(shape sizes, shape other) {
  if (sizes.size() < other.size()) std::swap(sizes, other);
  for (auto size = sizes.end() - std::ssize(other); int const wanted : other) {
    if (*size == 1) *size = wanted;
    if (*size++ != wanted && wanted != 1) return std::nullopt;
  }
  return sizes;
}

inline value broadcast(builder& b, value from, shape const& sizes) {
  return pick(b, from, npuc::broadcast(whole(b, from), sizes));
}

/// Repeats whole axes. Inner axes go first, so that the larger copies move the longer runs.
inline value tile(builder& b, value tiled, shape const& wanted) {
  for (int axis = static_cast<int>(wanted.size()) - 1; axis >= 0; --axis) {
    shape const sizes = b.type(tiled).shape;
    auto const outer = static_cast<int>(element_count({sizes.begin(), sizes.begin() + axis}));
    auto const inner = static_cast<int>(element_count(sizes) / outer);
    if (wanted[axis] == sizes[axis]) continue;
    window const copies = npuc::broadcast(dense({outer, 1, inner}), {outer, wanted[axis] / sizes[axis], inner});
    tiled = reshape(b, pick(b, tiled, copies), with_axis(sizes, axis, wanted[axis]));
  }
  return tiled;
}

/// A tensor whose elements are all the same. It stores one.
inline value splat(builder& b, tensor_type const& type, std::int64_t element) {
  return broadcast(b, b.constant(type.with(shape{}), integers{element}), type.shape);
}

/// Many parts are joined in groups, which costs no copy. Replacing an operand takes time in proportion to their number.
inline value join(builder& b, std::vector<value> parts, int axis) {
  constexpr std::ptrdiff_t most_parts = 64;
  if (std::ssize(parts) > most_parts) {
    std::vector<value> groups;
    for (auto first = parts.begin(), end = first; first != parts.end(); first = end) {
      end += std::min(most_parts, parts.end() - first);
      groups.push_back(join(b, {first, end}, axis));
    }
    return join(b, std::move(groups), axis);
  }
  if (parts.size() == 1) return parts[0];
  int total = 0;
  for (value const part : parts) total += b.type(part).shape[axis];
  tensor_type const first = b.type(parts[0]);
  return b.add(concat{axis}, std::move(parts), first.with(with_axis(first.shape, axis, total)));
}

/// The same value, laid out densely in memory: a concatenation of one part.
inline value stored(builder& b, value of) {
  tensor_type const type = b.type(of);
  return b.add(concat{}, {of}, type.with(type.shape));
}

/// What a value is a view of, and how; any other value is a view of itself.
inline std::pair<value, window> viewed(node_ref in, value of) {
  if (auto const op = in.producer<view>(of)) return {(*op)[view::input], (*op)->picks};
  return {of, dense(in.type(of).shape)};
}

/// The one element that a constant, or a view of one, repeats.
inline std::optional<std::int64_t> splat_value(node_ref in, value of) {
  auto const [source, picks] = viewed(in, of);
  auto const data = in.producer<constant>(source);
  if (!data) return std::nullopt;
  element_type const element = in.type(of).element;
  auto const at = [&](std::int64_t index) { return load(element, (*data)->data.data() + index * size_bytes(element)); };
  auto const [low, high] = reach(picks);
  std::int64_t const first = at(low);
  bool const is_uniform = std::ranges::all_of(std::views::iota(low, high), [&](auto i) { return at(i) == first; });
  return is_uniform ? std::optional(first) : std::nullopt;
}

}  // namespace npuc::nn
