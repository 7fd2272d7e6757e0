// Operators that gather many real numbers into each element of their result.
#pragma once

#include <npuc/ops/pool.hpp>
#include <npuc/real/elementwise.hpp>

#include <algorithm>
#include <cmath>

namespace npuc::real {

/// The largest number in each window, or their mean. Padding takes no part.
struct pool : computed<pool> {
  static constexpr std::string_view name = "real.pool";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  nn::pooling kind = nn::pooling::max;
  nn::sliding_axis y, x;
  NPUC_ATTRIBUTES(kind, y, x)

  static void verify(op_ref<pool> const& op) {
    expect_sliding(op, op.type(input), op->y, op->x);
    expect_shape(op, input, op.type(input).shape);
    expect_shape(op, the_result, with_axis(op.result_type().shape, 3, op.type(input).depth()));
  }
  static kernel prepare(op_ref<pool> const& op) {
    return [from = op.type(input).shape, to = op.result_type().shape, how = *op](auto in, auto out) {
      std::int64_t const depth = to[3];
      bool const averages = how.kind == nn::pooling::average;
      floats counts(out.size() / depth);
      std::ranges::fill(out, averages ? 0 : -infinity);
      for_each_tap(from, to, how.y, how.x, [&](auto pixel, auto /*tap*/, auto source) {
        ++counts[pixel];
        for (std::int64_t c = 0; c < depth; ++c) {
          float& pooled = out[pixel * depth + c];
          pooled = averages ? pooled + in[0][source * depth + c] : std::max(pooled, in[0][source * depth + c]);
        }
      });
      for (std::size_t at = 0; averages && at < out.size(); ++at) out[at] /= counts[at / depth];
    };
  }
};

enum class reduction : std::uint8_t { mean, sum, max, min };
constexpr auto names_of(reduction /*tag*/) { return std::to_array<std::string_view>({"mean", "sum", "max", "min"}); }

/// The result has the input's rank, and size 1 on each axis that is reduced.
struct reduce : computed<reduce> {
  static constexpr std::string_view name = "real.reduce";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  reduction kind = reduction::mean;
  NPUC_ATTRIBUTES(kind)

  static void verify(op_ref<reduce> const& op) {
    for (port const& at : {input, the_result}) expect_shape(op, at, op.type(at).shape);
    op.expect(std::ranges::equal(op.type(input).shape, op.result_type().shape,
                                 [](int from, int to) { return to == from || to == 1; }),
              "each axis of the result must be the input's, or have size 1");
  }
  static kernel prepare(op_ref<reduce> const& op) {
    using enum reduction;
    tensor_type const from = op.type(input);
    return [targets = broadcast(dense(op.result_type().shape), from.shape), count = from.count(),
            kind = op->kind](auto in, auto out) {
      std::ranges::fill(out, kind == max ? -infinity : kind == min ? infinity : 0);
      for_each_index(targets, [&, next = in[0]](std::int64_t at) mutable {
        float const x = *next++;
        out[at] = kind == max ? std::max(out[at], x) : kind == min ? std::min(out[at], x) : out[at] + x;
      });
      if (kind == mean)
        for (float& total : out) total /= static_cast<float>(count) / static_cast<float>(out.size());
    };
  }
};

/// Along the last axis.
struct softmax : computed<softmax> {
  static constexpr std::string_view name = "real.softmax";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  float beta = 1;
  NPUC_ATTRIBUTES(beta)

  static void verify(op_ref<softmax> const& op) {
    for (port const& at : {input, the_result}) expect_shape(op, at, op.result_type().shape);
  }
  static kernel prepare(op_ref<softmax> const& op) {
    return [depth = std::size_t(op.result_type().depth()), beta = op->beta](auto in, auto out) {
      for (std::size_t start = 0; start < out.size(); start += depth) {
        std::span const row(in[0] + start, depth);
        float const largest = std::ranges::max(row);
        float total = 0;
        for (std::size_t at = 0; at < depth; ++at) total += out[start + at] = std::exp((row[at] - largest) * beta);
        for (float& share : out.subspan(start, depth)) share /= total;
      }
    };
  }
};

}  // namespace npuc::real
