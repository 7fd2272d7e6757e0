// What the declarations of TOSA's operators share. Zero points, shapes and the like are operands whose ports are
// `parameter`s: the importer sees to it that those are constants.
#pragma once

#include <npuc/framework/operand_constraints.hpp>
#include <npuc/framework/source_op.hpp>
#include <npuc/ops/core.hpp>
#include <npuc/ops/formula.hpp>
#include <npuc/tflite/file/table.hpp>

#include <algorithm>
#include <string>

namespace npuc::tosa {

using enum element_type;
using tflite::table;

constexpr port parameter(int slot, std::string_view name) { return {.slot = slot, .name = name, .parameter = true}; }

/// A short vector among the attributes. What is cut off a longer one leaves it too long for any operator.
inline per_axis<int> read_numbers(table attributes, int id) {
  byte_view const data = attributes.get_bytes(id, sizeof(std::int32_t));
  integers const numbers = unpack(i32, data.first(std::min(data.size(), max_rank * sizeof(std::int32_t))));
  return {numbers.begin(), numbers.end()};
}

/// A parameter of one element.
inline int scalar_of(node_ref op, port const& at) { return static_cast<int>(constant_values(op, at)[0]); }

struct one_input {
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
};

struct two_inputs {
  static constexpr port lhs{0, "first input"}, rhs{1, "second input"};
  static constexpr std::array ports{lhs, rhs};
};

/// What a `formula` may add.
using formula_ops = list<nn::binary, nn::rescale, nn::table, nn::view>;

template <port const& Port> using is_number = has_type<Port, i8, i16, i32>;
template <port const& Port> using is_number_or_bool = has_type<Port, i8, i16, i32, boolean>;
template <port const& Port> using keeps_type_and_shape = list<has_type_of<the_result, Port>, result_has_shape_of<Port>>;

template <port const& Port, int Count> struct has_count {
  static std::string text() {
    return fmt::format("the {} must have {} element{}", Port.name, Count, Count == 1 ? "" : "s");
  }
  static finding holds(node_ref op) {
    return require(op.type(Port).count() == Count, "it has {}", op.type(Port).count());
  }
};

template <port const& Port> using is_scalar = has_count<Port, 1>;

template <port const& Zero, port const& Of> struct fits_as_zero_point {
  static std::string text() { return fmt::format("the {} must be an i8 for i8 data, and else 0", Zero.name); }
  static finding holds(node_ref op) {
    std::int64_t const zero = constant_values(op, Zero)[0];
    return require(zero == 0 || (op.type(Of).element == i8 && zero >= INT8_MIN && zero <= INT8_MAX), "it is {}", zero);
  }
};

template <port const& Zero, port const& Of> using is_zero_point = list<is_scalar<Zero>, fits_as_zero_point<Zero, Of>>;

/// For an operator that declares `static integers result_shape(op_ref)`.
struct has_expected_shape {
  static std::string text() { return "the result must have the shape that the operands give"; }
  static finding holds(auto const& op) {
    integers const expected = op->result_shape(op);
    shape const found = op.result_type().shape;
    return require(std::ranges::equal(found, expected), "it has [{}], not [{}]", fmt::join(found, ", "),
                   fmt::join(expected, ", "));
  }
};

inline integers sizes_of(tensor_type const& type) { return {type.shape.begin(), type.shape.end()}; }

template <port const& Port> struct broadcasts {
  static std::string text() { return fmt::format("the {} must broadcast to the result's shape", Port.name); }
  static finding holds(node_ref op) {
    shape const from = op.type(Port).shape, to = op.result_type().shape;
    return require(std::ranges::equal(from, to, [](int a, int b) { return a == 1 || a == b; }), "it has [{}] for [{}]",
                   fmt::join(from, ", "), fmt::join(to, ", "));
  }
};

/// An operand in the shape of the result.
inline value spread(node_ref op, builder& b, port const& at) {
  return nn::broadcast(b, op[at], op.result_type().shape);
}

using inputs_agree =
    list<has_type_of<two_inputs::rhs, two_inputs::lhs>, broadcasts<two_inputs::lhs>, broadcasts<two_inputs::rhs>>;

/// The demands on an operator that takes two values of one of these types to a third.
template <element_type... Types>
using combines = list<has_type<two_inputs::lhs, Types...>, inputs_agree, has_type_of<the_result, two_inputs::lhs>>;

/// The base of an operator whose one attribute is an axis of its one input.
template <class Op> struct along_axis : one_input {
  int axis = 0;
  NPUC_ATTRIBUTES(axis)

  static Op read(table attributes) {
    Op made{};
    made.axis = attributes.get<std::int32_t>(0);
    return made;
  }
};

/// For an operator with the attribute `axis`, of its first operand.
struct has_axis {
  static std::string text() { return "the axis must be one of the input's"; }
  static finding holds(auto const& op) {
    int const rank = op.type(op.graph().operand(op.id(), 0)).rank();
    return require(op->axis >= 0 && op->axis < rank, "it is {}, of {}", op->axis, rank);
  }
};

}  // namespace npuc::tosa
