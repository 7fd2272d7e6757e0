// Comparisons, LOGICAL_AND, _OR and _NOT, and SELECT.
#pragma once

#include <npuc/ops/logic.hpp>
#include <npuc/tflite/ops/elements.hpp>

namespace npuc::tfl {

using nn::relation;

/// Whether the reference compares real numbers, in units of 1/256, and not the stored values.
inline bool compares_reals(tensor_type const& first, relation asked) {
  return first.element == i8 || first.element == u8 || (first.element == i16 && first.quant && is_equality(asked));
}

inline std::array<nn::operand_scaling, 2> compared_as(tensor_type const& first, tensor_type const& second,
                                                      relation asked) {
  if (!compares_reals(first, asked)) return {};
  constexpr int lift = 8;
  if (first.scale() == second.scale() && std::ldexp(first.scale(), lift) >= 1)  // then no two values round alike
    return {{{first.zero_point()}, {second.zero_point()}}};
  return {{{first.zero_point(), lift, nn::multiplier_for(first.scale())},
           {second.zero_point(), lift, nn::multiplier_for(second.scale())}}};
}

template <port const& Port, relation Asked> struct is_comparable {
  static std::string text() {
    return fmt::format("if the {} is i8 or u8{}, it must have one positive scale below 1", Port.name,
                       is_equality(Asked) ? ", or i16 with a scale" : "");
  }
  static finding holds(node_ref op) {
    tensor_type const type = op.type(Port);
    if (!compares_reals(op.type(two_inputs::lhs), Asked)) return {};
    finding const usable = has_usable_quantisation(type);
    return usable.holds ? require(type.scale() < 1, "it is {:g}", type.scale()) : usable;
  }
};

template <relation Asked> struct comparison : two_inputs {
  static constexpr std::string_view name = std::array{
      "tfl.equal", "tfl.not_equal", "tfl.greater", "tfl.greater_equal", "tfl.less", "tfl.less_equal"}[index_of(Asked)];
  static constexpr std::string_view builtin =
      std::array{"EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"}[index_of(Asked)];

  using are_symmetric =
      std::conditional_t<is_equality(Asked), list<is_symmetric_if_i16<lhs>, is_symmetric_if_i16<rhs>>, list<>>;
  using constraints =
      list<has_type<lhs, i8, u8, i16, i32, boolean>, has_type_of<rhs, lhs>, are_symmetric, is_comparable<lhs, Asked>,
           is_comparable<rhs, Asked>, has_type<the_result, boolean>, inputs_broadcast>;
  using emits = list<nn::binary, nn::table, nn::view>;

  static value legalize(node_ref op, builder& b) {
    return spread(op, b, nn::compare(b, Asked, op[lhs], op[rhs], compared_as(op.type(lhs), op.type(rhs), Asked)));
  }

  static std::optional<std::string> cpu_caveat(node_ref op) {
    if (Asked != relation::greater || op.type(lhs).element != i16) return std::nullopt;
    return "tflite-micro's GREATER on i16 is false for every input";
  }
};

using comparisons =
    list<comparison<relation::equal>, comparison<relation::not_equal>, comparison<relation::greater>,
         comparison<relation::greater_equal>, comparison<relation::less>, comparison<relation::less_equal>>;

template <nn::arithmetic Kind> struct connective : two_inputs {
  static constexpr bool is_or = Kind == nn::arithmetic::max;
  static constexpr std::string_view name = is_or ? "tfl.logical_or" : "tfl.logical_and";
  static constexpr std::string_view builtin = is_or ? "LOGICAL_OR" : "LOGICAL_AND";

  using constraints =
      list<has_type<lhs, boolean>, has_type_of<rhs, lhs>, has_type_of<the_result, lhs>, inputs_broadcast>;
  using emits = list<nn::binary, nn::view>;

  static value legalize(node_ref op, builder& b) {
    return spread(op, b, nn::formula(b).apply({Kind}, op[lhs], op[rhs], boolean));
  }
};

using logical_and = connective<nn::arithmetic::min>;
using logical_or = connective<nn::arithmetic::max>;

struct logical_not : one_input {
  static constexpr std::string_view name = "tfl.logical_not", builtin = "LOGICAL_NOT";

  using constraints = list<has_type<input, boolean>, has_type_of<the_result, input>, result_has_shape_of<input>>;
  using emits = list<nn::table>;

  static value legalize(node_ref op, builder& b) { return nn::test_for_zero(b, op[input], true); }
};

/// They move stored values, whatever the scales are.
struct selection {
  static constexpr port condition{0, "condition"}, if_true{1, "first choice"}, if_false{2, "second choice"};
  static constexpr std::array ports{condition, if_true, if_false};

  using types_agree = list<has_type<condition, boolean>, has_type<if_true, i8, u8, i16, i32, boolean>,
                           has_type_of<if_false, if_true>, has_type_of<the_result, if_true>>;
  using emits = scaled_ops;

  static value choose(node_ref op, builder& b, value chooser) {
    return spread(op, b, nn::choose(b, chooser, op[if_true], op[if_false]));
  }
};

struct select_v2 : selection {
  static constexpr std::string_view name = "tfl.select_v2", builtin = "SELECT_V2";

  using constraints = list<types_agree, inputs_broadcast>;

  static value legalize(node_ref op, builder& b) { return choose(op, b, op[condition]); }
};

struct select_op : selection {
  static constexpr std::string_view name = "tfl.select", builtin = "SELECT";

  struct condition_leads {
    static std::string text() { return "the condition must have the result's shape, its first axis, or no axis"; }
    static finding holds(node_ref op) {
      shape const found = op.type(condition).shape;
      shape const to = op.result_type().shape;
      return require(found == to || found.empty() || (found.size() == 1 && !to.empty() && found[0] == to[0]),
                     "it has [{}]", fmt::join(found, ", "));
    }
  };

  using constraints = list<types_agree, result_has_shape_of<if_true>, result_has_shape_of<if_false>, condition_leads>;

  static value legalize(node_ref op, builder& b) {
    shape sizes = op.type(condition).shape;
    sizes.resize(op.result_type().shape.size(), 1);
    return choose(op, b, nn::reshape(b, op[condition], sizes));
  }
};

}  // namespace npuc::tfl
