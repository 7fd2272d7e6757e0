// A depthwise convolution with several outputs for each input channel, for a target that has only one.
// A shallow input makes it a plain convolution whose other weights are zero; a deep one is repeated instead.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/core.hpp>

namespace npuc {

struct expand_depth_multiplier {
  static constexpr std::string_view name = "expand-depth-multiplier";
  using root = nn::depthwise;
  using emits = list<nn::conv, nn::depthwise, nn::view>;

  static bool match(op_ref<root> const& op) { return op.result_type().depth() != op.type(root::input).depth(); }

  static value rewrite(op_ref<root> const& op, builder& b) {
    tensor_type const from = op.type(root::input);
    int const inputs = from.depth();
    int const outputs = op.result_type().depth();
    std::vector<value> operands = op.operands();
    constexpr int deepest_as_conv = 32;
    if (inputs > deepest_as_conv) {
      window repeated = dense(from.shape);
      repeated.add_axis(outputs / inputs, 0);
      operands[0] = nn::reshape(b, nn::pick(b, operands[0], repeated), with_axis(from.shape, 3, outputs));
      return b.add_like(op, operands).result();
    }

    integers const weights = constant_values(op, root::weights);
    std::int64_t const taps = std::int64_t{op->y.taps} * op->x.taps;
    integers spread(outputs * taps * inputs);
    for (std::int64_t o = 0; o < outputs; ++o)
      for (std::int64_t tap = 0; tap < taps; ++tap)
        spread[(o * taps + tap) * inputs + o / (outputs / inputs)] = weights[tap * outputs + o];
    operands[1] = b.constant(op.type(root::weights).with(shape{outputs, op->y.taps, op->x.taps, inputs}), spread);
    return b.add(nn::conv{{}, op->y, op->x, op->sum}, operands, op.result_type());
  }
};

}  // namespace npuc
