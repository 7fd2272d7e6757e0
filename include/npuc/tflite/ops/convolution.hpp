// CONV_2D and DEPTHWISE_CONV_2D.
#pragma once

#include <npuc/tflite/ops/padding.hpp>
#include <npuc/tflite/ops/weights.hpp>

namespace npuc::tfl {

struct conv_2d : weighted_ports {
  static constexpr std::string_view name = "tfl.conv_2d", builtin = "CONV_2D";
  sliding window;
  fused_function fused = fused_function::none;
  bool narrow_bias = false;
  NPUC_ATTRIBUTES(window, fused, narrow_bias)

  static conv_2d read(tflite::table options) {
    return {{}, sliding::read(options, 4), read_fused(options, 3), read_narrow_bias(options, 6)};
  }

  struct has_whole_groups {
    static std::string text() {
      return "the weights must divide the input and the result into equal groups of channels";
    }
    static finding holds(node_ref op) {
      shape const kernel = op.type(weights).shape;
      int const inputs = op.type(input).depth();
      return require(kernel[0] == op.result_type().depth() && kernel[3] > 0 && inputs % kernel[3] == 0 &&
                         kernel[0] % (inputs / kernel[3]) == 0,
                     "they have [{}]", fmt::join(kernel, ", "));
    }
  };

  using constraints = list<convolution_constraints<weighted_ports>, slides_forward, has_whole_groups>;
  using emits = list<nn::conv, nn::depthwise, nn::view, nn::concat>;

  static value legalize(op_ref<conv_2d> const& op, builder& b) {
    product const of = product_of(op, op->fused, op->narrow_bias);
    nn::conv const core{.y = op->window.y(of.input_type, of.weight_shape[1]),
                        .x = op->window.x(of.input_type, of.weight_shape[2])};
    if (of.weight_shape[3] == of.input_type.depth()) return add_product(op, b, core, of);
    return of.weight_shape[3] == 1 ? add_as_depthwise(op, b, core, of) : add_groups(op, b, core, of);
  }

private:
  static value add_as_depthwise(node_ref op, builder& b, nn::conv const& core, product const& of) {
    integers const stored = weights_of(op, of.weights);
    npuc::window const taps = npuc::transpose(npuc::select(dense(of.weight_shape), 3, 0), {1, 2, 0});
    integers turned;
    for_each_index(taps, [&](std::int64_t at) { turned.push_back(stored[at]); });
    return add_product(op, b, nn::depthwise{.y = core.y, .x = core.x}, of, weights_constant(b, shape_of(taps), turned));
  }

  /// Thin groups share a convolution, with zeros between their weights: alone they would not fill a MAC array.
  static value add_groups(node_ref op, builder& b, nn::conv const& core, product const& of) {
    constexpr int thin = 16;
    int const inputs = of.weight_shape[3];
    int const groups = of.input_type.depth() / inputs;
    int const outputs = of.result.depth() / groups;
    int const together = std::max(1, thin / std::max(inputs, outputs));
    std::int64_t const taps = std::int64_t{core.y.taps} * core.x.taps;
    integers const stored = weights_of(op, of.weights);
    auto next = stored.begin();
    std::vector<value> parts;
    for (int first = 0; first < groups; first += together) {
      int const count = std::min(together, groups - first);
      shape const sizes{count * outputs, core.y.taps, core.x.taps, count * inputs};
      integers spread(element_count(sizes));
      for (std::int64_t run = 0; run < sizes[0] * taps; ++run, next += inputs)
        std::copy_n(next, inputs, spread.begin() + (run * count + run / taps / outputs) * inputs);
      value const image = nn::slice(b, of.input, 3, first * inputs, sizes[3]);
      parts.push_back(add_channels(op, b, core, of, image, weights_constant(b, sizes, spread),
                                   channel_range(first * outputs, sizes[0]), with_axis(of.result.shape, 3, sizes[0])));
    }
    return nn::join(b, std::move(parts), 3);
  }
};

struct depthwise_conv_2d : weighted_ports {
  static constexpr std::string_view name = "tfl.depthwise_conv_2d", builtin = "DEPTHWISE_CONV_2D";
  sliding window;
  fused_function fused = fused_function::none;
  NPUC_ATTRIBUTES(window, fused)

  static depthwise_conv_2d read(tflite::table options) {
    return {{}, sliding::read(options, 5), read_fused(options, 4)};
  }

  using constraints = list<convolution_constraints<weighted_ports>, slides_forward>;
  using emits = list<nn::depthwise>;

  static std::optional<std::string> cpu_caveat(node_ref op) { return misread_bias(op, input, bias); }

  static value legalize(op_ref<depthwise_conv_2d> const& op, builder& b) {
    product of = product_of(op, op->fused, false);
    // The reference has no sound kernel for an i32 bias on i16, so that computes as its twin with an i64 bias does.
    of.wide = of.input_type.element == i16;
    of.weight_shape.erase(of.weight_shape.begin());
    nn::depthwise const core{.y = op->window.y(of.input_type, of.weight_shape[0]),
                             .x = op->window.x(of.input_type, of.weight_shape[1])};
    return add_product(op, b, core, of);
  }
};

}  // namespace npuc::tfl
