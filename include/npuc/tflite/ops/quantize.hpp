// QUANTIZE and DEQUANTIZE. The forms with floats do not run on the NPU, but tables and `npuc verify` evaluate them.
#pragma once

#include <npuc/tflite/ops/elements.hpp>

namespace npuc::tfl {

struct quantize : maps_elements {
  static constexpr std::string_view name = "tfl.quantize", builtin = "QUANTIZE";

  struct takes_integers {
    static std::string text() { return "the input must be i8, u8, i16 or i32"; }
    static finding holds(node_ref op) {
      element_type const found = op.type(input).element;
      return require(found == i8 || found == u8 || found == i16 || found == i32, "it is {}{}", name_of(found),
                     found == f32 ? "; convert the model with integer inputs and operators" : "");
    }
  };

  using constraints = list<takes_integers, is_quantised<input>, has_type<the_result, i8, u8, i16, i32>,
                           is_quantised<the_result>, result_has_shape_of<input>>;
  using emits = scaled_ops;

  static value legalize(node_ref op, builder& b) { return requantise(op, b, output_of(op.result_type())); }

  static bool is_elementwise(node_ref /*op*/) { return true; }
  static integers evaluate(op_ref<quantize> const& op, frame& in) {
    tensor_type const to = op.result_type();
    op.expect(op.type(input).element == f32 && has_usable_quantisation(to).holds, "only floats evaluate as they stand");
    op.expect(to.count() == op.type(input).count(), "the result must have as many elements as the input");
    return nn::detail::map_elements(in[input], [&](std::int64_t bits) {
      float const steps = std::round(float_from_bits(bits) / static_cast<float>(to.scale()));
      return output_of(to).finish(whole_steps(steps), to.element);
    });
  }
};

struct dequantize : maps_elements {
  static constexpr std::string_view name = "tfl.dequantize", builtin = "DEQUANTIZE";

  struct gives_integers {
    static std::string text() { return "the result must be an integer"; }
    static finding holds(node_ref /*op*/) {
      return {false, "it is a float; convert the model with integer outputs and operators"};
    }
  };

  using constraints = list<gives_integers>;
  using emits = list<>;

  static value legalize(op_ref<dequantize> const& /*op*/, builder& /*b*/) { report_bug("no DEQUANTIZE is supported"); }

  static bool is_elementwise(node_ref /*op*/) { return true; }
  static integers evaluate(op_ref<dequantize> const& op, frame& in) {
    tensor_type const from = op.type(input);
    op.expect(has_usable_quantisation(from).holds, "the input must have one scale");
    op.expect(op.result_type().element == f32 && op.result_type().count() == from.count(),
              "the result must have a float for each element of the input");
    return nn::detail::map_elements(in[input], [&](std::int64_t x) {
      return bits_of_float(static_cast<float>(from.scale() * static_cast<double>(x - from.zero_point())));
    });
  }
};

}  // namespace npuc::tfl
