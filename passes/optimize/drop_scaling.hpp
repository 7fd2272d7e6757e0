// Scaling that changes nothing, and that a file holds only because its format has no plainer operator.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/elementwise.hpp>
#include <npuc/ops/weighted.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace npuc {

/// `(k a + k b) / k`  =>  `a + b`
struct drop_common_factor {
  static constexpr std::string_view name = "drop-common-factor";
  using root = nn::binary;
  using emits = list<nn::binary>;

  static bool match(op_ref<root> const& op) {
    std::optional<std::int64_t> const factor = op->a.whole_factor();
    return factor > 1 && factor == op->b.whole_factor() &&
           nn::wide_integer{*factor} * op->scale.value == nn::wide_integer{1} << op->scale.shift;
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    return b.add(nn::binary{op->kind, {op->a.zero}, {op->b.zero}, {}, op->output}, op.operands(), op.result_type());
  }
};

/// `matmul(rescale(x : i8) : i16)`  =>  `matmul(x)`, where the rescale only takes the zero point away.
struct drop_widening {
  static constexpr std::string_view name = "drop-widening";
  using root = nn::matmul;
  using emits = list<nn::matmul>;

  static std::optional<op_ref<nn::rescale>> match(op_ref<root> const& op) {
    using enum element_type;
    auto const copy = op.producer<nn::rescale>(root::input);
    if (!copy || copy->type(nn::rescale::input).element != i8 || copy->result_type().element != i16 ||
        !(*copy)->scale.is_one() || (*copy)->output.zero != op->sum.input_zero || (*copy)->output.clamps(i16) ||
        op->sum.input_zero != 0 || !std::in_range<std::int8_t>((*copy)->input_zero))
      return std::nullopt;
    std::int64_t const room = INT32_MAX - std::int64_t{255} * 255 * op.type(root::input).depth();
    auto const fits = [&](std::int64_t bias) { return std::abs(bias) <= room; };
    return std::ranges::all_of(constant_values(op, root::bias), fits) ? copy : std::nullopt;
  }
  static value rewrite(op_ref<root> const& op, op_ref<nn::rescale> const& copy, builder& b) {
    nn::matmul narrow = *op;
    narrow.sum.input_zero = copy->input_zero;
    narrow.sum.wide = false;
    std::vector<value> operands = op.operands();
    operands[root::input.slot] = copy[nn::rescale::input];
    return b.add(narrow, operands, op.result_type());
  }
};

/// `rescale(mul(a, b) : i16) : i8`  =>  `mul(a, b) : i8`, where the rescale only adds the zero point.
struct drop_narrowing {
  static constexpr std::string_view name = "drop-narrowing";
  using root = nn::rescale;
  using emits = list<nn::binary>;

  static std::optional<op_ref<nn::binary>> match(op_ref<root> const& op) {
    using enum element_type;
    auto const product = op.producer<nn::binary>(root::input);
    bool const narrows = op.result_type().element == i8 && op->scale.is_one() && op->input_zero == 0 &&
                         std::in_range<std::int8_t>(op->output.zero);
    if (!product || !narrows || (*product)->kind != nn::arithmetic::mul || product->result_type().element != i16 ||
        product->type(nn::binary::lhs).element != i16 || (*product)->output.zero != 0 || (*product)->output.clamps(i16))
      return std::nullopt;
    return op.is_only_use(op[root::input]) ? product : std::nullopt;
  }
  static value rewrite(op_ref<root> const& op, op_ref<nn::binary> const& product, builder& b) {
    nn::binary narrow = *product;
    narrow.output = op->output;
    b.set_origin(product.origin());
    return b.add(narrow, product.operands(), op.result_type());
  }
};

using scaling_removals = list<drop_common_factor, drop_widening, drop_narrowing>;

}  // namespace npuc
