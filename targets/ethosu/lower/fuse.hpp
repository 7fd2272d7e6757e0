// A copy that only clamps, or applies a function, joins the kernel whose result it alone reads: its host. A view may
// lie between the two.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <optional>

namespace npuc::ethosu {

namespace detail {

inline std::optional<op_ref<kernel_op>> host_for(op_ref<kernel_op> const& op, bool may_repeat = false) {
  if (op->code != opcode::sum_pool || !kernel_op::is_elementwise(op)) return std::nullopt;
  value const input = op[kernel_op::input];
  value const source = nn::viewed(op, input).first;
  auto host = op.producer<kernel_op>(source);
  bool const is_private =
      host && ((may_repeat && input == source) || (op.is_only_use(input) && op.is_only_use(source)));
  return is_private && op.type(source).count() <= op.type(input).count() ? host : std::nullopt;
}

/// Replaces `op` and its host with `fused`.
inline value add_fused(builder& b, op_ref<kernel_op> const& op, kernel_op const& fused, value table) {
  auto const [source, picks] = nn::viewed(op, op[kernel_op::input]);
  std::vector<value> operands = b.producer(source).operands();
  operands[kernel_op::table.slot] = table;
  return nn::pick(b, b.add(fused, operands, b.type(source).with(op.result_type().element)), picks);
}

inline bool is_plain_sum(kernel_op const& op) {
  return (op.code == opcode::add || op.code == opcode::sub) && !op.a.scales() && !op.b.scales() && op.scale.is_one();
}

/// What an 8-bit kernel stores for a scaled value.
inline auto output_stage(op_ref<kernel_op> const& op) {
  integers entries = op->function == activation::table ? constant_values(op, kernel_op::table) : integers{};
  return [entries = std::move(entries), output = op->output, type = op.result_type().element](std::int64_t scaled) {
    std::int64_t const stored = output.finish(scaled, type);
    return entries.empty() ? stored : entries[stored - lowest(type)];
  };
}

}  // namespace detail

/// `clamp(kernel(...))`  =>  `kernel(...)` with both clamps.
struct fuse_clamp {
  static constexpr std::string_view name = "fuse-clamp";
  using root = kernel_op;
  using emits = list<kernel_op, nn::view>;

  static std::optional<kernel_op> match(op_ref<root> const& op) {
    auto const host = detail::host_for(op);
    element_type const type = op.result_type().element;
    if (!host || op->function != activation::none || !op->scale.is_one() || op->a.zero != op->output.zero ||
        (*host)->function != activation::none || host->result_type().element != type)
      return std::nullopt;
    kernel_op fused = **host;
    fused.output.min = std::clamp(fused.output.min, op->output.min, op->output.max);
    fused.output.max = std::clamp(fused.output.max, op->output.min, op->output.max);
    return fused;
  }
  static value rewrite(op_ref<root> const& op, kernel_op const& fused, builder& b) {
    return detail::add_fused(b, op, fused, {});
  }
};

/// From 8 bits to 8, whatever the copy does and the host's own clamp and table become one table on the host.
struct fuse_byte_table {
  static constexpr std::string_view name = "fuse-byte-table";
  using root = kernel_op;
  using emits = list<kernel_op, nn::view>;

  static std::optional<op_ref<kernel_op>> match(op_ref<root> const& op, rule_site const& site) {
    auto host = detail::host_for(op);
    element_type const from = op.type(root::input).element;
    element_type const to = op.result_type().element;
    if (!host || size_bytes(from) != 1 || size_bytes(to) != 1) return std::nullopt;
    opcode const code = (*host)->code;
    bool const has_free_zero =
        has_weights(code) || is_elementwise(code) || is_one_of(code, opcode::sum_pool, opcode::reduce_sum);
    bool const has_table = op[root::table] || (*host)[root::table];
    bool const pays = has_table || hides_table(*host, site.context.config<npu_config>());
    return pays && (is_signed(from) == is_signed(to) || has_free_zero) ? host : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, op_ref<kernel_op> const& host, builder& b) {
    element_type const from = host.result_type().element;
    element_type const to = op.result_type().element;
    auto const first = detail::output_stage(host);
    auto const second = detail::output_stage(op);
    integers entries = nn::every_value(from);
    for (std::int64_t& x : entries) x = second(nn::scale(first(x - host->output.zero) - op->a.zero, op->scale));
    kernel_op fused = *host;
    // A table is indexed by the result's type.
    fused.output = {static_cast<std::int32_t>(host->output.zero + lowest(to) - lowest(from))};
    fused.function = activation::table;
    return detail::add_fused(b, op, fused, b.constant({to, {256}}, entries));
  }

private:
  /// Whether a table slows the host by less than a copy of its result would take.
  static bool hides_table(op_ref<kernel_op> const& host, npu_config const& config) {
    constexpr int small_count = 256;
    tensor_type const result = host.result_type();
    std::int64_t const products = host[root::weights] ? host.type(root::weights).count() / result.depth() : 0;
    return config.can.table_slowdown <= 2 || products >= config.macs / 2 || result.count() <= small_count;
  }
};

/// `table(concat(a, b))`  =>  `concat(table(a), table(b))`, from 8 bits to 8, if each part then joins its kernel.
struct spread_byte_table {
  static constexpr std::string_view name = "spread-byte-table";
  using root = kernel_op;
  using emits = list<kernel_op, nn::concat>;

  static std::optional<op_ref<nn::concat>> match(op_ref<root> const& op) {
    auto const joined = op.producer<nn::concat>(root::input);
    if (!joined || !op[root::table] || op->code != opcode::sum_pool || !kernel_op::is_elementwise(op) ||
        !op.is_only_use(op[root::input]) || !same_storage(op.type(root::input), op.result_type()) ||
        size_bytes(op.result_type().element) != 1)
      return std::nullopt;
    auto const is_host = [&](value part) { return op.producer<kernel_op>(part) && op.is_only_use(part); };
    return std::ranges::all_of(joined->operands(), is_host) ? joined : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, op_ref<nn::concat> const& joined, builder& b) {
    std::vector<value> parts = joined.operands(), operands = op.operands();
    for (value& part : parts) {
      operands[root::input.slot] = part;
      part = b.add(*op, operands, op.result_type().with(b.type(part).shape));
    }
    return b.add(*joined, parts, op.result_type());
  }
};

/// A table from i16, or to i32, moves onto the host as it is, unless the host's clamp is in the way.
struct fuse_wide_table {
  static constexpr std::string_view name = "fuse-wide-table";
  using root = kernel_op;
  using emits = list<kernel_op, nn::view>;

  static std::optional<kernel_op> match(op_ref<root> const& op) {
    auto const host = detail::host_for(op);
    if (!host || !op->only_activates() || op->function != activation::table || !op->scale.is_one()) return std::nullopt;
    element_type const from = host->result_type().element;
    element_type const to = op.result_type().element;
    bool const fits = from == to || (to == element_type::i32 && detail::is_plain_sum(**host));
    if (!fits || (*host)->function != activation::none || (*host)->output.clamps(from)) return std::nullopt;
    kernel_op fused = **host;
    fused.output = {fused.output.zero};
    fused.function = activation::table;
    return fused;
  }
  static value rewrite(op_ref<root> const& op, kernel_op const& fused, builder& b) {
    return detail::add_fused(b, op, fused, op[root::table]);
  }
};

/// `curve(scale(clamp(a + b)))`  =>  `clamp(curve(scale(a + b)))`, in one kernel. The curve never decreases, so the
/// clamp, which includes the saturation to i16, can move behind it.
struct fuse_curve {
  static constexpr std::string_view name = "fuse-curve";
  using root = kernel_op;
  using emits = list<kernel_op, nn::view>;

  static std::optional<kernel_op> match(op_ref<root> const& op, rule_site const& site) {
    // A short sum that others need too is done twice: that is quicker than to wait for it.
    constexpr int short_count = 384;
    auto const host = detail::host_for(op, !site.context.is_frugal && op.result_type().count() <= short_count);
    if (!host || !op->only_activates() || (*host)->function != activation::none || op->function == activation::table ||
        !detail::is_plain_sum(**host) || (*host)->output.zero != 0 || size_bytes(host->type(root::input).element) > 2)
      return std::nullopt;

    auto const curve_at = [&](std::int64_t x) {
      nn::curve const function = op->function == activation::tanh ? nn::curve::tanh : nn::curve::sigmoid;
      return static_cast<std::int32_t>(nn::apply_curve(function, nn::scale(x, op->scale)));
    };
    constexpr std::int64_t farthest = 1 << 16;  // that the sum or difference of two i16 can be
    kernel_op fused = **host;
    fused.scale = op->scale;
    fused.function = op->function;
    fused.output = {0, curve_at(fused.output.finish(-farthest, element_type::i16)),
                    curve_at(fused.output.finish(farthest, element_type::i16))};
    if (fused.output.min == curve_at(-farthest) && fused.output.max == curve_at(farthest))
      fused.output = {};
    else if (!site.context.config<npu_config>().can.has_curve_unit)
      return std::nullopt;
    return fused;
  }

  static value rewrite(op_ref<root> const& op, kernel_op const& fused, builder& b) {
    return detail::add_fused(b, op, fused, op[root::table]);
  }
};

}  // namespace npuc::ethosu
