// Products of two run-time matrices on the MAC array.
#pragma once

#include <npuc/passes/legalize/expand_matrix_product.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <utility>

namespace npuc::ethosu {

/// Where a feature map can serve as weights.
struct lower_product_directly {
  static constexpr std::string_view name = "lower-product-directly";
  using root = nn::matrix_product;
  using emits = list<kernel_op, nn::rescale>;

  static bool match(op_ref<root> const& op, rule_site const& site) {
    return site.context.config<npu_config>().can.takes_maps_as_weights && !op[root::bias];
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    kernel_op made{.code = opcode::conv,
                   .a = {op->input_zero},
                   .b = {op->matrix_zero},
                   .wide = op->wide,
                   .scale = op->scale,
                   .output = op->output};
    value matrix = op[root::matrix];
    if (element_type const element = op.type(root::input).element; element != b.type(matrix).element)
      matrix = b.add(nn::rescale{.input_zero = std::exchange(made.b.zero, 0)}, {matrix}, b.type(matrix).with(element));
    return add_kernel_with_matrix(b, made, op[root::input], matrix, op.result_type());
  }
};

/// Writing a stream costs about as much as multiplying this many rows by elements.
inline constexpr int rows_by_elements = 3;

using product_lowerings = list<lower_product_directly, multiply_and_sum<rows_by_elements>, separate_product_bias>;

}  // namespace npuc::ethosu
