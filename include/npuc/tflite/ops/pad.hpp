// PAD, PADV2 and MIRROR_PAD.
#pragma once

#include <npuc/ops/pad.hpp>
#include <npuc/tflite/ops/rearrange.hpp>

namespace npuc::tfl {

/// The pairs of a constant [rank, 2], if none is negative and the padded sizes can be counted.
inline std::optional<per_axis<nn::margin>> margins_in(node_ref op, port const& pairs, int rank) {
  integers const sizes = constant_values(op, pairs);
  if (std::ssize(sizes) != std::ptrdiff_t{2} * rank ||
      std::ranges::any_of(sizes, [](auto size) { return size < 0 || size > INT32_MAX; }))
    return std::nullopt;
  per_axis<nn::margin> margins;
  for (std::size_t at = 0; at < sizes.size(); at += 2)
    margins.push_back({static_cast<int>(sizes[at]), static_cast<int>(sizes[at + 1])});
  return margins;
}

struct bordering {
  static constexpr port input{0, "input"}, paddings{1, "paddings"};

  static std::optional<per_axis<nn::margin>> margins(node_ref op) {
    return margins_in(op, paddings, op.type(input).rank());
  }
  static std::optional<shape> result_shape(node_ref op) {
    auto const added = margins(op);
    if (!added) return std::nullopt;
    shape sizes = op.type(input).shape;
    for (auto size = sizes.begin(); nn::margin const& margin : *added) {
      if (std::int64_t{*size} + margin.before + margin.after > INT32_MAX) return std::nullopt;
      *size++ += margin.before + margin.after;
    }
    return sizes;
  }
};

struct constant_padding : bordering {
  static constexpr port fill{.slot = 2, .name = "constant value", .optional = true};
  static constexpr std::array ports{input, paddings, fill};
  static constexpr std::string_view parameters = "the paddings must be a pair for each axis, none negative";

  struct fill_is_one_element {
    static std::string text() { return "a constant value must be one element of the input's type"; }
    static finding holds(node_ref op) {
      if (!op[fill]) return {};
      tensor_type const found = op.type(fill);
      return require(found.count() == 1 && found.element == op.type(input).element, "it is {} of {}", found.count(),
                     name_of(found.element));
    }
  };

  template <class Op>
  using constraints_of =
      list<moves_integers<input>, is_constant_index<paddings>, fill_is_one_element, gives_declared_shape<Op>>;
  using emits = list<nn::view, nn::concat>;

  static value legalize(node_ref op, builder& b) {
    if (op[fill]) return nn::pad(b, op[input], margins(op).value(), op[fill]);
    return nn::pad(b, op[input], margins(op).value(), padding_value(op.result_type()));
  }

  /// What stands for 0. The reference ignores the zero point of wider types.
  static std::int64_t padding_value(tensor_type const& type) {
    return size_bytes(type.element) == 1 ? nn::output_range{type.zero_point()}.finish(0, type.element) : 0;
  }
};

struct pad : constant_padding {
  static constexpr std::string_view name = "tfl.pad", builtin = "PAD";
  using constraints = constraints_of<pad>;
};
struct pad_v2 : constant_padding {
  static constexpr std::string_view name = "tfl.pad_v2", builtin = "PADV2";
  using constraints = constraints_of<pad_v2>;
};

struct mirror_pad : bordering {
  static constexpr std::string_view name = "tfl.mirror_pad", builtin = "MIRROR_PAD";
  static constexpr std::array ports{input, paddings};
  static constexpr std::string_view parameters = "the paddings must be a pair for each axis, within its mirror image";
  bool repeats_edge = false;
  NPUC_ATTRIBUTES(repeats_edge)

  static mirror_pad read(tflite::table options) { return {{}, options.get<std::uint8_t>(0) != 0}; }

  static std::optional<shape> result_shape(op_ref<mirror_pad> const& op) {
    shape const sizes = op.type(input).shape;
    for (auto size = sizes.begin(); nn::margin const& margin : margins(op).value_or(per_axis<nn::margin>{}))
      if (std::max(margin.before, margin.after) > *size++ - (op->repeats_edge ? 0 : 1)) return std::nullopt;
    return bordering::result_shape(op);
  }

  using constraints = list<moves_integers<input>, is_constant_index<paddings>, gives_declared_shape<mirror_pad>>;
  using emits = list<nn::view, nn::concat>;

  static value legalize(op_ref<mirror_pad> const& op, builder& b) {
    per_axis<nn::margin> const added = margins(op).value();
    int const skipped = op->repeats_edge ? 0 : 1;
    value padded = op[input];
    for (int axis = static_cast<int>(added.size()) - 1; axis >= 0; --axis) {
      auto const [before, after] = added[axis];
      int const last = b.type(padded).shape[axis] - 1;
      std::vector<value> parts{padded};
      if (before > 0) parts.insert(parts.begin(), nn::slice(b, padded, axis, before - 1 + skipped, before, -1));
      if (after > 0) parts.push_back(nn::slice(b, padded, axis, last - skipped, after, -1));
      padded = nn::join(b, std::move(parts), axis);
    }
    return padded;
  }
};

}  // namespace npuc::tfl
