// The device level has one operator: a hardware operation with all that it fuses.
//
// Its operands may have any rank. With a window they are [N, H, W, C]; without, only the last axis means anything,
// and for a purely elementwise operation not even that. The tiler maps them to the NPU's three axes.
#pragma once

#include <npuc/ops/elementwise.hpp>
#include <npuc/ops/resize.hpp>
#include <npuc/ops/sliding.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <algorithm>

namespace npuc::ethosu {

struct kernel_op {
  static constexpr std::string_view name = "ethosu.kernel";
  static constexpr port input{0, "input"}, input2{.slot = 1, .name = "input2", .optional = true};
  static constexpr port weights{2, "weights", true, true}, bias{3, "bias", true, true}, scales{4, "scales", true, true};
  static constexpr port table{5, "table", true, true};  // the bytes that the NPU loads
  /// Weights that are computed at run time: a feature map with the zero point `b`, or streams (see `stream_ends`).
  static constexpr port matrix{.slot = 6, .name = "matrix", .optional = true};
  static constexpr std::array ports{input, input2, weights, bias, scales, table, matrix};

  opcode code = opcode::sum_pool;  // with the default window, a copy
  nn::sliding_axis y, x;
  nn::operand_scaling a, b;
  bool wide = false;     // a weighted sum may need more than 32 bits
  nn::multiplier scale;  // with `scales`, only its rounding counts
  nn::output_range output;
  /// A table follows the clamp, which must then be open. Sigmoid and tanh come before it.
  activation function = activation::none;
  per_axis<int> stream_ends;  // within the bytes of `matrix`: of each core's weights, then of each core's records
  nn::sampling_axis resize_y, resize_x;
  NPUC_ATTRIBUTES(code, y, x, a, b, wide, scale, output, function, stream_ends, resize_y, resize_x)

  [[nodiscard]] bool slides() const { return !y.is_point() || !x.is_point(); }
  /// Whether it does nothing but apply its `function`, to what `scale` gives.
  [[nodiscard]] bool only_activates() const {
    return code == opcode::sum_pool && !slides() && a.zero == 0 && output.zero == 0 && function != activation::none;
  }

  /// Whether it copies the bits of i32 [..., 2] to i64 [..., 1].
  static bool joins_halves(node_ref op) { return op.result_type().element == element_type::i64; }

  static bool is_elementwise(op_ref<kernel_op> const& op) {
    return !op->slides() && !mixes_depth(op->code) && !is_resize(op->code) && !op[weights] && !joins_halves(op);
  }

  /// Strides are free but for their sign, and the channels of one pixel lie side by side.
  static bool can_address(op_ref<kernel_op> const& op, int slot, window const& at) {
    if (slot == matrix.slot && !op->stream_ends.empty()) return at.offset == 0 && is_contiguous(at);
    return std::ranges::all_of(at.axes, [](strided_axis const& axis) { return axis.stride >= 0; }) &&
           (is_elementwise(op) || at.axes.back().size == 1 || at.axes.back().stride == 1);
  }

  static void verify(op_ref<kernel_op> const& op) {
    if (op->slides()) nn::expect_sliding(op, op.type(input), op->y, op->x);
    op.expect((op[weights] || op[matrix]) == has_weights(op->code), "only convolutions have weights");
    op.expect(bool(op[input2]) == (ethosu::is_elementwise(op->code) && !is_unary(op->code)),
              "only binary operations have a second input");
    op.expect(op->function != activation::table || (op[table] && !op->output.clamps(op.result_type().element)),
              "a table needs its bytes, and no clamp");
  }
};

inline value add_kernel_with_matrix(builder& b, kernel_op const& made, value input, value matrix,
                                    tensor_type const& result) {
  std::vector<value> operands(kernel_op::ports.size());
  operands[kernel_op::input.slot] = input;
  operands[kernel_op::matrix.slot] = matrix;
  return b.add(made, std::move(operands), result);
}

}  // namespace npuc::ethosu
