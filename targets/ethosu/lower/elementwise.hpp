// Elementwise core operators as kernels. A rule declines the forms that the NPU cannot compute exactly.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/bitwise.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <array>
#include <optional>

namespace npuc::ethosu {

/// A 32-bit result can be neither clamped nor given a zero point.
inline bool can_finish(nn::output_range const& output, element_type result) {
  return size_bytes(result) < 4 || (result == element_type::i32 && output.zero == 0 && !output.clamps(result));
}

/// The shift with which TFLite lifts the operands of a sum, before it rescales them.
constexpr int sum_lift(int input_bytes) { return input_bytes == 1 ? 20 : 15; }

constexpr bool takes_only_32_bits(nn::arithmetic kind) { return kind >= nn::arithmetic::shift_left; }

struct lower_binary {
  static constexpr std::string_view name = "lower-binary";
  using root = nn::binary;
  using emits = list<kernel_op>;

  static std::optional<kernel_op> match(op_ref<root> const& op, rule_site const& site) {
    constexpr std::array codes{opcode::add, opcode::sub, opcode::mul, opcode::min,
                               opcode::max, opcode::shl, opcode::shr, opcode::div};
    kernel_op made{.code = codes[index_of(op->kind)], .a = op->a, .b = op->b, .scale = op->scale, .output = op->output};
    if (made.code == opcode::shr) made.scale.round = nn::rounding::natural;
    int const input_bytes = size_bytes(op.type(root::lhs).element);
    element_type const result = op.result_type().element;
    if (input_bytes > 4 || !can_finish(op->output, result)) return std::nullopt;
    if (input_bytes == 4 ? op->a.zero != 0 || op->b.zero != 0 : takes_only_32_bits(op->kind)) return std::nullopt;

    bool const scales_operands = op->a.scales() || op->b.scales();
    if (site.context.config<npu_config>().can.scales_freely) {
      bool const fits =
          input_bytes < 4 ? takes_lifts(made) : !scales_operands && (made.code != opcode::mul || made.scale.value == 1);
      return fits ? std::optional(made) : std::nullopt;
    }
    // With 32 bits at either end, only the result's shift works.
    if (input_bytes == 4 || size_bytes(result) == 4)
      return scales_operands || op->scale.value != 1 ? std::nullopt : std::optional(made);
    return !scales_operands || fit_operand_scaling(made, input_bytes) ? std::optional(made) : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, kernel_op const& made, builder& b) {
    return b.add(made, op.operands(), op.result_type());
  }

private:
  /// A lift comes off its operand's shift.
  static bool takes_lifts(kernel_op const& made) {
    return made.a.scale.shift >= made.a.lift && made.b.scale.shift >= made.b.lift;
  }

  /// The NPU rescales one operand as TFLite does and halves the other; or it multiplies both by 16-bit integers.
  static bool fit_operand_scaling(kernel_op& made, int input_bytes) {
    int const lift = sum_lift(input_bytes);
    auto const halves = [](nn::operand_scaling const& side) { return side.scale == nn::multiplier{1 << 30, 31}; };
    if (made.a.lift != lift || made.b.lift != lift || !(halves(made.a) || halves(made.b))) return false;
    auto const as_integer = [&](nn::operand_scaling& side) { side = {side.zero, 0, {1 << (lift - 1)}}; };
    if (halves(made.a) && halves(made.b) && input_bytes == 2) as_integer(made.a);
    as_integer(halves(made.b) ? made.b : made.a);
    return takes_lifts(made);
  }
};

struct lower_bitwise {
  static constexpr std::string_view name = "lower-bitwise";
  using root = nn::bitwise;
  using emits = list<kernel_op>;

  static bool match(op_ref<root> const& /*op*/, rule_site const& site) {
    return site.context.config<npu_config>().can.has_bit_operations;
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    constexpr std::array codes{opcode::bit_and, opcode::bit_or, opcode::bit_xor, opcode::shl, opcode::mul};
    return b.add(kernel_op{.code = codes[index_of(op->kind)]}, op.operands(), op.result_type());
  }
};

struct lower_rescale {
  static constexpr std::string_view name = "lower-rescale";
  using root = nn::rescale;
  using emits = list<kernel_op>;

  static bool match(op_ref<root> const& op) {
    return size_bytes(op.type(root::input).element) < 4 && can_finish(op->output, op.result_type().element);
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    return b.add(kernel_op{.a = {op->input_zero}, .scale = op->scale, .output = op->output}, {op[root::input]},
                 op.result_type());
  }
};

struct lower_leading_zeros {
  static constexpr std::string_view name = "lower-leading-zeros";
  using root = nn::leading_zeros;
  using emits = list<kernel_op>;

  static value rewrite(op_ref<root> const& op, builder& b) {
    return b.add(kernel_op{.code = opcode::clz}, {op[root::input]}, op.result_type());
  }
};

}  // namespace npuc::ethosu
