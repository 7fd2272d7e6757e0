// Softmax over the last axis, in TFLite's integer arithmetic.
// An 8-bit input gives a result that spans its type, which has 8 or 16 bits. An i16 input gives 0..32767.
#pragma once

#include <npuc/ops/math/fixed_point.hpp>
#include <npuc/ops/math/interpolation.hpp>
#include <npuc/ops/output.hpp>

#include <bit>
#include <cmath>
#include <span>

namespace npuc::nn {

struct softmax {
  static constexpr std::string_view name = "nn.softmax";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  /// Takes an input's distance from its row's maximum to Q5 (8-bit), or to units of 10/65535 (i16).
  multiplier scale;
  NPUC_ATTRIBUTES(scale)

  /// The sum of a row's exponentials has this many integer bits, on an 8-bit input.
  static constexpr int sum_integer_bits = 12;

  /// The Q0 exponential of an 8-bit distance, which is at most 0.
  [[nodiscard]] std::int64_t exponential(std::int64_t distance) const {
    bool const fits_q5 = scale.shift > 31 || -distance <= (std::int64_t{31} << 26) >> (31 - scale.shift);
    return fits_q5 ? fixed::exp_of_negative(nn::scale(distance, scale), 5) : 0;
  }
  /// For an i16 input: exp on [-10, 0], and 1 / (1 + x) on [0, 1].
  static integers exponential_points() {
    return sample_for_interpolation([](float x) { return std::exp(x); }, -10, 0, 32768);
  }
  static integers reciprocal_points() {
    return sample_for_interpolation([](float x) { return 1 / (1 + x); }, 0, 1, 32768);
  }

  static void verify(op_ref<softmax> const& op) {
    tensor_type const from = op.type(input);
    element_type const to = op.result_type().element;
    expect_valid(op, {}, op->scale);
    op.expect(from.rank() > 0 && from.shape == op.result_type().shape, "input and result must have one shape");
    op.expect(to == element_type::i16 ? size_bytes(from.element) <= 2 : size_bytes(to) == 1 && from.element == to,
              "it takes 8 bits to 8 or 16, or i16 to i16");
  }

  static integers evaluate(op_ref<softmax> const& op, frame& in) {
    tensor_type const from = op.type(input);
    bool const wide = from.element == element_type::i16;
    integers const exponentials = wide ? exponential_points() : integers{};
    integers const reciprocals = wide ? reciprocal_points() : integers{};
    integers values = in[input];
    for (std::size_t start = 0; start < values.size(); start += from.depth()) {
      std::span<std::int64_t> const row(&values[start], from.depth());
      for (std::int64_t const top = std::ranges::max(row); std::int64_t& x : row) x -= top;
      if (wide)
        op->normalise16(row, exponentials, reciprocals);
      else
        op->normalise8(row, op.result_type().element);
    }
    return values;
  }

private:
  void normalise8(std::span<std::int64_t> row, element_type type) const {
    std::int64_t sum = 0;
    for (std::int64_t& x : row) sum += fixed::shift_right(x = exponential(x), sum_integer_bits);
    int const headroom = std::countl_zero(static_cast<std::uint32_t>(sum));
    std::int64_t const reciprocal = fixed::one_over_one_plus((sum << headroom) - (std::int64_t{1} << 31));
    int const bits = sum_integer_bits - headroom + 31 - 8 * size_bytes(type);
    for (std::int64_t& x : row)
      x = std::min(fixed::shift_right(fixed::multiply(x, reciprocal), bits) + lowest(type), highest(type));
  }

  void normalise16(std::span<std::int64_t> row, integers const& exponentials, integers const& reciprocals) const {
    auto const saturated = [](std::int64_t x) { return output_range{}.finish(x, element_type::i16); };
    std::int64_t sum = 0;
    for (std::int64_t& x : row) sum += x = interpolate(exponentials, saturated(nn::scale(x, scale) + 32767));
    int const headroom = std::countl_zero(static_cast<std::uint32_t>(sum));
    std::int64_t const fraction = nn::scale(sum << headroom, {1, 15, rounding::natural}) - 65536;
    std::int64_t const reciprocal = interpolate(reciprocals, saturated(fraction - 32768));
    for (std::int64_t& x : row) x = saturated(nn::scale(x * reciprocal, {1, 31 - headroom, rounding::natural}));
  }
};

}  // namespace npuc::nn
