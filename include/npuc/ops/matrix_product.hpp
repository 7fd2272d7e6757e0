// The product of two matrices that are both computed at run time.
#pragma once

#include <npuc/ops/weighted.hpp>

namespace npuc::nn {

/// [M, K] by [N, K] to [M, N]: `finish(scale(bias[n] + sum of (input - input_zero) * (matrix - matrix_zero)))`.
struct matrix_product {
  static constexpr std::string_view name = "nn.matrix_product";
  static constexpr port input{0, "input"}, matrix{1, "matrix"};
  static constexpr port bias{.slot = 2, .name = "bias", .optional = true, .parameter = true};
  static constexpr std::array ports{input, matrix, bias};
  std::int32_t input_zero = 0, matrix_zero = 0;
  bool wide = false;  // the sum may need more than 32 bits
  multiplier scale;
  output_range output;
  NPUC_ATTRIBUTES(input_zero, matrix_zero, wide, scale, output)

  static integers biases(node_ref op) {
    return op[bias] ? constant_values(op, bias) : integers(op.result_type().depth());
  }

  static void verify(op_ref<matrix_product> const& op) {
    tensor_type const rows = op.type(input);
    tensor_type const columns = op.type(matrix);
    expect_valid(op, op->output, op->scale);
    op.expect(rows.rank() == 2 && columns.rank() == 2 && rows.depth() == columns.depth() &&
                  op.result_type().shape == shape{rows.shape[0], columns.shape[0]},
              "it must take [M, K] and [N, K] to [M, N]");
    op.expect(size_bytes(columns.element) <= size_bytes(rows.element) && size_bytes(rows.element) <= 2,
              "the input must have 8 or 16 bits, and the matrix no more");
    op.expect(!op[bias] || same_storage(op.type(bias), {element_type::i64, {columns.shape[0]}}),
              "there must be one i64 bias for each channel");
  }
  static integers evaluate(op_ref<matrix_product> const& op, frame& in) {
    integers columns = in[matrix];
    for (std::int64_t& element : columns) element -= op->matrix_zero;
    integers const starts = biases(op);
    tensor_type const type = op.result_type();
    integers sums = matrix_sums(in[input], op.type(input), op->input_zero, columns, type);
    for (std::size_t at = 0; std::int64_t& sum : sums)
      sum = op->output.finish(nn::scale(wide_integer{sum} + starts[at++ % starts.size()], op->scale), type.element);
    return sums;
  }
};

/// Either the sums are defined in 32 bits, or no inputs can take them further.
inline bool sums_in_32_bits(op_ref<matrix_product> const& op) {
  using root = matrix_product;
  auto const magnitude = [&](port const& at, std::int64_t zero) {
    return std::max(highest(op.type(at).element) - zero, zero - lowest(op.type(at).element));
  };
  auto const [least, most] = std::ranges::minmax(root::biases(op));
  std::int64_t const room = INT32_MAX - op.type(root::input).depth() * magnitude(root::input, op->input_zero) *
                                            magnitude(root::matrix, op->matrix_zero);
  return !op->wide || (most <= room && least >= -room);
}

}  // namespace npuc::nn
