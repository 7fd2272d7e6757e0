// Training leaves some channels constant for every possible input, and others that nothing reads. Both are removed
// from the layer that makes them, from any depthwise layers and pools that they pass through, and from the layer that
// takes them, whose bias absorbs the constants.
//
//   a = conv(x, A);  b = depthwise(a, B);  y = conv(b, C)   =>   the same with A[keep], B[..., keep], C[..., keep]
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/framework/rule.hpp>
#include <npuc/ops/pool.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/ops/weighted.hpp>

#include <optional>
#include <vector>

namespace npuc {

namespace detail {

/// By channel: the one value that it can have, if there is only one.
using channel_constants = std::vector<std::optional<std::int64_t>>;

/// An operator with weights, as its channels see it.
struct weighted_layer {
  node_ref op;
  nn::accumulation sum;
  bool is_padded = false, is_depthwise = false;
  element_type weight_type = op.type(nn::weighted_ports::weights).element;
  blob weights = op.producer<constant>(nn::weighted_ports::weights).value()->data;
  int outputs = op.result_type().depth();
  std::int64_t terms = static_cast<std::int64_t>(weights.size()) / size_bytes(weight_type) / outputs;  // of one output

  static std::optional<weighted_layer> of(node_ref op) {
    auto const sliding = [&](auto const& typed, bool is_depthwise) {
      shape const from = op.type(nn::weighted_ports::input).shape, to = op.result_type().shape;
      return weighted_layer{op, typed->sum, typed->y.is_padded(from[1], to[1]) || typed->x.is_padded(from[2], to[2]),
                            is_depthwise};
    };
    if (auto const conv = op.as<nn::conv>()) return sliding(*conv, false);
    if (auto const depthwise = op.as<nn::depthwise>()) return sliding(*depthwise, true);
    if (auto const matmul = op.as<nn::matmul>()) return weighted_layer{op, (*matmul)->sum};
    return std::nullopt;
  }

  [[nodiscard]] std::int64_t weight(int output, std::int64_t term) const {
    std::int64_t const at = is_depthwise ? term * outputs + output : output * terms + term;
    return weight_type == element_type::i8 ? load<std::int8_t>(&weights.data()[at])
                                           : load<std::int16_t>(&weights.data()[2 * at]);
  }

  /// Bounds each sum from the bounds of its terms. For a depthwise layer, `inputs` says which inputs are constant.
  [[nodiscard]] channel_constants constants(channel_constants const& inputs) const {
    integers const bias = constant_values(op, nn::weighted_ports::bias),
                   scales = constant_values(op, nn::weighted_ports::scales);
    element_type const from = op.type(nn::weighted_ports::input).element, to = op.result_type().element;
    channel_constants found(outputs);
    for (int o = 0; o < outputs; ++o) {
      nn::multiplier const by{static_cast<std::int32_t>(scales[2 * std::size_t(o)]),
                              static_cast<int>(scales[2 * std::size_t(o) + 1]), sum.round};
      auto const stored = [&](std::int64_t total) { return sum.output.finish(nn::scale(total, by), to); };
      std::optional<std::int64_t> const known = is_depthwise ? inputs[o] : std::nullopt;
      std::int64_t least = known.value_or(lowest(from)) - sum.input_zero,
                   most = known.value_or(highest(from)) - sum.input_zero;
      if (is_padded || !known)
        std::tie(least, most) = std::pair(std::min<std::int64_t>(least, 0), std::max<std::int64_t>(most, 0));
      std::int64_t low = bias[o], high = bias[o];
      for (std::int64_t term = 0; term < terms; ++term) {
        std::int64_t const w = weight(o, term);
        low += std::min(w * least, w * most);
        high += std::max(w * least, w * most);
        if (!known && term % 8 == 7 && stored(low) != stored(high)) break;  // the bounds only widen
      }
      if (stored(low) == stored(high)) found[o] = stored(low);
    }
    return found;
  }
};

/// These indices of one axis of a constant.
inline value take_of_constant(builder& b, node_ref op, port const& at, int axis, std::vector<int> const& kept) {
  tensor_type const type = op.type(at);
  byte_view const all = op.producer<constant>(at).value()->data.view();
  auto const run = static_cast<std::size_t>(element_count({type.shape.begin() + axis + 1, type.shape.end()}) *
                                            size_bytes(type.element));
  bytes taken;
  for (std::size_t outer = 0; outer < all.size(); outer += run * type.shape[axis])
    for (int const index : kept) append(taken, all.subspan(outer + index * run, run));
  return b.constant(type.with(with_axis(type.shape, axis, static_cast<int>(kept.size()))), blob(std::move(taken)));
}

}  // namespace detail

/// `Reader` is a convolution or a product.
template <class Reader> struct prune_channels {
  static constexpr std::string_view name = "prune-channels";
  using root = Reader;
  using emits = list<nn::conv, nn::matmul, nn::depthwise, nn::pool, nn::view>;

  struct found {
    std::vector<node_ref> path;  // from the layer that makes the channels, up to the root
    std::vector<int> kept;
    integers bias;
  };

  static std::optional<found> match(op_ref<root> const& op) {
    constexpr int group = 8;  // the MAC array takes this many at once, so fewer gain nothing
    int const channels = op.type(root::input).depth();
    found made{channels > group ? path_to(op) : std::vector<node_ref>{}};
    if (made.path.empty()) return std::nullopt;
    detail::channel_constants const known = constants_after(made.path);

    auto const reader = detail::weighted_layer::of(op).value();
    std::vector<int> spare;
    for (int channel = 0; channel < channels; ++channel) {
      bool const folds = known[channel] && (!reader.is_padded || *known[channel] == reader.sum.input_zero);
      (folds || !is_read(reader, channel, channels) ? spare : made.kept).push_back(channel);
    }
    int const wanted = round_up(std::max(1, static_cast<int>(made.kept.size())), group);
    if (wanted >= channels) return std::nullopt;
    for (; std::ssize(made.kept) < wanted; spare.pop_back()) made.kept.push_back(spare.back());
    std::ranges::sort(made.kept);

    made.bias = constant_values(op, root::bias);
    for (int o = 0; std::int64_t& bias : made.bias) {
      for (int const channel : spare)
        for (std::int64_t term = channel; known[channel] && term < reader.terms; term += channels)
          bias += reader.weight(o, term) * (*known[channel] - reader.sum.input_zero);
      if (bias < INT32_MIN || bias > INT32_MAX) return std::nullopt;
      ++o;
    }
    return made;
  }

  static value rewrite(op_ref<root> const& op, found const& made, builder& b) {
    value last = made.path.front()[root::input];
    for (node_ref const& step : made.path) {
      tensor_type const whole = step.result_type();
      tensor_type const type = whole.with(with_axis(whole.shape, whole.rank() - 1, static_cast<int>(made.kept.size())));
      std::vector<value> operands{last};
      if (detail::weighted_layer::of(step))
        for (port const& at : {root::weights, root::bias, root::scales})
          operands.push_back(detail::take_of_constant(
              b, step, at, step.is<nn::depthwise>() && at.slot == root::weights.slot ? 2 : 0, made.kept));
      b.set_origin(step.origin());
      last = step.is<nn::view>() ? nn::reshape(b, last, type.shape)
                                 : b.add_node(&step.info(), step.data().attributes, operands, {type}).result();
    }
    b.set_origin(op.origin());
    return b.add(*op,
                 {last, detail::take_of_constant(b, op, root::weights, op.type(root::weights).rank() - 1, made.kept),
                  b.constant(op.type(root::bias), made.bias), op[root::scales]},
                 op.result_type());
  }

private:
  /// Empty unless the channels come from one layer, and go nowhere else on the way.
  static std::vector<node_ref> path_to(op_ref<root> const& op) {
    std::vector<node_ref> path;
    for (value at = op[root::input]; op.is_only_use(at);) {
      node_ref const step(op.graph(), at.node);
      path.insert(path.begin(), step);
      if (step.is<nn::conv>() || step.is<nn::matmul>()) return path;
      auto const view = step.as<nn::view>();
      if (!view && !step.is<nn::depthwise>() && !step.is<nn::pool>()) break;
      at = op.graph().operand(step.id(), 0);
      tensor_type const from = op.type(at), to = step.result_type();
      if (from.depth() != to.depth() || to.rank() == 0 ||
          (view && (from.count() != to.count() || (*view)->picks != dense(to.shape))))
        break;
    }
    return {};
  }

  static detail::channel_constants constants_after(std::vector<node_ref> const& path) {
    detail::channel_constants known;
    for (node_ref const& step : path) {
      if (auto const layer = detail::weighted_layer::of(step)) known = layer->constants(known);
      if (auto const pool = step.as<nn::pool>())
        for (std::optional<std::int64_t>& each : known)
          if (each) each = (*pool)->output.finish(*each - (*pool)->input_zero, step.result_type().element);
    }
    return known;
  }

  static bool is_read(detail::weighted_layer const& reader, int channel, int channels) {
    for (int o = 0; o < reader.outputs; ++o)
      for (std::int64_t term = channel; term < reader.terms; term += channels)
        if (reader.weight(o, term) != 0) return true;
    return false;
  }
};

}  // namespace npuc
