// RESCALE. Convolutions and products give bare sums, of 32 or 48 bits, and leave all else to the RESCALE behind them.
// No NPU stores 48 bits and few can scale 32 by channel, so the two become one core operator before placement.
#pragma once

#include <npuc/ops/logic.hpp>
#include <npuc/tosa/ops/layout.hpp>

#include <optional>
#include <vector>

namespace npuc::tosa {

/// What becomes of a sum.
struct output_stage {
  element_type element = i32;
  std::vector<nn::multiplier> scales = {{}};  // one, or one for each channel
  nn::output_range output;

  [[nodiscard]] bool is_uniform() const { return std::ranges::count(scales, scales[0]) == std::ssize(scales); }
  [[nodiscard]] nn::multiplier scale(std::size_t channel) const { return scales[scales.size() == 1 ? 0 : channel]; }

  /// Applies it to `x - zero`. It emits `rescale`, `depthwise`, `binary`, `view` and `concat`.
  value apply(builder& b, value x, int zero = 0) const {
    tensor_type const type = b.type(x);
    nn::formula const f(b);
    if (is_uniform()) return f.apply(nn::rescale{{}, zero, nn::in_lowest_terms(scales[0]), output}, x, element);
    int const depth = type.depth(), last = type.rank() - 1;
    if (size_bytes(type.element) <= 2) {
      int const width = last > 0 ? type.shape[last - 1] : 1;
      shape const image{1, static_cast<int>(type.count() / depth / width), width, depth};
      value const scaled = b.add(nn::depthwise{.sum = {zero, false, scales[0].round, output}},
                                 {nn::reshape(b, x, image), b.constant({i8, {1, 1, depth}}, integers(depth, 1)),
                                  b.constant({i64, {depth}}, integers(depth)), nn::scales_constant(b, scales)},
                                 {element, image});
      return nn::reshape(b, scaled, type.shape);
    }
    std::vector<value> parts;  // a product for each run of channels with one shift
    for (int first = 0, end = 0; first < depth; first = end) {
      integers factors;
      for (; end < depth && scales[end].shift == scales[first].shift; ++end) factors.push_back(scales[end].value);
      nn::binary const product{nn::arithmetic::mul, {zero}, {}, {1, scales[first].shift, scales[first].round}, output};
      parts.push_back(f.apply(product, nn::slice(b, x, last, first, end - first),
                              b.constant({type.element, {end - first}}, factors), element));
    }
    return nn::join(b, std::move(parts), last);
  }
};

using output_stage_ops = list<formula_ops, nn::depthwise, nn::concat>;

struct rescale {
  static constexpr std::string_view name = "tosa.rescale", builtin = "RESCALE";
  static constexpr port input{0, "input"}, multiplier = parameter(1, "multiplier"), shift = parameter(2, "shift");
  static constexpr port input_zero = parameter(3, "input zero point"), output_zero = parameter(4, "output zero point");
  static constexpr std::array ports{input, multiplier, shift, input_zero, output_zero};
  nn::rounding round = nn::rounding::natural;
  bool input_unsigned = false, output_unsigned = false;
  NPUC_ATTRIBUTES(round, input_unsigned, output_unsigned)

  /// INEXACT_ROUND allows the single rounding, and 16-bit multipliers have no other.
  static rescale read(table attributes) {
    constexpr std::uint32_t double_round = 3;
    bool const rounds_twice = attributes.get<bool>(0) && attributes.get<std::uint32_t>(1) == double_round;
    return {rounds_twice ? nn::rounding::twice : nn::rounding::natural, attributes.get<bool>(3),
            attributes.get<bool>(4)};
  }

  template <port const& Port, int Least, int Most> struct has_channels {
    static std::string text() {
      return fmt::format("the {} must be one number, or one for each channel, of {}..{}", Port.name, Least, Most);
    }
    static finding holds(node_ref op) {
      integers const numbers = constant_values(op, Port);
      if (numbers.size() != 1 && std::ssize(numbers) != op.type(input).depth())
        return {false, fmt::format("there are {} for {} channels", numbers.size(), op.type(input).depth())};
      auto const [least, most] = std::ranges::minmax(numbers);
      return require(least >= Least && most <= Most, "one is {}", least < Least ? least : most);
    }
  };
  template <port const& Zero, port const& Of> struct has_zero_point {
    static std::string text() {
      return fmt::format("the {} must have 8 bits for 8-bit data, and else be 0, or 32768 for unsigned i16", Zero.name);
    }
    static finding holds(op_ref<rescale> const& op) {
      std::int64_t const zero = zero_point(op, Zero, Of);
      element_type const type = op.type(Of).element;
      bool const fits = type == i8 ? zero >= INT8_MIN && zero <= (is_unsigned(op, Of) ? UINT8_MAX : INT8_MAX)
                                   : zero == 0 || (zero == 32768 && is_unsigned(op, Of));
      return require(fits, "it is {}", zero);
    }
  };
  struct is_narrow_if_unsigned {
    static std::string text() { return "an unsigned input or result must have 8 or 16 bits"; }
    static finding holds(op_ref<rescale> const& op) {
      for (port const& at : {input, the_result})
        if (is_unsigned(op, at) && size_bytes(op.type(at).element) > 2)
          return {false, fmt::format("the {} is {}", at.name, name_of(op.type(at).element))};
      return {};
    }
  };

  using constraints = list<has_type<input, i8, i16, i32, i64>, is_number<the_result>, result_has_shape_of<input>,
                           has_channels<multiplier, 0, INT32_MAX>, has_channels<shift, 2, 62>, is_narrow_if_unsigned,
                           is_scalar<input_zero>, is_scalar<output_zero>, has_zero_point<input_zero, input>,
                           has_zero_point<output_zero, the_result>>;
  using emits = output_stage_ops;

  static output_stage stage_of(op_ref<rescale> const& op) {
    integers const values = constant_values(op, multiplier), shifts = constant_values(op, shift);
    output_stage stage{op.result_type().element, {}, {static_cast<int>(zero_point(op, output_zero, the_result))}};
    for (std::size_t at = 0; at < std::max(values.size(), shifts.size()); ++at)
      stage.scales.push_back(
          {static_cast<int>(values[at % values.size()]), static_cast<int>(shifts[at % shifts.size()]), op->round});
    return stage;
  }

  /// Unsigned values lie in tensors of signed types, as their bits.
  static value legalize(op_ref<rescale> const& op, builder& b) {
    nn::formula const f(b);
    value x = op[input];
    if (op->input_unsigned) {
      value const wide = f.convert(x);
      x = op.type(x).element == i8 ? nn::cast(b, x, u8) : f.sub(wide, f.mul(f.floor_shift(wide, 31), f(1 << 16)));
    }
    output_stage stage = stage_of(op);
    if (op->output_unsigned && std::exchange(stage.element, u8) == i16) {
      stage.element = i32;
      stage.output = {stage.output.zero, 0, UINT16_MAX};
    }
    return nn::cast(b, stage.apply(b, x, static_cast<int>(zero_point(op, input_zero, input))),
                    op.result_type().element);
  }

private:
  static bool is_unsigned(op_ref<rescale> const& op, port const& side) {
    return side.slot == input.slot ? op->input_unsigned : op->output_unsigned;
  }
  static std::int64_t zero_point(op_ref<rescale> const& op, port const& zero, port const& side) {
    std::int64_t const stored = constant_values(op, zero)[0];
    return is_unsigned(op, side) ? stored & (op.type(side).element == i8 ? UINT8_MAX : UINT16_MAX) : stored;
  }
};

/// For an operator that declares `static value accumulate(op_ref, builder&, output_stage const&)`.
template <class Op> struct accumulating {
  static value legalize(op_ref<Op> const& op, builder& b) { return Op::accumulate(op, b, {op.result_type().element}); }
};

template <class Op> bool keeps_constraints(op_ref<Op> const& op) {
  bool keeps = true;
  for_each_type<flatten<typename Op::constraints>>(
      [&]<class Constraint> { keeps = keeps && describe_constraint<Op, Constraint>().holds(op, {}).holds; });
  return keeps;
}

/// `rescale(op(...))`  =>  the core form of `op`, with that output stage. Reshapes may lie between the two.
template <class Op> struct finish_sums {
  static constexpr std::string_view name = "finish-sums";
  using root = rescale;
  using emits = list<typename Op::emits, nn::view>;

  static std::optional<op_ref<Op>> match(op_ref<root> const& op) {
    value sums = op[root::input];
    bool is_private = op.is_only_use(sums);
    while (op.producer<reshape>(sums)) {
      sums = op.graph().operand(sums.node, 0);
      is_private = is_private && op.is_only_use(sums);
    }
    auto const host = op.producer<Op>(sums);
    if (!host || op->output_unsigned || size_bytes(op.type(sums).element) < 4) return std::nullopt;
    // The importer has checked a file's operators, but nothing has yet checked those of a graph.
    if (!keeps_constraints(op) || !keeps_constraints(*host) || op.type(sums).count() != op.result_type().count())
      return std::nullopt;
    bool const keeps_channels = op.type(sums).depth() == op.result_type().depth() || root::stage_of(op).is_uniform();
    return keeps_channels && (is_private || op.type(sums).element == i64) ? host : std::nullopt;
  }
  static value rewrite(op_ref<root> const& op, op_ref<Op> const& host, builder& b) {
    output_stage stage = root::stage_of(op);
    if (stage.is_uniform()) stage.scales.resize(1);
    b.set_origin(host.origin());
    return nn::reshape(b, Op::accumulate(host, b, stage), op.result_type().shape);
  }
};

/// The demand on the sums of an input of 8 or 16 bits.
template <port const& Input> struct sums_suit {
  static std::string text() { return fmt::format("the result must be i32 if the {} is i8, and else i48", Input.name); }
  static finding holds(node_ref op) {
    element_type const found = op.result_type().element;
    return require(found == (op.type(Input).element == i8 ? i32 : i64), "it is {}",
                   found == i64 ? "i48" : name_of(found));
  }
};

}  // namespace npuc::tosa
