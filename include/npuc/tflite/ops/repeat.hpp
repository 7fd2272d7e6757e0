// TILE, BROADCAST_TO and FILL: views with strides of 0. The result's declared shape says how often to repeat.
#pragma once

#include <npuc/tflite/ops/rearrange.hpp>

#include <algorithm>

namespace npuc::tfl {

struct tile {
  static constexpr std::string_view name = "tfl.tile", builtin = "TILE";
  static constexpr port input{0, "input"}, multiples = shape_port(1, "multiples");
  static constexpr std::array ports{input, multiples};

  struct repeats_whole_axes {
    static std::string text() { return "each size of the result must be a multiple of the input's"; }
    static finding holds(node_ref op) {
      shape const found = op.result_type().shape;
      return require(std::ranges::equal(found, op.type(input).shape, [](int all, int one) { return all % one == 0; }),
                     "it has [{}]", fmt::join(found, ", "));
    }
  };

  using constraints = list<moves_integers<input>, repeats_whole_axes>;
  using emits = list<nn::view>;

  static value legalize(node_ref op, builder& b) { return nn::tile(b, op[input], op.result_type().shape); }
};

/// `Op` has `input` and `parameters`.
template <class Op> struct broadcasting : one_view<Op> {
  static std::optional<window> picked(node_ref op) {
    shape const from = op.type(Op::input).shape;
    shape const to = op.result_type().shape;
    auto const stretches = [](int one, int all) { return one == 1 || one == all; };
    if (from.size() > to.size() || !std::equal(from.rbegin(), from.rend(), to.rbegin(), stretches)) return std::nullopt;
    return broadcast(dense(from), to);
  }
};

struct broadcast_to : broadcasting<broadcast_to> {
  static constexpr std::string_view name = "tfl.broadcast_to", builtin = "BROADCAST_TO";
  static constexpr port input{0, "input"}, sizes = shape_port(1);
  static constexpr std::array ports{input, sizes};
  static constexpr std::string_view parameters = "the input's sizes must be 1 or the result's";

  using constraints = list<moves_integers<input>, picks_the_result<broadcast_to>>;
};

struct fill : broadcasting<fill> {
  static constexpr std::string_view name = "tfl.fill", builtin = "FILL";
  static constexpr port sizes = shape_port(0), input{1, "value"};
  static constexpr std::array ports{sizes, input};
  static constexpr std::string_view parameters = "the value's sizes must be 1";

  using constraints = list<moves_integers<input>, picks_the_result<fill>>;
};

}  // namespace npuc::tfl
