// FULLY_CONNECTED.
#pragma once

#include <npuc/tflite/ops/weights.hpp>

namespace npuc::tfl {

struct fully_connected : weighted_ports {
  static constexpr std::string_view name = "tfl.fully_connected", builtin = "FULLY_CONNECTED";
  fused_function fused = fused_function::none;
  bool shuffled = false;
  bool narrow_bias = false;
  NPUC_ATTRIBUTES(fused, shuffled, narrow_bias)

  static fully_connected read(tflite::table options) {
    return {{}, read_fused(options, 0), options.get<std::int8_t>(1) != 0, read_narrow_bias(options, 4)};
  }

  struct has_plain_weights {
    static std::string text() { return "the weights must be in the default format"; }
    static finding holds(op_ref<fully_connected> const& op) { return require(!op->shuffled, "they are shuffled"); }
  };
  struct has_matching_rows {
    static std::string text() { return "the input must hold one row for each row of the result"; }
    static finding holds(node_ref op) {
      std::int64_t const rows = op.result_type().count() / op.result_type().depth();
      return require(op.result_type().rank() > 0 && rows * op.type(weights).depth() == op.type(input).count(),
                     "it has {} elements for {} rows", op.type(input).count(), rows);
    }
  };

  using constraints =
      list<weighted_constraints<2, i8, i16>, i8_weights_are_symmetric<true>, has_plain_weights, has_matching_rows>;
  using emits = list<nn::matmul, nn::view>;

  static value legalize(op_ref<fully_connected> const& op, builder& b) {
    product of = product_of(op, op->fused, op->narrow_bias);
    of.input = nn::reshape(b, of.input, with_axis(of.result.shape, of.result.rank() - 1, of.weight_shape[1]));
    return add_product(op, b, nn::matmul{}, of);
  }
};

}  // namespace npuc::tfl
