// A convolution over a few channels leaves most lanes of the MAC array idle. The taps of one row of its window lie
// side by side in memory, so a view makes them channels: space to depth without a copy, and with the same weights.
//
//   conv(x [H, W, C], k [KH, KW, C])   =>   conv(view(x) [H, OW, KW * C], k [KH, 1, KW * C])
//
// A view cannot pad. So either the input is copied with its borders, or the columns that reach past it are left to
// the original window. `Estimate` says which is fastest, if either is.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/framework/rule.hpp>
#include <npuc/ops/pad.hpp>
#include <npuc/ops/weighted.hpp>

#include <optional>
#include <vector>

namespace npuc {

template <class Estimate> struct fold_thin_input {
  static constexpr std::string_view name = "fold-thin-input";
  using root = nn::conv;
  using emits = list<nn::conv, nn::view, nn::concat>;

  /// The output columns that are folded. If they reach past the input, it is padded.
  struct columns {
    int first = 0, end = 0;
  };

  static std::optional<columns> match(op_ref<root> const& op, rule_site const& site) {
    constexpr int deepest = 7;  // a step of the MAC array takes eight channels
    tensor_type const from = op.type(root::input), to = op.result_type();
    nn::sliding_axis const& x = op->x;
    if (from.depth() > deepest || x.taps == 1 || x.dilation != 1 || !Estimate::covers(*op, from)) return std::nullopt;
    // The view reads each byte several times in short runs, which only SRAM serves well. So the input must suit a
    // cache.
    constexpr std::int64_t most_cached_bytes = 192 << 10;
    if (site.context.system.has_cache() && (from.size_bytes() > most_cached_bytes || site.context.is_frugal))
      return std::nullopt;

    int const width = to.shape[2];
    auto const cycles = [&](nn::conv const& conv, int depth, int count) {
      return count == 0 ? 0
                        : Estimate::conv_cycles(conv, from.element, depth, to.with(with_axis(to.shape, 2, count)),
                                                site.context);
    };
    columns const inner{std::min(width, ceil_div(x.pad, x.stride)),
                        std::clamp((from.shape[2] + x.pad - x.taps + x.stride) / x.stride, 0, width)};
    int const folded_depth = x.taps * from.depth();
    double const padded = cycles(folded(*op), folded_depth, width) +
                          (x.is_padded(from.shape[2], width) ? Estimate::copy_cycles(from, site.context) : 0);
    // The borders need the weights a second time, in their own order.
    double const bordered = inner.end <= inner.first ? INFINITY
                                                     : cycles(folded(*op), folded_depth, inner.end - inner.first) +
                                                           cycles(*op, from.depth(), inner.first) +
                                                           cycles(*op, from.depth(), width - inner.end) +
                                                           Estimate::load_cycles(op.type(root::weights), site.context);
    constexpr double least_gain = 1.1;
    if (least_gain * std::min(padded, bordered) > cycles(*op, from.depth(), width)) return std::nullopt;
    return padded <= bordered ? columns{0, width} : inner;
  }

  static value rewrite(op_ref<root> const& op, columns fold, builder& b) {
    std::vector<value> parts;
    if (fold.first > 0) parts.push_back(border(op, {0, fold.first}, b));
    parts.push_back(middle(op, fold, b));
    if (int const width = op.result_type().shape[2]; fold.end < width)
      parts.push_back(border(op, {fold.end, width}, b));
    return nn::join(b, parts, 2);
  }

private:
  static nn::conv folded(nn::conv conv) {
    conv.x = {};
    return conv;
  }

  static tensor_type result_for(op_ref<root> const& op, columns part) {
    return op.result_type().with(with_axis(op.result_type().shape, 2, part.end - part.first));
  }

  static value border(op_ref<root> const& op, columns part, builder& b) {
    nn::conv made = *op;
    int const left = part.first * op->x.stride - op->x.pad;
    int const first = std::max(left, 0);
    int const end =
        std::min(left + (part.end - part.first - 1) * op->x.stride + op->x.taps, op.type(root::input).shape[2]);
    made.x.pad = first - left;
    std::vector<value> operands = op.operands();
    operands[root::input.slot] = nn::slice(b, op[root::input], 2, first, end - first);
    return b.add(made, operands, result_for(op, part));
  }

  static value middle(op_ref<root> const& op, columns part, builder& b) {
    tensor_type const from = op.type(root::input), weights = op.type(root::weights);
    int const left = part.first * op->x.stride - op->x.pad;
    nn::margin const added{std::max(-left, 0), static_cast<int>(op->x.overhang(from.shape[2], part.end))};
    value const input = nn::pad(b, op[root::input], {{}, {}, added, {}}, op->sum.input_zero);

    int const depth = op->x.taps * from.depth();
    window taps = slice(nn::whole(b, input), 2, std::max(left, 0), part.end - part.first, op->x.stride);
    taps.axes.back() = {depth, 1};
    value const reshaped = b.constant(weights.with(shape{weights.shape[0], op->y.taps, 1, depth}),
                                      op.template producer<constant>(root::weights).value()->data);
    return b.add(folded(*op), {nn::pick(b, input, taps), reshaped, op[root::bias], op[root::scales]},
                 result_for(op, part));
  }
};

}  // namespace npuc
