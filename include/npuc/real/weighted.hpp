// Sums of products of real numbers, with the layouts of their integer twins in ops/weighted.hpp. A bias is optional.
#pragma once

#include <npuc/ops/sliding.hpp>
#include <npuc/real/kernel.hpp>

#include <array>
#include <numeric>

namespace npuc::real {

struct weighted_ports {
  static constexpr port input{0, "input"}, weights{1, "weights"}, bias{2, "bias", true};
  static constexpr std::array ports{input, weights, bias};
};

/// Separate sums let the compiler use vector instructions, and leave the result the same without them.
inline float dot(float const* a, float const* b, std::int64_t count) {
  constexpr int lanes = 4;
  std::array<float, lanes> sums{};
  std::int64_t at = 0;
  for (; at + lanes <= count; at += lanes)
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += a[at + lane] * b[at + lane];
  return std::inner_product(a + at, a + count, b + at, (sums[0] + sums[2]) + (sums[1] + sums[3]));
}

namespace detail {

inline void expect_weighted(node_ref op, shape const& weights) {
  for (port const& at : {weighted_ports::input, the_result}) expect_shape(op, at, op.type(at).shape);
  expect_shape(op, weighted_ports::weights, weights);
  expect_shape(op, weighted_ports::bias, {op.result_type().depth()});
}

inline void start_from_bias(float const* bias, std::span<float> out, std::size_t channels) {
  std::ranges::fill(out, 0);
  for (std::size_t row = 0; bias != nullptr && row < out.size(); row += channels)
    std::copy_n(bias, channels, &out[row]);
}

}  // namespace detail

/// [..., I] by [O, I] to [..., O].
struct matmul : weighted_ports, computed<matmul> {
  static constexpr std::string_view name = "real.matmul";

  static void verify(op_ref<matmul> const& op) {
    tensor_type const rows = op.type(input);
    op.expect(rows.rank() > 0, "the input must have an axis");
    expect_shape(op, the_result, with_axis(rows.shape, rows.rank() - 1, op.result_type().depth()));
    detail::expect_weighted(op, {op.result_type().depth(), rows.depth()});
  }
  static kernel prepare(op_ref<matmul> const& op) {
    return [inputs = std::size_t(op.type(input).depth()), outputs = std::size_t(op.result_type().depth())](auto in,
                                                                                                           auto out) {
      detail::start_from_bias(in[bias.slot], out, outputs);
      for (std::size_t row = 0; row * outputs < out.size(); ++row)
        for (std::size_t o = 0; o < outputs; ++o)
          out[row * outputs + o] += dot(in[input.slot] + row * inputs, in[weights.slot] + o * inputs, inputs);
    };
  }
};

/// [N, H, W, I] by [O, KH, KW, I] to [N, OH, OW, O].
struct conv : weighted_ports, computed<conv> {
  static constexpr std::string_view name = "real.conv";
  nn::sliding_axis y, x;
  NPUC_ATTRIBUTES(y, x)

  static void verify(op_ref<conv> const& op) {
    expect_sliding(op, op.type(input), op->y, op->x);
    detail::expect_weighted(op, {op.result_type().depth(), op->y.taps, op->x.taps, op.type(input).depth()});
  }
  static kernel prepare(op_ref<conv> const& op) {
    return [from = op.type(input).shape, to = op.result_type().shape, y = op->y, x = op->x](auto in, auto out) {
      std::int64_t const inputs = from[3], outputs = to[3], taps = std::int64_t{y.taps} * x.taps;
      detail::start_from_bias(in[bias.slot], out, outputs);
      for_each_tap(from, to, y, x, [&](auto pixel, auto tap, auto source) {
        for (std::int64_t o = 0; o < outputs; ++o)
          out[pixel * outputs + o] +=
              dot(in[input.slot] + source * inputs, in[weights.slot] + (o * taps + tap) * inputs, inputs);
      });
    };
  }
};

/// [N, H, W, C] by [KH, KW, C * M] to [N, OH, OW, C * M]. Output channel o reads input channel o / M.
struct depthwise : weighted_ports, computed<depthwise> {
  static constexpr std::string_view name = "real.depthwise";
  nn::sliding_axis y, x;
  NPUC_ATTRIBUTES(y, x)

  static void verify(op_ref<depthwise> const& op) {
    expect_sliding(op, op.type(input), op->y, op->x);
    op.expect(op.type(input).depth() > 0 && op.result_type().depth() % op.type(input).depth() == 0,
              "the result's depth must be a multiple of the input's");
    detail::expect_weighted(op, {op->y.taps, op->x.taps, op.result_type().depth()});
  }
  static kernel prepare(op_ref<depthwise> const& op) {
    return [from = op.type(input).shape, to = op.result_type().shape, y = op->y, x = op->x](auto in, auto out) {
      std::int64_t const inputs = from[3], outputs = to[3], copies = outputs / inputs;
      detail::start_from_bias(in[bias.slot], out, outputs);
      for_each_tap(from, to, y, x, [&](auto pixel, auto tap, auto source) {
        float const* const data = in[input.slot] + source * inputs;
        float const* const factors = in[weights.slot] + tap * outputs;
        float* const sums = &out[pixel * outputs];
        for (std::int64_t copy = 0; copy < copies; ++copy)
          for (std::int64_t i = 0, o = copy; i < inputs; ++i, o += copies) sums[o] += data[i] * factors[o];
      });
    };
  }
};

inline value multiply(builder& b, value input, value weights, value bias = {}) {
  tensor_type const rows = b.type(input);
  return b.add(matmul{}, {input, weights, bias},
               type_of(with_axis(rows.shape, rows.rank() - 1, b.type(weights).shape[0])));
}

}  // namespace npuc::real
