// Core operators that use the MAC array, as kernels.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/pool.hpp>
#include <npuc/ops/weighted.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <bit>

namespace npuc::ethosu {

template <class Core> struct lower_weighted {
  static constexpr std::string_view name = "lower-weighted";
  using root = Core;
  using emits = list<kernel_op>;

  static value rewrite(op_ref<root> const& op, builder& b) {
    kernel_op made{.code = std::is_same_v<Core, nn::depthwise> ? opcode::depthwise : opcode::conv,
                   .a = {op->sum.input_zero},
                   .wide = op->sum.wide,
                   .scale = {.round = op->sum.round},
                   .output = op->sum.output};
    if constexpr (requires { op->y; }) {
      made.y = op->y;
      made.x = op->x;
    }
    return b.add(made, {op[root::input], {}, op[root::weights], op[root::bias], op[root::scales]}, op.result_type());
  }
};

struct lower_pool {
  static constexpr std::string_view name = "lower-pool";
  using root = nn::pool;
  using emits = list<kernel_op>;

  /// Just above 1 / count, so that rounding to nearest takes every tie away from zero.
  static nn::multiplier reciprocal(std::int64_t count) {
    int const bits = std::bit_width(static_cast<std::uint64_t>(count - 1));
    return {static_cast<std::int32_t>((((std::int64_t{1} << 30) + 1) << bits) / count), 30 + bits,
            nn::rounding::natural};
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    kernel_op made{.code = opcode::max_pool, .y = op->y, .x = op->x, .a = {op->input_zero}, .output = op->output};
    if (op->kind == nn::pooling::average) {
      // The NPU divides only when it pads.
      bool const padded = nn::is_padded(op);
      made.code = padded ? opcode::average_pool : opcode::sum_pool;
      made.scale =
          padded ? nn::multiplier{.round = nn::rounding::natural} : reciprocal(std::int64_t{op->y.taps} * op->x.taps);
    }
    return b.add(made, {op[root::input]}, op.result_type());
  }
};

struct lower_resize {
  static constexpr std::string_view name = "lower-resize";
  using root = nn::resize;
  using emits = list<kernel_op>;

  static bool match(op_ref<root> const& op, rule_site const& site) {
    auto const fits = [](nn::sampling_axis const& along) {
      return along.step > 0 && along.step < 16 * nn::sampling_axis::unit && along.offset < nn::sampling_axis::unit;
    };
    return site.context.config<npu_config>().can.has_resize_unit && fits(op->y) && fits(op->x);
  }
  static value rewrite(op_ref<root> const& op, builder& b) {
    return b.add(kernel_op{.code = opcode::resize_bilinear, .resize_y = op->y, .resize_x = op->x}, {op[root::input]},
                 op.result_type());
  }
};

struct lower_sum {
  static constexpr std::string_view name = "lower-sum";
  using root = nn::sum;
  using emits = list<kernel_op>;

  static value rewrite(op_ref<root> const& op, builder& b) {
    return b.add(kernel_op{.code = opcode::reduce_sum, .a = {op->input_zero}, .scale = op->scale, .output = op->output},
                 {op[root::input]}, op.result_type());
  }
};

}  // namespace npuc::ethosu
