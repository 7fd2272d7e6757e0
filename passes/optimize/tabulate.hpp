// Any elementwise function of one 8-bit tensor is one table, however many operators spell it. A table that only
// clamps is a clamp, and one that does nothing is nothing.
//
//   s = table(x);  p = mul(x, s);  y = add(p, 3)    =>    y = table(x)
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/bitwise.hpp>
#include <npuc/ops/prelu.hpp>
#include <npuc/ops/view.hpp>

#include <boost/mp11/algorithm.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace npuc {

/// The operators that evaluate any number of elements, whatever their shapes say.
using tabulable_ops = list<nn::binary, nn::bitwise, nn::rescale, nn::table, nn::prelu>;

/// What a value is of an 8-bit source.
struct byte_function {
  value source;
  integers entries;
  std::size_t operators = 0;
  bool is_only_reader = false;  // of the source
};

namespace detail {

/// A value, and the elementwise operators that serve it alone.
class elementwise_cone {
public:
  explicit elementwise_cone(node_ref root) : root_(root) { absorb(root); }

  /// The largest part of the cone that has one 8-bit input.
  std::optional<byte_function> function() {
    constexpr std::size_t most_operators = 16;
    byte_function found;
    while (members_.size() <= most_operators) {
      if (inputs_.size() == 1 && size_bytes(root_.type(*inputs_.begin()).element) == 1)
        found = {*inputs_.begin(), {}, members_.size(), serves_only_members(*inputs_.begin())};
      auto const next = std::ranges::find_if(inputs_, [&](value input) { return can_absorb(input); });
      if (next == inputs_.end()) break;
      absorb({root_.graph(), inputs_.extract(next).value().node});
    }
    if (!found.source) return std::nullopt;
    members_.resize(found.operators);
    found.entries = evaluate(found.source);
    return found;
  }

private:
  [[nodiscard]] bool serves_only_members(value of) const {
    return root_.graph().successor_count(of.node) <= 2 * members_.size() &&
           std::ranges::all_of(root_.graph().uses(of),
                               [&](use const& by) { return std::ranges::count(members_, by.user) != 0; });
  }

  [[nodiscard]] bool can_absorb(value input) const {
    node_ref const op(root_.graph(), input.node);
    bool is_tabulable = false;
    for_each_type<tabulable_ops>([&]<class Op> { is_tabulable = is_tabulable || op.is<Op>(); });
    return is_tabulable && serves_only_members(input);
  }

  void absorb(node_ref op) {
    members_.push_back(op.id());
    for (port const& at : op.info().ports)
      if (!at.parameter && !nn::splat_value(op, op[at])) inputs_.insert(op[at]);
  }

  [[nodiscard]] integers evaluate(value source) const {
    std::map<value, integers> known{{source, nn::every_value(root_.type(source).element)}};
    for (node_id const id : members_ | std::views::reverse) {
      node_ref const op(root_.graph(), id);
      frame in{};
      for (port const& at : op.info().ports) {
        auto const [entry, is_new] = known.try_emplace(op[at]);
        if (is_new)
          entry->second = at.parameter ? constant_values(op, at) : integers(256, nn::splat_value(op, op[at]).value());
        in.operands.push_back(&entry->second);
      }
      known[op.result()] = op.info().evaluate(op, in)[0];
    }
    return known[root_.result()];
  }

  node_ref root_;
  std::vector<node_id> members_;  // each before those that it reads
  std::set<value> inputs_;
};

/// The clamp that a function is, if it is one.
inline std::optional<nn::output_range> as_clamp(node_ref op, byte_function const& function) {
  element_type const type = op.result_type().element;
  nn::output_range const clamp{0, static_cast<int>(function.entries.front()),
                               static_cast<int>(function.entries.back())};
  if (op.type(function.source).element != type || clamp.min > clamp.max) return std::nullopt;
  auto const clamped = [&](std::int64_t x) { return clamp.finish(x, type); };
  return std::ranges::equal(nn::every_value(type), function.entries, {}, clamped) ? std::optional(clamp) : std::nullopt;
}

}  // namespace detail

template <class Op> struct tabulate_chain {
  static constexpr std::string_view name = "tabulate-chain";
  using root = Op;
  using emits = list<nn::table, nn::rescale>;

  static std::optional<byte_function> match(node_ref op) {
    if (size_bytes(op.result_type().element) != 1) return std::nullopt;
    std::optional<byte_function> found = detail::elementwise_cone(op).function();
    return found && (found->operators > 1 || gains_alone(op, *found)) ? found : std::nullopt;
  }

  static value rewrite(node_ref op, byte_function const& function, builder& b) {
    if (auto const clamp = detail::as_clamp(op, function))
      return b.add(nn::rescale{.output = *clamp}, {function.source}, op.result_type());
    return nn::look_up(b, function.source, op.result_type().element, function.entries);
  }

private:
  static bool gains_alone(node_ref op, byte_function const& function) {
    if (auto const copy = op.as<nn::rescale>()) return !(*copy)->only_clamps() && detail::as_clamp(op, function);
    if (detail::as_clamp(op, function)) return true;
    // A product is quicker than a table, unless the table can join the operator before it.
    auto const binary = op.as<nn::binary>();
    bool const can_join = function.is_only_reader && !op.producer<argument>(function.source);
    return op.is<nn::prelu>() || (binary && ((*binary)->kind != nn::arithmetic::mul || can_join));
  }
};

/// `max(x, c)`  =>  `rescale{min = c}(x)`, and the same for `min`.
struct bound_by_clamp {
  static constexpr std::string_view name = "bound-by-clamp";
  using root = nn::binary;
  using emits = list<nn::rescale>;

  static std::optional<std::pair<value, nn::output_range>> match(op_ref<root> const& op) {
    bool const is_max = op->kind == nn::arithmetic::max;
    if ((!is_max && op->kind != nn::arithmetic::min) || !same_attributes(*op, nn::binary{op->kind}) ||
        size_bytes(op.result_type().element) > 2)
      return std::nullopt;
    for (auto const& [varying, fixed] :
         {std::pair(op[root::lhs], op[root::rhs]), std::pair(op[root::rhs], op[root::lhs])}) {
      auto const bound = nn::splat_value(op, fixed);
      if (!bound) continue;
      nn::output_range clamp;
      (is_max ? clamp.min : clamp.max) = static_cast<std::int32_t>(clamp.finish(*bound, op.result_type().element));
      return std::pair(varying, clamp);
    }
    return std::nullopt;
  }
  static value rewrite(op_ref<root> const& op, std::pair<value, nn::output_range> const& found, builder& b) {
    return b.add(nn::rescale{.output = found.second}, {found.first}, op.result_type());
  }
};

struct drop_identity_rescale {
  static constexpr std::string_view name = "drop-identity-rescale";
  using root = nn::rescale;
  using emits = list<>;

  static bool match(op_ref<root> const& op) {
    element_type const type = op.result_type().element;
    return op->only_clamps() && !op->output.clamps(type) && op.type(root::input).element == type;
  }
  static value rewrite(op_ref<root> const& op, builder& /*b*/) { return op[root::input]; }
};

using elementwise_optimisations =
    list<drop_identity_rescale, bound_by_clamp, boost::mp11::mp_transform<tabulate_chain, tabulable_ops>>;

}  // namespace npuc
