// Arithmetic that is spelt out in 32 bits becomes one operator on the narrow values, where nothing can overflow.
//
//   a = rescale(x) : i32;  b = rescale(y) : i32
//   s = add(a, b)  : i32;  z = rescale(s) : i8      =>    z = add{a, b, scale}(x, y) : i8
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/bitwise.hpp>
#include <npuc/ops/formula.hpp>
#include <npuc/passes/optimize/bounds.hpp>

#include <bit>
#include <optional>
#include <vector>

namespace npuc {
namespace detail {

inline bool is_open_i32(nn::output_range const& output, node_ref op) {
  return op.result_type().element == element_type::i32 && same_attributes(output, nn::output_range{});
}

/// An i32 value as views of what an operand's scaling makes of a narrow one.
struct widened {
  value source;
  nn::operand_scaling how;
  std::vector<window> views;  // from the source on

  [[nodiscard]] value narrow(builder& b) const {
    value viewed = source;
    for (window const& picks : views) viewed = nn::pick(b, viewed, picks);
    return viewed;
  }
};

/// `scale((x - zero) << lift)`, without the lift if there is only one rounding.
inline nn::operand_scaling lifted(int zero, int lift, nn::multiplier scale) {
  bool const rounds_twice = scale.round == nn::rounding::twice && scale.shift > 31;
  if (rounds_twice || scale.shift < lift) return {zero, lift, scale};
  return {zero, 0, nn::in_lowest_terms({scale.value, scale.shift - lift, scale.round})};
}

inline std::optional<widened> as_widened(node_ref in, value of, int depth = 6) {
  if (depth == 0) return std::nullopt;
  if (auto const view = in.producer<nn::view>(of)) {
    std::optional<widened> found = as_widened(in, (*view)[nn::view::input], depth - 1);
    if (found) found->views.push_back((*view)->picks);
    return found;
  }
  auto const copy = in.producer<nn::rescale>(of);
  if (!copy || !is_open_i32((*copy)->output, *copy)) return std::nullopt;
  bounds const made = bounds_of(in, of);
  if (made.least == INT32_MIN || made.most == INT32_MAX) return std::nullopt;  // it may have saturated

  value const input = (*copy)[nn::rescale::input];
  int const zero = (*copy)->input_zero;
  element_type const type = in.type(input).element;
  if (size_bytes(type) == 1 ? bounds{zero, zero}.fit(type) : type == element_type::i16 && zero == 0)
    return widened{input, {zero, 0, (*copy)->scale}};
  std::optional<widened> found = zero == 0 ? as_widened(in, input, depth - 1) : std::nullopt;
  auto const factor = static_cast<std::uint64_t>(found ? found->how.whole_factor().value_or(0) : 0);
  if (!std::has_single_bit(factor)) return std::nullopt;
  found->how = lifted(found->how.zero, std::countr_zero(factor), (*copy)->scale);
  if (auto const whole = found->how.whole_factor()) found->how = {found->how.zero, 0, {static_cast<int>(*whole)}};
  return found;
}

}  // namespace detail

/// A shift or a product that cannot overflow is ordinary arithmetic.
struct drop_wrapping {
  static constexpr std::string_view name = "drop-wrapping";
  using root = nn::bitwise;
  using emits = list<nn::binary, nn::rescale>;

  static std::optional<nn::binary> match(op_ref<root> const& op) {
    if (!op->wraps()) return std::nullopt;
    nn::binary const plain{op->kind == nn::bit_operation::mul ? nn::arithmetic::mul : nn::arithmetic::shift_left};
    bounds const made = scaled_bounds(plain, bounds_of(op, op[root::lhs]), bounds_of(op, op[root::rhs]));
    return made.fit(element_type::i32) ? std::optional(plain) : std::nullopt;
  }
  static value rewrite(op_ref<root> const& op, nn::binary const& plain, builder& b) {
    std::int64_t const bits = nn::splat_value(op, op[root::rhs]).value_or(-1);
    if (plain.kind == nn::arithmetic::mul || bits < 0 || bits > 30)
      return b.add(plain, op.operands(), op.result_type());
    return b.add(nn::rescale{.scale = {1 << bits}}, {op[root::lhs]}, op.result_type());
  }
};

struct narrow_operands {
  static constexpr std::string_view name = "narrow-operands";
  using root = nn::binary;
  using emits = list<nn::binary, nn::view>;
  using sides = std::array<detail::widened, 2>;

  static std::optional<sides> match(op_ref<root> const& op) {
    if (op->kind > nn::arithmetic::mul ||
        !same_attributes(std::array{op->a, op->b}, std::array<nn::operand_scaling, 2>{}))
      return std::nullopt;
    auto const first = detail::as_widened(op, op[root::lhs]), second = detail::as_widened(op, op[root::rhs]);
    if (!first || !second || op.type(first->source).element != op.type(second->source).element) return std::nullopt;
    if (op->kind == nn::arithmetic::mul && (first->how.scales() || second->how.scales())) return std::nullopt;
    return is_rescaled(op.graph(), op.result()) ? std::optional(sides{*first, *second}) : std::nullopt;
  }
  static value rewrite(op_ref<root> const& op, sides const& found, builder& b) {
    return b.add(nn::binary{op->kind, found[0].how, found[1].how, op->scale, op->output},
                 {found[0].narrow(b), found[1].narrow(b)}, op.result_type());
  }

private:
  /// A result that stays wide might as well overwrite a wide operand.
  static bool is_rescaled(graph const& g, value result) {
    return std::ranges::any_of(g.uses(result), [&](use const& by) {
      node_ref const user(g, by.user);
      return user.is<nn::rescale>() || (user.is<nn::view>() && is_rescaled(g, user.result()));
    });
  }
};

/// A sum takes a zero point. An extreme is found first and scaled then, since scaling keeps the order.
struct narrow_reduction {
  static constexpr std::string_view name = "narrow-reduction";
  using root = nn::reduce;
  using emits = list<nn::reduce, nn::rescale, nn::view>;

  static std::optional<detail::widened> match(op_ref<root> const& op) {
    auto found = detail::as_widened(op, op[root::input]);
    bool const fits = found && (op->kind != nn::reduction::sum || (!found->how.scales() && op->input_zero == 0));
    return fits ? found : std::nullopt;
  }
  static value rewrite(op_ref<root> const& op, detail::widened const& found, builder& b) {
    value const narrow = found.narrow(b);
    if (op->kind == nn::reduction::sum)
      return b.add(nn::reduce{op->kind, found.how.zero, op->scale, op->output}, {narrow}, op.result_type());
    return nn::formula(b).enter(b.add(*op, {narrow}, b.type(narrow).with(op.result_type().shape)), found.how);
  }
};

/// `rescale(op(...) : i32)`  =>  `op{scale, output}(...)`. A reshape may lie between the two.
template <class Op> struct absorb_rescale {
  static constexpr std::string_view name = "absorb-rescale";
  using root = nn::rescale;
  using emits = list<Op, nn::view>;

  static std::optional<Op> match(op_ref<root> const& op) {
    auto const [source, picks] = nn::viewed(op, op[root::input]);
    auto const host = op.producer<Op>(source);
    if (!host || op->input_zero != 0 || !detail::is_open_i32((*host)->output, *host) ||
        size_bytes(op.result_type().element) > 4 || coalesce(picks) != coalesce(dense(host->result_type().shape)) ||
        !(op->scale.is_one() || (*host)->scale.is_one()) || !op.is_only_use(op[root::input]) || !op.is_only_use(source))
      return std::nullopt;
    Op fused = **host;
    if (!op->scale.is_one()) fused.scale = op->scale;
    fused.output = op->output;
    return can_become(*host, fused) ? std::optional(fused) : std::nullopt;
  }
  static value rewrite(op_ref<root> const& op, Op const& fused, builder& b) {
    node_ref const host = b.producer(nn::viewed(op, op[root::input]).first);
    b.set_origin(host.origin());
    value const made = b.add(fused, host.operands(), host.result_type().with(op.result_type().element));
    return nn::reshape(b, made, op.result_type().shape);
  }

private:
  static bool never_saturates(node_ref host) {
    bounds const made = bounds_of(host, host.result());
    return made.least > INT32_MIN && made.most < INT32_MAX;
  }
  static bool can_become(op_ref<nn::rescale> const& host, nn::rescale const& /*fused*/) {
    return host->input_zero == 0 && never_saturates(host);
  }
  /// A product of 32 bits can only be shifted.
  static bool can_become(op_ref<nn::binary> const& host, nn::binary const& fused) {
    bool const is_wide_product =
        host->kind == nn::arithmetic::mul && size_bytes(host.type(nn::binary::lhs).element) > 2;
    return host->kind <= nn::arithmetic::mul && (!is_wide_product || fused.scale.value == 1) && never_saturates(host);
  }
  static bool can_become(op_ref<nn::reduce> const& host, nn::reduce const& /*fused*/) {
    std::int64_t const terms = host.type(nn::reduce::input).count() / host.result_type().count();
    auto const total = [&](std::int64_t x) { return nn::scale((x - host->input_zero) * terms, host->scale); };
    return host->kind == nn::reduction::sum &&
           bounds_of(host, host[nn::reduce::input]).through(total).fit(element_type::i32);
  }
};

/// `rescale{1, 7}(table(x) : i32)`  =>  `rescale(table(x) : i16)`
struct round_in_table {
  static constexpr std::string_view name = "round-in-table";
  using root = nn::rescale;
  using emits = list<nn::table, nn::rescale>;

  static std::optional<op_ref<nn::table>> match(op_ref<root> const& op) {
    auto const table = op.producer<nn::table>(root::input);
    bool const rounds =
        op->input_zero == 0 && nn::in_lowest_terms(op->scale) == nn::multiplier{1, nn::interpolation_bits};
    return table && rounds && nn::table::keeps_fraction(*table) ? table : std::nullopt;
  }
  static value rewrite(op_ref<root> const& op, op_ref<nn::table> const& table, builder& b) {
    value const rounded = b.add(*table, table.operands(), table.result_type().with(element_type::i16));
    return b.add(nn::rescale{.output = op->output}, {rounded}, op.result_type());
  }
};

using rescale_absorptions = list<drop_wrapping, narrow_operands, narrow_reduction, absorb_rescale<nn::binary>,
                                 absorb_rescale<nn::reduce>, absorb_rescale<nn::rescale>, round_in_table>;

}  // namespace npuc
