// The operators that only rearrange. Each is views and concatenations.
#pragma once

#include <npuc/ops/pad.hpp>
#include <npuc/tosa/ops/common.hpp>

#include <ranges>

namespace npuc::tosa {

/// The demand on a parameter with `Each` numbers for each axis of the input.
template <port const& Port, int Each, int Least> struct has_numbers_for_axes {
  static std::string text() {
    return fmt::format("the {} must have {} for each axis of the input, of {} or more", Port.name,
                       Each == 1 ? "a number" : "two numbers", Least);
  }
  static finding holds(node_ref op) {
    std::int64_t const count = op.type(Port).count();
    if (count != Each * op.type(one_input::input).rank()) return {false, fmt::format("it has {} numbers", count)};
    integers const found = constant_values(op, Port);
    return require(std::ranges::all_of(found, [](std::int64_t x) { return x >= Least && x <= INT32_MAX; }),
                   "it is [{}]", fmt::join(found, ", "));
  }
};

using moves_elements =
    list<has_type<one_input::input, i8, i16, i32, i64, boolean>, has_type_of<the_result, one_input::input>>;

struct identity : one_input {
  static constexpr std::string_view name = "tosa.identity", builtin = "IDENTITY";
  using constraints = list<moves_elements, result_has_shape_of<input>>;
  using emits = list<>;

  static value legalize(node_ref op, builder& /*b*/) { return op[input]; }
};

struct reshape {
  static constexpr std::string_view name = "tosa.reshape", builtin = "RESHAPE";
  static constexpr port input{0, "input"}, sizes = parameter(1, "shape");
  static constexpr std::array ports{input, sizes};

  struct keeps_count {
    static std::string text() { return "the result must have as many elements as the input"; }
    static finding holds(node_ref op) {
      return require(op.result_type().count() == op.type(input).count(), "it has {}, not {}", op.result_type().count(),
                     op.type(input).count());
    }
  };
  struct shape_is_results {
    static std::string text() { return "the shape must be the result's, in which one size may be -1"; }
    static finding holds(node_ref op) {
      integers const found = constant_values(op, sizes);
      auto const agrees = [](std::int64_t given, int size) { return given == size || given == -1; };
      return require(std::ranges::equal(found, op.result_type().shape, agrees), "it is [{}]",
                     fmt::join(found | std::views::take(max_rank), ", "));
    }
  };

  using constraints = list<moves_elements, keeps_count, shape_is_results>;
  using emits = list<nn::view>;

  static value legalize(node_ref op, builder& b) { return nn::reshape(b, op[input], op.result_type().shape); }
};

struct reverse_op : along_axis<reverse_op> {
  static constexpr std::string_view name = "tosa.reverse", builtin = "REVERSE";
  using constraints = list<moves_elements, result_has_shape_of<input>, has_axis>;
  using emits = list<nn::view>;

  static value legalize(op_ref<reverse_op> const& op, builder& b) {
    return nn::pick(b, op[input], reverse(nn::whole(b, op[input]), op->axis));
  }
};

struct slice_op {
  static constexpr std::string_view name = "tosa.slice", builtin = "SLICE";
  static constexpr port input{0, "input"}, start = parameter(1, "start"), size = parameter(2, "size");
  static constexpr std::array ports{input, start, size};

  struct stays_inside {
    static std::string text() { return "the start and the size must stay within the input"; }
    static finding holds(node_ref op) {
      integers const starts = constant_values(op, start), sizes = constant_values(op, size);
      for (std::size_t axis = 0; int const inputs : op.type(input).shape) {
        if (starts[axis] + sizes[axis] > inputs)
          return {false, fmt::format("on axis {} they reach {}, of {}", axis, starts[axis] + sizes[axis], inputs)};
        ++axis;
      }
      return {};
    }
  };

  static integers result_shape(node_ref op) { return constant_values(op, size); }

  using constraints = list<moves_elements, has_numbers_for_axes<start, 1, 0>, has_numbers_for_axes<size, 1, 1>,
                           stays_inside, has_expected_shape>;
  using emits = list<nn::view>;

  static value legalize(node_ref op, builder& b) {
    window picks = nn::whole(b, op[input]);
    for (int axis = 0; std::int64_t const first : constant_values(op, start)) {
      picks = slice(picks, axis, static_cast<int>(first), op.result_type().shape[axis]);
      ++axis;
    }
    return nn::pick(b, op[input], picks);
  }
};

struct transpose_op : one_input {
  static constexpr std::string_view name = "tosa.transpose", builtin = "TRANSPOSE";
  per_axis<int> order;
  NPUC_ATTRIBUTES(order)

  static transpose_op read(table attributes) { return {{}, read_numbers(attributes, 0)}; }

  struct permutes_axes {
    static std::string text() { return "perms must name each axis of the input once"; }
    static finding holds(op_ref<transpose_op> const& op) {
      return require(std::ranges::is_permutation(op->order, std::views::iota(0, op.type(input).rank())), "it is [{}]",
                     fmt::join(op->order, ", "));
    }
  };

  [[nodiscard]] integers result_shape(node_ref op) const {
    return sizes_of({.shape = shape_of(transpose(dense(op.type(input).shape), order))});
  }

  using constraints = list<moves_elements, permutes_axes, has_expected_shape>;
  using emits = list<nn::view>;

  static value legalize(op_ref<transpose_op> const& op, builder& b) { return nn::transpose(b, op[input], op->order); }
};

struct tile {
  static constexpr std::string_view name = "tosa.tile", builtin = "TILE";
  static constexpr port input{0, "input"}, multiples = parameter(1, "list of multiples");
  static constexpr std::array ports{input, multiples};

  static integers result_shape(node_ref op) {
    integers sizes = sizes_of(op.type(input));
    std::ranges::transform(sizes, constant_values(op, multiples), sizes.begin(), std::multiplies{});
    return sizes;
  }

  using constraints = list<moves_elements, has_numbers_for_axes<multiples, 1, 1>, has_expected_shape>;
  using emits = list<nn::view>;

  static value legalize(node_ref op, builder& b) { return nn::tile(b, op[input], op.result_type().shape); }
};

struct pad {
  static constexpr std::string_view name = "tosa.pad", builtin = "PAD";
  static constexpr port input{0, "input"}, padding = parameter(1, "padding"), fill = parameter(2, "pad value");
  static constexpr std::array ports{input, padding, fill};

  static integers result_shape(node_ref op) {
    integers sizes = sizes_of(op.type(input));
    for (std::size_t end = 0; std::int64_t const added : constant_values(op, padding)) sizes[end++ / 2] += added;
    return sizes;
  }

  using constraints = list<moves_elements, has_numbers_for_axes<padding, 2, 0>, has_type_of<fill, input>,
                           is_scalar<fill>, has_expected_shape>;
  using emits = list<nn::view, nn::concat>;

  static value legalize(node_ref op, builder& b) {
    integers const ends = constant_values(op, padding);
    per_axis<nn::margin> margins;
    for (std::size_t at = 0; at < ends.size(); at += 2)
      margins.push_back({static_cast<int>(ends[at]), static_cast<int>(ends[at + 1])});
    return nn::pad(b, op[input], margins, constant_values(op, fill)[0]);
  }
};

struct concat {
  static constexpr std::string_view name = "tosa.concat", builtin = "CONCAT";
  static constexpr bool variadic = true;
  int axis = 0;
  NPUC_ATTRIBUTES(axis)

  static concat read(table attributes) { return {attributes.get<std::int32_t>(0)}; }

  struct has_inputs {
    static std::string text() { return "there must be an input"; }
    static finding holds(node_ref op) { return require(op.data().arity > 0, "there is none"); }
  };
  struct inputs_match {
    static std::string text() {
      return "each input must have the result's type and shape, but for its size on the axis";
    }
    static finding holds(op_ref<concat> const& op) {
      tensor_type const whole = op.result_type();
      for (int slot = 0; value const part : op.operands()) {
        tensor_type const type = op.type(part);
        if (type.rank() != whole.rank() ||
            !same_storage(type, whole.with(with_axis(whole.shape, op->axis, type.shape[op->axis]))))
          return {false,
                  fmt::format("input {} is {} of [{}]", slot, name_of(type.element), fmt::join(type.shape, ", "))};
        ++slot;
      }
      return {};
    }
  };

  [[nodiscard]] integers result_shape(node_ref op) const {
    integers sizes = sizes_of(op.result_type());
    sizes[axis] = 0;
    for (value const part : op.operands()) sizes[axis] += op.type(part).shape[axis];
    return sizes;
  }

  using constraints = list<is_number_or_bool<the_result>, has_inputs, has_axis, inputs_match, has_expected_shape>;
  using emits = list<nn::concat>;

  static value legalize(op_ref<concat> const& op, builder& b) { return nn::join(b, op.operands(), op->axis); }
};

}  // namespace npuc::tosa
