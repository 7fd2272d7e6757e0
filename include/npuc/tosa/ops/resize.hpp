// RESIZE. Output `o` lies at `(o * denominator + offset) / numerator` of the input. The bilinear mode does not divide
// its weighted sums: a RESCALE does.
#pragma once

#include <npuc/ops/gather.hpp>
#include <npuc/tosa/ops/rescale.hpp>

#include <array>

namespace npuc::tosa {

struct resize : accumulating<resize> {
  static constexpr std::string_view name = "tosa.resize", builtin = "RESIZE";
  static constexpr port input{0, "input"}, scale = parameter(1, "scale");
  static constexpr port offset = parameter(2, "offset"), border = parameter(3, "border");
  static constexpr std::array ports{input, scale, offset, border};
  static constexpr std::uint32_t nearest = 1, bilinear = 2;
  static constexpr int most_size = 16384, most_numerator = 2048;
  std::uint32_t mode = nearest;
  NPUC_ATTRIBUTES(mode)

  static resize read(table attributes) { return {.mode = attributes.get<std::uint32_t>(0)}; }

  struct sampling {
    std::int64_t inputs, numerator, denominator, offset, border;

    /// `axis` is 1 or 2.
    static sampling of(node_ref op, std::size_t axis) {
      integers const ratios = constant_values(op, scale);
      return {op.type(input).shape[axis], ratios[2 * axis - 2], ratios[2 * axis - 1],
              constant_values(op, resize::offset)[axis - 1], constant_values(op, resize::border)[axis - 1]};
    }
    [[nodiscard]] std::int64_t outputs() const {
      return ((inputs - 1) * numerator - offset + border) / denominator + 1;
    }
    /// For each output, the input before it (0) or after it (1), and that one's share of `numerator`.
    [[nodiscard]] std::pair<integers, integers> neighbours(int side) const {
      integers indices, weights;
      for (std::int64_t output = 0; output < outputs(); ++output) {
        std::int64_t const ahead = output * denominator + offset + numerator;  // by one input, so it is not negative
        indices.push_back(std::clamp<std::int64_t>(ahead / numerator - 1 + side, 0, inputs - 1));
        weights.push_back(side == 0 ? numerator - ahead % numerator : ahead % numerator);
      }
      return {indices, weights};
    }
    [[nodiscard]] integers nearest_inputs() const {
      auto [indices, weights] = neighbours(0);
      integers const later = neighbours(1).first;
      for (std::size_t at = 0; at < indices.size(); ++at)
        if (2 * weights[at] <= numerator) indices[at] = later[at];
      return indices;
    }
  };

  struct has_mode {
    static std::string text() {
      return "the mode must be NEAREST, which keeps the type, or BILINEAR, which takes i8 to i32 and i16 to i48";
    }
    static finding holds(op_ref<resize> const& op) {
      if (op->mode == bilinear) return sums_suit<input>::holds(op);
      return op->mode == nearest ? has_type_of<the_result, input>::holds(op) : require(false, "it is {}", op->mode);
    }
  };
  struct samples_within_limits {
    static std::string text() {
      return fmt::format("each axis must have a scale n / d with n of 1..{} and d below 16 n, an offset of -n..16 n, "
                         "a border of -16 n..n, and at most {} outputs",
                         most_numerator, most_size);
    }
    static finding holds(node_ref op) {
      for (std::size_t const axis : {1, 2}) {
        auto const along = sampling::of(op, axis);
        auto const [inputs, n, d, first, last] = along;
        if (n < 1 || n > most_numerator || d < 1 || d >= 16 * n || first < -n || first >= 16 * n || last < -16 * n ||
            last >= n || along.outputs() > most_size)
          return {false, fmt::format("one has the scale {} / {}, the offset {} and the border {}", n, d, first, last)};
      }
      return {};
    }
  };
  struct sums_fit_32_bits {
    static std::string text() { return "to resize i16 bilinearly, the numerators' product must be at most 65536"; }
    static finding holds(node_ref op) {
      std::int64_t const found = sampling::of(op, 1).numerator * sampling::of(op, 2).numerator;
      return require(op.result_type().element != i64 || found <= 65536, "it is {}", found);
    }
  };

  static integers result_shape(node_ref op) {
    shape const from = op.type(input).shape;
    return {from[0], sampling::of(op, 1).outputs(), sampling::of(op, 2).outputs(), from[3]};
  }

  using constraints =
      list<has_type<input, i8, i16>, has_rank<input, 4>, has_mode, has_count<scale, 4>, has_count<offset, 2>,
           has_count<border, 2>, samples_within_limits, sums_fit_32_bits, has_expected_shape>;
  using emits = list<output_stage_ops, nn::matmul>;

  static value accumulate(op_ref<resize> const& op, builder& b, output_stage const& stage) {
    std::array const axes{sampling::of(op, 1), sampling::of(op, 2)};
    if (op->mode == nearest) return nn::pick_pixels(b, op[input], axes[0].nearest_inputs(), axes[1].nearest_inputs());
    nn::formula const f(b);
    value image = f.convert(op[input]);
    for (int const axis : {2, 1}) {
      auto const share = [&](int side) {
        auto const [indices, weights] = axes[axis - 1].neighbours(side);
        shape const along = with_axis({1, 1, 1, 1}, axis, static_cast<int>(weights.size()));
        return f.mul(nn::take(b, image, axis, indices), b.constant({i32, along}, weights));
      };
      value const before = share(0);
      image = f.add(before, share(1));
    }
    return stage.apply(b, image);
  }
};

}  // namespace npuc::tosa
