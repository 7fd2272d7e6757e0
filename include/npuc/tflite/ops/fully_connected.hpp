// FULLY_CONNECTED.
#pragma once

#include <npuc/tflite/ops/weights.hpp>

#include <cmath>
#include <optional>
#include <ranges>

namespace npuc::tfl {

/// The reference for u8 rounds `sum * factor` once, in double precision. Both that and an integer multiplier are
/// rising step functions of the sum, so they are equal if each step of the result comes at the same sum.
inline std::optional<nn::multiplier> multiplier_that_rounds_as(double factor, nn::output_range const& output) {
  auto const reference = [&](std::int64_t sum) { return std::round(static_cast<double>(sum) * factor); };
  auto const agrees = [&](nn::multiplier const& by) {
    for (std::int64_t stored = output.finish(INT32_MIN, u8); stored++ < output.finish(INT32_MAX, u8);) {
      std::int64_t const step = stored - output.zero;
      auto const sums = std::views::iota(std::int64_t{INT32_MIN}, std::int64_t{INT32_MAX});
      auto const below = [&](std::int64_t sum) { return reference(sum) < static_cast<double>(step); };
      std::int64_t const least =
          INT32_MIN + static_cast<std::int64_t>(std::ranges::partition_point(sums, below) - sums.begin());
      if ((least < INT32_MAX && nn::scale(least, by) < step) || (least > INT32_MIN && nn::scale(least - 1, by) >= step))
        return false;
    }
    return true;
  };
  nn::multiplier const nearest = nn::multiplier_for(factor);
  for (std::int64_t const nudge : {0, 1, -1}) {
    auto const value = static_cast<std::int32_t>(std::min<std::int64_t>(nearest.value + nudge, INT32_MAX));
    if (nn::multiplier const by{value, nearest.shift, nn::rounding::natural}; by.is_valid() && agrees(by)) return by;
  }
  return std::nullopt;
}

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

  struct has_one_scale_at_run_time {
    static std::string text() { return "weights that are computed at run time must have one scale"; }
    static finding holds(node_ref op) {
      std::size_t const scales = op.type(weights).quant->scales.size();
      return require(scales == 1 || op.producer<constant>(weights), "they have {}", scales);
    }
  };
  struct rounds_as_an_integer_multiplier {
    static std::string text() { return "for u8, some 31-bit multiplier must round every sum as the reference does"; }
    static finding holds(op_ref<fully_connected> const& op) {
      return require(op.type(input).element != u8 || multiplier_for_u8(op), "none does at these scales");
    }
  };

  using constraints =
      list<weighted_constraints<weighted_ports, 2>, i8_weights_are_symmetric<weighted_ports, true>, has_plain_weights,
           has_matching_rows, has_one_scale_at_run_time, rounds_as_an_integer_multiplier>;
  using emits = list<nn::matmul, nn::matrix_product, nn::view>;

  static value legalize(op_ref<fully_connected> const& op, builder& b) {
    product of = product_of(op, op->fused, op->narrow_bias);
    if (of.input_type.element == u8) of.scale = multiplier_for_u8(op);
    shape const to = of.result.shape;
    bool const is_known = op.producer<constant>(weights).has_value();
    if (!is_known) of.result.shape = {static_cast<int>(element_count(to) / to.back()), to.back()};
    of.input = nn::reshape(b, of.input, with_axis(of.result.shape, of.result.rank() - 1, of.weight_shape[1]));
    return is_known ? add_product(op, b, nn::matmul{}, of)
                    : nn::reshape(b, add_matrix_product(op, b, of, of.weights), to);
  }

private:
  static std::optional<nn::multiplier> multiplier_for_u8(op_ref<fully_connected> const& op) {
    return multiplier_that_rounds_as(op.type(input).scale() * op.type(weights).scale() / op.result_type().scale(),
                                     output_of(op.result_type(), op->fused));
  }
};

}  // namespace npuc::tfl
