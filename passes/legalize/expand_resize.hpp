// Bilinear resizing for a target that has no unit for it.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/core.hpp>
#include <npuc/ops/gather.hpp>

#include <bit>
#include <numeric>
#include <optional>
#include <vector>

namespace npuc {
namespace detail {

/// How many bits the weights of an axis need, once their common factor is gone.
inline int fraction_bits(nn::sampling_axis const& along) {
  auto const all = static_cast<unsigned>(along.step | along.offset | nn::sampling_axis::unit);
  return nn::sampling_axis::unit_bits - std::countr_zero(all);
}

inline int reduced_weight(nn::sampling_axis const& along, int output, int side) {
  return along.weight(output, side) >> (nn::sampling_axis::unit_bits - fraction_bits(along));
}

/// Just above 2^-bits, so that rounding to nearest takes ties away from zero. It is exact for values below 2^30.
inline nn::multiplier halving(int bits) { return {(1 << 30) + 1, 30 + bits, nn::rounding::natural}; }

/// Repeats the first and the last pixel where outputs lie beyond them. Gives the same sampling on the new image.
inline nn::sampling_axis repeat_edges(builder& b, value& image, int axis, nn::sampling_axis along, int outputs) {
  int const last = b.type(image).shape[axis] - 1;
  std::vector<value> parts{image};
  if (along.position(outputs - 1) > last * nn::sampling_axis::unit) parts.push_back(nn::slice(b, image, axis, last, 1));
  if (along.offset < 0) {
    parts.insert(parts.begin(), nn::slice(b, image, axis, 0, 1));
    along.offset += nn::sampling_axis::unit;
  }
  image = nn::join(b, std::move(parts), axis);
  return along;
}

}  // namespace detail

/// Outputs with the same weights are one depthwise convolution of at most 2x2, on the input with its edge repeated.
/// So doubling an image is four, each of which writes every other pixel of every other row.
struct resize_by_phases {
  static constexpr std::string_view name = "resize-by-phases";
  using root = nn::resize;
  using emits = list<nn::depthwise, nn::view, nn::concat>;

  /// Only the weight of an output that lies on an input needs all its bits, and that output is a copy.
  static bool match(op_ref<root> const& op) { return detail::fraction_bits(op->y) + detail::fraction_bits(op->x) <= 8; }

  static value rewrite(op_ref<root> const& op, builder& b) {
    shape const to = op.result_type().shape;
    value image = op[root::input];
    phases const x(detail::repeat_edges(b, image, 2, op->x, to[2]), to[2]);
    phases const y(detail::repeat_edges(b, image, 1, op->y, to[1]), to[1]);
    return nn::interleave_image(b, y.period, x.period, [&](int row, int column) {
      shape const part{to[0], nn::phase_size(to[1], y.period, row), nn::phase_size(to[2], x.period, column), to[3]};
      value source = image;
      nn::depthwise const blend{.y = y.aim(b, source, 1, row, part[1]),
                                .x = x.aim(b, source, 2, column, part[2]),
                                .sum = {.round = nn::rounding::natural}};
      if (blend.y.taps * blend.x.taps == 1) return source;
      integers weights;
      for (int down = 0; down < blend.y.taps; ++down)
        for (int across = 0; across < blend.x.taps; ++across)
          weights.insert(weights.end(), to[3],
                         std::int64_t{detail::reduced_weight(op->y, row, down)} *
                             detail::reduced_weight(op->x, column, across));
      std::vector const scales(to[3], detail::halving(detail::fraction_bits(op->y) + detail::fraction_bits(op->x)));
      return b.add(blend,
                   {source, b.constant({element_type::i16, {blend.y.taps, blend.x.taps, to[3]}}, weights),
                    b.constant({element_type::i64, {to[3]}}, integers(to[3])), nn::scales_constant(b, scales)},
                   op.result_type().with(part));
    });
  }

private:
  struct phases {
    nn::sampling_axis along;
    int period;

    /// A window cannot stand still, so without a step each output is a phase, unless it is a copy.
    phases(nn::sampling_axis const& of, int outputs)
        : along(of),
          period(of.step == 0 && of.weight(0, 1) != 0
                     ? outputs
                     : std::min(outputs, nn::sampling_axis::unit / std::gcd(nn::sampling_axis::unit, of.step))) {}

    nn::sliding_axis aim(builder& b, value& image, int axis, int phase, int outputs) const {
      int const first = along.neighbour(phase, 0);
      int const stride = along.step * period / nn::sampling_axis::unit;
      if (along.weight(phase, 1) != 0) return nn::aim(b, image, axis, {2, stride}, first, outputs, 0);
      image = nn::slice(b, image, axis, first, outputs, stride);
      return {};
    }
  };
};

/// Any other ratio, one axis after the other in 32 bits: `x[before] * weights + x[after] * weights`.
struct resize_by_elements {
  static constexpr std::string_view name = "resize-by-elements";
  using root = nn::resize;
  using emits = list<nn::rescale, nn::binary, nn::view, nn::concat>;

  static value rewrite(op_ref<root> const& op, builder& b) {
    tensor_type const to = op.result_type();
    int const bits = detail::fraction_bits(op->y) + detail::fraction_bits(op->x);
    op.expect(highest(to.element) + 1 <= std::int64_t{1} << (30 - bits),
              "for 16-bit data, the ratios must be ones that 15 bits of weight express");
    value const wide = b.add(nn::rescale{}, {op[root::input]}, op.type(root::input).with(element_type::i32));
    value const sums = blend(b, blend(b, wide, 2, op->x, to.shape[2]), 1, op->y, to.shape[1]);
    nn::multiplier const by = detail::halving(bits);
    return b.add(nn::binary{.kind = nn::arithmetic::mul, .scale = {1, by.shift, by.round}},
                 {sums, nn::splat(b, b.type(sums), by.value)}, to);
  }

private:
  static value blend(builder& b, value image, int axis, nn::sampling_axis const& given, int outputs) {
    nn::sampling_axis const along = detail::repeat_edges(b, image, axis, given, outputs);
    tensor_type const from = b.type(image);
    tensor_type const to = from.with(with_axis(from.shape, axis, outputs));
    auto const share = [&](int side) {
      integers indices;
      integers weights;
      for (int output = 0; output < outputs; ++output) {
        indices.push_back(std::min(along.neighbour(output, side), from.shape[axis] - 1));
        weights.push_back(detail::reduced_weight(along, output, side));
      }
      value const neighbours = nn::take(b, image, axis, indices);
      value const factors = b.constant(from.with(with_axis({1, 1, 1, 1}, axis, outputs)), weights);
      return b.add(nn::binary{.kind = nn::arithmetic::mul}, {neighbours, nn::broadcast(b, factors, to.shape)}, to);
    };
    return b.add(nn::binary{}, {share(0), share(1)}, to);
  }
};

}  // namespace npuc
