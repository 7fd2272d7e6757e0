// BATCH_MATMUL: one product for each matrix on the right.
#pragma once

#include <npuc/base/limits.hpp>
#include <npuc/tflite/ops/weights.hpp>

#include <numeric>
#include <vector>

namespace npuc::tfl {

struct batch_matmul {
  static constexpr std::string_view name = "tfl.batch_matmul", builtin = "BATCH_MATMUL";
  static constexpr port lhs{0, "first input"}, rhs{1, "second input"};
  static constexpr std::array ports{lhs, rhs};
  bool turn_lhs = false, turn_rhs = false;
  NPUC_ATTRIBUTES(turn_lhs, turn_rhs)

  static batch_matmul read(tflite::table options) {
    return {options.get<std::uint8_t>(0) != 0, options.get<std::uint8_t>(1) != 0};
  }

  /// An operand with the summed axis last.
  static window rows_of(op_ref<batch_matmul> const& op, port const& at) {
    window rows = dense(op.type(at).shape);
    if (at.slot == lhs.slot ? op->turn_lhs : !op->turn_rhs) std::swap(rows.axes.back(), rows.axes.rbegin()[1]);
    return rows;
  }

  struct has_matching_shapes {
    static std::string text() { return "the inputs must be matrices, or batches of them, whose product is the result"; }
    static finding holds(op_ref<batch_matmul> const& op) {
      shape const to = op.result_type().shape;
      auto const fits = [&](port const& at, int result_axis) {
        shape const sizes = shape_of(rows_of(op, at));
        return sizes.rbegin()[1] == to.rbegin()[result_axis] && element_count(sizes) > 0 &&
               std::equal(sizes.rbegin() + 2, sizes.rend(), to.rbegin() + 2,
                          [](int size, int wanted) { return size == 1 || size == wanted; });
      };
      std::array const ranks{op.type(lhs).rank(), op.type(rhs).rank()};
      return require(
          std::ranges::min(ranks) >= 2 && std::cmp_equal(std::ranges::max(ranks), to.size()) && fits(lhs, 1) &&
              fits(rhs, 0) && rows_of(op, lhs).axes.back().size == rows_of(op, rhs).axes.back().size,
          "they have [{}] and [{}]", fmt::join(op.type(lhs).shape, ", "), fmt::join(op.type(rhs).shape, ", "));
    }
  };

  using constraints = list<is_activation<lhs, i8, i16>, has_type<rhs, i8, i16>, is_quantised<rhs>,
                           is_symmetric_if_i16<rhs>, is_activation_like<the_result, lhs>, has_matching_shapes>;
  using emits = list<nn::matmul, nn::matrix_product, nn::view, nn::concat>;

  static value legalize(op_ref<batch_matmul> const& op, builder& b) {
    shape const to = op.result_type().shape;
    auto const rank = static_cast<int>(to.size());
    int const inputs = rows_of(op, lhs).axes.back().size;
    window const left = broadcast(rows_of(op, lhs), with_axis(to, rank - 1, inputs));
    window const right = broadcast(rows_of(op, rhs), with_axis(with_axis(to, rank - 2, to.back()), rank - 1, inputs));
    // The last batch axes, as far as they share a matrix, are only more rows.
    int batch_axes = rank - 2;
    while (batch_axes > 0 && right.axes[batch_axes - 1].stride == 0) --batch_axes;
    constexpr std::size_t most_products = 1 << 14;
    expect_within_limit(element_count({to.begin(), to.begin() + batch_axes}), most_products, "matrices on the right");
    auto const rows = static_cast<int>(element_count({to.begin() + batch_axes, to.end() - 1}));

    product of{.weights = op[rhs],
               .input_type = op.type(lhs),
               .weight_shape = {to.back(), inputs},
               .result = plain_result(op).with(shape{rows, to.back()}),
               .result_scale = op.result_type().scale(),
               .output = output_of(op.result_type()),
               .wide = op.type(lhs).element == i16};
    integers const known = op.producer<constant>(rhs) ? weights_of(op, op[rhs]) : integers{};
    bool const are_weights = !known.empty() && std::ranges::all_of(known, [](auto w) { return std::abs(w) <= 255; });
    std::vector<value> results;
    for (std::int64_t const left_start : starts(left, batch_axes)) {
      window const these{left_start, {left.axes.begin() + batch_axes, left.axes.end()}};
      results.push_back(nn::reshape(b, nn::pick(b, op[lhs], these), {rows, inputs}));
    }
    for (auto result = results.begin(); std::int64_t const start : starts(right, batch_axes)) {
      window const matrix{start, {right.axes.end() - 2, right.axes.end()}};
      of.input = *result;
      if (are_weights) {
        integers picked;
        for_each_index(matrix, [&](std::int64_t at) { picked.push_back(known[at]); });
        *result++ = add_product(op, b, nn::matmul{}, of, weights_constant(b, of.weight_shape, picked));
      } else {
        *result++ = add_matrix_product(op, b, of, nn::pick(b, op[rhs], matrix));
      }
    }
    return nn::reshape(b, nn::join(b, std::move(results), 0), to);
  }

private:
  /// Where each batch begins.
  static integers starts(window of, int batch_axes) {
    of.axes.resize(batch_axes);
    integers found;
    for_each_index(of, [&](std::int64_t at) { found.push_back(at); });
    return found;
  }
};

}  // namespace npuc::tfl
