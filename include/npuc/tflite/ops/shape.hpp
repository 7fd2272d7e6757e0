// SHAPE and RANK. All shapes are static, so these are constants.
#pragma once

#include <npuc/tflite/ops/rearrange.hpp>

namespace npuc::tfl {

/// `Op` has `static integers measure(tensor_type const&)`.
template <class Op> struct measuring {
  static constexpr port input{.slot = 0, .name = "input", .unread = true};
  static constexpr std::array ports{input};

  struct result_holds_the_answer {
    static std::string text() { return "the result must have one element for each number"; }
    static finding holds(node_ref op) {
      std::int64_t const found = op.result_type().count();
      return require(found == std::ssize(Op::measure(op.type(input))), "it has {}", found);
    }
  };

  using constraints = list<has_type<the_result, i32, i64>, result_holds_the_answer>;
  using emits = list<>;

  static value legalize(node_ref op, builder& b) { return b.constant(plain_result(op), Op::measure(op.type(input))); }
};

struct shape_op : measuring<shape_op> {
  static constexpr std::string_view name = "tfl.shape", builtin = "SHAPE";
  static integers measure(tensor_type const& type) { return {type.shape.begin(), type.shape.end()}; }
};

struct rank_op : measuring<rank_op> {
  static constexpr std::string_view name = "tfl.rank", builtin = "RANK";
  static integers measure(tensor_type const& type) { return {type.rank()}; }
};

}  // namespace npuc::tfl
