// Brings the windows of convolutions and pools within a target's limits, by way of views. `Limits` has `stride`,
// `dilation`, `padding`, the `extent` of an image, and the `height` and `area` of a dilated window.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/core.hpp>
#include <npuc/ops/phases.hpp>

#include <numeric>
#include <type_traits>
#include <vector>

namespace npuc {
namespace detail {

template <class Limits> bool holds_window(nn::sliding_axis const& y, nn::sliding_axis const& x) {
  return y.dilated() <= Limits::height && x.dilated() <= Limits::area / y.dilated();
}

/// A value that changes no result when a window covers it. An average has none, so it must come here unpadded.
template <class Core> std::int64_t neutral_element(op_ref<Core> const& op) {
  if constexpr (std::is_same_v<Core, nn::pool>)
    return lowest(op.result_type().element);
  else
    return op->sum.input_zero;
}

/// The padding that two windows imply.
inline per_axis<nn::margin> margins_of(nn::sliding_axis const& y, nn::sliding_axis const& x, shape const& from,
                                       shape const& to) {
  return {{},
          {y.pad, static_cast<int>(y.overhang(from[1], to[1]))},
          {x.pad, static_cast<int>(x.overhang(from[2], to[2]))},
          {}};
}

/// Adds an operator like `op` on another image. Its weights keep their order, in whatever shape suits the windows.
template <class Core>
value add_sliding(op_ref<Core> const& op, builder& b, value image, nn::sliding_axis y, nn::sliding_axis x,
                  shape const& result, std::optional<blob> const& weights = {}) {
  Core made = *op;
  made.y = y;
  made.x = x;
  std::vector<value> operands{image};
  if constexpr (!std::is_same_v<Core, nn::pool>) {
    shape const sizes = std::is_same_v<Core, nn::conv> ? shape{result[3], y.taps, x.taps, b.type(image).depth()}
                                                       : shape{y.taps, x.taps, result[3]};
    blob const& stored = op.template producer<constant>(Core::weights).value()->data;
    operands.push_back(b.constant(op.type(Core::weights).with(sizes), weights.value_or(stored)));
    for (port const& at : {Core::bias, Core::scales}) operands.push_back(b.add_like(b.producer(op[at]), {}).result());
  }
  return b.add(made, operands, op.result_type().with(result));
}

}  // namespace detail

/// Lays each window's taps side by side, so that no stride, dilation or height remains. For a convolution they become
/// channels, and the height is left alone if it fits; that is often only a view. For the others they become one row;
/// but a large window is read where it lies, as an image of its own.
template <class Core, class Limits> struct unfold_window {
  static constexpr std::string_view name = "unfold-window";
  using root = Core;
  using emits = list<Core, nn::view, nn::concat>;
  /// In elements. Copying this many takes longer than starting an operation.
  static constexpr int large_window = 1024;

  static bool match(op_ref<root> const& op) {
    if (std::max(op->y.stride, op->x.stride) > Limits::stride) return true;
    return std::max(op->y.dilation, op->x.dilation) <= Limits::dilation &&
           !detail::holds_window<Limits>(op->y, op->x) && !detail::holds_window<Limits>(op->x, op->y);
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    constexpr bool mixes = std::is_same_v<Core, nn::conv>;
    bool const keeps_y = mixes && op->y.stride <= Limits::stride && op->y.dilated() <= Limits::height;
    nn::sliding_axis const y = keeps_y ? nn::sliding_axis{} : op->y;
    nn::sliding_axis const x = op->x;
    shape const from = op.type(root::input).shape;
    shape const to = op.result_type().shape;
    shape const pixels = with_axis(to, 1, keeps_y ? from[1] : to[1]);
    value const padded =
        nn::pad(b, op[root::input], detail::margins_of(y, x, from, pixels), detail::neutral_element(op));

    window const image = nn::whole(b, padded);
    window taps;
    taps.add_axis(from[0], image.axes[0].stride);
    taps.add_axis(pixels[1], image.axes[1].stride * y.stride);
    taps.add_axis(pixels[2], image.axes[2].stride * x.stride);
    taps.add_axis(y.taps, image.axes[1].stride * y.dilation);
    taps.add_axis(x.taps, image.axes[2].stride * x.dilation);
    taps.add_axis(from[3], 1);
    op.expect(element_count(shape_of(taps)) <= INT32_MAX / 2, "its windows, side by side, must take less than 2 GiB");
    value const unfolded = nn::pick(b, padded, taps);
    int const area = y.taps * x.taps;
    if constexpr (mixes) {
      value const deep = nn::reshape(b, unfolded, with_axis(pixels, 3, area * from[3]));
      return detail::add_sliding(op, b, deep, keeps_y ? op->y : nn::sliding_axis{}, {}, to);
    } else if (std::int64_t{area} * to[3] >= large_window && y.taps > 1 && x.taps > 1 &&
               detail::holds_window<Limits>({y.taps}, {x.taps})) {
      std::vector<value> rows;
      for (int row = 0; row < to[0] * to[1]; ++row) {
        value const windows = nn::pick(b, padded, select(select(taps, 0, row / to[1]), 0, row % to[1]));
        rows.push_back(detail::add_sliding(op, b, windows, {y.taps}, {x.taps}, {to[2], 1, 1, to[3]}));
      }
      return nn::reshape(b, nn::join(b, std::move(rows), 0), to);
    } else {
      int const rows = to[1] * to[2] <= Limits::extent ? to[1] * to[2] : to[2];
      shape const column{to[0] * to[1] * to[2] / rows, rows, 1, to[3]};
      value const wide = nn::reshape(b, unfolded, with_axis(column, 2, area));
      return nn::reshape(b, detail::add_sliding(op, b, wide, {}, {.taps = area}, column), to);
    }
  }
};

/// A maximum takes one axis at a time. Then whole rows are one pixel to the first pool, and unfolding copies nothing.
template <class Limits> struct separate_maximum {
  static constexpr std::string_view name = "separate-maximum";
  using root = nn::pool;
  using emits = list<nn::pool, nn::view>;

  static bool match(op_ref<root> const& op) {
    shape const from = op.type(root::input).shape;
    return op->kind == nn::pooling::max && op->y.stride > Limits::stride && op->y.taps > 1 && from[2] > 1 &&
           from[2] * from[3] <= Limits::extent;
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    shape const from = op.type(root::input).shape;
    shape const to = op.result_type().shape;
    shape const rows{from[0], from[1], 1, from[2] * from[3]};
    value const lower =
        detail::add_sliding(op, b, nn::reshape(b, op[root::input], rows), op->y, {}, with_axis(rows, 1, to[1]));
    return detail::add_sliding(op, b, nn::reshape(b, lower, with_axis(from, 1, to[1])), {}, op->x, to);
  }
};

/// Outputs a dilation apart read the same lattice of inputs. On that lattice the window is dense.
///
///   conv(x, dilation 3)    interleave(conv(x[0::3]), conv(x[1::3]), conv(x[2::3]))
template <class Core, class Limits> struct split_dilation {
  static constexpr std::string_view name = "split-dilation";
  using root = Core;
  using emits = list<Core, nn::view, nn::concat>;

  static bool match(op_ref<root> const& op) { return std::max(op->y.dilation, op->x.dilation) > Limits::dilation; }

  static value rewrite(op_ref<root> const& op, builder& b) {
    shape const from = op.type(root::input).shape;
    shape const to = op.result_type().shape;
    lattice const y(op->y);
    lattice const x(op->x);
    // No lattice may be empty.
    per_axis<nn::margin> const margins{{}, {0, std::max(0, y.step - from[1])}, {0, std::max(0, x.step - from[2])}, {}};
    value const padded = nn::pad(b, op[root::input], margins, op->sum.input_zero);
    return nn::interleave_image(b, std::min(y.period, to[1]), std::min(x.period, to[2]), [&](int row, int column) {
      shape const part{to[0], nn::phase_size(to[1], y.period, row), nn::phase_size(to[2], x.period, column), to[3]};
      value image = padded;
      nn::sliding_axis const down = y.aim(b, image, 1, row, part[1], op->sum.input_zero);
      nn::sliding_axis const across = x.aim(b, image, 2, column, part[2], op->sum.input_zero);
      return detail::add_sliding(op, b, image, down, across, part);
    });
  }

private:
  struct lattice {
    nn::sliding_axis along;
    int step;    // between its inputs
    int period;  // between its outputs

    explicit lattice(nn::sliding_axis const& of)
        : along(of), step(of.dilation <= Limits::dilation ? 1 : of.dilation / std::gcd(of.dilation, Limits::dilation)),
          period(step / std::gcd(step, of.stride)) {}

    nn::sliding_axis aim(builder& b, value& image, int axis, int phase, int outputs, std::int64_t fill) const {
      int const first = phase * along.stride - along.pad;
      int const residue = (first % step + step) % step;
      image = nn::slice(b, image, axis, residue, nn::phase_size(b.type(image).shape[axis], step, residue), step);
      return nn::aim(b, image, axis, {along.taps, along.stride * period / step, along.dilation / step},
                     (first - residue) / step, outputs, fill);
    }
  };
};

/// A window that is too high lies on its side.
template <class Core, class Limits> struct turn_window {
  static constexpr std::string_view name = "turn-window";
  using root = Core;
  using emits = list<Core, nn::view>;

  static bool match(op_ref<root> const& op) {
    return !detail::holds_window<Limits>(op->y, op->x) && detail::holds_window<Limits>(op->x, op->y);
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    per_axis<int> const turn{0, 2, 1, 3};
    std::optional<blob> weights;
    if constexpr (!std::is_same_v<Core, nn::pool>) {
      tensor_type type = op.type(root::weights);
      type.shape.insert(type.shape.begin(), 4 - type.rank(), 1);
      integers const stored = constant_values(op, root::weights);
      integers turned;
      for_each_index(transpose(dense(type.shape), turn), [&](std::int64_t at) { turned.push_back(stored[at]); });
      weights = blob(pack(type.element, turned));
    }
    shape const to = shape_of(transpose(dense(op.result_type().shape), turn));
    value const image = nn::transpose(b, op[root::input], turn);
    return nn::transpose(b, detail::add_sliding(op, b, image, op->x, op->y, to, weights), turn);
  }
};

/// Padding that is too wide goes into memory.
template <class Core, class Limits> struct store_padding {
  static constexpr std::string_view name = "store-padding";
  using root = Core;
  using emits = list<Core, nn::view, nn::concat>;

  static std::optional<per_axis<nn::margin>> match(op_ref<root> const& op) {
    auto const margins = detail::margins_of(op->y, op->x, op.type(root::input).shape, op.result_type().shape);
    auto const is_wide = [](nn::margin const& at) { return std::max(at.before, at.after) > Limits::padding; };
    return std::ranges::any_of(margins, is_wide) ? std::optional(margins) : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, per_axis<nn::margin> const& margins, builder& b) {
    nn::sliding_axis y = op->y;
    nn::sliding_axis x = op->x;
    y.pad = x.pad = 0;
    return detail::add_sliding(op, b, nn::pad(b, op[root::input], margins, detail::neutral_element(op)), y, x,
                               op.result_type().shape);
  }
};

template <class Core, class Limits>
using fit_windows = list<unfold_window<Core, Limits>,
                         std::conditional_t<std::is_same_v<Core, nn::pool>, list<>, split_dilation<Core, Limits>>,
                         turn_window<Core, Limits>, store_padding<Core, Limits>>;

}  // namespace npuc
