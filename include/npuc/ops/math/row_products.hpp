// The sums of products that the reference evaluator spends nearly all its time on.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/ir/integers.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <type_traits>
#include <vector>

namespace npuc::nn {

/// Multiplies one row of inputs after another by each row of weights. Both are copied to `Narrow`, which must hold
/// them, and padded to whole vectors.
template <class Narrow> class row_products {
public:
  row_products(integers const& weights, std::int64_t length, std::int32_t input_zero)
      : zero_(input_zero), vectors_(ceil_div(length, lanes)), row_(vectors_ * lanes) {
    for (std::int64_t first = 0; first < std::ssize(weights); first += length) {
      weights_.insert(weights_.end(), weights.begin() + first, weights.begin() + first + length);
      weights_.resize(round_up(weights_.size(), lanes));
    }
  }

  /// Fills a part of the row. The rest counts as zero.
  void put(std::int64_t position, std::int64_t const* inputs, std::int64_t count) {
    std::transform(inputs, inputs + count, row_.begin() + position,
                   [&](std::int64_t x) { return static_cast<Narrow>(x - zero_); });
  }

  /// Adds to one sum for each row of weights, and empties the row.
  void add_to(std::int64_t* sums) {
    for (std::size_t first = 0; first < weights_.size(); first += row_.size(), ++sums)
      for (std::size_t at = 0; at < vectors_; at += block)
        *sums += dot(&row_[at * lanes], &weights_[first + at * lanes], std::min(block, vectors_ - at));
    std::ranges::fill(row_, 0);
  }

private:
  static constexpr std::size_t lanes = 8, block = 32;  // vectors: 256 products of 16 and 9 bits fit 32
  using partial_sum = std::conditional_t<sizeof(Narrow) == 2, std::int32_t, std::int64_t>;

  static partial_sum dot(Narrow const* a, Narrow const* b, std::size_t vectors) {
    partial_sum sum = 0;
    for (std::size_t at = 0; at < vectors * lanes; ++at) sum += partial_sum{a[at]} * b[at];
    return sum;
  }

  std::int32_t zero_;
  std::size_t vectors_;  // in a row. At -O2, g++ vectorises only a loop whose count it can see is a multiple
  std::vector<Narrow> row_, weights_;
};

/// Calls `f` with the quickest `row_products` that is exact for these weights, and inputs of this type.
void with_row_products(integers const& weights, std::int64_t length, element_type input, std::int32_t input_zero,
                       auto f) {
  if (lowest(input) - input_zero >= INT16_MIN && highest(input) - input_zero <= INT16_MAX &&
      std::ranges::all_of(weights, [](std::int64_t weight) { return std::abs(weight) <= UINT8_MAX; }))
    f(row_products<std::int16_t>(weights, length, input_zero));
  else
    f(row_products<std::int64_t>(weights, length, input_zero));
}

/// [M, K] by [N, K] to [M, N], which is `result`.
inline integers matrix_sums(integers const& inputs, tensor_type const& type, std::int32_t input_zero,
                            integers const& weights, tensor_type const& result) {
  integers sums(result.count());
  std::int64_t const length = type.depth(), outputs = result.depth();
  if (std::ssize(sums) == outputs) {  // one row does not repay a copy of the weights
    integers row = inputs;
    for (std::int64_t& x : row) x -= input_zero;
    for (std::int64_t o = 0; o < outputs; ++o)
      sums[o] = std::inner_product(row.begin(), row.end(), weights.begin() + o * length, std::int64_t{0});
    return sums;
  }
  with_row_products(weights, length, type.element, input_zero, [&](auto products) {
    for (std::int64_t row = 0; row * outputs < std::ssize(sums); ++row) {
      products.put(0, inputs.data() + row * length, length);
      products.add_to(sums.data() + row * outputs);
    }
  });
  return sums;
}

}  // namespace npuc::nn
