// RESHAPE, SQUEEZE and EXPAND_DIMS. The result's declared shape is the truth, as it is for the runtime.
#pragma once

#include <npuc/tflite/ops/rearrange.hpp>

namespace npuc::tfl {

struct reshaping {
  static constexpr port input{0, "input"}, sizes = shape_port(1);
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

  static value legalize(node_ref op, builder& b) { return nn::reshape(b, op[input], op.result_type().shape); }
};

struct reshape : reshaping {
  static constexpr std::string_view name = "tfl.reshape", builtin = "RESHAPE";
};
struct squeeze : reshaping {
  static constexpr std::string_view name = "tfl.squeeze", builtin = "SQUEEZE";
};
struct expand_dims : reshaping {
  static constexpr std::string_view name = "tfl.expand_dims", builtin = "EXPAND_DIMS";
};

}  // namespace npuc::tfl
