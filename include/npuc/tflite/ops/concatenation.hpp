// CONCATENATION and PACK.
#pragma once

#include <npuc/tflite/ops/rearrange.hpp>

namespace npuc::tfl {

struct joins_its_own_type {
  static std::string text() { return "there must be inputs, each of the result's type"; }
  static finding holds(node_ref op) {
    for (value const part : op.operands()) {
      if (!part) return {false, "one is missing"};
      if (element_type const found = op.type(part).element; found != op.result_type().element)
        return {false, fmt::format("one is {}", name_of(found))};
    }
    return require(op.data().arity > 0, "there are none");
  }
};

struct concatenation {
  static constexpr std::string_view name = "tfl.concatenation", builtin = "CONCATENATION";
  static constexpr bool variadic = true;
  static constexpr std::string_view parameters = "the inputs must differ only along the axis";
  int axis = 0;
  fused_function fused = fused_function::none;
  NPUC_ATTRIBUTES(axis, fused)

  static concatenation read(tflite::table options) { return {options.get<std::int32_t>(0), read_fused(options, 1)}; }

  static std::optional<shape> result_shape(op_ref<concatenation> const& op) {
    std::vector<value> const parts = op.operands();
    tensor_type const first = op.type(parts[0]);
    std::optional<int> const along = axis_within(op->axis, first.rank());
    if (!along) return std::nullopt;
    std::int64_t total = 0;
    for (value const part : parts) {
      shape const sizes = op.type(part).shape;
      if (sizes.size() != first.shape.size() || sizes != with_axis(first.shape, *along, sizes[*along]))
        return std::nullopt;
      total += sizes[*along];
    }
    return total <= INT32_MAX ? std::optional(with_axis(first.shape, *along, static_cast<int>(total))) : std::nullopt;
  }

  struct can_rescale {
    static std::string text() { return "what is rescaled or clamped must have 8 or 16 bits and one positive scale"; }
    static finding holds(op_ref<concatenation> const& op) {
      tensor_type const whole = op.result_type();
      bool computes = op->fused != fused_function::none;
      for (value const part : op.operands()) {
        if (!is_rescaled(op.type(part), whole)) continue;
        if (finding usable = has_usable_quantisation(op.type(part)); !usable.holds) return usable;
        computes = true;
      }
      if (computes && size_bytes(whole.element) > 2) return {false, fmt::format("it is {}", name_of(whole.element))};
      return computes ? has_usable_quantisation(whole) : finding{};
    }
  };

  using constraints =
      list<is_movable<the_result>, joins_its_own_type, gives_declared_shape<concatenation>, fuses_a_clamp, can_rescale>;
  using emits = list<nn::concat, nn::table, nn::rescale>;

  static value legalize(op_ref<concatenation> const& op, builder& b) {
    tensor_type const whole = op.result_type();
    std::vector<value> parts;
    for (value const part : op.operands())
      if (op.type(part).count() > 0)
        parts.push_back(is_rescaled(op.type(part), whole) ? rescale(b, part, whole) : part);
    value const joined = nn::join(b, std::move(parts), axis_within(op->axis, whole.rank()).value());
    if (op->fused == fused_function::none) return joined;
    nn::output_range clamp = output_of(whole, op->fused);
    clamp.zero = 0;
    return b.add(nn::rescale{.output = clamp}, {joined}, plain_result(op));
  }

private:
  /// The reference rescales u8 and copies i16. It refuses i8 in another quantisation, which is treated here as u8 is.
  static bool is_rescaled(tensor_type const& part, tensor_type const& whole) {
    return (whole.element == u8 || whole.element == i8) && part.quant && whole.quant &&
           (part.scale() != whole.scale() || part.zero_point() != whole.zero_point());
  }

  /// All in float32, as the reference does it.
  static value rescale(builder& b, value part, tensor_type const& whole) {
    tensor_type const from = b.type(part);
    float const scale = static_cast<float>(from.scale()) * (1 / static_cast<float>(whole.scale()));
    float const bias = static_cast<float>(-from.zero_point()) * scale;
    return nn::tabulate(b, part, whole.element, [&](std::int64_t x) {
      float const product = static_cast<float>(x) * scale;
      return static_cast<std::int64_t>(std::fmin(std::fmax(std::round(product + bias), -1e9F), 1e9F)) +
             whole.zero_point();
    });
  }
};

struct pack_op {
  static constexpr std::string_view name = "tfl.pack", builtin = "PACK";
  static constexpr bool variadic = true;
  static constexpr std::string_view parameters = "the inputs must have one shape, to which the axis can be added";
  int axis = 0;
  NPUC_ATTRIBUTES(axis)

  static pack_op read(tflite::table options) { return {options.get<std::int32_t>(1)}; }

  static std::optional<shape> result_shape(op_ref<pack_op> const& op) {
    std::vector<value> const parts = op.operands();
    shape sizes = op.type(parts[0]).shape;
    std::optional<int> const along = axis_within(op->axis, static_cast<int>(sizes.size()) + 1);
    if (!along || sizes.size() == max_rank ||
        std::ranges::any_of(parts, [&](value part) { return op.type(part).shape != sizes; }))
      return std::nullopt;
    sizes.insert(sizes.begin() + *along, static_cast<int>(parts.size()));
    return sizes;
  }

  using constraints = list<is_movable<the_result>, joins_its_own_type, gives_declared_shape<pack_op>>;
  using emits = list<nn::concat, nn::view>;

  static value legalize(op_ref<pack_op> const& op, builder& b) {
    tensor_type const whole = op.result_type();
    int const along = axis_within(op->axis, whole.rank()).value();
    std::vector<value> parts = op.operands();
    for (value& part : parts) part = nn::reshape(b, part, with_axis(whole.shape, along, 1));
    return nn::join(b, std::move(parts), along);
  }
};

}  // namespace npuc::tfl
