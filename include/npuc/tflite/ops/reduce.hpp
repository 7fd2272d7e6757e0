// MEAN, SUM, REDUCE_MAX, _MIN, _ALL and _ANY over any axes, and ARG_MAX and ARG_MIN over one.
// The result's declared shape says whether the axes are kept.
#pragma once

#include <npuc/tflite/ops/elements.hpp>
#include <npuc/tflite/ops/rearrange.hpp>

#include <bit>

namespace npuc::tfl {

struct reducing {
  static constexpr port input{0, "input"}, axes{1, "axes"};
  static constexpr std::array ports{input, axes};

  /// The input's shape with 1 for each axis that is named, if all exist.
  static std::optional<shape> reduced_shape(node_ref op) {
    shape sizes = op.type(input).shape;
    for (std::int64_t const entry : constant_values(op, axes)) {
      std::optional<int> const axis = axis_within(entry, static_cast<int>(sizes.size()));
      if (!axis && !sizes.empty()) return std::nullopt;
      if (axis) sizes[*axis] = 1;
    }
    return sizes;
  }

  struct leaves_the_result {
    static std::string text() { return "the axes must exist, and leave as many elements as the result has"; }
    static finding holds(node_ref op) {
      std::optional<shape> const sizes = reduced_shape(op);
      if (!sizes) return {false, "one does not exist"};
      return require(element_count(*sizes) == op.result_type().count(), "they leave {}", element_count(*sizes));
    }
  };
  using has_axes = list<is_constant_index<axes>, leaves_the_result>;

  static tensor_type core_result(node_ref op) { return op.result_type().with(reduced_shape(op).value()); }
  static std::int64_t terms(node_ref op) { return op.type(input).count() / op.result_type().count(); }
};

template <bool Averages> struct summing : reducing {
  static constexpr std::string_view name = Averages ? "tfl.mean" : "tfl.sum", builtin = Averages ? "MEAN" : "SUM";

  struct sum_fits {
    static std::string text() { return "a sum must have at most 2^24 terms, or 2^16 of i16"; }
    static finding holds(node_ref op) {
      return require(terms(op) <= 1 << (op.type(input).element == i16 ? 16 : 24), "it has {}", terms(op));
    }
  };

  using constraints = list<std::conditional_t<Averages, is_activation<input, i8, u8, i16>, is_number<input>>,
                           is_number_like<the_result, input>, has_axes, sum_fits>;
  using emits = list<nn::reduce, scaled_ops>;

  static value legalize(node_ref op, builder& b) {
    tensor_type const from = op.type(input);
    tensor_type const to = op.result_type();
    nn::reduce core;
    if (from.element != i32)
      core = {.input_zero = from.zero_point(),
              .scale = nn::multiplier_for(from.scale() / to.scale()),
              .output = output_of(to)};
    if (Averages) {
      // The reference divides the multiplier, with as many more bits as the quotient has room for.
      int const bits =
          std::min(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(terms(op)))) - 1, 62 - core.scale.shift);
      core.scale = {static_cast<std::int32_t>((std::int64_t{core.scale.value} << bits) / terms(op)),
                    core.scale.shift + bits};
    }
    return nn::reshape(b, add_scaled(b, core, farthest(from) * terms(op), {op[input]}, core_result(op)), to.shape);
  }
};

using mean = summing<true>;
using sum = summing<false>;

/// They compare the stored values.
template <nn::reduction Kind, element_type... Types> struct picking : reducing {
  using constraints = list<has_type<input, Types...>, has_type_of<the_result, input>, has_axes>;
  using emits = list<nn::reduce, nn::view>;

  static value legalize(node_ref op, builder& b) {
    return nn::reshape(b, b.add(nn::reduce{Kind}, {op[input]}, core_result(op)), op.result_type().shape);
  }
};

struct reduce_max : picking<nn::reduction::max, i8, u8, i16, i32> {
  static constexpr std::string_view name = "tfl.reduce_max", builtin = "REDUCE_MAX";
};
struct reduce_min : picking<nn::reduction::min, i8, u8, i16, i32> {
  static constexpr std::string_view name = "tfl.reduce_min", builtin = "REDUCE_MIN";
};
struct reduce_any : picking<nn::reduction::max, boolean> {
  static constexpr std::string_view name = "tfl.reduce_any", builtin = "REDUCE_ANY";
};
struct reduce_all : picking<nn::reduction::min, boolean> {
  static constexpr std::string_view name = "tfl.reduce_all", builtin = "REDUCE_ALL";
};

template <bool Largest> struct locating : reducing {
  static constexpr std::string_view name = Largest ? "tfl.arg_max" : "tfl.arg_min",
                                    builtin = Largest ? "ARG_MAX" : "ARG_MIN";

  struct has_one_axis {
    static std::string text() { return "there must be one axis"; }
    static finding holds(node_ref op) {
      std::int64_t const found = op.type(input).rank() == 0 ? 0 : op.type(axes).count();
      return require(found == 1, "there are {}", found);
    }
  };

  using constraints =
      list<has_type<input, i8, u8, i16, i32, boolean>, has_type<the_result, i32, i64>, has_axes, has_one_axis>;
  using emits = list<nn::arg_max, scaled_ops>;

  static value legalize(node_ref op, builder& b) {
    nn::formula const f(b);
    int const axis = axis_within(constant_values(op, axes)[0], op.type(input).rank()).value();
    shape const rows = nn::around_axes(op.type(input).shape, axis, axis + 1);
    value const x = nn::reshape(b, Largest ? op[input] : f.complement(op[input]), rows);
    value const found = b.add(nn::arg_max{}, {x}, {i32, with_axis(rows, 1, 1)});
    return nn::reshape(b, f.convert(found, op.result_type().element), op.result_type().shape);
  }
};

using arg_max = locating<true>;
using arg_min = locating<false>;

}  // namespace npuc::tfl
