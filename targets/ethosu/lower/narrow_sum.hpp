// An 8-bit ADD or SUB that rescales an operand as TFLite does takes half as long again as one that multiplies both by
// 16-bit integers. The ratio of two such integers comes so close to any ratio of scales that the results are usually
// the same. All 65,536 pairs of inputs are compared, and the quicker form is taken only if they are.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <cmath>
#include <optional>

namespace npuc::ethosu {

namespace detail {

inline double factor_of(nn::operand_scaling const& side) {
  return std::ldexp(side.scale.value, side.lift - side.scale.shift);
}

/// A sum's results, with each operand's share of the scaled product worked out once.
class sum_results {
public:
  sum_results(kernel_op const& op, element_type input, element_type result)
      : first_(shares(op.a, op.scale.value, input)),
        second_(shares(op.b, op.code == opcode::sub ? -op.scale.value : op.scale.value, input)),
        nudge_(nn::nudge(op.scale, false)), negative_nudge_(nn::nudge(op.scale, true)), shift_(op.scale.shift),
        least_(op.output.finish(INT32_MIN, result) - op.output.zero),
        most_(op.output.finish(INT32_MAX, result) - op.output.zero) {}

  friend bool operator==(sum_results const& a, sum_results const& b) {
    for (std::size_t i = 0; i < a.first_.size(); ++i)
      for (std::size_t j = 0; j < a.second_.size(); ++j)
        if (std::int64_t const x = a.at(i, j), y = b.at(i, j); x != y && a.clamped(x) != b.clamped(y)) return false;
    return true;
  }

private:
  static integers shares(nn::operand_scaling const& how, std::int64_t factor, element_type input) {
    integers values = nn::every_value(input);
    for (std::int64_t& x : values) x = how.enter(x) * factor;
    return values;
  }

  [[nodiscard]] std::int64_t at(std::size_t i, std::size_t j) const {
    std::int64_t const product = first_[i] + second_[j];
    return (product + (product < 0 ? negative_nudge_ : nudge_)) >> shift_;
  }
  [[nodiscard]] std::int64_t clamped(std::int64_t result) const { return std::clamp(result, least_, most_); }

  integers first_, second_;
  std::int64_t nudge_, negative_nudge_;
  int shift_;
  std::int64_t least_, most_;
};

/// The last convergent of a ratio's continued fraction whose denominator has 16 bits, in the largest terms that do.
inline std::pair<int, int> as_16_bit_fraction(double ratio) {
  std::pair<double, double> before{1, 0}, last{std::floor(ratio), 1};
  for (double rest = ratio - last.first; rest > 0; rest -= std::floor(rest)) {
    rest = 1 / rest;
    std::pair const next(std::floor(rest) * last.first + before.first, std::floor(rest) * last.second + before.second);
    if (next.second > UINT16_MAX) break;
    before = std::exchange(last, next);
  }
  double const factor = std::floor(UINT16_MAX / last.second);
  return {static_cast<int>(last.first * factor), static_cast<int>(last.second * factor)};
}

/// An operand that repeats becomes the second, and which multiplier each then takes is not established.
inline bool may_be_swapped(node_ref op) {
  auto const repeats = [](strided_axis const& axis) { return axis.stride == 0 && axis.size > 1; };
  for (value at = op[kernel_op::input]; op.producer<nn::view>(at); at = nn::viewed(op, at).first)
    if (std::ranges::any_of(nn::viewed(op, at).second.axes, repeats)) return true;
  return false;
}

}  // namespace detail

struct narrow_operand_scales {
  static constexpr std::string_view name = "narrow-operand-scales";
  using root = kernel_op;
  using emits = list<kernel_op>;

  static std::optional<kernel_op> match(op_ref<root> const& op, rule_site const& site) {
    constexpr int least_count = 256;  // below which the gain does not repay the comparison
    element_type const input = op.type(root::input).element;
    element_type const result = op.result_type().element;
    if (op->a.lift + op->b.lift == 0 || site.context.config<npu_config>().can.scales_freely || size_bytes(input) != 1 ||
        size_bytes(result) != 1 || op.result_type().count() < least_count)
      return std::nullopt;

    kernel_op made = *op;
    auto [scaled, plain] = made.a.lift > 0 ? std::tie(made.a, made.b) : std::tie(made.b, made.a);
    double const unit = plain.scale.value;
    auto const [numerator, denominator] = detail::as_16_bit_fraction(detail::factor_of(scaled) / unit);
    scaled = {scaled.zero, 0, {numerator}};
    plain.scale = {denominator};
    made.scale = nn::multiplier_for(std::ldexp(op->scale.value, -op->scale.shift) * unit / denominator);
    if (numerator > UINT16_MAX || !made.scale.is_valid() || (numerator != denominator && detail::may_be_swapped(op)))
      return std::nullopt;

    detail::sum_results const wanted(*op, input, result);
    for (nn::rounding const round : {nn::rounding::natural, nn::rounding::twice}) {
      made.scale.round = round;
      if (detail::sum_results(made, input, result) == wanted) return made;
    }
    return std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, kernel_op const& made, builder& b) {
    return b.add(made, op.operands(), op.result_type());
  }
};

}  // namespace npuc::ethosu
