// The scalars that convolutions and pools take after their tensors, in this order:
//
//   a padding scheme, or the left, right, top and bottom padding
//   the strides along the width and the height
//   what is the operation's own, such as a depth multiplier
//   the fused activation
//   from HAL 1.2, and optional: whether images are NCHW; then, for two convolutions, the dilations
#pragma once

#include <npuc/nnapi/ops/common.hpp>
#include <npuc/tflite/ops/padding.hpp>

namespace npuc::nnapi {

struct window_signature {
  int tensors = 1;
  int own_scalars = 0;
  bool may_dilate = false;
  bool needs_layout = false;     // as operations do that came with HAL 1.2
  bool names_its_shape = false;  // in one more tensor, before a padding scheme
};

struct window_arguments {
  tfl::sliding window;
  tfl::fused_function fused{};
  bool is_explicit = false;
  bool channels_first = false;
  int first_own_slot = 0;

  template <class Hal> window_arguments(call<Hal>& op, window_signature const& form) {
    int const first_scheme_slot = form.tensors + (form.names_its_shape ? 1 : 0);
    int const shortest = first_scheme_slot + form.own_scalars + 4;
    int const shortest_explicit = form.tensors + form.own_scalars + 7;
    std::vector<int> counts;
    for (int const count : {shortest, shortest_explicit}) {
      if (!form.needs_layout) counts.push_back(count);
      if (is_from_hal_1_2<Hal>) counts.push_back(count + 1);
      if (is_from_hal_1_2<Hal> && form.may_dilate) counts.push_back(count + 3);
    }
    counts.erase(std::ranges::unique(counts).begin(), counts.end());
    op.expect_counts(counts);
    // With dilations, the implicit form is as long as the explicit one is without.
    is_explicit = op.input_count() > shortest_explicit ||
                  (op.input_count() == shortest_explicit &&
                   !(is_from_hal_1_2<Hal> && form.may_dilate && op.declared_input(shortest).code == bool8));

    int slot = is_explicit ? form.tensors : first_scheme_slot;
    window.valid = is_explicit || op.integer(slot++, "padding scheme", same, valid) == valid;
    if (is_explicit) {
      window.left = op.integer(slot++, "left padding", 0);
      window.right = op.integer(slot++, "right padding", 0);
      window.top = op.integer(slot++, "top padding", 0);
      window.bottom = op.integer(slot++, "bottom padding", 0);
    }
    window.stride_x = op.integer(slot++, "stride along the width", 1);
    window.stride_y = op.integer(slot++, "stride along the height", 1);
    first_own_slot = std::exchange(slot, slot + form.own_scalars);
    fused = fused_activation(op, slot++);
    if (slot < op.input_count()) channels_first = op.flag(slot++, "layout");
    if (slot == op.input_count()) return;
    window.dilation_x = op.integer(slot++, "dilation along the width", 1);
    window.dilation_y = op.integer(slot, "dilation along the height", 1);
  }

  /// Input 0, as NHWC.
  template <class Hal> operand image(call<Hal>& op) const {
    operand const given = op.input(0, {}, activations());
    given.expect_rank(4);
    return channels_first ? op.ir.holding(given, nn::transpose(op.ir.b(), op.ir.value_of(given), {0, 2, 3, 1})) : given;
  }

  /// The NHWC shape of what a window of this size makes of an image.
  [[nodiscard]] extents slid(operand const& image, int height, int width, std::int64_t depth) const {
    extents const sizes{image.type.shape[0], window.rows(image.type, height), window.columns(image.type, width), depth};
    image.expect(sizes[1] > 0 && sizes[2] > 0, "must hold the {}x{} window once it is padded, but its size is {}x{}",
                 height, width, image.type.shape[1], image.type.shape[2]);
    return sizes;
  }

  /// Output 0, with an NHWC shape.
  template <class Hal> operand output(call<Hal>& op, operand const& image, extents const& sizes) const {
    operand found = op.output_like(image, channels_first ? extents{sizes[0], sizes[3], sizes[1], sizes[2]} : sizes);
    found.type.shape.assign(sizes.begin(), sizes.end());
    return found;
  }

  void define(emitter& ir, operand const& output, value image) const {
    if (channels_first) image = nn::transpose(ir.b(), image, {0, 3, 1, 2});
    ir.define(ir.holding(output, image), image);
  }

private:
  static constexpr int same = 1, valid = 2;
};

}  // namespace npuc::nnapi
