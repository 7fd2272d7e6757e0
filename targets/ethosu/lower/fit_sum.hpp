// An ADD or SUB with any scales on its operands, for an NPU that has two forms: both operands times 16-bit integers, or
// one rescaled as TFLite does and the other halved. On 8 bits a form also serves if it only rounds differently on the
// way, and gives the same result for all 65,536 pairs of inputs.
#pragma once

#include <npuc/targets/ethosu/lower/elementwise.hpp>
#include <npuc/targets/ethosu/lower/narrow_sum.hpp>

#include <cmath>
#include <optional>

namespace npuc::ethosu {

struct fit_sum {
  static constexpr std::string_view name = "fit-sum";
  using root = nn::binary;
  using emits = list<kernel_op>;

  static std::optional<kernel_op> match(op_ref<root> const& op, rule_site const& site) {
    element_type const input = op.type(root::lhs).element, result = op.result_type().element;
    if (op->kind > nn::arithmetic::sub || site.context.config<npu_config>().can.scales_freely ||
        size_bytes(input) > 2 || size_bytes(result) > 2)
      return std::nullopt;
    kernel_op const wanted{.code = op->kind == nn::arithmetic::add ? opcode::add : opcode::sub,
                           .a = op->a,
                           .b = op->b,
                           .scale = op->scale,
                           .output = op->output};
    if (auto made = by_integers(wanted); made && (made->a.scale == made->b.scale || !detail::may_be_swapped(op)))
      return made;
    return by_lifting(wanted, input, result);
  }
  static value rewrite(op_ref<root> const& op, kernel_op const& made, builder& b) {
    return b.add(made, op.operands(), op.result_type());
  }

private:
  /// A power of two that both factors share can come off the result's shift, unless that rounds twice.
  static std::optional<kernel_op> by_integers(kernel_op made) {
    std::int64_t first = made.a.whole_factor().value_or(0), second = made.b.whole_factor().value_or(0);
    bool const rounds_once = made.scale.round == nn::rounding::natural || made.scale.shift <= 31;
    for (; std::max(first, second) > UINT16_MAX && (first | second) % 2 == 0 && rounds_once && made.scale.shift > 0;
         --made.scale.shift) {
      first /= 2;
      second /= 2;
    }
    if (std::min(first, second) == 0 || std::max(first, second) > UINT16_MAX) return std::nullopt;
    made.a = {made.a.zero, 0, {static_cast<std::int32_t>(first)}};
    made.b = {made.b.zero, 0, {static_cast<std::int32_t>(second)}};
    return made;
  }

  static std::optional<kernel_op> by_lifting(kernel_op const& wanted, element_type input, element_type result) {
    using detail::factor_of;
    int const lift = sum_lift(size_bytes(input));
    int const half = 1 << (lift - 1);
    bool const scales_first = factor_of(wanted.a) < factor_of(wanted.b);
    auto const scaled = scales_first ? &kernel_op::a : &kernel_op::b,
               plain = scales_first ? &kernel_op::b : &kernel_op::a;
    double const gain = factor_of(wanted.*plain) / half;
    if (gain == 0) return std::nullopt;

    kernel_op made = wanted;
    made.*plain = {(wanted.*plain).zero, 0, {half}};
    double const factor = std::ldexp(factor_of(wanted.*scaled) / gain, -lift);
    made.*scaled = {(wanted.*scaled).zero, lift, nn::multiplier_for(factor)};
    if (gain == 1 && enter_alike(made.*scaled, wanted.*scaled, input)) return made;
    if (size_bytes(input) != 1) return std::nullopt;
    for (nn::operand_scaling const& side : {wanted.a, wanted.b})
      if (std::max(-side.enter(lowest(input)), side.enter(highest(input))) > INT32_MAX) return std::nullopt;

    nn::multiplier const finish = nn::multiplier_for(std::ldexp(wanted.scale.value, -wanted.scale.shift) * gain);
    if (!finish.is_valid()) return std::nullopt;
    made.scale = {finish.value, finish.shift, wanted.scale.shift > 31 ? wanted.scale.round : nn::rounding::natural};
    detail::sum_results const results(wanted, input, result);
    // A pair that lies next to a tie may fall the other way, and a slightly different multiplier brings it back.
    for (std::int64_t const nearest = (made.*scaled).scale.value; int const change : {0, -4, 4, -16, 16, -64, 64}) {
      (made.*scaled).scale.value = static_cast<std::int32_t>(std::clamp<std::int64_t>(nearest + change, 0, INT32_MAX));
      if (detail::sum_results(made, input, result) == results) return made;
    }
    return std::nullopt;
  }

  static bool enter_alike(nn::operand_scaling const& first, nn::operand_scaling const& second, element_type input) {
    return same_attributes(first, second) || (first.whole_factor() && first.whole_factor() == second.whole_factor()) ||
           std::ranges::all_of(nn::every_value(input),
                               [&](std::int64_t x) { return first.enter(x) == second.enter(x); });
  }
};

}  // namespace npuc::ethosu
