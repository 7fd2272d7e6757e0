// MAX_POOL_2D and AVERAGE_POOL_2D. Their reference kernels work on stored values, and do not rescale.
#pragma once

#include <npuc/tflite/ops/padding.hpp>

namespace npuc::tfl {

template <nn::pooling Kind> struct pool_2d : one_input {
  static constexpr bool is_max = Kind == nn::pooling::max;
  static constexpr std::string_view name = is_max ? "tfl.max_pool_2d" : "tfl.average_pool_2d";
  static constexpr std::string_view builtin = is_max ? "MAX_POOL_2D" : "AVERAGE_POOL_2D";
  sliding window;
  int height = 1, width = 1;
  fused_function fused = fused_function::none;
  NPUC_ATTRIBUTES(window, height, width, fused)

  static pool_2d read(tflite::table options) {
    return {
        {}, sliding::read(options), options.get<std::int32_t>(4), options.get<std::int32_t>(3), read_fused(options, 5)};
  }

  using constraints = list<is_activation<input, i8, u8, i16>, is_activation_like<the_result, input>, has_rank<input, 4>,
                           slides_forward, fuses_a_clamp>;
  using emits = list<nn::pool>;

  static value legalize(op_ref<pool_2d> const& op, builder& b) {
    if (op->height < 1 || op->width < 1)
      refuse("the window must have a positive size, but it has {}x{}", op->height, op->width);
    tensor_type const from = op.type(input);
    nn::output_range output = output_of(op.result_type(), op->fused);
    output.zero = 0;
    return b.add(nn::pool{Kind, op->window.y(from, op->height), op->window.x(from, op->width), output}, {op[input]},
                 plain_result(op));
  }
};

using max_pool_2d = pool_2d<nn::pooling::max>;
using average_pool_2d = pool_2d<nn::pooling::average>;

}  // namespace npuc::tfl
