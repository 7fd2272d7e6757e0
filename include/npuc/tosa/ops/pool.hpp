// AVG_POOL2D and MAX_POOL2D. TOSA divides by a reciprocal that is a little too large, so ties go away from zero.
#pragma once

#include <npuc/tosa/ops/sliding.hpp>

namespace npuc::tosa {

struct pooling {
  static constexpr port input{0, "input"};
  per_axis<int> kernel;
  sliding window;
  NPUC_ATTRIBUTES(kernel, window)

  static pooling read_pooling(table attributes) {
    return {read_numbers(attributes, 0), {read_numbers(attributes, 2), read_numbers(attributes, 1), {1, 1}}};
  }

  struct has_kernel {
    static std::string text() {
      return fmt::format("the kernel must have two sizes of 1..{}, each larger than its padding", most_steps);
    }
    static finding holds(auto const& op) {
      per_axis<int> const& pad = op->window.pad;
      if (finding sized = has_numbers(op->kernel, "kernel", 2, 1); !sized.holds) return sized;
      return require(std::max(pad[0], pad[1]) < op->kernel[0] && std::max(pad[2], pad[3]) < op->kernel[1],
                     "the padding is [{}]", fmt::join(pad, ", "));
    }
  };

  [[nodiscard]] integers result_shape(node_ref op) const {
    shape const from = op.type(input).shape;
    return {from[0], window.outputs(0, kernel[0], from[1]), window.outputs(1, kernel[1], from[2]), from[3]};
  }

  using pool_constraints = list<has_type<input, i8, i16>, has_type_of<the_result, input>, has_rank<input, 4>, slides<2>,
                                has_kernel, has_expected_shape>;
  using emits = list<nn::pool>;

  [[nodiscard]] nn::pool core(nn::pooling kind) const {
    return {kind, window.along(0, kernel[0]), window.along(1, kernel[1])};
  }
};

struct max_pool2d : pooling {
  static constexpr std::string_view name = "tosa.max_pool2d", builtin = "MAX_POOL2D";
  static constexpr std::array ports{input};
  using constraints = pool_constraints;

  static max_pool2d read(table attributes) { return {read_pooling(attributes)}; }
  static value legalize(op_ref<max_pool2d> const& op, builder& b) {
    return b.add(op->core(nn::pooling::max), {op[input]}, op.result_type());
  }
};

struct avg_pool2d : pooling {
  static constexpr std::string_view name = "tosa.avg_pool2d", builtin = "AVG_POOL2D";
  static constexpr port input_zero = parameter(1, "input zero point"), output_zero = parameter(2, "output zero point");
  static constexpr std::array ports{input, input_zero, output_zero};
  using constraints = list<pool_constraints, is_zero_point<input_zero, input>, is_zero_point<output_zero, input>>;

  static avg_pool2d read(table attributes) { return {read_pooling(attributes)}; }
  static value legalize(op_ref<avg_pool2d> const& op, builder& b) {
    nn::pool core = op->core(nn::pooling::average);
    core.input_zero = scalar_of(op, input_zero);
    core.output.zero = scalar_of(op, output_zero);
    return b.add(core, {op[input]}, op.result_type());
  }
};

}  // namespace npuc::tosa
