// Reductions over any axes. The result has the input's rank, and size 1 on each axis that is reduced.
#pragma once

#include <npuc/ops/output.hpp>

#include <algorithm>

namespace npuc::nn {

enum class reduction : std::uint8_t { sum, max, min };
constexpr auto names_of(reduction /*tag*/) { return std::to_array<std::string_view>({"sum", "max", "min"}); }

/// `finish(scale(sum of (x - input_zero)))`; or the largest or least stored value, as it is.
struct reduce {
  static constexpr std::string_view name = "nn.reduce";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  reduction kind = reduction::sum;
  std::int32_t input_zero = 0;
  multiplier scale;
  output_range output;
  NPUC_ATTRIBUTES(kind, input_zero, scale, output)

  static void verify(op_ref<reduce> const& op) {
    tensor_type const from = op.type(input);
    tensor_type const to = op.result_type();
    expect_valid(op, op->output, op->scale);
    op.expect(std::ranges::equal(from.shape, to.shape, [](int a, int b) { return b == a || b == 1; }),
              "each axis of the result must be the input's, or have size 1");
    op.expect(op->kind == reduction::sum || (same_attributes(*op, reduce{op->kind}) && from.element == to.element),
              "only a sum scales, or changes the type");
  }
  static integers evaluate(op_ref<reduce> const& op, frame& in) {
    tensor_type const to = op.result_type();
    reduction const kind = op->kind;
    integers reduced(to.count(), kind == reduction::sum ? 0 : kind == reduction::max ? INT64_MIN : INT64_MAX);
    window const targets = broadcast(dense(to.shape), op.type(input).shape);
    for_each_index(targets, [&, next = in[input].begin()](std::int64_t at) mutable {
      std::int64_t const x = *next++ - op->input_zero;
      std::int64_t& y = reduced[at];
      y = kind == reduction::sum ? y + x : kind == reduction::max ? std::max(x, y) : std::min(x, y);
    });
    for (std::int64_t& y : reduced) y = op->output.finish(nn::scale(y, op->scale), to.element);
    return reduced;
  }
};

/// [A, N, B] to i32 [A, 1, B]: where along N the largest value first stands.
struct arg_max {
  static constexpr std::string_view name = "nn.arg_max";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};

  static void verify(op_ref<arg_max> const& op) {
    shape const from = op.type(input).shape;
    op.expect(from.size() == 3 && same_storage(op.result_type(), {element_type::i32, with_axis(from, 1, 1)}),
              "it takes [A, N, B] to i32 [A, 1, B]");
  }
  static integers evaluate(op_ref<arg_max> const& op, frame& in) {
    shape const from = op.type(input).shape;
    std::int64_t const inner = from[2];
    integers found(op.result_type().count());
    for (std::int64_t at = 0; std::int64_t& best : found) {
      std::int64_t const* const line = &in[input][at / inner * from[1] * inner + at % inner];
      for (std::int64_t index = 1; index < from[1]; ++index)
        if (line[index * inner] > line[best * inner]) best = index;
      ++at;
    }
    return found;
  }
};

/// The sizes of the axes before `first`, from there up to `end`, and after.
inline shape around_axes(shape const& sizes, int first, int end) {
  shape three{1, 1, 1};
  for (int axis = 0; int const size : sizes) {
    three[axis < first ? 0 : axis < end ? 1 : 2] *= size;
    ++axis;
  }
  return three;
}

}  // namespace npuc::nn
