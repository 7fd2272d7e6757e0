// Arithmetic on single elements. TOSA leaves a sum that overflows undefined; a product or a shift keeps the low bits.
#pragma once

#include <npuc/ops/logic.hpp>
#include <npuc/tosa/ops/common.hpp>

namespace npuc::tosa {

template <nn::arithmetic Kind, element_type... Types> struct plain_arithmetic : two_inputs {
  using constraints = combines<Types...>;
  using emits = list<nn::binary, nn::view>;

  static value legalize(node_ref op, builder& b) {
    return b.add(nn::binary{Kind}, {spread(op, b, lhs), spread(op, b, rhs)}, op.result_type());
  }
};

struct add : plain_arithmetic<nn::arithmetic::add, i32> {
  static constexpr std::string_view name = "tosa.add", builtin = "ADD";
};
struct sub : plain_arithmetic<nn::arithmetic::sub, i32> {
  static constexpr std::string_view name = "tosa.sub", builtin = "SUB";
};
struct intdiv : plain_arithmetic<nn::arithmetic::div, i32> {
  static constexpr std::string_view name = "tosa.intdiv", builtin = "INTDIV";
};
struct maximum : plain_arithmetic<nn::arithmetic::max, i8, i16, i32> {
  static constexpr std::string_view name = "tosa.maximum", builtin = "MAXIMUM";
};
struct minimum : plain_arithmetic<nn::arithmetic::min, i8, i16, i32> {
  static constexpr std::string_view name = "tosa.minimum", builtin = "MINIMUM";
};

struct mul {
  static constexpr std::string_view name = "tosa.mul", builtin = "MUL";
  static constexpr port lhs = two_inputs::lhs, rhs = two_inputs::rhs, shift = parameter(2, "shift");
  static constexpr std::array ports{lhs, rhs, shift};

  struct shift_suits_inputs {
    static std::string text() { return "the shift must be 0..63 for i32 inputs, and else 0"; }
    static finding holds(node_ref op) {
      std::int64_t const found = constant_values(op, shift)[0];
      return require(found >= 0 && found <= (op.type(lhs).element == i32 ? 63 : 0), "it is {}", found);
    }
  };

  using constraints =
      list<is_number<lhs>, inputs_agree, has_type<the_result, i32>, is_scalar<shift>, shift_suits_inputs>;
  using emits = list<nn::binary, nn::bitwise, nn::view>;

  static value legalize(node_ref op, builder& b) {
    std::vector const operands{spread(op, b, lhs), spread(op, b, rhs)};
    int const bits = scalar_of(op, shift);
    if (bits == 0 && op.type(lhs).element == i32)
      return b.add(nn::bitwise{nn::bit_operation::mul}, operands, op.result_type());
    return b.add(
        nn::binary{.kind = nn::arithmetic::mul, .scale = nn::in_lowest_terms({1, bits, nn::rounding::natural})},
        operands, op.result_type());
  }
};

struct abs : one_input {
  static constexpr std::string_view name = "tosa.abs", builtin = "ABS";
  using constraints = list<has_type<input, i32>, keeps_type_and_shape<input>>;
  using emits = formula_ops;

  static value legalize(node_ref op, builder& b) {
    nn::formula const f(b);
    return f.max(op[input], f.sub(f(0), op[input]));
  }
};

struct negate {
  static constexpr std::string_view name = "tosa.negate", builtin = "NEGATE";
  static constexpr port input{0, "input"};
  static constexpr port input_zero = parameter(1, "input zero point"), output_zero = parameter(2, "output zero point");
  static constexpr std::array ports{input, input_zero, output_zero};
  using constraints = list<is_number<input>, keeps_type_and_shape<input>, is_zero_point<input_zero, input>,
                           is_zero_point<output_zero, input>>;
  using emits = formula_ops;

  static value legalize(node_ref op, builder& b) {
    nn::formula const f(b);
    element_type const type = op.result_type().element;
    return f.apply({.kind = nn::arithmetic::sub, .output = {scalar_of(op, output_zero)}},
                   f(scalar_of(op, input_zero), type), op[input], type);
  }
};

struct clz : one_input {
  static constexpr std::string_view name = "tosa.clz", builtin = "CLZ";
  using constraints = list<has_type<input, i32>, keeps_type_and_shape<input>>;
  using emits = list<nn::leading_zeros>;

  static value legalize(node_ref op, builder& b) { return nn::formula(b).leading_zeros(op[input]); }
};

struct cast : one_input {
  static constexpr std::string_view name = "tosa.cast", builtin = "CAST";
  using constraints = list<is_number_or_bool<input>, is_number_or_bool<the_result>, result_has_shape_of<input>>;
  using emits = formula_ops;

  static value legalize(node_ref op, builder& b) { return nn::cast(b, op[input], op.result_type().element); }
};

struct clamp : one_input {
  static constexpr std::string_view name = "tosa.clamp", builtin = "CLAMP";
  blob least, most;  // each starts with an element of the input's type
  NPUC_ATTRIBUTES(least, most)

  static clamp read(table attributes) {
    return {{}, blob::borrow(attributes.get_bytes(0)), blob::borrow(attributes.get_bytes(1))};
  }

  [[nodiscard]] nn::output_range range(element_type type) const {
    return {0, static_cast<int>(load(type, least.data())), static_cast<int>(load(type, most.data()))};
  }

  struct has_bounds {
    static std::string text() { return "min_val and max_val must be elements of the input's type, in that order"; }
    static finding holds(op_ref<clamp> const& op) {
      element_type const type = op.type(input).element;
      if (std::size_t const size = std::min(op->least.size(), op->most.size()); std::cmp_less(size, size_bytes(type)))
        return {false, fmt::format("one has {} bytes", size)};
      nn::output_range const found = op->range(type);
      return require(found.min <= found.max, "they are {} and {}", found.min, found.max);
    }
  };

  using constraints = list<is_number<input>, keeps_type_and_shape<input>, has_bounds>;
  using emits = list<nn::rescale>;

  static value legalize(op_ref<clamp> const& op, builder& b) {
    return b.add(nn::rescale{.output = op->range(op.type(input).element)}, {op[input]}, op.result_type());
  }
};

struct table_op {
  static constexpr std::string_view name = "tosa.table", builtin = "TABLE";
  static constexpr port input{0, "input"}, entries = parameter(1, "table");
  static constexpr std::array ports{input, entries};

  struct table_suits_input {
    static std::string text() { return "the table must take i8 to i8 by 256 entries, or i16 to i32 by 513"; }
    static finding holds(node_ref op) {
      bool const is_narrow = op.type(input).element == i8;
      shape const found = op.type(entries).shape;
      element_type const result = op.result_type().element;
      return require(found == shape{is_narrow ? 256 : nn::interpolation_points} && result == (is_narrow ? i8 : i32),
                     "it has [{}], and the result is {}", fmt::join(found, ", "), name_of(result));
    }
  };

  using constraints =
      list<has_type<input, i8, i16>, has_type_of<entries, input>, table_suits_input, result_has_shape_of<input>>;
  using emits = list<nn::table>;

  static value legalize(node_ref op, builder& b) { return b.add(nn::table{}, op.operands(), op.result_type()); }
};

}  // namespace npuc::tosa
