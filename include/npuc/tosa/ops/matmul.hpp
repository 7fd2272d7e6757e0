// MATMUL: one product for each matrix of the batch.
#pragma once

#include <npuc/tosa/ops/rescale.hpp>

#include <vector>

namespace npuc::tosa {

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
    shape const to = op.result_type().shape;
    bool const has_weights = op.producer<constant>(rhs) && op.type(rhs).element == i8;
    if (!has_weights && !stage.is_uniform()) return stage.apply(b, legalize(op, b));

    int const zero = scalar_of(op, lhs_zero), matrix_zero = scalar_of(op, rhs_zero);
    integers const known = has_weights ? constant_values(op, rhs) : integers{};
    std::vector<nn::multiplier> scales = stage.scales;
    scales.resize(to[2], stage.scales[0]);
    tensor_type const each{stage.element, {to[1], to[2]}};
    std::vector<value> results;
    for (int at = 0; at < to[0]; ++at) {
      value const rows = nn::select(b, op[lhs], 0, at);
      window const columns = transpose(select(nn::whole(b, op[rhs]), 0, at), {1, 0});
      if (has_weights) {
        integers weights;
        for_each_index(columns, [&](std::int64_t index) { weights.push_back(known[index] - matrix_zero); });
        results.push_back(b.add(nn::matmul{.sum = {zero, false, scales[0].round, stage.output}},
                                {rows, nn::weights_constant(b, shape_of(columns), weights),
                                 b.constant({i64, {to[2]}}, integers(to[2])), nn::scales_constant(b, scales)},
                                each));
      } else {
        nn::matrix_product const product{zero, matrix_zero, op.result_type().element == i64, scales[0], stage.output};
        results.push_back(b.add(product, {rows, nn::pick(b, op[rhs], columns)}, each));
      }
    }
    return nn::reshape(b, nn::join(b, std::move(results), 0), to);
  }
};

}  // namespace npuc::tosa
