// RESIZE_NEAREST_NEIGHBOR and RESIZE_BILINEAR. Their reference kernels work on stored values, and do not rescale.
#pragma once

#include <npuc/base/limits.hpp>
#include <npuc/ops/gather.hpp>
#include <npuc/tflite/ops/common.hpp>

#include <cmath>
#include <vector>

namespace npuc::tfl {

struct resize_ports {
  static constexpr port input{0, "input"}, size{1, "size"};
  static constexpr std::array ports{input, size};

  struct gives_the_size {
    static std::string text() { return "the result must be the input with the height and width that are asked for"; }
    static finding holds(node_ref op) {
      shape const from = op.type(input).shape;
      shape const to = op.result_type().shape;
      return require(to[0] == from[0] && to[3] == from[3] && constant_values(op, size) == integers{to[1], to[2]},
                     "it has [{}]", fmt::join(to, ", "));
    }
  };
  using constraints = list<has_type<input, i8, u8, i16>, has_type_of<the_result, input>, has_rank<input, 4>,
                           has_rank<the_result, 4>, is_constant<size>, has_type<size, i32>, gives_the_size>;
};

/// How the grids of input and result lie over each other.
struct alignment {
  bool corners = false, half_pixel = false;
  NPUC_ATTRIBUTES(corners, half_pixel)

  /// Inputs for each output, as a fraction.
  [[nodiscard]] std::pair<int, int> ratio(int inputs, int outputs) const {
    return corners && outputs > 1 ? std::pair(inputs - 1, outputs - 1) : std::pair(inputs, outputs);
  }
  [[nodiscard]] float real_ratio(int inputs, int outputs) const {
    auto const [above, below] = ratio(inputs, outputs);
    return static_cast<float>(above) / static_cast<float>(below);
  }
};

struct resize_nearest_neighbor : resize_ports {
  static constexpr std::string_view name = "tfl.resize_nearest_neighbor", builtin = "RESIZE_NEAREST_NEIGHBOR";
  alignment align;
  NPUC_ATTRIBUTES(align)

  static resize_nearest_neighbor read(tflite::table options) {
    return {{}, {options.get<std::uint8_t>(0) != 0, options.get<std::uint8_t>(1) != 0}};
  }

  using emits = list<nn::view, nn::concat>;

  /// In float32, as in the reference: that decides the ties.
  [[nodiscard]] integers sources(int inputs, int outputs) const {
    constexpr std::size_t most_outputs = 1 << 20;
    expect_within_limit(outputs, most_outputs, "rows or columns in the result");
    integers found;
    for (int output = 0; output < outputs; ++output) {
      float const at = (static_cast<float>(output) + (align.half_pixel ? 0.5F : 0)) * align.real_ratio(inputs, outputs);
      found.push_back(std::min(static_cast<int>(align.corners ? std::round(at) : std::floor(at)), inputs - 1));
    }
    return found;
  }

  static value legalize(op_ref<resize_nearest_neighbor> const& op, builder& b) {
    shape const from = op.type(input).shape;
    shape const to = op.result_type().shape;
    return nn::pick_pixels(b, op[input], op->sources(from[1], to[1]), op->sources(from[2], to[2]));
  }
};

struct resize_bilinear : resize_ports {
  static constexpr std::string_view name = "tfl.resize_bilinear", builtin = "RESIZE_BILINEAR";
  static constexpr int unit = nn::sampling_axis::unit;
  alignment align;
  NPUC_ATTRIBUTES(align)

  static resize_bilinear read(tflite::table options) {
    return {{}, {options.get<std::uint8_t>(2) != 0, options.get<std::uint8_t>(3) != 0}};
  }

  static nn::sampling_axis sampling(op_ref<resize_bilinear> const& op, int axis) {
    int const inputs = op.type(input).shape[axis];
    int const outputs = op.result_type().shape[axis];
    if (inputs == 1) return {0, 0};
    auto const [above, below] = op->align.ratio(inputs, outputs);
    auto const step =
        static_cast<int>(std::min<std::int64_t>((std::int64_t{unit} * above + below / 2) / below, INT32_MAX));
    return {step, op->align.half_pixel ? step / 2 - unit / 2 : 0};
  }

  struct has_one_alignment {
    static std::string text() { return "align_corners and half_pixel_centers must not both be set"; }
    static finding holds(op_ref<resize_bilinear> const& op) {
      return require(!op->align.corners || !op->align.half_pixel, "they are");
    }
  };
  /// The reference for u8 computes in float32. It equals the fixed-point one where neither has to round. Even an axis
  /// of one pixel counts, unless both are: its two weights need not sum to 1, which decides ties along the other.
  struct is_exact_in_float {
    static std::string text() { return "for u8, outputs must lie at multiples of 1/128 of an input pixel"; }
    static finding holds(op_ref<resize_bilinear> const& op) {
      shape const from = op.type(input).shape;
      if (op.type(input).element != u8 || (from[1] == 1 && from[2] == 1)) return {};
      for (int const axis : {1, 2}) {
        auto const [above, below] = op->align.ratio(from[axis], op.result_type().shape[axis]);
        if (std::int64_t{above} * (op->align.half_pixel ? 64 : 128) % below != 0)  // the first lies at half a step
          return {false, fmt::format("they are {}/{} apart", above, below)};
      }
      return {};
    }
  };

  using constraints = list<resize_ports::constraints, has_one_alignment, is_exact_in_float>;
  using emits = list<nn::resize>;

  static value legalize(op_ref<resize_bilinear> const& op, builder& b) {
    return b.add(nn::resize{sampling(op, 1), sampling(op, 2)}, {op[input]}, plain_result(op));
  }
};

}  // namespace npuc::tfl
