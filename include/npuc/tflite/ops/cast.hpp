// CAST, as C casts: it takes the stored values whatever the scales are, and a narrower type keeps the low bits.
#pragma once

#include <npuc/tflite/ops/logic.hpp>

namespace npuc::tfl {

struct cast : maps_elements {
  static constexpr std::string_view name = "tfl.cast", builtin = "CAST";

  using constraints = list<has_type<input, i8, u8, i16, i32, boolean>,
                           has_type<the_result, i8, u8, i16, i32, i64, boolean>, result_has_shape_of<input>>;
  using emits = list<nn::table, scaled_ops>;

  static value legalize(node_ref op, builder& b) { return nn::cast(b, op[input], op.result_type().element); }

  static integers evaluate(op_ref<cast> const& op, frame& in) {
    op.expect(op.type(input).element != f32 && op.result_type().element == f32 && is_elementwise(op),
              "only a cast to floats evaluates as it stands");
    return nn::detail::map_elements(in[input], [](std::int64_t x) { return bits_of_float(static_cast<float>(x)); });
  }
};

}  // namespace npuc::tfl
