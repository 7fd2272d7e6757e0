// Operators on patterns of bits. Where `binary` saturates, these keep the low bits.
#pragma once

#include <npuc/ops/elementwise.hpp>

namespace npuc::nn {

enum class bit_operation : std::uint8_t { bit_and, bit_or, bit_xor, shift_left, mul };

constexpr auto names_of(bit_operation /*tag*/) {
  return std::to_array<std::string_view>({"bit_and", "bit_or", "bit_xor", "shift_left", "mul"});
}

struct bitwise {
  static constexpr std::string_view name = "nn.bitwise";
  static constexpr port lhs{0, "lhs"}, rhs{1, "rhs"};
  static constexpr std::array ports{lhs, rhs};
  bit_operation kind = bit_operation::bit_and;
  NPUC_ATTRIBUTES(kind)

  /// Whether it is arithmetic that may overflow.
  [[nodiscard]] bool wraps() const { return kind >= bit_operation::shift_left; }

  static bool is_elementwise(node_ref /*op*/) { return true; }
  static void verify(op_ref<bitwise> const& op) {
    op.expect(same_storage(op.type(lhs), op.result_type()) && same_storage(op.type(rhs), op.result_type()),
              "operands and result must have one type");
    op.expect(!op->wraps() || op.result_type().element == element_type::i32, "a shift or a product must be of i32");
  }
  static std::int64_t combine(bit_operation kind, std::int64_t x, std::int64_t y) {
    switch (kind) {
    case bit_operation::bit_and: return x & y;
    case bit_operation::bit_or: return x | y;
    case bit_operation::bit_xor: return x ^ y;
    case bit_operation::shift_left: return static_cast<std::int32_t>(x << (y & 31));
    case bit_operation::mul: return static_cast<std::int32_t>(x * y);
    }
    report_bug("unknown bit operation");
  }
  static integers evaluate(op_ref<bitwise> const& op, frame& in) {
    return detail::map_elements(
        in[lhs], [&, y = in[rhs].begin()](std::int64_t x) mutable { return combine(op->kind, x, *y++); });
  }
};

}  // namespace npuc::nn
