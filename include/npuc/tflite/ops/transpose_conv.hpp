// TRANSPOSE_CONV. Input `i` adds `weights[k]` times itself to output `i * stride - pad + k`. Outputs that are a stride
// apart take the same taps, so each such phase is an ordinary convolution, and no zeros are multiplied.
#pragma once

#include <npuc/ops/phases.hpp>
#include <npuc/tflite/ops/padding.hpp>
#include <npuc/tflite/ops/weights.hpp>

#include <algorithm>
#include <vector>

namespace npuc::tfl {

struct transpose_conv_ports {
  /// tflite-micro takes the shape from the result, and never reads the first operand.
  static constexpr port result_shape{0, "shape"}, weights{1, "weights"}, input{2, "input"};
  static constexpr port bias{.slot = 3, .name = "bias", .optional = true};
  static constexpr std::array ports{result_shape, weights, input, bias};
};

struct transpose_conv : transpose_conv_ports {
  static constexpr std::string_view name = "tfl.transpose_conv", builtin = "TRANSPOSE_CONV";
  sliding window;
  fused_function fused = fused_function::none;
  bool narrow_bias = false;
  NPUC_ATTRIBUTES(window, fused, narrow_bias)

  static transpose_conv read(tflite::table options) {
    return {{}, sliding::read(options), read_fused(options, 3), read_narrow_bias(options, 4)};
  }

  struct has_matching_shapes {
    static std::string text() { return "the weights must have the depths of result and input, and those one batch"; }
    static finding holds(node_ref op) {
      shape const from = op.type(input).shape;
      shape const to = op.result_type().shape;
      shape const kernel = op.type(weights).shape;
      return require(kernel[0] == to[3] && kernel[3] == from[3] && from[0] == to[0] && element_count(kernel) > 0,
                     "they have [{}]", fmt::join(kernel, ", "));
    }
  };

  using constraints = list<convolution_constraints<transpose_conv_ports>, slides_forward, has_matching_shapes>;
  using emits = list<nn::conv, nn::view, nn::concat>;

  static std::optional<std::string> cpu_caveat(node_ref op) { return misread_bias(op, input, bias); }

  static value legalize(op_ref<transpose_conv> const& op, builder& b) {
    product const of = product_of<transpose_conv_ports>(op, op->fused, op->narrow_bias);
    shape const to = of.result.shape;
    scatter const y(op->window.valid, to[1], of.weight_shape[1], op->window.stride_y);
    scatter const x(op->window.valid, to[2], of.weight_shape[2], op->window.stride_x);
    // The phases of a row lie side by side as channels do. One convolution makes them all if they read the same
    // inputs, or if they are too thin to fill a MAC array alone.
    constexpr int thin = 8;
    bool const joins = x.phases() == x.stride && (to[3] < thin || (x.taps % x.stride == 0 && x.pad % x.stride == 0));
    int const together = joins ? x.stride : 1;
    integers const kernel = weights_of(op, of.weights);
    value const all = nn::interleave_image(b, y.phases(), x.phases() / together, [&](int row, int column) {
      return add_phase(op, b, of, kernel, {y, row, 1}, {x, column, together});
    });
    return nn::slice(b, all, 2, 0, to[2]);
  }

private:
  struct scatter {
    int outputs, taps, stride, pad;

    /// The padding is that of the convolution which takes the result back to the input.
    scatter(bool valid, int size, int kernel, int step) : outputs(size), taps(kernel), stride(step) {
      std::int64_t const inputs = (std::int64_t{size} + stride - (valid ? taps : 1)) / stride;
      pad = static_cast<int>(std::max<std::int64_t>(0, (inputs - 1) * stride + taps - size) / 2);
    }
    [[nodiscard]] int phases() const { return std::min(stride, outputs); }
  };

  /// Neighbouring phases of one axis, and the window of inputs that their first outputs read.
  struct phase_group {
    scatter along;
    int phase, count;

    [[nodiscard]] int last_input() const { return (phase + count - 1 + along.pad) / along.stride; }
    [[nodiscard]] int taps() const {
      return std::max(1, ceil_div(std::max(0, along.taps - tap(0, last_input())), along.stride));
    }
    [[nodiscard]] int first_input() const { return last_input() - taps() + 1; }
    [[nodiscard]] int outputs() const { return nn::phase_size(along.outputs, along.stride, phase); }
    /// Which of the kernel's taps takes an input to a member's first output. It may lie outside the kernel.
    [[nodiscard]] int tap(int member, int input) const { return phase + member + along.pad - input * along.stride; }
  };

  static value add_phase(node_ref op, builder& b, product const& of, integers const& kernel, phase_group const& y,
                         phase_group const& x) {
    shape const& sizes = of.weight_shape;
    int const depth = sizes[0] * x.count;
    std::vector<int> channels;
    integers picked;
    for (int channel = 0; channel < depth; ++channel) {
      channels.push_back(channel % sizes[0]);
      for (int tap = 0; tap < y.taps() * x.taps(); ++tap) {
        int const row = y.tap(0, y.first_input() + tap / x.taps());
        int const column = x.tap(channel / sizes[0], x.first_input() + tap % x.taps());
        picked.resize(picked.size() + sizes[3]);
        if (row < 0 || row >= sizes[1] || column < 0 || column >= sizes[2]) continue;
        std::int64_t const first = ((std::int64_t{channels.back()} * sizes[1] + row) * sizes[2] + column) * sizes[3];
        std::copy_n(kernel.begin() + first, sizes[3], picked.end() - sizes[3]);
      }
    }
    value image = of.input;
    int const zero = of.input_type.zero_point();
    nn::conv const core{.y = nn::aim(b, image, 1, {y.taps()}, y.first_input(), y.outputs(), zero),
                        .x = nn::aim(b, image, 2, {x.taps()}, x.first_input(), x.outputs(), zero)};
    int const batch = of.result.shape[0];
    value const made =
        add_channels(op, b, core, of, image, weights_constant(b, {depth, y.taps(), x.taps(), sizes[3]}, picked),
                     channels, {batch, y.outputs(), x.outputs(), depth});
    return nn::reshape(b, made, {batch, y.outputs(), x.outputs() * x.count, sizes[0]});
  }
};

}  // namespace npuc::tfl
