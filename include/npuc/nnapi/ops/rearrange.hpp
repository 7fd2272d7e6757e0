// The operations that only move elements, and RANK. They are views and concatenations, on floats as on integers.
#pragma once

#include <npuc/nnapi/ops/common.hpp>
#include <npuc/ops/pad.hpp>
#include <npuc/tflite/ops/concatenation.hpp>
#include <npuc/tflite/ops/strided_slice.hpp>

#include <numeric>

namespace npuc::nnapi {

template <class Hal> void define_reshaped(call<Hal>& op, operand const& x, extents const& sizes) {
  operand const y = op.output_in_units_of(x, sizes);
  op.ir.define(y, nn::reshape(op.ir.b(), op.ir.value_of(x), y.type.shape));
}

/// The sizes that an input lists. If they come at run time, they can only be those that the output declares.
template <class Hal> extents listed_sizes(call<Hal>& op, operand const& sizes) {
  sizes.expect_rank(1);
  operand const output = op.declared_output(0);
  if (sizes.data || !output.has_declared_shape()) return sizes.elements();
  sizes.expect_shape({static_cast<int>(output.declared.size())});
  return output.declared;
}

struct reshape {
  static constexpr std::int32_t code = operation_code("RESHAPE");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({2});
    operand const x = op.input(0, {}, activations({tensor_int32}));
    operand const named = op.input(1, "shape", {tensor_int32});
    extents const listed = listed_sizes(op, named);
    extents sizes = listed;
    auto const open = std::ranges::find(sizes, -1);  // it takes what the others leave
    std::int64_t rest = x.type.count();
    for (auto size = sizes.begin(); size != sizes.end(); ++size)
      if (size != open) rest = *size > 0 && rest % *size == 0 ? rest / *size : 0;
    named.expect(open == sizes.end() ? rest == 1 : rest > 0, "must hold the input's {} elements, but it is [{}]",
                 x.type.count(), fmt::join(listed, ", "));
    if (open != sizes.end()) *open = rest;
    define_reshaped(op, x, sizes);
  }
};

struct squeeze {
  static constexpr std::int32_t code = operation_code("SQUEEZE");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({2});
    operand const x = op.input(0, {}, activations());
    operand const axes = op.optional_input(1, "axes", {tensor_int32});
    per_axis<bool> is_dropped = axes ? named_axes(axes, x.type.rank()) : per_axis<bool>(x.type.rank());
    for (int axis = 0; int const size : x.type.shape) {
      axes.expect(!is_dropped[axis] || size == 1, "must name axes of size 1, but axis {} has {}", axis, size);
      if (!axes) is_dropped[axis] = size == 1;
      ++axis;
    }
    define_reshaped(op, x, without_axes(x.type.shape, is_dropped));
  }
};

struct expand_dims {
  static constexpr std::int32_t code = operation_code("EXPAND_DIMS");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({2});
    operand const x = op.input(0, {}, activations({tensor_int32}));
    extents sizes = extents_of(x.type.shape);
    sizes.insert(sizes.begin() + op.axis(1, x.type.rank() + 1), 1);
    define_reshaped(op, x, sizes);
  }
};

struct transpose {
  static constexpr std::int32_t code = operation_code("TRANSPOSE");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({2});
    operand const x = op.input(0, {}, activations());
    per_axis<int> order(x.type.rank());
    std::iota(order.rbegin(), order.rend(), 0);
    if (operand const named = op.optional_input(1, "permutation", {tensor_int32})) {
      integers const axes = named.elements();
      named.expect(std::ranges::is_permutation(axes, order), "must name each of the {} axes once, but it is [{}]",
                   order.size(), fmt::join(axes, ", "));
      order.assign(axes.begin(), axes.end());
    }
    operand const y = op.output_in_units_of(x, extents_of(shape_of(npuc::transpose(dense(x.type.shape), order))));
    op.ir.define(y, nn::transpose(op.ir.b(), op.ir.value_of(x), order));
  }
};

struct strided_slice {
  static constexpr std::int32_t code = operation_code("STRIDED_SLICE");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({7});
    std::vector<operand> given{op.input(0, {}, activations())};
    int const rank = given[0].type.rank();
    for (std::string_view const role : {"begin", "end", "strides"}) {
      operand const& list = given.emplace_back(op.input(static_cast<int>(given.size()), role, {tensor_int32}));
      list.expect_shape({rank});
      list.expect(std::ranges::count(list.elements(), 0) == 0 || role != "strides", "must not hold a 0");
    }
    auto const mask = [&](int slot, std::string_view role) {
      return static_cast<std::uint32_t>(op.integer(slot, role));
    };
    tfl::strided_slice const masks{
        .begin_mask = mask(4, "begin mask"), .end_mask = mask(5, "end mask"), .shrink_mask = mask(6, "shrink mask")};
    model pad;
    std::optional<window> const picks = tfl::strided_slice::picked(sketch(builder(pad), masks, given, {}));
    if (!picks) decline("the slice must not be empty, but it is");

    per_axis<bool> is_dropped;
    for (int axis = 0; axis < rank; ++axis) is_dropped.push_back((masks.shrink_mask >> axis & 1) != 0);
    operand const y = op.output_in_units_of(given[0], without_axes(shape_of(*picks), is_dropped));
    op.ir.define(y, nn::reshape(op.ir.b(), nn::pick(op.ir.b(), op.ir.value_of(given[0]), *picks), y.type.shape));
  }
};

struct concatenation {
  static constexpr std::int32_t code = operation_code("CONCATENATION");

  template <class Hal> static void convert(call<Hal>& op) {
    int const count = op.input_count() - 1;
    if (count < 1) refuse("it must have a tensor and an axis, but it has {} inputs", op.input_count());
    op.expect_counts({count + 1});
    std::vector<operand> parts{op.input(0, {}, activations())};
    shape const first = parts[0].type.shape;
    int const axis = op.axis(count, parts[0].type.rank());
    extents sizes = extents_of(first);
    for (int slot = 1; slot < count; ++slot) {
      operand const& part = parts.emplace_back(op.input(slot, {}, {parts[0].code}));
      part.expect_rank(parts[0].type.rank());
      part.expect_shape(with_axis(first, axis, part.type.shape[axis]));
      sizes[axis] += part.type.shape[axis];
    }
    operand const y = op.output_like(parts[0], sizes);
    op.ir.define(y, op.ir.legalize(tfl::concatenation{axis}, parts, y.type));
  }
};

template <bool TakesValue> struct padding {
  static constexpr std::int32_t code = operation_code(TakesValue ? "PAD_V2" : "PAD");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({TakesValue ? 3 : 2});
    operand const x = op.input(0, {}, activations());
    operand const pairs = op.input(1, "paddings", {tensor_int32});
    pairs.expect_shape({x.type.rank(), 2});
    integers const added = pairs.elements();
    pairs.expect(std::ranges::min(added) >= 0, "must not be negative, but it holds {}", std::ranges::min(added));
    per_axis<nn::margin> margins;
    for (std::size_t at = 0; at < added.size(); at += 2)
      margins.push_back({static_cast<int>(added[at]), static_cast<int>(added[at + 1])});
    operand const y = op.output_in_units_of(x, padded(x.type.shape, margins));

    std::int64_t border = x.type.zero_point();
    if (TakesValue && x.is_float())
      border = op.input(2, "value", {real_scalar_for(x)}).elements()[0];
    else if (TakesValue)
      border = op.integer(2, "value", lowest(x.type.element), highest(x.type.element));
    op.ir.define(y, nn::pad(op.ir.b(), op.ir.value_of(x), margins, border));
  }
};

using pad = padding<false>;
using pad_v2 = padding<true>;

struct fill {
  static constexpr std::int32_t code = operation_code("FILL");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({2});
    operand const named = op.input(0, "dimensions", {tensor_int32});
    extents const sizes = listed_sizes(op, named);
    named.expect(std::ranges::min(sizes) >= 0, "must not be negative, but it holds {}", std::ranges::min(sizes));
    operand const y = op.output(0, {}, {tensor_float32, tensor_float16, tensor_int32}, sizes);
    operand const element = op.input(1, "value", {y.is_float() ? real_scalar_for(y) : int32});
    op.ir.define(y, nn::broadcast(op.ir.b(), op.ir.value_of(element), y.type.shape));
  }
};

/// It reads no element, so the NPU supports it for floats too.
struct rank {
  static constexpr std::int32_t code = operation_code("RANK");

  template <class Hal> static void convert(call<Hal>& op) {
    op.expect_counts({1});
    operand_codes tensors;
    for (std::size_t at = 0; at < operand_kinds.size(); ++at)
      if (operand_kinds[at].is_tensor()) tensors.push_back(static_cast<operand_code>(at));
    operand const y = op.output(0, {}, {int32}, {});
    op.ir.define(y, op.ir.b().constant(y.type, integers{op.input(0, {}, tensors).type.rank()}));
  }
};

}  // namespace npuc::nnapi
