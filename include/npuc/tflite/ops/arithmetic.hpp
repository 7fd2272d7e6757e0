// ADD, SUB and MUL.
#pragma once

#include <npuc/tflite/ops/common.hpp>

namespace npuc::tfl {

struct two_inputs {
  static constexpr port lhs{0, "first input"}, rhs{1, "second input"};
  static constexpr std::array ports{lhs, rhs};

  /// Both operands, in the result's shape.
  static std::vector<value> broadcast_operands(node_ref op, builder& b) {
    shape const sizes = op.result_type().shape;
    return {nn::broadcast(b, op[lhs], sizes), nn::broadcast(b, op[rhs], sizes)};
  }
};

struct inputs_broadcast {
  static std::string text() { return "each input must broadcast to the result's shape"; }
  static finding holds(node_ref op) {
    shape const to = op.result_type().shape;
    for (value const operand : op.operands()) {
      shape const from = op.type(operand).shape;
      bool const fits = from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(),
                                                               [](int a, int b) { return a == 1 || a == b; });
      if (!fits) return {false, fmt::format("one has [{}]", fmt::join(from, ", "))};
    }
    return {};
  }
};

template <nn::arithmetic Kind> struct arithmetic : two_inputs {
  static constexpr std::string_view name = std::array{"tfl.add", "tfl.sub", "tfl.mul"}[index_of(Kind)];
  static constexpr std::string_view builtin = std::array{"ADD", "SUB", "MUL"}[index_of(Kind)];
  fused_function fused = fused_function::none;
  NPUC_ATTRIBUTES(fused)

  static arithmetic read(tflite::table options) { return {{}, read_fused(options, 0)}; }

  using constraints = list<is_activation<lhs, i8, u8, i16>, is_activation_like<rhs, lhs>,
                           is_activation_like<the_result, lhs>, inputs_broadcast, fuses_a_clamp>;
  using emits = list<nn::binary, nn::view>;

  static value legalize(op_ref<arithmetic> const& op, builder& b) {
    tensor_type const first = op.type(lhs);
    tensor_type const second = op.type(rhs);
    tensor_type const result = op.result_type();
    nn::binary core{Kind, {first.zero_point()}, {second.zero_point()}, {}, output_of(result, op->fused)};
    if (Kind == nn::arithmetic::mul) {
      core.scale = nn::multiplier_for(first.scale() * second.scale() / result.scale());
    } else {
      // Both are brought to a common scale that leaves one bit for the carry.
      double const common = 2 * std::max(first.scale(), second.scale());
      core.a.lift = core.b.lift = result.element == i16 ? 15 : 20;
      core.a.scale = nn::multiplier_for(first.scale() / common);
      core.b.scale = nn::multiplier_for(second.scale() / common);
      core.scale = nn::multiplier_for(common / std::ldexp(result.scale(), core.a.lift));
    }
    return b.add(core, broadcast_operands(op, b), plain_result(op));
  }
};

using add = arithmetic<nn::arithmetic::add>;
using sub = arithmetic<nn::arithmetic::sub>;
using mul = arithmetic<nn::arithmetic::mul>;

}  // namespace npuc::tfl
