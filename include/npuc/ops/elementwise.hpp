// Operators on single elements. Operands have the result's shape: broadcasting is a view.
#pragma once

#include <npuc/ops/math/interpolation.hpp>
#include <npuc/ops/math/sigmoid.hpp>
#include <npuc/ops/output.hpp>

#include <bit>
#include <cstdint>
#include <numeric>

namespace npuc::nn {

namespace detail {

struct unary_ports {
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};

  static bool is_elementwise(node_ref /*op*/) { return true; }
};

inline void expect_same_shape(node_ref op, port const& operand) {
  op.expect(op.type(operand).shape == op.result_type().shape, "operands must have the result's shape");
}

template <class F> integers map_elements(integers values, F&& f) {
  for (std::int64_t& x : values) x = f(x);
  return values;
}

}  // namespace detail

enum class arithmetic : std::uint8_t { add, sub, mul, min, max, shift_left, shift_right, div };
constexpr auto names_of(arithmetic /*tag*/) {
  return std::to_array<std::string_view>({"add", "sub", "mul", "min", "max", "shift_left", "shift_right", "div"});
}

/// An operand enters as `scale((x - zero) << lift)`.
struct operand_scaling {
  std::int32_t zero = 0;
  int lift = 0;
  multiplier scale;
  NPUC_ATTRIBUTES(zero, lift, scale)

  [[nodiscard]] bool scales() const { return lift != 0 || !scale.is_one(); }
  /// The factor, if it is an integer, so that nothing is rounded.
  [[nodiscard]] std::optional<std::int64_t> whole_factor() const {
    std::int64_t const lifted = std::int64_t{scale.value} << lift;
    return lifted >> scale.shift << scale.shift == lifted ? std::optional(lifted >> scale.shift) : std::nullopt;
  }
  [[nodiscard]] std::int64_t enter(std::int64_t x) const { return nn::scale(wide_integer{x - zero} << lift, scale); }
};

/// `finish(scale(a op b))`. A shift to the right rounds to nearest, with ties up; a division towards zero.
struct binary {
  static constexpr std::string_view name = "nn.binary";
  static constexpr port lhs{0, "lhs"}, rhs{1, "rhs"};
  static constexpr std::array ports{lhs, rhs};
  arithmetic kind = arithmetic::add;
  operand_scaling a, b;
  multiplier scale;
  output_range output;
  NPUC_ATTRIBUTES(kind, a, b, scale, output)

  static bool is_elementwise(node_ref /*op*/) { return true; }

  static void verify(op_ref<binary> const& op) {
    detail::expect_same_shape(op, lhs);
    op.expect(same_storage(op.type(lhs), op.type(rhs)), "both operands must have one type");
    for (multiplier const& by : {op->a.scale, op->b.scale, op->scale}) expect_valid(op, op->output, by);
    op.expect(std::min(op->a.lift, op->b.lift) >= 0 && std::max(op->a.lift, op->b.lift) < 31, "a lift must be 0..30");
    bool const adds = op->kind == arithmetic::add || op->kind == arithmetic::sub;
    op.expect(adds || (!op->a.scales() && !op->b.scales()), "only add and sub scale their operands");
    op.expect(adds || op->kind == arithmetic::mul || op->scale.is_one(), "only add, sub and mul scale their result");
  }

  static wide_integer combine(arithmetic kind, wide_integer x, wide_integer y) {
    int const bits = static_cast<int>(std::clamp<wide_integer>(y, 0, 63));
    switch (kind) {
    case arithmetic::add: return x + y;
    case arithmetic::sub: return x - y;
    case arithmetic::mul: return x * y;
    case arithmetic::min: return std::min(x, y);
    case arithmetic::max: return std::max(x, y);
    case arithmetic::shift_left: return x << bits;
    case arithmetic::shift_right: return nn::scale(x, {1, bits, rounding::natural});
    case arithmetic::div: return y != 0 ? x / y : 0;
    }
    report_bug("unknown arithmetic");
  }
  static integers evaluate(op_ref<binary> const& op, frame& in) {
    element_type const type = op.result_type().element;
    return detail::map_elements(in[lhs], [&, y = in[rhs].begin()](std::int64_t x) mutable {
      return op->output.finish(nn::scale(combine(op->kind, op->a.enter(x), op->b.enter(*y++)), op->scale), type);
    });
  }
};

/// `finish(scale(x - input_zero))`: also a clamp, and a change of type.
struct rescale : detail::unary_ports {
  static constexpr std::string_view name = "nn.rescale";
  std::int32_t input_zero = 0;
  multiplier scale;
  output_range output;
  NPUC_ATTRIBUTES(input_zero, scale, output)

  [[nodiscard]] bool only_clamps() const { return scale.is_one() && input_zero == output.zero; }

  static void verify(op_ref<rescale> const& op) {
    detail::expect_same_shape(op, input);
    expect_valid(op, op->output, op->scale);
  }
  static integers evaluate(op_ref<rescale> const& op, frame& in) {
    return detail::map_elements(in[input], [&, type = op.result_type().element](std::int64_t x) {
      return op->output.finish(nn::scale(x - op->input_zero, op->scale), type);
    });
  }
};

/// The number of leading zero bits of an i32.
struct leading_zeros : detail::unary_ports {
  static constexpr std::string_view name = "nn.leading_zeros";

  static void verify(op_ref<leading_zeros> const& op) {
    op.expect(op.type(input).element == element_type::i32 && same_storage(op.type(input), op.result_type()),
              "input and result must be i32, of one shape");
  }
  static integers evaluate(op_ref<leading_zeros> const& /*op*/, frame& in) {
    return detail::map_elements(in[input],
                                [](std::int64_t x) { return std::countl_zero(static_cast<std::uint32_t>(x)); });
  }
};

/// Any function of 8 or 16 bits, with an entry for each input from the lowest up; or of an i16, with 513 points.
/// Points of i16 can also give an i32, which keeps the fraction.
struct table {
  static constexpr std::string_view name = "nn.table";
  static constexpr port input{0, "input"};
  static constexpr port entries{.slot = 1, .name = "entries", .parameter = true};
  static constexpr std::array ports{input, entries};

  static bool is_elementwise(node_ref /*op*/) { return true; }

  static bool interpolates(node_ref op) {
    return op.type(input).element == element_type::i16 && op.type(entries).count() == interpolation_points;
  }

  static bool keeps_fraction(node_ref op) {
    return interpolates(op) && op.type(entries).element == element_type::i16 &&
           op.result_type().element == element_type::i32;
  }
  static void verify(op_ref<table> const& op) {
    detail::expect_same_shape(op, input);
    element_type const from = op.type(input).element;
    op.expect(size_bytes(from) <= 2, "the input must have 8 or 16 bits");
    int const count = interpolates(op) ? interpolation_points : 1 << (8 * size_bytes(from));
    op.expect(keeps_fraction(op) || same_storage(op.type(entries), op.result_type().with(shape{count})),
              "there must be an entry of the result's type for each input, or 513 for i16");
  }
  static integers evaluate(op_ref<table> const& op, frame& in) {
    if (keeps_fraction(op))
      return detail::map_elements(in[input], [&](std::int64_t x) { return interpolate_unrounded(in[entries], x); });
    return detail::map_elements(
        in[input], [&, is_sparse = interpolates(op), first = lowest(op.type(input).element)](std::int64_t x) {
          return is_sparse ? interpolate(in[entries], x) : in[entries][x - first];
        });
  }
};

/// Sigmoid or tanh, to i16 from i16 or from an i32 that needs no scale. They stay whole so that a target may use a unit
/// of its own.
struct squash : detail::unary_ports {
  static constexpr std::string_view name = "nn.squash";
  curve function = curve::sigmoid;
  multiplier scale;  // brings the input to units of 1/12288
  NPUC_ATTRIBUTES(function, scale)

  static void verify(op_ref<squash> const& op) {
    expect_valid(op, {}, op->scale);
    element_type const from = op.type(input).element;
    op.expect(from == element_type::i16 || (from == element_type::i32 && op->scale.is_one()),
              "the input must be i16, or i32 with no scale");
    op.expect(same_storage(op.type(input).with(element_type::i16), op.result_type()),
              "the result must be i16, of the input's shape");
  }
  static integers evaluate(op_ref<squash> const& op, frame& in) {
    return detail::map_elements(in[input],
                                [&](std::int64_t x) { return apply_curve(op->function, nn::scale(x, op->scale)); });
  }
};

/// What brings an i16 in units of 2^exponent to the units of `squash`.
inline multiplier squash_scale_for_power(int exponent) {
  int const shift = exponent + 12;
  return {3 << std::max(shift, 0), std::max(-shift, 0), rounding::natural};
}

/// All the values of a type of 8 or 16 bits, from the lowest up.
inline integers every_value(element_type type) {
  integers values(highest(type) - lowest(type) + 1);
  std::iota(values.begin(), values.end(), lowest(type));
  return values;
}

inline value look_up(builder& b, value input, element_type result, integers const& entries) {
  return b.add(table{}, {input, b.constant({result, {static_cast<int>(entries.size())}}, entries)},
               b.type(input).with(result));
}

/// Adds a table of `f` over every input. `f` takes and gives stored values; its results are saturated.
template <class F> value tabulate(builder& b, value input, element_type result, F&& f) {
  auto const entry = [&](std::int64_t x) { return output_range{}.finish(f(x), result); };
  return look_up(b, input, result, detail::map_elements(every_value(b.type(input).element), entry));
}

}  // namespace npuc::nn
