// `nn.prelu` in the fewest exact operations. With `line` the input on the positive slope and `product` on the negative:
//
//   alpha is 1 or -1               one operation, LRELU or ABS
//   the negative slope is flatter  max(line(x), product(x))
//   no alpha is negative           max(line(x), 0) + min(product(x), 0)
//   otherwise                      max(line(x), 0) + product(min(x, 0))
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/formula.hpp>
#include <npuc/ops/prelu.hpp>
#include <npuc/ops/weighted.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <optional>

namespace npuc::ethosu {

struct lower_prelu {
  static constexpr std::string_view name = "lower-prelu";
  using root = nn::prelu;
  using emits = list<kernel_op>;

  static std::optional<kernel_op> match(op_ref<root> const& op, rule_site const& site) {
    std::optional<std::int64_t> const alpha = nn::splat_value(op, op[root::alpha]);
    kernel_op made{
        .code = opcode::leaky_relu, .a = {op->input_zero}, .scale = op->negative, .output = {op->output_zero}};
    if (alpha == op->alpha_zero - 1 && op->positive == op->negative) {
      made.code = opcode::abs;
      return made;
    }
    if (alpha != op->alpha_zero + 1 || op.result_type().element != element_type::i16) return std::nullopt;
    if (!site.context.config<npu_config>().can.scales_freely)
      return op->positive.is_one() ? std::optional(made) : std::nullopt;
    made.a.scale = op->positive;
    made.b.scale = std::exchange(made.scale, {});
    return made;
  }

  static value rewrite(op_ref<root> const& op, kernel_op const& made, builder& b) {
    return b.add(made, {op[root::input]}, op.result_type());
  }
};

struct expand_prelu {
  static constexpr std::string_view name = "expand-prelu";
  using root = nn::prelu;
  using emits = list<kernel_op, nn::binary, nn::rescale, nn::depthwise, nn::view>;

  static std::optional<abilities> match(op_ref<root> const& /*op*/, rule_site const& site) {
    return site.context.config<npu_config>().can;
  }

  static value rewrite(op_ref<root> const& op, abilities const& can, builder& b) {
    nn::formula const f(b);
    value const x = op[root::input];
    element_type const type = op.result_type().element;
    std::int32_t const zero = op->output_zero;
    auto const line = [&](nn::output_range output) {
      return f.apply(nn::rescale{{}, op->input_zero, op->positive, output}, x, type);
    };

    auto const [least, most] = slopes(op);
    if (is_flatter(op, most)) {
      value const sloped = product(op, can, b, x, {zero});
      if (!can.scales_freely) return f.max(line({zero}), sloped);
      return b.add(
          kernel_op{.code = opcode::max, .a = {op->input_zero, 0, op->positive}, .b = {zero}, .output = {zero}},
          {x, sloped}, op.result_type());
    }
    value const below =
        least >= 0 ? product(op, can, b, x, {.zero = zero, .max = zero})
                   : product(op, can, b, f.apply(nn::rescale{.output = {.max = op->input_zero}}, x, type), {zero});
    return f.apply({.a = {zero}, .b = {zero}, .output = {zero}}, line({zero, zero}), below, type);
  }

private:
  /// The least and the largest that alpha can be, less its zero point.
  static std::pair<std::int64_t, std::int64_t> slopes(op_ref<root> const& op) {
    value const source = nn::viewed(op, op[root::alpha]).first;
    element_type const type = op.type(source).element;
    auto const [least, most] = std::ranges::minmax(
        op.producer<constant>(source) ? constant_values(op, source) : integers{lowest(type), highest(type)});
    return {least - op->alpha_zero, most - op->alpha_zero};
  }

  /// Whether the right one of the two lines is the higher, as rounded, at every input.
  static bool is_flatter(op_ref<root> const& op, std::int64_t slope) {
    return std::ranges::all_of(nn::every_value(op.result_type().element), [&](std::int64_t stored) {
      std::int64_t const x = stored - op->input_zero;
      std::int64_t const gap = nn::scale(x, op->positive) - nn::scale(x * slope, op->negative);
      return x >= 0 ? gap >= 0 : gap <= 0;
    });
  }

  static value product(op_ref<root> const& op, abilities const& can, builder& b, value x, nn::output_range output) {
    nn::formula const f(b);
    tensor_type const type = op.result_type();
    if (nn::splat_value(op, op[root::alpha]) == op->alpha_zero + 1)
      return f.apply(nn::rescale{{}, op->input_zero, op->negative, output}, x, type.element);
    if (can.longest_chain > 1 || !suits_depthwise(op))
      return f.apply({nn::arithmetic::mul, {op->input_zero}, {op->alpha_zero}, op->negative, output}, x,
                     op[root::alpha], type.element);

    int const depth = type.depth();
    integers weights = constant_values(op, nn::viewed(op, op[root::alpha]).first);
    for (std::int64_t& weight : weights) weight -= op->alpha_zero;
    return b.add(nn::depthwise{.sum = {.input_zero = op->input_zero, .round = op->negative.round, .output = output}},
                 {x, b.constant({element_type::i16, {1, 1, depth}}, weights),
                  b.constant({element_type::i64, {depth}}, integers(depth)),
                  nn::scales_constant(b, std::vector(depth, op->negative))},
                 type);
  }

  /// The MAC array multiplies 8-bit channels half as fast again as the elementwise unit, once it has its weights.
  static bool suits_depthwise(op_ref<root> const& op) {
    constexpr int least_pixels = 128;
    tensor_type const type = op.result_type();
    auto const [source, picks] = nn::viewed(op, op[root::alpha]);
    return type.rank() == 4 && size_bytes(type.element) == 1 && type.depth() >= 8 &&
           type.count() / type.shape[0] / type.depth() >= least_pixels && op.producer<constant>(source) &&
           op.type(source).count() == type.depth() && picks == broadcast(dense({type.depth()}), type.shape);
  }
};

}  // namespace npuc::ethosu
