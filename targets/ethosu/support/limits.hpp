// What the NPU demands of core operators. The same limits hold for every front end.
#pragma once

#include <npuc/framework/constraint.hpp>
#include <npuc/ops/core.hpp>
#include <npuc/targets/ethosu/ops/gather.hpp>
#include <npuc/targets/ethosu/variants.hpp>

#include <algorithm>
#include <numeric>
#include <string>

namespace npuc::ethosu {

/// Of a feature map's height, width and depth.
inline constexpr int largest_extent = 65536;

/// What one operation can do. Rules bring other windows within these.
template <int Height, int Area> struct window_limits {
  static constexpr int stride = 3, dilation = 2, padding = 127, extent = largest_extent, height = Height, area = Area;
  static constexpr int padded_average = 8;
};
using convolution_limits = window_limits<64, 4096>;
using pool_limits = window_limits<256, 65536>;

template <class Limits> struct taps_fit {
  static std::string text() { return fmt::format("the window must have at most {} taps", Limits::area); }
  static finding holds(auto const& op) {
    return require(op->y.taps <= Limits::area / op->x.taps, "it has {}x{}", op->y.taps, op->x.taps);
  }
};

struct span_fits {
  static std::string text() {
    return fmt::format("the dilated window must span at most {} on each axis", largest_extent);
  }
  static finding holds(auto const& op) {
    return require(std::max(op->y.dilated(), op->x.dilated()) <= largest_extent, "it spans {}x{}", op->y.dilated(),
                   op->x.dilated());
  }
};

/// `Axes` counts from the last.
template <int Axes> struct extents_fit {
  static std::string text() {
    return fmt::format("{} must be at most {}", Axes == 1 ? "the depth" : "height, width and depth", largest_extent);
  }
  static finding holds(node_ref op) {
    for (value const tensor : {op.graph().operand(op.id(), 0), op.result()}) {
      shape const sizes = op.type(tensor).shape;
      if (int const found = *std::max_element(sizes.end() - Axes, sizes.end()); found > largest_extent)
        return {false, fmt::format("one is {}", found)};
    }
    return {};
  }
};

struct weight_sum_fits {
  static constexpr std::int64_t most = 127 << 16;
  static std::string text() {
    return fmt::format("the weights of one output must sum to at most {} in magnitude", most);
  }
  static finding holds(node_ref op) {
    std::int64_t const each = op.type(nn::weighted_ports::weights).count() / op.result_type().depth();
    if (255 * each <= most) return {};
    integers const weights = constant_values(op, nn::weighted_ports::weights);
    for (auto row = weights.begin(); row != weights.end(); row += each) {
      auto const sum =
          std::transform_reduce(row, row + each, std::int64_t{0}, std::plus{}, [](auto w) { return std::abs(w); });
      if (sum > most) return {false, fmt::format("they sum to {}", sum)};
    }
    return {};
  }
};

struct bias_fits {
  static constexpr int bits = 40;
  static std::string text() { return fmt::format("each bias must fit {} bits", bits); }
  static finding holds(node_ref op) {
    for (std::int64_t const bias : constant_values(op, nn::weighted_ports::bias))
      if (bias >> (bits - 1) != 0 && bias >> (bits - 1) != -1) return {false, fmt::format("one is {}", bias)};
    return {};
  }
};

struct sums_are_scaled {
  static std::string text() { return "a sum must be rescaled at once to 32 bits or fewer"; }
  static finding holds(node_ref op) { return require(size_bytes(op.result_type().element) <= 4, "it is not"); }
};

struct average_fits {
  static constexpr int most_of_i16 = 1 << 14;  // past this, no 31-bit multiplier divides every sum exactly
  static std::string text() { return fmt::format("an average must span at most {} elements of i16", most_of_i16); }
  static finding holds(op_ref<nn::pool> const& op) {
    bool const fits = op.result_type().element != element_type::i16 || op->y.taps * op->x.taps <= most_of_i16;
    return require(op->kind != nn::pooling::average || fits, "it spans {}x{}", op->y.taps, op->x.taps);
  }
};

struct matrix_fits {
  static constexpr std::int64_t most_inputs = weight_sum_fits::most / 255;
  static std::string text(context const& where) {
    return where.config<npu_config>().can.takes_maps_as_weights
               ? "with run-time weights and a bias, sums must fit 32 bits"
               : fmt::format("run-time weights must have 8 bits, and at most {} for each output", most_inputs);
  }
  static finding holds(op_ref<nn::matrix_product> const& op, context const& where) {
    tensor_type const matrix = op.type(nn::matrix_product::matrix);
    bool const fits = where.config<npu_config>().can.takes_maps_as_weights
                          ? !op[nn::matrix_product::bias] || nn::sums_in_32_bits(op)
                          : size_bytes(matrix.element) == 1 && matrix.depth() <= most_inputs;
    return require(fits, "each output has {} of {}", matrix.depth(), name_of(matrix.element));
  }
};

struct summed_axes_fit {
  static std::string text() { return fmt::format("an axis that is summed must be at most {} long", largest_extent); }
  static finding holds(op_ref<nn::reduce> const& op) {
    shape const from = op.type(nn::reduce::input).shape, to = op.result_type().shape;
    for (std::size_t axis = 0; op->kind == nn::reduction::sum && axis < from.size(); ++axis)
      if (from[axis] / to[axis] > largest_extent) return {false, fmt::format("one has {} elements", from[axis])};
    return {};
  }
};

struct zero_points_fit {
  static std::string text(context const& where) {
    return where.config<npu_config>().can.takes_wide_zero_points ? "zero points must fit their types"
                                                                 : "a 16-bit result must have a zero point of 8 bits";
  }
  static finding holds(op_ref<nn::rescale> const& op, context const& where) {
    bool const writes_wide = size_bytes(op.result_type().element) == 2 && std::abs(op->output.zero) > 127;
    return require(where.config<npu_config>().can.takes_wide_zero_points || !writes_wide, "it is {}", op->output.zero);
  }
};

struct has_a_divider {
  static std::string text() { return "a division needs an NPU with a divider, as the U85s have"; }
  static finding holds(op_ref<nn::binary> const& op, context const& where) {
    return require(op->kind != nn::arithmetic::div || where.config<npu_config>().can.divides, "this one has none");
  }
};

struct has_bit_operations {
  static std::string text() { return "a bitwise and, or or xor needs an NPU that has them, as the U85s do"; }
  static finding holds(op_ref<nn::bitwise> const& op, context const& where) {
    return require(op->wraps() || where.config<npu_config>().can.has_bit_operations, "this one has none");
  }
};

struct slopes_fit {
  static std::string text() { return "neighbouring points of a 16-bit table must differ by at most 32767"; }
  static finding holds(op_ref<nn::table> const& op) {
    if (!nn::table::interpolates(op)) return {};
    integers const points = constant_values(op, nn::table::entries);
    std::int64_t steepest = 0;
    for (std::size_t at = 1; at < points.size(); ++at)
      steepest = std::max(steepest, std::abs(points[at] - points[at - 1]));
    return require(steepest <= highest(element_type::i16), "two differ by {}", steepest);
  }
};

using support =
    list<supports<nn::gather_rows, can_gather>,
         supports<nn::conv, span_fits, extents_fit<3>, weight_sum_fits, bias_fits, sums_are_scaled>,
         supports<nn::depthwise, span_fits, taps_fit<convolution_limits>, extents_fit<3>, bias_fits, sums_are_scaled>,
         supports<nn::matmul, extents_fit<1>, weight_sum_fits, bias_fits, sums_are_scaled>,
         supports<nn::matrix_product, extents_fit<2>, matrix_fits, sums_are_scaled>,
         supports<nn::pool, taps_fit<pool_limits>, extents_fit<3>, average_fits>, supports<nn::resize, extents_fit<3>>,
         supports<nn::sum, extents_fit<1>>, supports<nn::reduce, summed_axes_fit>,
         supports<nn::rescale, zero_points_fit>, supports<nn::binary, has_a_divider>,
         supports<nn::bitwise, has_bit_operations>, supports<nn::table, slopes_fit>>;

}  // namespace npuc::ethosu
