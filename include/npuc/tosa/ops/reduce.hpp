// The reductions, each over one axis, and ARGMAX.
#pragma once

#include <npuc/tosa/ops/common.hpp>

namespace npuc::tosa {

template <class Op, nn::reduction Kind, element_type... Types> struct reducing : along_axis<Op> {
  static constexpr port input = one_input::input;
  using constraints = list<has_type<input, Types...>, has_type_of<the_result, input>, has_axis, has_expected_shape>;
  using emits = list<nn::reduce>;

  [[nodiscard]] integers result_shape(node_ref op) const {
    integers sizes = sizes_of(op.type(input));
    sizes[this->axis] = 1;
    return sizes;
  }
  static value legalize(node_ref op, builder& b) { return b.add(nn::reduce{Kind}, {op[input]}, op.result_type()); }
};

struct reduce_sum : reducing<reduce_sum, nn::reduction::sum, i32> {
  static constexpr std::string_view name = "tosa.reduce_sum", builtin = "REDUCE_SUM";
};
struct reduce_max : reducing<reduce_max, nn::reduction::max, i8, i16, i32> {
  static constexpr std::string_view name = "tosa.reduce_max", builtin = "REDUCE_MAX";
};
struct reduce_min : reducing<reduce_min, nn::reduction::min, i8, i16, i32> {
  static constexpr std::string_view name = "tosa.reduce_min", builtin = "REDUCE_MIN";
};
struct reduce_all : reducing<reduce_all, nn::reduction::min, boolean> {
  static constexpr std::string_view name = "tosa.reduce_all", builtin = "REDUCE_ALL";
};
struct reduce_any : reducing<reduce_any, nn::reduction::max, boolean> {
  static constexpr std::string_view name = "tosa.reduce_any", builtin = "REDUCE_ANY";
};

struct argmax : along_axis<argmax> {
  static constexpr std::string_view name = "tosa.argmax", builtin = "ARGMAX";
  using constraints = list<has_type<input, i8, i16>, has_type<the_result, i32>, has_axis, has_expected_shape>;
  using emits = list<nn::arg_max, nn::view>;

  [[nodiscard]] integers result_shape(node_ref op) const {
    integers sizes = sizes_of(op.type(input));
    sizes.erase(sizes.begin() + axis);
    return sizes;
  }
  static value legalize(op_ref<argmax> const& op, builder& b) {
    shape const rows = nn::around_axes(op.type(input).shape, op->axis, op->axis + 1);
    value const found = b.add(nn::arg_max{}, {nn::reshape(b, op[input], rows)}, {i32, with_axis(rows, 1, 1)});
    return nn::reshape(b, found, op.result_type().shape);
  }
};

}  // namespace npuc::tosa
