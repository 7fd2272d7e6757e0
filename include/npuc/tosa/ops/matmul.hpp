// MATMUL: one product for each matrix of the batch.
#pragma once

#include <npuc/tosa/ops/rescale.hpp>

#include <vector>

namespace npuc::tosa {

/// [M, K] by [N, K], both computed at run time. The core product has one scale, so channels with their own get it
/// afterwards, or each take a product if their sums pass 32 bits.
inline value multiply_values(builder& b, output_stage const& stage, nn::matrix_product core, value rows, value matrix,
                             integers const& biases = {}) {
  if (!stage.is_uniform() && !core.wide) return stage.apply(b, multiply_values(b, {}, core, rows, matrix, biases));
  int const depth = b.type(matrix).shape[0], count = stage.is_uniform() ? depth : 1;
  core.output = stage.output;
  std::vector<value> parts;
  for (int first = 0; first < depth; first += count) {
    core.scale = stage.scale(first);
    value bias;
    if (std::ranges::count(biases, 0) != std::ssize(biases))
      bias = b.constant({i64, {count}}, integers(biases.begin() + first, biases.begin() + first + count));
    parts.push_back(b.add(core, {rows, nn::slice(b, matrix, 0, first, count), bias},
                          {stage.element, {b.type(rows).shape[0], count}}));
  }
  return nn::join(b, std::move(parts), 1);
}

/// Each matrix of a batch takes operators of its own.
template <port const& Port> struct has_small_batch {
  static constexpr int most = 4096;
  static std::string text() { return fmt::format("the batch of the {} must be at most {}", Port.name, most); }
  static finding holds(node_ref op) {
    return require(op.type(Port).shape[0] <= most, "it is {}", op.type(Port).shape[0]);
  }
};

struct matmul : accumulating<matmul> {
  static constexpr std::string_view name = "tosa.matmul", builtin = "MATMUL";
  static constexpr port lhs = two_inputs::lhs, rhs = two_inputs::rhs;
  static constexpr port lhs_zero = parameter(2, "first zero point"), rhs_zero = parameter(3, "second zero point");
  static constexpr std::array ports{lhs, rhs, lhs_zero, rhs_zero};

  struct inputs_match {
    static std::string text() { return "the second input must be [N, C, W] for a first of [N, H, C]"; }
    static finding holds(node_ref op) {
      shape const left = op.type(lhs).shape, right = op.type(rhs).shape;
      return require(left[0] == right[0] && left[2] == right[1], "it has [{}] for [{}]", fmt::join(right, ", "),
                     fmt::join(left, ", "));
    }
  };

  static integers result_shape(node_ref op) {
    return {op.type(lhs).shape[0], op.type(lhs).shape[1], op.type(rhs).shape[2]};
  }

  using constraints = list<has_type<lhs, i8, i16>, has_type_of<rhs, lhs>, sums_suit<lhs>, has_rank<lhs, 3>,
                           has_rank<rhs, 3>, inputs_match, is_zero_point<lhs_zero, lhs>, is_zero_point<rhs_zero, rhs>,
                           has_expected_shape, has_small_batch<lhs>>;
  using emits = list<nn::matmul, nn::matrix_product, output_stage_ops>;

  static value accumulate(op_ref<matmul> const& op, builder& b, output_stage const& stage) {
    bool const has_weights = op.producer<constant>(rhs) && op.type(rhs).element == i8;
    nn::matrix_product const core{scalar_of(op, lhs_zero), scalar_of(op, rhs_zero), op.result_type().element == i64};
    std::vector<value> results;
    for (int at = 0; at < op.type(lhs).shape[0]; ++at) {
      value const rows = nn::select(b, op[lhs], 0, at);
      window const columns = transpose(select(nn::whole(b, op[rhs]), 0, at), {1, 0});
      results.push_back(has_weights ? by_weights(op, b, stage, rows, columns)
                                    : multiply_values(b, stage, core, rows, nn::pick(b, op[rhs], columns)));
    }
    return nn::reshape(b, nn::join(b, std::move(results), 0), op.result_type().shape);
  }

private:
  static value by_weights(node_ref op, builder& b, output_stage const& stage, value rows, window const& columns) {
    int const depth = op.result_type().depth();
    byte_view const known = op.producer<constant>(rhs).value()->data.view();
    integers weights;
    for_each_index(columns, [&, zero = scalar_of(op, rhs_zero)](std::int64_t at) {
      weights.push_back(load(i8, &known[at]) - zero);
    });
    std::vector<nn::multiplier> scales = stage.scales;
    scales.resize(depth, stage.scales[0]);
    return b.add(nn::matmul{.sum = {scalar_of(op, lhs_zero), false, scales[0].round, stage.output}},
                 {rows, nn::weights_constant(b, shape_of(columns), weights),
                  b.constant({i64, {depth}}, integers(depth)), nn::scales_constant(b, scales)},
                 {stage.element, {b.type(rows).shape[0], depth}});
  }
};

}  // namespace npuc::tosa
