// RESHAPE. The result's declared shape is the truth, as it is for the runtime.
#pragma once

#include <npuc/tflite/ops/common.hpp>

namespace npuc::tfl {

/// For operators that move stored values and ignore their quantisation.
template <port const& Port> using moves_integers = list<has_type<Port, i8, u8, i16>, has_type_of<the_result, Port>>;

struct reshape {
  static constexpr std::string_view name = "tfl.reshape", builtin = "RESHAPE";
  static constexpr port input{0, "input"}, sizes{.slot = 1, .name = "shape", .optional = true};
  static constexpr std::array ports{input, sizes};

  struct keeps_count {
    static std::string text() { return "input and result must have the same number of elements"; }
    static finding holds(node_ref op) {
      return require(op.type(input).count() == op.result_type().count(), "they have {} and {}", op.type(input).count(),
                     op.result_type().count());
    }
  };

  using constraints = list<moves_integers<input>, keeps_count>;
  using emits = list<nn::view>;

  static value legalize(op_ref<reshape> const& op, builder& b) {
    return nn::reshape(b, op[input], op.result_type().shape);
  }
};

}  // namespace npuc::tfl
