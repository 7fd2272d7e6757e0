// ADD, SUB, MUL, SQUARED_DIFFERENCE, MINIMUM, MAXIMUM and NEG.
// On i32 the reference kernels leave overflow undefined, and so does the NPU.
#pragma once

#include <npuc/tflite/ops/elements.hpp>

namespace npuc::tfl {

/// Both operands on a common scale that leaves one bit for the carry, after a shift to the left by `lift`.
struct common_scale {
  double scale;
  nn::operand_scaling a, b;

  common_scale(tensor_type const& first, tensor_type const& second, int lift)
      : scale(2 * std::max(first.scale(), second.scale())),
        a{first.zero_point(), lift, nn::multiplier_for(first.scale() / scale)},
        b{second.zero_point(), lift, nn::multiplier_for(second.scale() / scale)} {}
};

using takes_two_numbers = list<is_number<two_inputs::lhs>, is_number_like<two_inputs::rhs, two_inputs::lhs>,
                               is_number_like<the_result, two_inputs::lhs>, inputs_broadcast>;

inline std::vector<value> spread_operands(node_ref op, builder& b) {
  return {spread(op, b, op[two_inputs::lhs]), spread(op, b, op[two_inputs::rhs])};
}

/// The clamp of a fused activation on plain integers.
inline nn::output_range integer_clamp(fused_function fused) {
  switch (fused) {
  case fused_function::relu: return {0, 0};
  case fused_function::relu6: return {0, 0, 6};
  case fused_function::relu_n1_to_1: return {0, -1, 1};
  default: return {};
  }
}

template <nn::arithmetic Kind> struct arithmetic : two_inputs {
  static constexpr std::string_view name = std::array{"tfl.add", "tfl.sub", "tfl.mul"}[index_of(Kind)];
  static constexpr std::string_view builtin = std::array{"ADD", "SUB", "MUL"}[index_of(Kind)];
  fused_function fused = fused_function::none;
  NPUC_ATTRIBUTES(fused)

  static arithmetic read(tflite::table options) { return {{}, read_fused(options, 0)}; }

  using constraints = list<takes_two_numbers, fuses_a_clamp>;
  using emits = scaled_ops;

  static value legalize(op_ref<arithmetic> const& op, builder& b) {
    tensor_type const first = op.type(lhs);
    tensor_type const second = op.type(rhs);
    tensor_type const result = op.result_type();
    if (result.element == i32) {
      // tflite-micro's ADD ignores its activation. It refuses inputs with scales, and LiteRT's does not ignore it.
      bool const clamps = Kind != nn::arithmetic::add || first.quant || second.quant;
      return b.add(nn::binary{.kind = Kind, .output = clamps ? integer_clamp(op->fused) : nn::output_range{}},
                   spread_operands(op, b), plain_result(op));
    }
    nn::binary core{Kind, {first.zero_point()}, {second.zero_point()}, {}, output_of(result, op->fused)};
    if (Kind == nn::arithmetic::mul) {
      core.scale = nn::multiplier_for(first.scale() * second.scale() / result.scale());
      return add_scaled(b, core, farthest(first) * farthest(second), spread_operands(op, b), plain_result(op));
    }
    common_scale const common(first, second, result.element == i16 ? 15 : 20);
    core.a = common.a;
    core.b = common.b;
    core.scale = nn::multiplier_for(common.scale / std::ldexp(result.scale(), core.a.lift));
    return b.add(core, spread_operands(op, b), plain_result(op));
  }
};

using add = arithmetic<nn::arithmetic::add>;
using sub = arithmetic<nn::arithmetic::sub>;
using mul = arithmetic<nn::arithmetic::mul>;

struct squared_difference : two_inputs {
  static constexpr std::string_view name = "tfl.squared_difference", builtin = "SQUARED_DIFFERENCE";

  using constraints = list<has_type<lhs, i8, i16, i32>, takes_two_numbers>;
  using emits = scaled_ops;

  static value legalize(node_ref op, builder& b) {
    nn::formula const f(b);
    tensor_type const result = op.result_type();
    if (result.element == i32) {
      value const difference = f.sub(op[lhs], op[rhs]);
      return spread(op, b, f.mul(difference, difference));
    }
    common_scale const common(op.type(lhs), op.type(rhs), result.element == i8 ? 7 : 0);
    value const difference = spread(op, b, subtract(op, f, common));
    nn::multiplier const scale =
        nn::multiplier_for(common.scale * common.scale / std::ldexp(result.scale(), 2 * common.a.lift));
    std::int64_t const most = ((farthest(op.type(lhs)) + farthest(op.type(rhs))) << common.a.lift) / 2;
    if (result.element == i16)
      return add_scaled(b, nn::rescale{.scale = scale}, most * most, {f.mul(difference, difference)}, plain_result(op));
    return add_scaled(b, nn::binary{.kind = nn::arithmetic::mul, .scale = scale, .output = output_of(result)},
                      most * most, {difference, difference}, plain_result(op));
  }

private:
  /// From i8, every step fits 16 bits.
  static value subtract(node_ref op, nn::formula const& f, common_scale const& common) {
    element_type const type = op.result_type().element == i8 ? i16 : i32;
    if (type == i16 && common.a.scale == common.b.scale)
      return f.apply({nn::arithmetic::sub, {common.a.zero}, {common.b.zero}, {1 << (common.a.lift - 1)}}, op[lhs],
                     op[rhs], type);
    value const y = f.enter(op[rhs], common.b, type), x = f.enter(op[lhs], common.a, type);
    return f.apply({nn::arithmetic::sub}, x, y, type);
  }
};

/// They compare the stored values, whatever the tensors' scales are.
template <nn::arithmetic Kind> struct extreme : two_inputs {
  static constexpr bool is_max = Kind == nn::arithmetic::max;
  static constexpr std::string_view name = is_max ? "tfl.maximum" : "tfl.minimum";
  static constexpr std::string_view builtin = is_max ? "MAXIMUM" : "MINIMUM";

  using constraints =
      list<has_type<lhs, i8, u8, i16, i32>, has_type_of<rhs, lhs>, has_type_of<the_result, lhs>, inputs_broadcast>;
  using emits = list<nn::binary, nn::view>;

  static value legalize(node_ref op, builder& b) {
    return b.add(nn::binary{Kind}, spread_operands(op, b), plain_result(op));
  }
};

using minimum = extreme<nn::arithmetic::min>;
using maximum = extreme<nn::arithmetic::max>;

/// It negates the stored value, whatever the scales are, and the lowest stays as it is.
struct neg : real_function<neg> {
  static constexpr std::string_view name = "tfl.neg", builtin = "NEG";
  static float of(float x) { return -x; }

  using constraints = list<has_type<input, i8, i16, i32>, has_type_of<the_result, input>, result_has_shape_of<input>>;
  using emits = list<nn::table, nn::binary, nn::view>;

  static value legalize(node_ref op, builder& b) {
    nn::formula const f(b);
    value const x = op[input];
    element_type const type = op.result_type().element;
    if (type == i8)
      return nn::tabulate(b, x, i8, [](std::int64_t stored) { return static_cast<std::int8_t>(-stored); });
    if (type == i32) return f.sub(f(0), x);
    value const if_lowest = f.apply({.scale = {32768}, .output = {.max = 0}}, x, f(32767, i16), i16);
    return f.apply({nn::arithmetic::sub}, if_lowest, f.apply({nn::arithmetic::sub}, x, if_lowest, i16), i16);
  }
};

}  // namespace npuc::tfl
