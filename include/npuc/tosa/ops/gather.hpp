// GATHER and SCATTER, of the rows of [N, K, C]. A scatter gathers from the old rows and the new ones together.
#pragma once

#include <npuc/ops/gather.hpp>
#include <npuc/ops/logic.hpp>
#include <npuc/tosa/ops/common.hpp>

#include <numeric>
#include <vector>

namespace npuc::tosa {

struct indexing {
  static constexpr port rows{0, "tensor of values"}, indices{1, "tensor of indices"};

  struct indices_suit_values {
    static std::string text() {
      return "the indices must have the values' batch, and those that are constant must name rows";
    }
    static finding holds(node_ref op) {
      shape const from = op.type(rows).shape;
      if (op.type(indices).shape[0] != from[0])
        return {false, fmt::format("their batch is {}", op.type(indices).shape[0])};
      if (!op.producer<constant>(indices)) return {};
      auto const [least, most] = std::ranges::minmax(constant_values(op, indices));
      return require(least >= 0 && most < from[1], "one is {}, of {}", least < 0 ? least : most, from[1]);
    }
  };

  using index_constraints = list<is_number<rows>, has_type<indices, i32>, has_type_of<the_result, rows>,
                                 has_rank<rows, 3>, has_rank<indices, 2>, indices_suit_values>;
  using emits = list<nn::gather_rows, nn::concat, nn::matmul, nn::sum, formula_ops>;

  /// With the same number of indices for each member of the batch.
  static value take_rows(builder& b, value from, integers chosen, shape const& result) {
    shape const sizes = b.type(from).shape;
    for (std::int64_t at = 0; std::int64_t& index : chosen) index += at++ / result[1] * sizes[1];
    return nn::reshape(b, nn::take(b, nn::reshape(b, from, {sizes[0] * sizes[1], sizes[2]}), 0, chosen), result);
  }
};

struct gather : indexing {
  static constexpr std::string_view name = "tosa.gather", builtin = "GATHER";
  static constexpr std::array ports{rows, indices};
  using constraints = list<index_constraints, has_expected_shape>;

  static integers result_shape(node_ref op) {
    return {op.type(rows).shape[0], op.type(indices).shape[1], op.type(rows).shape[2]};
  }
  static value legalize(node_ref op, builder& b) {
    if (op.producer<constant>(indices))
      return take_rows(b, op[rows], constant_values(op, indices), op.result_type().shape);
    return b.add(nn::gather_rows{}, op.operands(), op.result_type());
  }
};

struct scatter : indexing {
  static constexpr std::string_view name = "tosa.scatter", builtin = "SCATTER";
  static constexpr port updates{2, "input"};
  static constexpr std::array ports{rows, indices, updates};

  struct has_a_row_for_each_index {
    static constexpr std::int64_t most_pairs = 1 << 22;
    static std::string text() {
      return fmt::format("the input must have a row for each index, and rows times indices must be at most {}",
                         most_pairs);
    }
    static finding holds(node_ref op) {
      shape const found = op.type(updates).shape, old = op.type(rows).shape;
      return require(found == with_axis(old, 1, op.type(indices).depth()) &&
                         old[1] * op.type(indices).count() <= most_pairs,
                     "it has [{}] for [{}]", fmt::join(found, ", "), fmt::join(old, ", "));
    }
  };

  using constraints =
      list<index_constraints, has_type_of<updates, rows>, has_a_row_for_each_index, result_has_shape_of<rows>>;

  /// No index occurs twice. So row k comes from `k + sum over w of (indices[w] == k) * (K + w - k)`.
  static value legalize(node_ref op, builder& b) {
    shape const to = op.result_type().shape;
    int const batch = to[0], old = to[1], added = op.type(indices).depth();
    value const both = nn::join(b, {op[rows], op[updates]}, 1);
    integers sources(std::int64_t{batch} * old);
    for (std::int64_t at = 0; std::int64_t& source : sources) source = at++ % old;
    if (op.producer<constant>(indices)) {
      for (std::int64_t at = 0; std::int64_t const index : constant_values(op, indices)) {
        sources[at / added * old + index] = old + at % added;
        ++at;
      }
      return take_rows(b, both, sources, to);
    }
    nn::formula const f(b);
    integers places(added);
    std::iota(places.begin(), places.end(), old);
    value const own = b.constant({i32, {batch, old, 1}}, sources);
    value const hits = nn::compare(b, nn::relation::equal, nn::reshape(b, op[indices], {batch, 1, added}), own);
    value const distances = f.sub(b.constant({i32, {added}}, places), own);
    value const moves = f.mul(f.convert(hits), distances);
    value const moved = f.add(own, b.add(nn::sum{}, {moves}, b.type(own)));
    return b.add(nn::gather_rows{}, {both, nn::reshape(b, moved, {batch, old})}, op.result_type());
  }
};

}  // namespace npuc::tosa
