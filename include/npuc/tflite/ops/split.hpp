// SPLIT, SPLIT_V and UNPACK: each result is the next slice along one axis.
#pragma once

#include <npuc/tflite/ops/rearrange.hpp>

#include <vector>

namespace npuc::tfl {

/// `Op` has `static std::optional<int> cut_axis(op)`. The results' declared shapes say how much each takes.
template <class Op> struct splitting {
  static constexpr int results = any_number;

  struct results_make_up_the_input {
    static std::string text() { return "the axis must exist, and the results must be the input's parts along it"; }
    static finding holds(op_ref<Op> const& op) {
      tensor_type const whole = op.type(Op::input);
      std::optional<int> const axis = Op::cut_axis(op);
      if (!axis) return {false, "there is no such axis"};
      std::int64_t total = 0;
      for (int result = 0; result < op.result_count(); ++result) {
        tensor_type part = op.result_type(result);
        if (Op::drops_axis && part.rank() + 1 == whole.rank()) part.shape.insert(part.shape.begin() + *axis, 1);
        if (part.rank() != whole.rank() ||
            !same_storage(part, whole.with(with_axis(whole.shape, *axis, part.shape[*axis]))))
          return {false, fmt::format("result {} is {}[{}]", result, name_of(part.element),
                                     fmt::join(op.result_type(result).shape, ", "))};
        total += part.shape[*axis];
      }
      return require(total == whole.shape[*axis], "they take {} of its {}", total, whole.shape[*axis]);
    }
  };

  using emits = list<nn::view>;

  static std::vector<value> legalize(op_ref<Op> const& op, builder& b) {
    value const whole = op[Op::input];
    int const axis = Op::cut_axis(op).value();
    int const index_count = static_cast<int>(b.type(whole).count() / b.type(whole).shape[axis]);
    std::vector<value> parts;
    for (int begin = 0; std::ssize(parts) < op.result_count();) {
      tensor_type const part = op.result_type(static_cast<int>(parts.size()));
      auto const size = static_cast<int>(part.count() / index_count);
      parts.push_back(nn::reshape(b, nn::slice(b, whole, axis, std::exchange(begin, begin + size), size), part.shape));
    }
    return parts;
  }

  static constexpr bool drops_axis = false;

  static std::optional<int> axis_in(node_ref op, port const& named) {
    integers const axis = constant_values(op, named);
    return axis.size() == 1 ? axis_within(axis[0], op.type(Op::input).rank()) : std::nullopt;
  }
};

struct split : splitting<split> {
  static constexpr std::string_view name = "tfl.split", builtin = "SPLIT";
  static constexpr port axis{0, "axis"}, input{1, "input"};
  static constexpr std::array ports{axis, input};

  static std::optional<int> cut_axis(node_ref op) { return axis_in(op, axis); }

  using constraints = list<is_movable<input>, is_constant_index<axis>, results_make_up_the_input>;
};

struct split_v : splitting<split_v> {
  static constexpr std::string_view name = "tfl.split_v", builtin = "SPLIT_V";
  static constexpr port input{0, "input"}, sizes = shape_port(1, "sizes"), axis{2, "axis"};
  static constexpr std::array ports{input, sizes, axis};

  static std::optional<int> cut_axis(node_ref op) { return axis_in(op, axis); }

  using constraints = list<is_movable<input>, is_constant_index<axis>, results_make_up_the_input>;
};

struct unpack_op : splitting<unpack_op> {
  static constexpr std::string_view name = "tfl.unpack", builtin = "UNPACK";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  static constexpr bool drops_axis = true;
  int axis = 0;
  NPUC_ATTRIBUTES(axis)

  static unpack_op read(tflite::table options) { return {{}, options.get<std::int32_t>(1)}; }
  static std::optional<int> cut_axis(op_ref<unpack_op> const& op) {
    return axis_within(op->axis, op.type(input).rank());
  }

  using constraints = list<is_movable<input>, results_make_up_the_input>;
};

}  // namespace npuc::tfl
