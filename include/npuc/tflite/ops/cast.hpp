// CAST, as C casts: it takes the stored values whatever the scales are, and a narrower type keeps the low bits.
#pragma once

#include <npuc/tflite/ops/logic.hpp>

namespace npuc::tfl {

struct cast : maps_elements {
  static constexpr std::string_view name = "tfl.cast", builtin = "CAST";

  using constraints = list<has_type<input, i8, u8, i16, i32, boolean>,
                           has_type<the_result, i8, u8, i16, i32, i64, boolean>, result_has_shape_of<input>>;
  using emits = list<nn::table, scaled_ops>;

  static value legalize(node_ref op, builder& b) {
    nn::formula const f(b);
    value const x = op[input];
    element_type const from = op.type(x).element;
    element_type const to = op.result_type().element;
    if (to == boolean) return test_for_zero(b, size_bytes(from) == 1 ? x : f.convert(x, i8), false);
    if (from == boolean || (lowest(to) <= lowest(from) && highest(from) <= highest(to))) return f.convert(x, to);
    if (size_bytes(from) > 1) return f.low_bits(f.convert(x), 8 * size_bytes(to), to);
    return nn::tabulate(b, x, to, [&](std::int64_t stored) { return ((stored - lowest(to)) & 255) + lowest(to); });
  }

  static integers evaluate(op_ref<cast> const& op, frame& in) {
    op.expect(op.type(input).element != f32 && op.result_type().element == f32 && is_elementwise(op),
              "only a cast to floats evaluates as it stands");
    return nn::detail::map_elements(in[input], [](std::int64_t x) { return bits_of_float(static_cast<float>(x)); });
  }
};

}  // namespace npuc::tfl
