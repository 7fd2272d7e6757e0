// What the operators that only rearrange share. They move stored values, and ignore their quantisation.
#pragma once

#include <npuc/tflite/ops/common.hpp>

#include <optional>

namespace npuc::tfl {

template <port const& Port> using is_movable = has_type<Port, i8, u8, i16, i32, i64, boolean>;
template <port const& Port> using moves_integers = list<is_movable<Port>, has_type_of<the_result, Port>>;

/// Axes, sizes and the like.
template <port const& Port> using is_constant_index = list<is_constant<Port>, has_type<Port, i32, i64>>;

/// An operand that only says again what the result's shape says.
constexpr port shape_port(int slot, std::string_view name = "shape") {
  return {.slot = slot, .name = name, .optional = true, .unread = true};
}

/// A negative axis counts from the end.
inline std::optional<int> axis_within(std::int64_t axis, int rank) {
  return axis >= -rank && axis < rank ? std::optional(static_cast<int>(axis < 0 ? axis + rank : axis)) : std::nullopt;
}

/// For an operator with `static std::optional<shape> result_shape(op)`, which gives nothing for senseless parameters,
/// and `parameters`, a sentence on what makes sense.
template <class Op> struct gives_declared_shape {
  static std::string text() { return fmt::format("{}, and give the result's shape", Op::parameters); }
  static finding holds(op_ref<Op> const& op) {
    std::optional<shape> const found = Op::result_shape(op);
    if (!found) return {false, "they do not"};
    return require(*found == op.result_type().shape, "they give [{}] and not [{}]", fmt::join(*found, ", "),
                   fmt::join(op.result_type().shape, ", "));
  }
};

/// For an operator that is one view, with `static std::optional<window> picked(op)` and `parameters` as above.
template <class Op> struct picks_the_result {
  static std::string text() { return fmt::format("{}, and pick as many elements as the result has", Op::parameters); }
  static finding holds(op_ref<Op> const& op) {
    std::optional<window> const picks = Op::picked(op);
    if (!picks) return {false, "they do not"};
    std::int64_t const count = element_count(shape_of(*picks));
    return require(count == op.result_type().count(), "they pick {}", count);
  }
};

/// The legalisation of such an operator. The result's declared shape is the truth, as it is for the runtime.
template <class Op> struct one_view {
  using emits = list<nn::view>;

  static value legalize(op_ref<Op> const& op, builder& b) {
    return nn::reshape(b, nn::pick(b, op[Op::input], Op::picked(op).value()), op.result_type().shape);
  }
};

}  // namespace npuc::tfl
