// Traces the operators that move data, on floats and on known integers alike. Shapes are worked out here and not taken
// from the file, which has no true ones where the exporter left sizes open.
#pragma once

#include <npuc/ops/pad.hpp>
#include <npuc/quantize/traced.hpp>
#include <npuc/tflite/ops/strided_slice.hpp>

#include <numeric>

namespace npuc::real::moves {

inline traced reshape(call const& op) {
  auto const stated = op.options.get_vector<std::int32_t>(0);
  integers const sizes = op.has(1) ? op.numbers(1) : integers(stated.begin(), stated.end());
  return std::ranges::equal(sizes, op.sizes(0)) ? op.operand(0) : op.reshape(op[0], sizes);
}

inline value squeeze(call const& op) {
  auto axes = op.options.get_vector<std::int32_t>(0);
  for (std::int32_t& each : axes) each = call::axis(each, op.rank(0));
  integers kept;
  for (int axis = 0; int const size : op.sizes(0)) {
    if (size != 1 || (!axes.empty() && std::ranges::count(axes, axis) == 0)) kept.push_back(size);
    ++axis;
  }
  return op.reshape(op[0], kept);
}

inline value transpose(call const& op) {
  per_axis<int> order, all(op.rank(0));
  std::iota(all.begin(), all.end(), 0);
  integers const given = op.numbers(1);
  for (std::int64_t const axis : given | std::views::take(max_rank)) order.push_back(call::axis(axis, op.rank(0)));
  if (!std::ranges::is_permutation(order, all)) refuse("its order must name each axis once");
  return nn::transpose(op.b, op[0], order);
}

inline value reverse_axes(call const& op) {
  window picks = dense(op.sizes(0));
  for (std::int64_t const axis : op.numbers(1)) picks = reverse(picks, call::axis(axis, op.rank(0)));
  return nn::pick(op.b, op[0], picks);
}

inline value strided_slice(call const& op) {
  auto const masks = tfl::strided_slice::read(op.options);
  auto const found = masks.index(op.sizes(0), op.numbers(1), op.numbers(2), op.numbers(3));
  if (!found) refuse("{}", tfl::strided_slice::parameters);
  return op.reshape(nn::pick(op.b, op[0], found->picks), found->sizes);
}

/// A loop rebuilds its output from two slices that change their sizes, and one may be empty.
inline traced slice_of(call const& op) {
  shape const all = op.sizes(0);
  integers const begin = op.numbers(1);
  integers sizes = op.numbers(2);
  if (all.empty() || begin.size() != all.size() || sizes.size() != all.size())
    refuse("it needs a start and a size for each axis");
  for (std::size_t axis = 0; axis < all.size(); ++axis) {
    if (sizes[axis] == -1) sizes[axis] = all[axis] - call::index(begin[axis], all[axis] + 1);
    call::index(sizes[axis], all[axis] + 1 - call::index(begin[axis], all[axis] + 1));
  }
  bool const cuts_first_axis = std::equal(all.begin() + 1, all.end(), sizes.begin() + 1);
  if (cuts_first_axis && (op.is_list(0) || sizes[0] == 0 || (begin[0] > 0 && all.size() > 2))) {
    item_list part = op.list(0);
    part.items.erase(part.items.begin(), part.items.begin() + begin[0]);
    part.items.resize(sizes[0]);
    return part;
  }
  window picks = dense(all);
  for (int axis = 0; int const size : checked_shape(sizes)) {
    picks = slice(picks, axis, static_cast<int>(begin[axis]), size);
    ++axis;
  }
  return nn::pick(op.b, op[0], picks);
}

inline traced concatenate(call const& op) {
  auto const slots = std::views::iota(0, op.size());
  int const axis = call::axis(op.options.get<std::int32_t>(0), op.rank(0));
  if (op.options.get<std::int8_t>(1) != 0) refuse("it must have no fused activation");
  if (axis != 0 || std::ranges::none_of(slots, [&](int slot) { return op.is_list(slot); }))
    return op.join(op.all(), axis);
  item_list all = op.list(0);
  for (int slot = 1; slot < op.size(); ++slot) std::ranges::copy(op.list(slot).items, std::back_inserter(all.items));
  call::index(std::ssize(all.items), most_steps + 1);
  return all;
}

/// An exporter may leave a part empty, and unused.
inline std::vector<traced> split(call const& op, value whole, std::int64_t along, integers sizes) {
  int const axis = call::axis(along, op.b.type(whole).rank());
  int const size = op.b.type(whole).shape[axis];
  if (sizes.empty()) sizes.assign(op.results, size / std::max<std::int64_t>(op.results, 1));
  std::ranges::replace(sizes, -1, size - 1 - std::reduce(sizes.begin(), sizes.end()));
  std::vector<traced> parts;
  for (int begin = 0; std::int64_t const given : sizes) {
    int const count = call::index(given, size - begin + 1);
    parts.push_back(count == 0 ? traced(item_list{}) : nn::slice(op.b, whole, axis, begin, count));
    begin += count;
  }
  return parts;
}

inline std::vector<value> unpack(call const& op) {
  int const axis = call::axis(op.options.get<std::int32_t>(1), op.rank(0));
  std::vector<value> parts;
  for (value const whole = op[0]; parts.size() < op.results;)
    parts.push_back(nn::select(op.b, whole, axis, call::index(std::ssize(parts), op.sizes(0)[axis])));
  return parts;
}

inline value gather(call const& op) {
  shape const all = op.sizes(0), indices = op.sizes(1);
  int const axis = call::axis(op.options.get<std::int32_t>(0), op.rank(0));
  if (op.options.get<std::int32_t>(1) != 0) refuse("it must have no batch axes");
  std::vector<value> parts;
  for (value const whole = op[0]; std::int64_t const index : op.numbers(1))
    parts.push_back(nn::slice(op.b, whole, axis, call::index(index, all[axis]), 1));
  integers sizes(all.begin(), all.end());
  sizes.insert(sizes.erase(sizes.begin() + axis), indices.begin(), indices.end());
  return op.reshape(op.join(std::move(parts), axis), sizes);
}

inline value spread(call const& op, value of, integers const& sizes) {
  shape const from = op.b.type(of).shape, to = checked_shape(sizes);
  if (from.size() > to.size() ||
      !std::equal(from.rbegin(), from.rend(), to.rbegin(), [](int x, int y) { return x == 1 || x == y; }))
    refuse("it cannot broadcast [{}] to [{}]", fmt::join(from, ", "), fmt::join(to, ", "));
  return nn::broadcast(op.b, of, to);
}

inline value tile(call const& op) {
  integers const copies = op.numbers(1);
  value whole = op[0];
  for (int axis = 0; std::int64_t const count : copies)
    whole = op.join(std::vector(1 + call::index(count - 1, most_steps), whole), axis++);
  return whole;
}

inline value pad(call const& op) {
  integers const given = op.numbers(1);
  shape const all = op.sizes(0);
  if (given.size() != 2 * all.size() || !op.is_real(0)) refuse("it needs floats, and two margins for each axis");
  per_axis<nn::margin> margins;
  integers sizes;
  for (std::size_t axis = 0; axis < all.size(); ++axis) {
    margins.push_back({call::index(given[2 * axis], most_elements), call::index(given[2 * axis + 1], most_elements)});
    sizes.push_back(all[axis] + margins.back().before + margins.back().after);
  }
  checked_shape(sizes);
  return op.has(2) ? nn::pad(op.b, op[0], margins, op.reshape(op[2], {})) : nn::pad(op.b, op[0], margins, 0);
}

inline item_list with_item(call const& op, std::int64_t index, value item) {
  item_list changed = op.list(0);
  changed.items[call::index(index, std::ssize(changed.items))] = item;
  changed.item = op.b.type(item).shape;
  return changed;
}

inline item_list update_slice(call const& op) {
  if (op.rank(0) == 0 || op.sizes(1) != with_axis(op.sizes(0), 0, 1)) refuse("it must update one step of a sequence");
  return with_item(op, op.number(2), op.list(1).items[0]);
}

inline value list_item(call const& op) {
  item_list const all = op.list(0);
  value const found = all.items[call::index(op.number(1), std::ssize(all.items))];
  if (!found) refuse("it reads an item that is not set");
  return found;
}

inline std::vector<traced_operator> operators() {
  auto const same = [](call const& op) { return op.operand(0); };
  auto const shape_numbers = [](call const& op) {
    shape const sizes = op.sizes(0);
    return op.known({op.rank(0)}, {sizes.begin(), sizes.end()});
  };
  return {
      {"BROADCAST_TO", [](call const& op) { return spread(op, op[0], op.numbers(1)); }},
      {"CONCATENATION", concatenate},
      {"DEQUANTIZE", same},  // of a constant, which is read as floats in any case
      {"DYNAMIC_UPDATE_SLICE", update_slice},
      {"EXPAND_DIMS", [](call const& op) { return op.expand(op[0], static_cast<int>(op.number(1))); }},
      {"FILL", [](call const& op) { return spread(op, op[1], op.numbers(0)); }},
      {"GATHER", gather},
      {"PACK", [](call const& op) { return op.stack(op.all(), op.options.get<std::int32_t>(1)); }},
      {"PAD", pad},
      {"PADV2", pad},
      {"RANK", [](call const& op) { return op.known({}, {op.rank(0)}); }},
      {"RESHAPE", reshape},
      {"REVERSE_V2", reverse_axes},
      {"SHAPE", shape_numbers},
      {"SLICE", slice_of},
      {"SPLIT", [](call const& op) { return split(op, op[1], op.number(0), {}); }},
      {"SPLIT_V", [](call const& op) { return split(op, op[0], op.number(2), op.numbers(1)); }},
      {"SQUEEZE", squeeze},
      {"STRIDED_SLICE", strided_slice},
      {"TILE", tile},
      {"TRANSPOSE", transpose},
      {"UNPACK", unpack},
      {"ZEROS_LIKE", [](call const& op) { return nn::splat(op.b, op.b.type(op[0]), 0); }},
      {"FlexTensorListFromTensor", [](call const& op) { return op.list(0); }},
      {"FlexTensorListGetItem", list_item},
      {"FlexTensorListReserve",
       [](call const& op) { return item_list{std::vector<value>(call::index(op.number(1), most_steps + 1))}; }},
      {"FlexTensorListSetItem", [](call const& op) { return with_item(op, op.number(1), op[2]); }},
      {"FlexTensorListStack", same},
  };
}

}  // namespace npuc::real::moves
