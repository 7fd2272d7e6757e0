// Products of two run-time matrices by way of their 32-bit sums.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/core.hpp>

#include <vector>

namespace npuc {
namespace detail {

inline value finish_product(op_ref<nn::matrix_product> const& op, builder& b, value sums) {
  tensor_type const type = b.type(sums);
  if (op[nn::matrix_product::bias]) {
    value const biases = b.constant(type.with(shape{type.depth()}), nn::matrix_product::biases(op));
    sums = b.add(nn::binary{}, {sums, nn::broadcast(b, biases, type.shape)}, type);
  }
  return b.add(nn::rescale{.scale = op->scale, .output = op->output}, {sums}, op.result_type());
}

}  // namespace detail

/// For a target whose product takes no bias.
struct separate_product_bias {
  static constexpr std::string_view name = "separate-product-bias";
  using root = nn::matrix_product;
  using emits = list<nn::matrix_product, nn::binary, nn::rescale, nn::view>;

  static bool match(op_ref<root> const& op) { return op[root::bias] && nn::sums_in_32_bits(op); }
  static value rewrite(op_ref<root> const& op, builder& b) {
    value const sums = b.add(root{op->input_zero, op->matrix_zero}, {op[root::input], op[root::matrix]},
                             op.result_type().with(element_type::i32));
    return detail::finish_product(op, b, sums);
  }
};

/// For each row, every product of two elements and then their sums. It needs no preparation, so it suits a few rows.
template <int MostRows> struct multiply_and_sum {
  static constexpr std::string_view name = "multiply-and-sum";
  using root = nn::matrix_product;
  using emits = list<nn::binary, nn::sum, nn::rescale, nn::view, nn::concat>;

  static bool match(op_ref<root> const& op) {
    return op.result_type().shape[0] <= MostRows && op.type(root::input).element == op.type(root::matrix).element &&
           nn::sums_in_32_bits(op);
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    shape const to = op.result_type().shape;
    tensor_type const all = op.type(root::matrix).with(element_type::i32);
    std::vector<value> sums;
    for (int row = 0; row < to[0]; ++row) {
      value const repeated = nn::broadcast(b, nn::select(b, op[root::input], 0, row), all.shape);
      value const products = b.add(nn::binary{nn::arithmetic::mul, {op->input_zero}, {op->matrix_zero}},
                                   {repeated, op[root::matrix]}, all);
      sums.push_back(b.add(nn::sum{}, {products}, all.with(shape{to[1], 1})));
    }
    return detail::finish_product(op, b, nn::reshape(b, nn::join(b, std::move(sums), 0), to));
  }
};

}  // namespace npuc
