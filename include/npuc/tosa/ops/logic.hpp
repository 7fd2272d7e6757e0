// Operators on bits and on bools: shifts, connectives, comparisons and SELECT.
#pragma once

#include <npuc/ops/logic.hpp>
#include <npuc/tosa/ops/arithmetic.hpp>

namespace npuc::tosa {

/// Narrow values are shifted as i32.
struct shifting : two_inputs {
  static int width_of(node_ref op) { return 8 * size_bytes(op.result_type().element); }

  struct amounts_fit {
    static std::string text() {
      return "a constant second input must be 0 or more, and less than the bits of an element";
    }
    static finding holds(node_ref op) {
      if (!op.producer<constant>(rhs)) return {};
      auto const [least, most] = std::ranges::minmax(constant_values(op, rhs));
      return require(least >= 0 && most < width_of(op), "it holds {}", least < 0 ? least : most);
    }
  };

  using constraints = list<combines<i8, i16, i32>, amounts_fit>;
  using emits = list<formula_ops, nn::bitwise>;

  static value wide(node_ref op, builder& b, port const& at) {
    return nn::broadcast(b, nn::formula(b).convert(op[at]), op.result_type().shape);
  }

  /// `lhs / 2^rhs`, rounded down. The NPU only rounds to nearest, so half a step comes off first: off half of `lhs`,
  /// which leaves room for that.
  static value shift_down(node_ref op, builder& b) {
    nn::formula const f(b);
    value const x = wide(op, b, lhs);
    if (auto const fixed = nn::splat_value(op, op[rhs]))
      return *fixed == 0 ? x : f.floor_shift(x, static_cast<int>(*fixed));
    value const bits = f.convert(op[rhs]);
    value const shifts = f.min(bits, f(1));
    value const further = f.sub(bits, shifts);
    value const half_step = f.floor_shift(f.shift_left(f(1), further), 1);
    value const shifted = f.shift_right(f.sub(f.floor_shift(x, 1), half_step), further);
    return f.add(x, f.mul(f.sub(shifted, x), shifts));
  }
};

struct logical_left_shift : shifting {
  static constexpr std::string_view name = "tosa.logical_left_shift", builtin = "LOGICAL_LEFT_SHIFT";

  static value legalize(node_ref op, builder& b) {
    value const shifted = b.add(nn::bitwise{nn::bit_operation::shift_left}, {wide(op, b, lhs), wide(op, b, rhs)},
                                op.result_type().with(i32));
    return nn::cast(b, shifted, op.result_type().element);
  }
};

struct logical_right_shift : shifting {
  static constexpr std::string_view name = "tosa.logical_right_shift", builtin = "LOGICAL_RIGHT_SHIFT";

  /// What was negative gains `2^(width - rhs)`, in two halves.
  static value legalize(node_ref op, builder& b) {
    nn::formula const f(b);
    value const bits = f.convert(op[rhs]);
    value const is_shifted = f.min(bits, f(1));
    value const signs = f.mul(f.floor_shift(f.convert(op[lhs]), 31), is_shifted);
    value const half = f.shift_left(signs, f.sub(f(width_of(op) - 1), bits));
    return f.apply({nn::arithmetic::sub}, f.sub(shift_down(op, b), half), half, op.result_type().element);
  }
};

struct arithmetic_right_shift : shifting {
  static constexpr std::string_view name = "tosa.arithmetic_right_shift", builtin = "ARITHMETIC_RIGHT_SHIFT";
  bool rounds = false;
  NPUC_ATTRIBUTES(rounds)

  static arithmetic_right_shift read(table attributes) { return {{}, attributes.get<bool>(0)}; }

  static value legalize(op_ref<arithmetic_right_shift> const& op, builder& b) {
    nn::formula const f(b);
    element_type const type = op.result_type().element;
    if (!op->rounds) return f.convert(shift_down(op, b), type);
    if (auto const fixed = nn::splat_value(op, op[rhs]))
      return f.apply(nn::rescale{.scale = {1, static_cast<int>(*fixed)}}, spread(op, b, lhs), type);
    value const bits = wide(op, b, rhs);
    return f.apply({nn::arithmetic::shift_right}, wide(op, b, lhs), bits, type);
  }
};

template <nn::bit_operation Kind> struct on_bits : two_inputs {
  using constraints = combines<i8, i16, i32>;
  using emits = list<nn::bitwise, nn::view>;

  static value legalize(node_ref op, builder& b) {
    return b.add(nn::bitwise{Kind}, {spread(op, b, lhs), spread(op, b, rhs)}, op.result_type());
  }
};

struct bitwise_and : on_bits<nn::bit_operation::bit_and> {
  static constexpr std::string_view name = "tosa.bitwise_and", builtin = "BITWISE_AND";
};
struct bitwise_or : on_bits<nn::bit_operation::bit_or> {
  static constexpr std::string_view name = "tosa.bitwise_or", builtin = "BITWISE_OR";
};
struct bitwise_xor : on_bits<nn::bit_operation::bit_xor> {
  static constexpr std::string_view name = "tosa.bitwise_xor", builtin = "BITWISE_XOR";
};

struct bitwise_not : one_input {
  static constexpr std::string_view name = "tosa.bitwise_not", builtin = "BITWISE_NOT";
  using constraints = list<is_number<input>, keeps_type_and_shape<input>>;
  using emits = formula_ops;

  static value legalize(node_ref op, builder& b) { return nn::formula(b).complement(op[input]); }
};

struct logical_and : plain_arithmetic<nn::arithmetic::min, boolean> {
  static constexpr std::string_view name = "tosa.logical_and", builtin = "LOGICAL_AND";
};
struct logical_or : plain_arithmetic<nn::arithmetic::max, boolean> {
  static constexpr std::string_view name = "tosa.logical_or", builtin = "LOGICAL_OR";
};

struct logical_not : one_input {
  static constexpr std::string_view name = "tosa.logical_not", builtin = "LOGICAL_NOT";
  using constraints = list<has_type<input, boolean>, keeps_type_and_shape<input>>;
  using emits = list<nn::table>;

  static value legalize(node_ref op, builder& b) { return nn::test_for_zero(b, op[input], true); }
};

template <nn::relation Asked, element_type Compared = i32> struct comparing : two_inputs {
  using constraints = list<has_type<lhs, Compared>, inputs_agree, has_type<the_result, boolean>>;
  using emits = formula_ops;

  static value legalize(node_ref op, builder& b) { return nn::compare(b, Asked, spread(op, b, lhs), op[rhs]); }
};

struct equal : comparing<nn::relation::equal> {
  static constexpr std::string_view name = "tosa.equal", builtin = "EQUAL";
};
struct greater : comparing<nn::relation::greater> {
  static constexpr std::string_view name = "tosa.greater", builtin = "GREATER";
};
struct greater_equal : comparing<nn::relation::greater_equal> {
  static constexpr std::string_view name = "tosa.greater_equal", builtin = "GREATER_EQUAL";
};
struct logical_xor : comparing<nn::relation::not_equal, boolean> {
  static constexpr std::string_view name = "tosa.logical_xor", builtin = "LOGICAL_XOR";
};

struct select_op {
  static constexpr std::string_view name = "tosa.select", builtin = "SELECT";
  static constexpr port condition{0, "condition"}, if_true{1, "first choice"}, if_false{2, "second choice"};
  static constexpr std::array ports{condition, if_true, if_false};
  using constraints =
      list<has_type<condition, boolean>, is_number_or_bool<if_true>, has_type_of<if_false, if_true>,
           has_type_of<the_result, if_true>, broadcasts<condition>, broadcasts<if_true>, broadcasts<if_false>>;
  using emits = formula_ops;

  static value legalize(node_ref op, builder& b) {
    return nn::broadcast(b, nn::choose(b, op[condition], op[if_true], op[if_false]), op.result_type().shape);
  }
};

}  // namespace npuc::tosa
