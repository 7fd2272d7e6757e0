// The operators that move blocks of pixels to or from the depth or the batch. Each is a transposition between two
// reshapes; those for the batch also pad or crop.
#pragma once

#include <npuc/tflite/ops/pad.hpp>

namespace npuc::tfl {

template <class Op> struct depth_blocks : one_view<Op> {
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  int block = 1;
  NPUC_ATTRIBUTES(block)

  static Op read(tflite::table options) { return {{{}, options.get<std::int32_t>(0)}}; }

  using constraints = list<moves_integers<input>, has_rank<input, 4>, picks_the_result<Op>>;
};

struct depth_to_space : depth_blocks<depth_to_space> {
  static constexpr std::string_view name = "tfl.depth_to_space", builtin = "DEPTH_TO_SPACE";
  static constexpr std::string_view parameters = "the block's sides must multiply to a divisor of the depth";

  static std::optional<window> picked(op_ref<depth_to_space> const& op) {
    shape const from = op.type(input).shape;
    int const side = op->block;
    if (side <= 0 || from[3] % (std::int64_t{side} * side) != 0) return std::nullopt;
    return transpose(dense({from[0], from[1], from[2], side, from[3] / side}), {0, 1, 3, 2, 4});
  }
};

struct space_to_depth : depth_blocks<space_to_depth> {
  static constexpr std::string_view name = "tfl.space_to_depth", builtin = "SPACE_TO_DEPTH";
  static constexpr std::string_view parameters = "the block's sides must divide the height and the width";

  static std::optional<window> picked(op_ref<space_to_depth> const& op) {
    shape const from = op.type(input).shape;
    int const side = op->block;
    if (side <= 0 || from[1] % side != 0 || from[2] % side != 0) return std::nullopt;
    return transpose(dense({from[0], from[1] / side, side, from[2] / side, side * from[3]}), {0, 1, 3, 2, 4});
  }
};

/// `space` is [N, H, W, C] and `batches` is [block height * block width * N, rows, columns, C]. With its margins,
/// `space` is as large as the rows and columns of blocks. Tensors of rank 3 have no W.
struct batch_blocks {
  static constexpr port input{0, "input"}, block{1, "block shape"}, margins{2, "paddings or crops"};
  static constexpr std::array ports{input, block, margins};

  struct layout {
    shape blocks;  // [block height, block width, N, rows, columns, C]
    shape padded;
    per_axis<nn::margin> around;
  };

  static std::optional<layout> layout_of(node_ref op, shape const& space, shape const& batches) {
    int const spatial = static_cast<int>(space.size()) - 2;
    integers sides = constant_values(op, block);
    if (spatial < 1 || spatial > 2 || batches.size() != space.size() || std::ssize(sides) != spatial)
      return std::nullopt;
    auto const given = margins_in(op, margins, spatial);
    if (!given || std::ranges::any_of(sides, [&](auto side) { return side <= 0 || side > batches[0]; }))
      return std::nullopt;

    layout found{.padded = space, .around = per_axis<nn::margin>(space.size())};
    for (int axis = 1; axis <= spatial; ++axis) {
      found.around[axis] = (*given)[axis - 1];
      std::int64_t const size = std::int64_t{space[axis]} + found.around[axis].before + found.around[axis].after;
      if (size != sides[axis - 1] * batches[axis]) return std::nullopt;
      found.padded[axis] = static_cast<int>(size);
    }
    sides.resize(2, 1);
    if (batches[0] % space[0] != 0 || batches[0] / space[0] != sides[0] * sides[1] || batches.back() != space.back())
      return std::nullopt;
    found.blocks = {static_cast<int>(sides[0]),
                    static_cast<int>(sides[1]),
                    space[0],
                    batches[1],
                    spatial == 2 ? batches[2] : 1,
                    space.back()};
    return found;
  }

  template <class Op> struct blocks_fit {
    static std::string text() {
      return "the rank must be 3 or 4, and the blocks with the paddings or crops must give the result's shape";
    }
    static finding holds(node_ref op) {
      return require(Op::layout_for(op).has_value(), "it is [{}]", fmt::join(op.result_type().shape, ", "));
    }
  };

  template <class Op>
  using constraints_of =
      list<moves_integers<input>, is_constant_index<block>, is_constant_index<margins>, blocks_fit<Op>>;
  using emits = list<nn::view, nn::concat>;
};

/// It pads with the zero point, as LiteRT does. tflite-micro pads with a value that it never sets.
struct space_to_batch_nd : batch_blocks {
  static constexpr std::string_view name = "tfl.space_to_batch_nd", builtin = "SPACE_TO_BATCH_ND";
  using constraints = constraints_of<space_to_batch_nd>;

  static std::optional<layout> layout_for(node_ref op) {
    return layout_of(op, op.type(input).shape, op.result_type().shape);
  }

  static value legalize(node_ref op, builder& b) {
    layout const found = layout_for(op).value();
    shape const& size = found.blocks;
    value const padded = nn::pad(b, op[input], found.around, constant_padding::padding_value(op.result_type()));
    window const picks = transpose(dense({size[2], size[3], size[0], size[4], size[1], size[5]}), {2, 4, 0, 1, 3, 5});
    return nn::reshape(b, nn::pick(b, padded, picks), op.result_type().shape);
  }
};

struct batch_to_space_nd : batch_blocks {
  static constexpr std::string_view name = "tfl.batch_to_space_nd", builtin = "BATCH_TO_SPACE_ND";
  using constraints = constraints_of<batch_to_space_nd>;

  static std::optional<layout> layout_for(node_ref op) {
    return layout_of(op, op.result_type().shape, op.type(input).shape);
  }

  static value legalize(node_ref op, builder& b) {
    layout const found = layout_for(op).value();
    value const interleaved = nn::pick(b, op[input], transpose(dense(found.blocks), {2, 3, 0, 4, 1, 5}));
    window cropped = dense(found.padded);
    for (int axis = 0; int const size : shape(op.result_type().shape)) {
      cropped = slice(cropped, axis, found.around[axis].before, size);
      ++axis;
    }
    return nn::pick(b, interleaved, cropped);
  }
};

}  // namespace npuc::tfl
