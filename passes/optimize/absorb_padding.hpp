// A border that changes nothing under a window becomes the window's own padding, which costs no memory.
//
//   p = concat(splat(zero), x, splat(zero))      y = conv(x), with more padding
//   y = conv(p)
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/pad.hpp>
#include <npuc/ops/pool.hpp>
#include <npuc/ops/weighted.hpp>

#include <optional>
#include <vector>

namespace npuc {

/// `Most` is the padding that the target allows on each side.
template <class Op, int Most> struct absorb_padding {
  static constexpr std::string_view name = "absorb-padding";
  using root = Op;
  using emits = list<Op, nn::concat>;

  struct found {
    Op padded;
    std::vector<value> inner;
    int axis = 0;
  };

  static std::optional<found> match(op_ref<root> const& op) {
    auto const joined = op.template producer<nn::concat>(root::input);
    if (!joined || ((*joined)->axis != 1 && (*joined)->axis != 2)) return std::nullopt;
    found made{*op, joined->operands(), (*joined)->axis};
    nn::sliding_axis& along = made.axis == 1 ? made.padded.y : made.padded.x;
    int const outputs = op.result_type().shape[made.axis];
    int const whole = op.type(root::input).shape[made.axis];
    int inputs = whole;
    std::int64_t const most = std::min<std::int64_t>(Most, along.dilated() - 1);
    auto const border_size = [&](value part) {
      std::optional<std::int64_t> const fill = made.inner.size() > 1 ? nn::splat_value(op, part) : std::nullopt;
      return fill && is_neutral(op, *fill) ? op.type(part).shape[made.axis] : 0;
    };

    if (int const size = border_size(made.inner.front()); size > 0 && along.pad + size <= most) {
      along.pad += size;
      inputs -= size;
      made.inner.erase(made.inner.begin());
    }
    if (int const size = border_size(made.inner.back()); size > 0 && along.overhang(inputs - size, outputs) <= most) {
      inputs -= size;
      made.inner.pop_back();
    }
    return inputs != whole ? std::optional(made) : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, found const& made, builder& b) {
    std::vector<value> operands = op.operands();
    operands[root::input.slot] = nn::join(b, made.inner, made.axis);
    return b.add(made.padded, operands, op.result_type());
  }

private:
  static bool is_neutral(op_ref<root> const& op, std::int64_t fill) {
    if constexpr (requires { op->sum; })
      return fill == op->sum.input_zero;
    else
      return op->kind == nn::pooling::max &&
             fill <= std::max<std::int64_t>(op->output.min, lowest(op.result_type().element));
  }
};

template <int Most>
using absorb_paddings =
    list<absorb_padding<nn::conv, Most>, absorb_padding<nn::depthwise, Most>, absorb_padding<nn::pool, Most>>;

}  // namespace npuc
