// Core operators with 32 bits at either end, as the few forms that the NPU has for them. It gives a 32-bit value no
// zero point, clamp or multiplier; only a shift.
//
// What the NPU does when a 32-bit result overflows is unknown, so whoever makes one must keep it within range.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/formula.hpp>
#include <npuc/ops/weighted.hpp>
#include <npuc/targets/ethosu/lower/elementwise.hpp>

namespace npuc::ethosu {

/// `op{zero, min, max}(...)` to i32  =>  `min(max(op(...) + zero, min), max)`
template <class Core> struct finish_wide_result {
  static constexpr std::string_view name = "finish-wide-result";
  using root = Core;
  using emits = list<Core, nn::binary, nn::view>;

  static bool match(op_ref<root> const& op) {
    return op.result_type().element == element_type::i32 && !can_finish(output_of(*op), element_type::i32);
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    nn::formula const f(b);
    Core open = *op;
    nn::output_range const output = std::exchange(output_of(open), {});
    value result = b.add(open, op.operands(), op.result_type());
    if (output.zero != 0) result = f.add(result, f(output.zero));
    if (output.min != INT32_MIN) result = f.max(result, f(output.min));
    return output.max != INT32_MAX ? f.min(result, f(output.max)) : result;
  }

private:
  static auto& output_of(auto& op) {
    if constexpr (requires { op.sum; })
      return op.sum.output;
    else
      return op.output;
  }
};

/// `rescale{zero}(x)` from 16 bits, where those can have no zero point  =>  the same from i32
struct widen_offset_input {
  static constexpr std::string_view name = "widen-offset-input";
  using root = nn::rescale;
  using emits = list<nn::rescale>;

  static bool match(op_ref<root> const& op, rule_site const& site) {
    return size_bytes(op.type(root::input).element) == 2 && op->input_zero != 0 &&
           !site.context.config<npu_config>().can.takes_wide_zero_points;
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    return b.add(*op, {nn::formula(b).convert(op[root::input])}, op.result_type());
  }
};

/// `rescale{m, shift}(x)` from i32  =>  `mul{1, shift}(x, m)`
struct rescale_by_product {
  static constexpr std::string_view name = "rescale-by-product";
  using root = nn::rescale;
  using emits = list<nn::binary, nn::view>;

  static bool match(op_ref<root> const& op) { return op.type(root::input).element == element_type::i32; }

  static value rewrite(op_ref<root> const& op, builder& b) {
    nn::formula const f(b);
    element_type const result = op.result_type().element;
    if (op->scale.is_one()) return f.apply({.output = op->output}, op[root::input], f(-op->input_zero), result);
    value const centred = op->input_zero == 0 ? op[root::input] : f.sub(op[root::input], f(op->input_zero));
    // Without a shift, a U85's product would wrap ahead of the clamp.
    int const spare = op->scale.shift == 0 && op->scale.value < 1 << 30 ? 1 : 0;
    return f.apply(
        {.kind = nn::arithmetic::mul, .scale = {1, op->scale.shift + spare, op->scale.round}, .output = op->output},
        centred, f(op->scale.value << spare), result);
  }
};

/// An operation whose scaling the NPU lacks: the operands are scaled to i32 first, or the result is scaled afterwards.
struct widen_binary {
  static constexpr std::string_view name = "widen-binary";
  using root = nn::binary;
  using emits = list<nn::binary, nn::rescale, nn::view>;

  static bool match(op_ref<root> const& op) {
    int const input_bytes = size_bytes(op.type(root::lhs).element);
    if (input_bytes > 4 || size_bytes(op.result_type().element) > 4) return false;
    bool const product_fits = op->kind != nn::arithmetic::mul || input_bytes < 4;
    return needs_wide_operands(op) || (op->scale.value != 1 && product_fits);
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    nn::formula const f(b);
    element_type const result = op.result_type().element;
    if (needs_wide_operands(op)) {
      value const y = enter(b, op[root::rhs], op->b), x = enter(b, op[root::lhs], op->a);
      return f.apply({.kind = op->kind, .scale = op->scale, .output = op->output}, x, y, result);
    }
    value const plain = f.apply({op->kind, op->a, op->b}, op[root::lhs], op[root::rhs]);
    return f.apply(nn::rescale{.scale = op->scale, .output = op->output}, plain, result);
  }

private:
  static bool needs_wide_operands(op_ref<root> const& op) {
    bool const is_wide = op.type(root::lhs).element == element_type::i32;
    return op->a.scales() || op->b.scales() ||
           (is_wide ? op->a.zero != 0 || op->b.zero != 0 : takes_only_32_bits(op->kind));
  }

  /// A broadcast operand is scaled while it is still small.
  static value enter(builder& b, value operand, nn::operand_scaling const& how) {
    auto const [source, picks] = nn::viewed(b.producer(operand), operand);
    if (b.type(source).count() >= b.type(operand).count()) return nn::formula(b).enter(operand, how);
    return nn::pick(b, nn::formula(b).enter(source, how), picks);
  }
};

/// `sum{zero}(x)` of i32  =>  `sum(x - zero)`
struct centre_wide_sum {
  static constexpr std::string_view name = "centre-wide-sum";
  using root = nn::sum;
  using emits = list<nn::sum, nn::binary, nn::view>;

  static bool match(op_ref<root> const& op) {
    return op.type(root::input).element == element_type::i32 && op->input_zero != 0;
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    nn::formula const f(b);
    return b.add(nn::sum{0, op->scale, op->output}, {f.sub(op[root::input], f(op->input_zero))}, op.result_type());
  }
};

/// An i64 is its two halves side by side, which a copy then moves as one.
struct widen_to_64_bits {
  static constexpr std::string_view name = "widen-to-64-bits";
  using root = nn::rescale;
  using emits = list<kernel_op, nn::binary, nn::rescale, nn::view, nn::concat>;

  static bool match(op_ref<root> const& op) {
    return op.result_type().element == element_type::i64 && size_bytes(op.type(root::input).element) <= 4 &&
           same_attributes(*op, nn::rescale{});
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    nn::formula const f(b);
    shape const column{static_cast<int>(op.result_type().count()), 1};
    value const low = f.convert(nn::reshape(b, op[root::input], column));
    value const sign = f.floor_shift(low, 31);
    value const whole = b.add(kernel_op{}, {nn::join(b, {low, sign}, 1)}, {element_type::i64, column});
    return nn::reshape(b, whole, op.result_type().shape);
  }
};

using finish_wide_results =
    list<finish_wide_result<nn::binary>, finish_wide_result<nn::rescale>, finish_wide_result<nn::sum>,
         finish_wide_result<nn::conv>, finish_wide_result<nn::depthwise>, finish_wide_result<nn::matmul>>;

}  // namespace npuc::ethosu
