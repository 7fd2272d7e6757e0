// A line with one slope on each side of zero: PRELU, and with a constant alpha of 1 or -1, leaky ReLU and magnitude.
#pragma once

#include <npuc/ops/elementwise.hpp>

namespace npuc::nn {

/// With x the input less its zero point: `positive(x)` if x >= 0, and else `negative(x * (alpha - alpha_zero))`.
struct prelu {
  static constexpr std::string_view name = "nn.prelu";
  static constexpr port input{0, "input"}, alpha{1, "alpha"};
  static constexpr std::array ports{input, alpha};
  std::int32_t input_zero = 0, alpha_zero = 0;
  multiplier positive, negative;
  std::int32_t output_zero = 0;
  NPUC_ATTRIBUTES(input_zero, alpha_zero, positive, negative, output_zero)

  static bool is_elementwise(node_ref /*op*/) { return true; }

  static void verify(op_ref<prelu> const& op) {
    op.expect(same_storage(op.type(input), op.type(alpha)) && same_storage(op.type(input), op.result_type()),
              "input, alpha and result must have one type");
    op.expect(size_bytes(op.result_type().element) <= 2, "it takes 8 or 16 bits");
    for (multiplier const& by : {op->positive, op->negative}) expect_valid(op, {}, by);
  }
  static integers evaluate(op_ref<prelu> const& op, frame& in) {
    element_type const type = op.result_type().element;
    return detail::map_elements(in[input], [&, next = in[alpha].begin()](std::int64_t stored) mutable {
      std::int64_t const x = stored - op->input_zero;
      std::int64_t const slope = *next++ - op->alpha_zero;
      return output_range{op->output_zero}.finish(x >= 0 ? scale(x, op->positive) : scale(x * slope, op->negative),
                                                  type);
    });
  }
};

}  // namespace npuc::nn
