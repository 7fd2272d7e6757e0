// SOFTMAX.
#pragma once

#include <npuc/tflite/ops/common.hpp>

namespace npuc::tfl {

struct softmax : one_input {
  static constexpr std::string_view name = "tfl.softmax", builtin = "SOFTMAX";
  float beta = 1;
  NPUC_ATTRIBUTES(beta)

  static softmax read(tflite::table options) { return {{}, options.get<float>(0)}; }

  struct has_positive_beta {
    static std::string text() { return "beta must be positive"; }
    static finding holds(op_ref<softmax> const& op) {
      return require(std::isfinite(op->beta) && op->beta > 0, "it is {}", op->beta);
    }
  };
  struct sum_fits {
    static std::string text() {
      return "a row must have under 4096 elements, or 65536 of i16, for its sum to fit 32 bits";
    }
    static finding holds(node_ref op) {
      tensor_type const type = op.type(input);
      return require(type.depth() < (type.element == i16 ? 65536 : 4096), "it has {}", type.depth());
    }
  };

  using constraints =
      list<is_activation<input, i8, u8, i16>, has_type<the_result, i8, u8, i16>, has_positive_beta, sum_fits>;
  using emits = list<nn::softmax>;

  static value legalize(op_ref<softmax> const& op, builder& b) {
    double const step = op.type(input).scale() * op->beta;
    double const factor = op.type(input).element == i16 ? step / (10.0 / 65535) : std::ldexp(step, 26);
    return b.add(nn::softmax{nn::multiplier_for(std::min<double>(factor, INT32_MAX))}, {op[input]}, plain_result(op));
  }
};

}  // namespace npuc::tfl
