// CONV2D, DEPTHWISE_CONV2D, CONV3D and TRANSPOSE_CONV2D.
#pragma once

#include <npuc/base/limits.hpp>
#include <npuc/ops/transposed_conv.hpp>
#include <npuc/tosa/ops/matmul.hpp>
#include <npuc/tosa/ops/sliding.hpp>

#include <vector>

namespace npuc::tosa {

struct convolution_ports {
  static constexpr port input{0, "input"}, weights = parameter(1, "weight tensor"), bias = parameter(2, "bias");
  static constexpr port input_zero = parameter(3, "input zero point"), weight_zero = parameter(4, "weight zero point");
  static constexpr std::array ports{input, weights, bias, input_zero, weight_zero};

  template <int Axis> struct weights_suit_input {
    static std::string text() { return fmt::format("axis {} of the weight tensor must be the input's channels", Axis); }
    static finding holds(node_ref op) {
      int const found = op.type(weights).shape[Axis];
      return require(found == op.type(input).depth(), "it has {} for {}", found, op.type(input).depth());
    }
  };
  struct bias_suits_result {
    static std::string text() { return "the bias must have one element, or one for each channel"; }
    static finding holds(node_ref op) {
      std::int64_t const found = op.type(bias).count();
      return require(found == 1 || found == op.result_type().depth(), "it has {}", found);
    }
  };

  template <int Rank, int InputAxis, class... Window>
  using constraints_for = list<has_type<input, i8, i16>, has_type<weights, i8>, sums_suit<input>,
                               has_type<bias, i32, i64>, has_rank<input, Rank>, has_rank<weights, Rank>,
                               weights_suit_input<InputAxis>, is_zero_point<input_zero, input>,
                               is_zero_point<weight_zero, weights>, Window..., has_expected_shape, bias_suits_result>;

  static sliding read_window(table attributes) {
    return {read_numbers(attributes, 0), read_numbers(attributes, 1), read_numbers(attributes, 2)};
  }

  /// For weights of [O, taps..., I].
  static integers result_shape(auto const& op) {
    shape const kernel = op.type(weights).shape;
    integers sizes = sizes_of(op.type(input));
    for (int axis = 1; axis + 1 < std::ssize(sizes); ++axis)
      sizes[axis] = op->window.outputs(axis - 1, kernel[axis], sizes[axis]);
    sizes.back() = kernel[0];
    return sizes;
  }

protected:
  static integers centred_weights(node_ref op) {
    return nn::detail::map_elements(constant_values(op, weights),
                                    [zero = scalar_of(op, weight_zero)](std::int64_t w) { return w - zero; });
  }

  /// Less their zero point, and in this shape.
  static value weights_as(node_ref op, builder& b, shape const& sizes) {
    if (scalar_of(op, weight_zero) != 0) return nn::weights_constant(b, sizes, centred_weights(op));
    return b.constant({i8, sizes}, op.producer<constant>(weights).value()->data);
  }

  static integers biases_of(node_ref op) {
    integers biases = constant_values(op, bias);
    biases.resize(op.result_type().depth(), biases[0]);
    return biases;
  }

  /// Adds `core` for these of the operator's output channels; by default for all.
  template <class Core>
  static value add_channels(node_ref op, builder& b, output_stage const& stage, Core core, value image, value kernel,
                            shape const& result, std::span<int const> channels = {}) {
    integers const all_biases = biases_of(op);
    integers biases;
    std::vector<nn::multiplier> scales;
    for (int at = 0; at < result.back(); ++at) {
      int const channel = channels.empty() ? at : channels[at];
      biases.push_back(all_biases[channel]);
      scales.push_back(stage.scale(channel));
    }
    core.sum = {scalar_of(op, input_zero), op.result_type().element == i64, scales[0].round, stage.output};
    return b.add(core, {image, kernel, b.constant({i64, {result.back()}}, biases), nn::scales_constant(b, scales)},
                 {stage.element, result});
  }

  /// Adds a `conv` or a `depthwise`, with any padding.
  template <class Core>
  static value add_window(node_ref op, builder& b, output_stage const& stage, nn::sliding_axis y, nn::sliding_axis x,
                          value image, value kernel, shape const& result) {
    int const zero = scalar_of(op, input_zero);
    Core const core{.y = nn::aim(b, image, 1, y, -y.pad, result[1], zero),
                    .x = nn::aim(b, image, 2, x, -x.pad, result[2], zero)};
    return add_channels(op, b, stage, core, image, kernel, result);
  }
};

struct conv2d : convolution_ports, accumulating<conv2d> {
  static constexpr std::string_view name = "tosa.conv2d", builtin = "CONV2D";
  sliding window;
  NPUC_ATTRIBUTES(window)

  static conv2d read(table attributes) { return {.window = read_window(attributes)}; }

  static constexpr port best_constant{weights.slot, weights.name};
  static constexpr std::array ports{input, best_constant, bias, input_zero, weight_zero};

  struct patches_fit {
    static constexpr int most_taps = 256;
    static std::string text() {
      return fmt::format("a weight tensor that is computed at run time must have at most {} taps, and the input's "
                         "patches at most 2 GiB",
                         most_taps);
    }
    static finding holds(node_ref op) {
      tensor_type const kernel = op.type(weights), result = op.result_type();
      std::int64_t const patch_bytes = kernel.count() / kernel.shape[0] * size_bytes(op.type(input).element);
      std::int64_t const total_bytes = result.count() / result.depth() * patch_bytes;
      int const taps = kernel.shape[1] * kernel.shape[2];
      return require(op.producer<constant>(weights) || (taps <= most_taps && total_bytes <= INT32_MAX),
                     "there are {} taps and {} bytes", taps, total_bytes);
    }
  };

  using constraints = list<constraints_for<4, 3, slides<2>>, patches_fit>;
  using emits = list<nn::conv, nn::matmul, nn::matrix_product, output_stage_ops>;

  /// A dense layer comes as a convolution of one pixel.
  static value accumulate(op_ref<conv2d> const& op, builder& b, output_stage const& stage) {
    shape const from = op.type(input).shape, kernel = op.type(weights).shape, to = op.result_type().shape;
    nn::sliding_axis const y = op->window.along(0, kernel[1]), x = op->window.along(1, kernel[2]);
    if (!op.producer<constant>(weights)) return by_patches(op, b, stage, y, x);
    if (std::max({from[1], from[2], kernel[1], kernel[2], to[1], to[2]}) > 1 || y.pad + x.pad > 0)
      return add_window<nn::conv>(op, b, stage, y, x, op[input], weights_as(op, b, kernel), to);
    value const rows = nn::reshape(b, op[input], {from[0], from[3]});
    return nn::reshape(
        b, add_channels(op, b, stage, nn::matmul{}, rows, weights_as(op, b, {to[3], from[3]}), {to[0], to[3]}), to);
  }

private:
  /// The pixels that one output reads lie side by side, as a row of a matrix.
  static value by_patches(op_ref<conv2d> const& op, builder& b, output_stage const& stage, nn::sliding_axis y,
                          nn::sliding_axis x) {
    shape const to = op.result_type().shape;
    constexpr std::size_t most_channels = 1 << 20;  // no weights in the file bound them
    expect_within_limit(to[3], most_channels, "output channels");
    per_axis<int> const& ends = op->window.pad;
    nn::matrix_product const core{scalar_of(op, input_zero), scalar_of(op, weight_zero),
                                  op.result_type().element == i64};
    value const padded = nn::pad(b, op[input], {{}, {ends[0], ends[1]}, {ends[2], ends[3]}}, core.input_zero);
    std::vector<value> taps;
    for (int tap = 0; tap < y.taps * x.taps; ++tap) {
      value const rows = nn::slice(b, padded, 1, tap / x.taps * y.dilation, to[1], y.stride);
      taps.push_back(nn::slice(b, rows, 2, tap % x.taps * x.dilation, to[2], x.stride));
    }
    int const depth = y.taps * x.taps * op.type(input).depth();
    value const patches = nn::reshape(b, nn::join(b, std::move(taps), 3), {to[0] * to[1] * to[2], depth});
    value const matrix = nn::reshape(b, op[weights], {to[3], depth});
    return nn::reshape(b, multiply_values(b, stage, core, patches, matrix, biases_of(op)), to);
  }
};

struct depthwise_conv2d : convolution_ports, accumulating<depthwise_conv2d> {
  static constexpr std::string_view name = "tosa.depthwise_conv2d", builtin = "DEPTHWISE_CONV2D";
  sliding window;
  NPUC_ATTRIBUTES(window)

  static depthwise_conv2d read(table attributes) { return {.window = read_window(attributes)}; }

  /// The weights are [KH, KW, C, M].
  static integers result_shape(op_ref<depthwise_conv2d> const& op) {
    shape const from = op.type(input).shape, kernel = op.type(weights).shape;
    return {from[0], op->window.outputs(0, kernel[0], from[1]), op->window.outputs(1, kernel[1], from[2]),
            kernel[2] * kernel[3]};
  }

  using constraints = constraints_for<4, 2, slides<2>>;
  using emits = list<nn::depthwise, nn::view, nn::concat>;

  static value accumulate(op_ref<depthwise_conv2d> const& op, builder& b, output_stage const& stage) {
    shape const kernel = op.type(weights).shape, to = op.result_type().shape;
    return add_window<nn::depthwise>(op, b, stage, op->window.along(0, kernel[0]), op->window.along(1, kernel[1]),
                                     op[input], weights_as(op, b, {kernel[0], kernel[1], to[3]}), to);
  }
};

struct conv3d : convolution_ports, accumulating<conv3d> {
  static constexpr std::string_view name = "tosa.conv3d", builtin = "CONV3D";
  sliding window;
  NPUC_ATTRIBUTES(window)

  static conv3d read(table attributes) { return {.window = read_window(attributes)}; }

  using constraints = constraints_for<5, 4, slides<3>>;
  using emits = list<nn::conv, nn::view, nn::concat>;

  /// The planes that one output plane reads lie side by side as channels do, and the output planes are a batch.
  static value accumulate(op_ref<conv3d> const& op, builder& b, output_stage const& stage) {
    shape const from = op.type(input).shape, kernel = op.type(weights).shape, to = op.result_type().shape;
    sliding const& given = op->window;
    value const padded = nn::pad(b, op[input], {{}, {given.pad[0], given.pad[1]}}, scalar_of(op, input_zero));
    std::vector<value> planes;
    for (int tap = 0; tap < kernel[1]; ++tap)
      planes.push_back(nn::slice(b, padded, 1, tap * given.dilation[0], to[1], given.stride[0]));
    int const depth = kernel[1] * kernel[4];
    value const image = nn::reshape(b, nn::join(b, std::move(planes), 4), {to[0] * to[1], from[2], from[3], depth});

    integers const known = centred_weights(op);
    integers turned;
    for_each_index(transpose(dense(kernel), {0, 2, 3, 1, 4}), [&](std::int64_t at) { turned.push_back(known[at]); });
    value const flat = add_window<nn::conv>(op, b, stage, given.along(1, kernel[2]), given.along(2, kernel[3]), image,
                                            nn::weights_constant(b, {kernel[0], kernel[2], kernel[3], depth}, turned),
                                            {to[0] * to[1], to[2], to[3], to[4]});
    return nn::reshape(b, flat, to);
  }
};

struct transpose_conv2d : convolution_ports, accumulating<transpose_conv2d> {
  static constexpr std::string_view name = "tosa.transpose_conv2d", builtin = "TRANSPOSE_CONV2D";
  sliding window;  // its padding is added to the result
  NPUC_ATTRIBUTES(window)

  static transpose_conv2d read(table attributes) {
    return {.window = {read_numbers(attributes, 0), read_numbers(attributes, 1), {1, 1}}};
  }

  static integers result_shape(op_ref<transpose_conv2d> const& op) {
    shape const kernel = op.type(weights).shape;
    integers sizes = sizes_of(op.type(input));
    for (int const axis : {0, 1})
      sizes[axis + 1] = (sizes[axis + 1] - 1) * op->window.stride[axis] + op->window.pad[2 * axis] +
                        op->window.pad[2 * axis + 1] + kernel[axis + 1];
    sizes[3] = kernel[0];
    return sizes;
  }

  struct has_few_phases {
    static constexpr int most = 1024;
    static std::string text() { return fmt::format("the product of the strides must be at most {}", most); }
    static finding holds(op_ref<transpose_conv2d> const& op) {
      int const found = op->window.stride[0] * op->window.stride[1];
      return require(found <= most, "it is {}", found);
    }
  };

  using constraints = constraints_for<4, 3, slides<2, -most_steps>, has_few_phases>;
  using emits = list<nn::conv, nn::view, nn::concat>;

  static value accumulate(op_ref<transpose_conv2d> const& op, builder& b, output_stage const& stage) {
    auto const along = [&](int axis) {
      return nn::scatter_axis{op.result_type().shape[axis + 1], op.type(weights).shape[axis + 1],
                              op->window.stride[axis], -op->window.pad[2 * axis]};
    };
    auto const add = [&](nn::conv const& core, value image, value kernel, std::span<int const> channels,
                         shape const& result) {
      return add_channels(op, b, stage, core, image, kernel, result, channels);
    };
    return nn::transposed_conv{op[input], scalar_of(op, input_zero), centred_weights(op), along(0), along(1), add}
        .build(b);
  }
};

}  // namespace npuc::tosa
