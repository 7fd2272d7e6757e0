// The operators with constant weights. Each output channel o is
//
//   finish(scale(bias[o] + sum of (input - input_zero) * weight, scales[o]))
//
// Weights are i8, or i16 within -255..255, and have no zero point. `bias` is i64[O]. `scales` is i32[O, 2]: a
// multiplier's value and shift for each channel, so that stacking two operators is joining their constants.
#pragma once

#include <npuc/ops/math/row_products.hpp>
#include <npuc/ops/output.hpp>
#include <npuc/ops/sliding.hpp>

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace npuc::nn {

struct accumulation {
  std::int32_t input_zero = 0;
  bool wide = false;  // the sum may need more than 32 bits
  rounding round = rounding::twice;
  output_range output;
  NPUC_ATTRIBUTES(input_zero, wide, round, output)
};

struct weighted_ports {
  static constexpr port input{0, "input"};
  static constexpr port weights{.slot = 1, .name = "weights", .parameter = true};
  static constexpr port bias{.slot = 2, .name = "bias", .parameter = true};
  static constexpr port scales{.slot = 3, .name = "scales", .parameter = true};
  static constexpr std::array ports{input, weights, bias, scales};
};

/// In the narrower type that holds them.
inline value weights_constant(builder& b, shape const& sizes, integers const& weights) {
  bool const is_narrow = std::ranges::all_of(weights, [](auto w) { return w >= INT8_MIN && w <= INT8_MAX; });
  return b.constant({is_narrow ? element_type::i8 : element_type::i16, sizes}, weights);
}

inline value scales_constant(builder& b, std::span<multiplier const> channels) {
  integers pairs;
  pairs.reserve(2 * channels.size());
  for (multiplier const& channel : channels) pairs.insert(pairs.end(), {channel.value, channel.shift});
  return b.constant({element_type::i32, {static_cast<int>(channels.size()), 2}}, pairs);
}

namespace detail {

inline void expect_weighted(node_ref op, accumulation const& sum, shape const& weights) {
  using enum element_type;
  using ports = weighted_ports;
  int const channels = op.result_type().depth();
  element_type const stored = op.type(ports::weights).element;
  op.expect(size_bytes(op.type(ports::input).element) <= 2, "the input must have 8 or 16 bits");
  op.expect(sum.input_zero >= INT16_MIN && sum.input_zero <= UINT16_MAX, "the input's zero point must have 16 bits");
  op.expect((stored == i8 || stored == i16) && op.type(ports::weights).shape == weights,
            "the weights must fit the input, the window and the result");
  op.expect(same_storage(op.type(ports::bias), {i64, {channels}}), "there must be one i64 bias for each channel");
  op.expect(same_storage(op.type(ports::scales), {i32, {channels, 2}}), "there must be one scale for each channel");
  integers const scales = constant_values(op, ports::scales);
  for (std::size_t at = 0; at < scales.size(); at += 2)
    expect_valid(op, sum.output, {static_cast<std::int32_t>(scales[at]), static_cast<int>(scales[at + 1])});
}

inline integers finish_channels(node_ref op, accumulation const& sum, frame const& in, integers sums) {
  integers const& bias = in[weighted_ports::bias];
  integers const& scales = in[weighted_ports::scales];
  element_type const type = op.result_type().element;
  for (std::size_t at = 0, o = 0; at < sums.size(); ++at, o = o + 1 < bias.size() ? o + 1 : 0) {
    multiplier const by{static_cast<std::int32_t>(scales[2 * o]), static_cast<int>(scales[2 * o + 1]), sum.round};
    sums[at] = sum.output.finish(scale(wide_integer{sums[at]} + bias[o], by), type);
  }
  return sums;
}

}  // namespace detail

/// [N, H, W, I] by [O, KH, KW, I] to [N, OH, OW, O].
struct conv : weighted_ports {
  static constexpr std::string_view name = "nn.conv";
  sliding_axis y, x;
  accumulation sum;
  NPUC_ATTRIBUTES(y, x, sum)

  static void verify(op_ref<conv> const& op) {
    expect_sliding(op, op.type(input), op->y, op->x);
    detail::expect_weighted(op, op->sum, {op.result_type().depth(), op->y.taps, op->x.taps, op.type(input).depth()});
  }
  static integers evaluate(op_ref<conv> const& op, frame& in) {
    std::int64_t const inputs = op.type(input).depth();
    std::int64_t const outputs = op.result_type().depth();
    integers sums(op.result_type().count());
    std::int64_t const length = inputs * op->y.taps * op->x.taps;
    with_row_products(in[weights], length, op.type(input).element, op->sum.input_zero, [&](auto products) {
      std::int64_t pixel = 0;
      for_each_tap(op.type(input).shape, op.result_type().shape, op->y, op->x, [&](auto to, auto tap, auto from) {
        if (to != pixel) products.add_to(sums.data() + std::exchange(pixel, to) * outputs);
        products.put(tap * inputs, in[input].data() + from * inputs, inputs);
      });
      if (!sums.empty()) products.add_to(sums.data() + pixel * outputs);
    });
    return detail::finish_channels(op, op->sum, in, std::move(sums));
  }
};

/// [N, H, W, C] by [KH, KW, C * M] to [N, OH, OW, C * M]. Output channel o reads input channel o / M.
struct depthwise : weighted_ports {
  static constexpr std::string_view name = "nn.depthwise";
  sliding_axis y, x;
  accumulation sum;
  NPUC_ATTRIBUTES(y, x, sum)

  static void verify(op_ref<depthwise> const& op) {
    expect_sliding(op, op.type(input), op->y, op->x);
    op.expect(op.type(input).depth() > 0 && op.result_type().depth() % op.type(input).depth() == 0,
              "the result's depth must be a multiple of the input's");
    detail::expect_weighted(op, op->sum, {op->y.taps, op->x.taps, op.result_type().depth()});
  }
  static integers evaluate(op_ref<depthwise> const& op, frame& in) {
    integers const& data = in[input];
    integers const& kernel = in[weights];
    std::int64_t const inputs = op.type(input).depth();
    std::int64_t const outputs = op.result_type().depth();
    std::int64_t const copies = outputs / inputs, zero = op->sum.input_zero;
    integers sums(op.result_type().count());
    for_each_tap(op.type(input).shape, op.result_type().shape, op->y, op->x, [&](auto to, auto tap, auto from) {
      for (std::int64_t copy = 0; copy < copies; ++copy)
        for (std::int64_t i = 0, o = copy; i < inputs; ++i, o += copies)
          sums[to * outputs + o] += (data[from * inputs + i] - zero) * kernel[tap * outputs + o];
    });
    return detail::finish_channels(op, op->sum, in, std::move(sums));
  }
};

/// [..., I] by [O, I] to [..., O].
struct matmul : weighted_ports {
  static constexpr std::string_view name = "nn.matmul";
  accumulation sum;
  NPUC_ATTRIBUTES(sum)

  static void verify(op_ref<matmul> const& op) {
    tensor_type const rows = op.type(input);
    int const outputs = op.result_type().depth();
    op.expect(rows.rank() > 0 && op.result_type().shape == with_axis(rows.shape, rows.rank() - 1, outputs),
              "input and result must differ only in their last axis");
    detail::expect_weighted(op, op->sum, {outputs, rows.depth()});
  }
  static integers evaluate(op_ref<matmul> const& op, frame& in) {
    integers sums = matrix_sums(in[input], op.type(input), op->sum.input_zero, in[weights], op.result_type());
    return detail::finish_channels(op, op->sum, in, std::move(sums));
  }
};

}  // namespace npuc::nn
