// Reductions as pools. A pool slides over height and width, so any run of axes is reduced by viewing it as the width;
// a sum of the last axis has an operation of its own. Axes that do not lie together take one stage for each run, with
// 32 bits between the stages of a sum, so that only the whole is scaled.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/formula.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>
#include <npuc/targets/ethosu/support/limits.hpp>

#include <optional>

namespace npuc::ethosu {

namespace detail {

/// [A, N, B] as an image of width N and depth B. Too many rows for one image make a batch.
inline value as_image(builder& b, value rows) {
  shape const sizes = b.type(rows).shape;
  int height = std::min(sizes[0], largest_extent);
  while (sizes[0] % height != 0) --height;
  return nn::reshape(b, rows, {sizes[0] / height, height, sizes[1], sizes[2]});
}

}  // namespace detail

/// `min(x)`  =>  `~max(~x)`, where the NPU has no pool for it.
struct reduce_min_by_max {
  static constexpr std::string_view name = "reduce-min-by-max";
  using root = nn::reduce;
  using emits = list<nn::reduce, nn::binary, nn::view>;

  static bool match(op_ref<root> const& op, rule_site const& site) {
    return op->kind == nn::reduction::min && size_bytes(op.result_type().element) <= 2 &&
           !site.context.config<npu_config>().can.has_all_pools;
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    nn::formula const f(b);
    return f.complement(f.largest(f.complement(op[root::input]), op.result_type().shape));
  }
};

struct lower_reduce {
  static constexpr std::string_view name = "lower-reduce";
  using root = nn::reduce;
  using emits = list<kernel_op, nn::reduce, nn::sum, nn::rescale, nn::view, nn::concat>;

  /// The axes of the first stage: the last run of reduced ones that one window can span.
  struct stage {
    int first = 0, end = 0;
  };

  static std::optional<stage> match(op_ref<root> const& op, rule_site const& site) {
    tensor_type const from = op.type(root::input);
    shape const to = op.result_type().shape;
    bool const takes_32_bits = op->kind == nn::reduction::sum || site.context.config<npu_config>().can.has_all_pools;
    if (size_bytes(from.element) > (takes_32_bits ? 4 : 2)) return std::nullopt;
    int end = from.rank();
    while (end > 0 && from.shape[end - 1] == to[end - 1]) --end;
    int first = end;
    for (std::int64_t span = 1; first > 0 && to[first - 1] == 1; --first) {
      span *= from.shape[first - 1];
      if (span > largest_extent) break;
    }
    return first < end || end == 0 ? std::optional(stage{first, end}) : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, stage axes, builder& b) {
    value const input = op[root::input];
    tensor_type const from = op.type(input);
    tensor_type const to = op.result_type();
    if (axes.end == 0) return b.add(nn::rescale{{}, op->input_zero, op->scale, op->output}, {input}, to);
    if (is_image_pool(from, to)) return add_pool(b, *op, input, to);

    shape partial = from.shape;
    std::fill(partial.begin() + axes.first, partial.begin() + axes.end, 1);
    value const rows = nn::reshape(b, input, nn::around_axes(from.shape, axes.first, axes.end));
    if (partial == to.shape) return nn::reshape(b, reduce_rows(b, *op, rows, to.element), partial);
    element_type const between = op->kind == nn::reduction::sum ? element_type::i32 : to.element;
    value const staged = nn::reshape(b, reduce_rows(b, {op->kind, op->input_zero}, rows, between), partial);
    return b.add(nn::reduce{op->kind, 0, op->scale, op->output}, {staged}, to);
  }

private:
  /// An image keeps its shape where it can, since that leaves its layout free.
  static bool is_image_pool(tensor_type const& from, tensor_type const& to) {
    if (from.rank() != 4 || size_bytes(from.element) > 2 || from.depth() == 1) return false;
    return from.shape[0] == to.shape[0] && from.depth() == to.depth() &&
           from.shape[1] / to.shape[1] <= pool_limits::height && from.count() / to.count() <= pool_limits::area &&
           std::ranges::max(from.shape) <= largest_extent;
  }

  static value add_pool(builder& b, nn::reduce const& op, value image, tensor_type const& to) {
    constexpr std::array codes{opcode::sum_pool, opcode::max_pool, opcode::min_pool};
    shape const from = b.type(image).shape;
    return b.add(kernel_op{.code = codes[index_of(op.kind)],
                           .y = {from[1] / to.shape[1]},
                           .x = {from[2] / to.shape[2]},
                           .a = {op.input_zero},
                           .scale = op.scale,
                           .output = op.output},
                 {image}, to);
  }

  /// Reduces the N of [A, N, B].
  static value reduce_rows(builder& b, nn::reduce const& op, value rows, element_type result) {
    tensor_type const from = b.type(rows);
    if (op.kind == nn::reduction::sum && (from.depth() == 1 || from.element == element_type::i32))
      return b.add(nn::sum{op.input_zero, op.scale, op.output}, {nn::transpose(b, rows, {0, 2, 1})},
                   {result, {from.shape[0], from.depth(), 1}});
    constexpr int shortest_folded_row = 32, least_folded_count = 512;
    if (from.depth() == 1 && from.shape[1] >= shortest_folded_row && from.count() >= least_folded_count)
      rows = fold_rows(b, op, rows);
    value const image = detail::as_image(b, rows);
    std::vector<value> parts;
    for (int first = 0, depth = b.type(image).depth(); first < depth; first += largest_extent) {
      value const part = nn::slice(b, image, 3, first, std::min(largest_extent, depth - first));
      parts.push_back(add_pool(b, op, part, {result, with_axis(b.type(part).shape, 2, 1)}));
    }
    return nn::join(b, parts, 3);
  }

  /// A pool of depth 1 takes a cycle for each element. So first take the extremes of [A, N, 1] over pieces of a row
  /// laid along the depth. The pieces overlap where the row does not divide, which changes no extreme.
  static value fold_rows(builder& b, nn::reduce const& op, value rows) {
    tensor_type const from = b.type(rows);
    int const length = from.shape[1];
    int const step = length < 256 ? 8 : 16;
    int const depth = step + length % step;
    window cuts;
    cuts.add_axis(from.shape[0], length);
    cuts.add_axis(length / step, step);
    cuts.add_axis(depth, 1);
    value const pieces = nn::pick(b, rows, cuts);
    return nn::reshape(b, reduce_rows(b, op, pieces, from.element), {from.shape[0], depth, 1});
  }
};

struct lower_arg_max {
  static constexpr std::string_view name = "lower-arg-max";
  using root = nn::arg_max;
  using emits = list<kernel_op, nn::view>;

  static bool match(op_ref<root> const& op, rule_site const& site) {
    constexpr int longest = 1 << 15;
    tensor_type const from = op.type(root::input);
    return site.context.config<npu_config>().can.has_all_pools && size_bytes(from.element) <= 2 && from.shape[1] > 1 &&
           from.shape[1] <= longest;
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    constexpr int index_shift = 16;  // where the accumulator holds the index
    value const image = detail::as_image(b, op[root::input]);
    shape const sizes = b.type(image).shape;
    value const found = b.add(kernel_op{.code = opcode::arg_max_x, .x = {sizes[2]}, .scale = {1, index_shift}}, {image},
                              {element_type::i32, with_axis(sizes, 2, 1)});
    return nn::reshape(b, found, op.result_type().shape);
  }
};

}  // namespace npuc::ethosu
