// Rows that are chosen at run time. With constant indices a gather is only views: see `take`.
#pragma once

#include <npuc/ir/builder.hpp>

#include <algorithm>

namespace npuc::nn {

/// [B, K, D] and indices [B, N] to [B, N, D]. The references leave an index outside 0..K - 1 undefined.
struct gather_rows {
  static constexpr std::string_view name = "nn.gather_rows";
  static constexpr port rows{0, "rows"}, indices{1, "indices"};
  static constexpr std::array ports{rows, indices};

  static void verify(op_ref<gather_rows> const& op) {
    tensor_type const from = op.type(rows), by = op.type(indices);
    op.expect(from.rank() == 3 && by.rank() == 2 && by.shape[0] == from.shape[0] &&
                  same_storage(op.result_type(), from.with(with_axis(from.shape, 1, by.shape[1]))),
              "it takes [B, K, D] and [B, N] to [B, N, D]");
    op.expect(by.element == element_type::i32 || by.element == element_type::i64,
              "indices that vary must be i32 or i64");
  }
  static integers evaluate(op_ref<gather_rows> const& op, frame& in) {
    shape const from = op.type(rows).shape;
    int const each = op.type(indices).depth();
    integers taken;
    for (std::int64_t at = 0; std::int64_t const index : in[indices]) {
      auto const row =
          in[rows].begin() + (at++ / each * from[1] + std::clamp<std::int64_t>(index, 0, from[1] - 1)) * from[2];
      taken.insert(taken.end(), row, row + from[2]);
    }
    return taken;
  }
};

}  // namespace npuc::nn
