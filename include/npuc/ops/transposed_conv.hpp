// A transposed convolution needs no operator of its own. Outputs that are a stride apart take the same taps, so each
// such phase is an ordinary convolution, and no zeros are multiplied. It emits `conv`, `view` and `concat`.
#pragma once

#include <npuc/ops/phases.hpp>
#include <npuc/ops/weighted.hpp>

#include <algorithm>
#include <functional>
#include <vector>

namespace npuc::nn {

/// Input `i` adds `weights[k]` times itself to output `i * stride - pad + k`.
struct scatter_axis {
  int outputs = 1, taps = 1, stride = 1, pad = 0;

  [[nodiscard]] int phases() const { return std::min(stride, outputs); }
};

namespace detail {

/// Neighbouring phases of one axis, and the window of inputs that their first outputs read.
struct phase_group {
  scatter_axis along;
  int phase, count;

  [[nodiscard]] int last_input() const {
    int const last = phase + count - 1 + along.pad;
    return last >= 0 ? last / along.stride : -ceil_div(-last, along.stride);
  }
  [[nodiscard]] int taps() const {
    return std::max(1, ceil_div(std::max(0, along.taps - tap(0, last_input())), along.stride));
  }
  [[nodiscard]] int first_input() const { return last_input() - taps() + 1; }
  [[nodiscard]] int outputs() const { return nn::phase_size(along.outputs, along.stride, phase); }
  /// Which of the kernel's taps takes an input to a member's first output. It may lie outside the kernel.
  [[nodiscard]] int tap(int member, int input) const { return phase + member + along.pad - input * along.stride; }
};

}  // namespace detail

struct transposed_conv {
  value image;
  int input_zero = 0;
  integers kernel;  // [O, KH, KW, I], less its zero point
  scatter_axis y, x;
  /// Gives a convolution the biases and scales of these output channels, and adds it.
  std::function<value(conv const&, value image, value weights, std::span<int const> channels, shape const& result)> add;

  value build(builder& b) const {
    constexpr int most_phases = 1 << 12;
    if (std::int64_t{y.phases()} * x.phases() > most_phases)
      refuse("the product of the strides must be at most {}, but they are {} and {}", most_phases, y.stride, x.stride);
    // The phases of a row lie side by side as channels do. One convolution makes them all if they read the same
    // inputs, or if they are too thin to fill a MAC array alone.
    constexpr int thin = 8;
    int const depth = static_cast<int>(std::ssize(kernel) / y.taps / x.taps / b.type(image).depth());
    bool const joins = x.phases() == x.stride && (depth < thin || (x.taps % x.stride == 0 && x.pad % x.stride == 0));
    int const together = joins ? x.stride : 1;
    value const all = interleave_image(b, y.phases(), x.phases() / together, [&](int row, int column) {
      return add_phase(b, depth, {y, row, 1}, {x, column, together});
    });
    return slice(b, all, 2, 0, x.outputs);
  }

  value add_phase(builder& b, int depth, detail::phase_group const& rows, detail::phase_group const& columns) const {
    int const batch = b.type(image).shape[0];
    int const inputs = b.type(image).depth();
    int const all = depth * columns.count;
    std::vector<int> channels;
    integers picked;
    for (int channel = 0; channel < all; ++channel) {
      channels.push_back(channel % depth);
      for (int tap = 0; tap < rows.taps() * columns.taps(); ++tap) {
        int const row = rows.tap(0, rows.first_input() + tap / columns.taps());
        int const column = columns.tap(channel / depth, columns.first_input() + tap % columns.taps());
        picked.resize(picked.size() + inputs);
        if (row < 0 || row >= y.taps || column < 0 || column >= x.taps) continue;
        std::int64_t const first = ((std::int64_t{channels.back()} * y.taps + row) * x.taps + column) * inputs;
        std::copy_n(kernel.begin() + first, inputs, picked.end() - inputs);
      }
    }
    value part = image;
    conv const core{.y = aim(b, part, 1, {rows.taps()}, rows.first_input(), rows.outputs(), input_zero),
                    .x = aim(b, part, 2, {columns.taps()}, columns.first_input(), columns.outputs(), input_zero)};
    value const made = add(core, part, weights_constant(b, {all, rows.taps(), columns.taps(), inputs}, picked),
                           channels, {batch, rows.outputs(), columns.outputs(), all});
    return reshape(b, made, {batch, rows.outputs(), columns.outputs() * columns.count, depth});
  }
};

}  // namespace npuc::nn
