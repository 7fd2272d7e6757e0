// The integer functions, against values worked out from their definitions and against the real functions.
#include <npuc/base/half.hpp>
#include <npuc/ops/math/fixed_point.hpp>
#include <npuc/ops/math/interpolation.hpp>
#include <npuc/ops/math/multiplier.hpp>
#include <npuc/ops/math/row_products.hpp>
#include <npuc/ops/math/sigmoid.hpp>

#include <doctest/doctest.h>

namespace npuc::nn {
namespace {

double real_sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// The largest distance between two functions on `low, low + step, ...`, up to `high`.
template <class F, class G> double distance(std::int64_t low, std::int64_t high, std::int64_t step, F integer, G real) {
  double worst = 0;
  for (std::int64_t x = low; x <= high; x += step)
    worst = std::max(worst, std::abs(static_cast<double>(integer(x)) - real(static_cast<double>(x))));
  return worst;
}

TEST_CASE("a factor becomes a 31-bit multiplier") {
  CHECK(multiplier_for(0.5) == multiplier{1 << 30, 31});
  CHECK(multiplier_for(3) == multiplier{3 << 29, 29});
  CHECK(multiplier_for(0.1) == multiplier{1717986918, 34});  // 0.8 * 2^31 = 1717986918.4
  CHECK(multiplier_for(1 - 1e-12) == multiplier{1 << 30, 30});
  CHECK(multiplier_for(std::ldexp(1, -32)) == multiplier{1 << 30, 62});
  CHECK(multiplier_for(std::ldexp(1, -33)).value == 0);
  CHECK(!multiplier_for(std::ldexp(1, 31)).is_valid());
  CHECK(narrowed({1717986918, 34}) == multiplier{26214, 18, rounding::natural});
  CHECK(narrowed({INT32_MAX, 31}).value == 32767);
}

TEST_CASE("rounding twice differs from rounding once") {
  multiplier const twice{1 << 30, 32};
  multiplier const once{1 << 30, 32, rounding::natural};
  CHECK(scale(5, once) == 1);    // 1.25
  CHECK(scale(5, twice) == 2);   // 2.5 to 3, then 1.5 to 2
  CHECK(scale(-6, once) == -1);  // -1.5, tie up
  CHECK(scale(-6, twice) == -2);
  CHECK(scale(-5, twice) == -1);  // -2.5 to -2, then -1

  for (int const value : {1 << 30, 1717986918, INT32_MAX})
    for (int bits = 0; bits < 6; ++bits)
      for (int x = -300; x <= 300; ++x) {
        double const high_half = std::floor(std::ldexp(static_cast<double>(x) * value, -31) + 0.5);
        REQUIRE(scale(x, {value, 31 + bits}) == std::llround(std::ldexp(high_half, -bits)));
      }
}

TEST_CASE("scaling is exact on both sides of 32 bits") {
  CHECK(scale(INT32_MAX, {INT32_MAX, 0}) == 4611686014132420609);  // (2^31 - 1)^2
  CHECK(scale(INT32_MAX, {INT32_MAX, 63}) == 0);                   // just under a half
  CHECK(scale(INT32_MIN, {INT32_MAX, 62}) == -1);
  CHECK(scale(wide_integer{1} << 40, {INT32_MAX, 63}) == 256);
}

TEST_CASE("sums of products are exact for the largest inputs and weights") {
  using enum element_type;
  constexpr int length = 1001;
  auto const sum = [](std::int64_t input, std::int32_t zero, std::int64_t weight) {
    return matrix_sums(integers(2 * length, input), {i16, {2, length}}, zero, integers(length, weight), {i64, {2, 1}});
  };
  CHECK(sum(-32768, 0, -255) == integers(2, 32768LL * 255 * length));
  CHECK(sum(-32768, 1, 255) == integers(2, -32769LL * 255 * length));
  CHECK(sum(32767, 0, 32767) == integers(2, 32767LL * 32767 * length));
}

TEST_CASE("fixed-point products and shifts round and saturate") {
  CHECK(fixed::multiply(1 << 30, 1 << 30) == 1 << 29);
  CHECK(fixed::multiply(INT32_MIN, INT32_MIN) == INT32_MAX);
  CHECK(fixed::multiply(3, 1 << 30) == 2);
  CHECK(fixed::multiply(-3, 1 << 30) == -1);
  CHECK(fixed::shift_right(6, 2) == 2);
  CHECK(fixed::shift_right(-6, 2) == -2);
  CHECK(fixed::shift_right(-5, 2) == -1);
  CHECK(fixed::shift_right(-5, 0) == -5);
}

TEST_CASE("fixed-point functions follow the real ones") {
  constexpr double one = 2147483648.0;
  constexpr std::int64_t step = 65521;
  constexpr double series_error = one / (120 * 32768.0) * 1.1;  // the first term left out: (1/8)^5 / 5!
  auto const exp_q5 = [](std::int64_t x) { return fixed::exp_of_negative(x, 5); };
  CHECK(distance(INT32_MIN, 0, step, exp_q5, [](double x) { return one * std::exp(32 * x / one); }) < series_error);
  CHECK(distance(0, INT32_MAX, step, fixed::one_over_one_plus, [](double x) { return one / (1 + x / one); }) < 16);
  CHECK(distance(-INT32_MAX, INT32_MAX, step, fixed::logistic,
                 [](double x) { return one * real_sigmoid(16 * x / one); }) < series_error);
  CHECK(distance(-INT32_MAX, INT32_MAX, step, fixed::tanh, [](double x) { return one * std::tanh(16 * x / one); }) <
        series_error);
}

TEST_CASE("the 16-bit curves follow the real ones, and never decrease") {
  constexpr std::int64_t far = 200000;
  auto const sigmoid = [](std::int64_t x) { return apply_curve(curve::sigmoid, x); };
  auto const tanh = [](std::int64_t x) { return apply_curve(curve::tanh, x); };
  CHECK(distance(-far, far, 1, sigmoid, [](double x) { return 32768 * real_sigmoid(x / 12288); }) < 1.5);
  CHECK(distance(-far, far, 1, tanh, [](double x) { return 32768 * std::tanh(x / 12288); }) < 2);
  CHECK((sigmoid(-far) == 1 && sigmoid(0) == 16384 && sigmoid(far) == 32767));
  CHECK((tanh(-far) == -32767 && tanh(0) == 0 && tanh(far) == 32767));
  std::int64_t x = -far;
  while (x < far && sigmoid(x) <= sigmoid(x + 1) && tanh(x) <= tanh(x + 1)) ++x;
  CHECK(x == far);
}

TEST_CASE("interpolation draws straight lines between points") {
  integers points(interpolation_points);
  points[257] = 3;
  points[512] = -256;
  CHECK(interpolate(points, 21) == 0);  // 0.49
  CHECK(interpolate(points, 22) == 1);  // 0.52
  CHECK(interpolate(points, 128) == 3);
  CHECK(interpolate(points, 192) == 2);  // 1.5, tie up
  CHECK(interpolate(points, 32767) == -254);

  integers const parabola = sample_for_interpolation([](float x) { return x * x / 2; }, -1, 1, 32768);
  CHECK(distance(
            -32768, 32767, 1, [&](std::int64_t x) { return interpolate(parabola, x); },
            [](double x) { return x * x / 65536; }) < 1.5);
}

TEST_CASE("half floats round to nearest, with ties to even") {
  CHECK(round_to_half(1) == 0x3C00);
  CHECK(round_to_half(-2) == 0xC000);
  CHECK(round_to_half(0.1F) == 0x2E66);
  CHECK(round_to_half(2049) == 0x6800);
  CHECK(round_to_half(2051) == 0x6802);
  CHECK(round_to_half(65504) == 0x7BFF);
  CHECK(round_to_half(65520) == 0x7C00);
  CHECK(round_to_half(0x1p-24F) == 1);
  CHECK(round_to_half(0x1p-25F) == 0);
  CHECK(round_to_half(0x3p-25F) == 2);
  int survivors = 0;
  for (int bits = 0; bits < 1 << 16; ++bits)
    if ((bits & 0x7FFF) > 0x7C00 ? std::isnan(widen_half(bits)) : round_to_half(widen_half(bits)) == bits) ++survivors;
  CHECK(survivors == 1 << 16);
}

}  // namespace
}  // namespace npuc::nn
