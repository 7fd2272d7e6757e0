// Tables, sigmoid and tanh. Each becomes a copy that applies it, and then fuses into the kernel before, if it can.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <algorithm>
#include <optional>

namespace npuc::ethosu {

/// The NPU's table for 513 points: a base and a slope, both i16, for each stretch between two.
inline value interpolating_table(builder& b, integers const& points) {
  integers pairs;
  pairs.reserve(2 * points.size());
  for (std::size_t i = 0; i + 1 < points.size(); ++i) pairs.insert(pairs.end(), {points[i], points[i + 1] - points[i]});
  return b.constant({element_type::i16, {512, 2}}, pairs);
}

inline value add_activation(builder& b, kernel_op const& copy, value input, value table, tensor_type const& result) {
  return b.add(copy, {input, {}, {}, {}, {}, table}, result);
}

struct lower_table {
  static constexpr std::string_view name = "lower-table";
  using root = nn::table;
  using emits = list<kernel_op>;

  static bool match(op_ref<root> const& op) {
    element_type const from = op.type(root::input).element;
    element_type const to = op.result_type().element;
    if (from != element_type::i16) return size_bytes(to) == 1 || (from == element_type::i8 && to == element_type::i32);
    integers const points = constant_values(op, root::entries);
    auto const is_too_steep = [](std::int64_t a, std::int64_t b) {
      return std::abs(b - a) > highest(element_type::i16);
    };
    return to == from && std::ranges::adjacent_find(points, is_too_steep) == points.end();
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    element_type const from = op.type(root::input).element;
    element_type const to = op.result_type().element;
    kernel_op copy{.function = activation::table};
    // An 8-bit table is indexed by the result's type.
    if (size_bytes(to) == 1) copy.output.zero = static_cast<std::int32_t>(lowest(to) - lowest(from));
    if (copy.output.zero < 0) std::swap(copy.a.zero, copy.output.zero = -copy.output.zero);
    value const table =
        from == element_type::i16 ? interpolating_table(b, constant_values(op, root::entries)) : op[root::entries];
    return add_activation(b, copy, op[root::input], table, op.result_type());
  }
};

struct lower_squash {
  static constexpr std::string_view name = "lower-squash";
  using root = nn::squash;
  using emits = list<kernel_op>;

  /// Whether it needs a table.
  static std::optional<bool> match(op_ref<root> const& /*op*/, rule_site const& site) {
    return !site.context.config<npu_config>().can.has_curve_unit;
  }

  static value rewrite(op_ref<root> const& op, bool needs_table, builder& b) {
    kernel_op const copy{.scale = op->scale,
                         .function = op->function == nn::curve::tanh ? activation::tanh : activation::sigmoid};
    return add_activation(b, copy, op[root::input], needs_table ? interpolating_table(b, points_for(*op)) : value{},
                          op.result_type());
  }

private:
  /// One table serves both functions, and so is loaded once. Only a sigmoid that can reach the very ends needs them
  /// one lower, to stay within 1..32767.
  static integers points_for(nn::squash const& op) {
    constexpr std::int64_t last_stretch = 254 << 9;
    bool const reaches_ends = op.function == nn::curve::sigmoid && nn::scale(32768, op.scale) >= last_stretch;
    integers points;
    points.reserve(nn::interpolation_points);
    for (int k = -256; k <= 256; ++k) {
      int const height = std::min(nn::sigmoid_points[std::min(std::abs(k), 255)] - 32768, reaches_ends ? 32766 : 32767);
      points.push_back(k < 0 ? -height : height);
    }
    return points;
  }
};

namespace detail {

/// The kernel whose result only this activation reads, if it has no function of its own yet.
inline std::optional<op_ref<kernel_op>> host_for(op_ref<kernel_op> const& op) {
  auto host = op.producer<kernel_op>(kernel_op::input);
  bool const is_free = host && (*host)->function == activation::none && op.is_only_use(op[kernel_op::input]);
  return op->only_activates() && is_free ? host : std::nullopt;
}

inline bool is_plain_sum(kernel_op const& op) {
  return (op.code == opcode::add || op.code == opcode::sub) && !op.a.scales() && !op.b.scales() && op.scale.is_one();
}

inline value add_fused(builder& b, op_ref<kernel_op> const& host, kernel_op const& fused, value table,
                       tensor_type const& result) {
  std::vector<value> operands = host.operands();
  operands[kernel_op::table.slot] = table;
  return b.add(fused, operands, result);
}

}  // namespace detail

/// `table(kernel(...))`  =>  `kernel(...)` with the table. The kernel's clamp moves into an 8-bit table.
struct fuse_table {
  static constexpr std::string_view name = "fuse-table";
  using root = kernel_op;
  using emits = list<kernel_op>;

  static std::optional<op_ref<kernel_op>> match(op_ref<root> const& op) {
    auto host = detail::host_for(op);
    if (!host || op->function != activation::table) return std::nullopt;
    element_type const from = host->result_type().element;
    element_type const to = op.result_type().element;
    bool const keeps_clamp = size_bytes(from) == 1 || !(*host)->output.clamps(from);
    return keeps_clamp && (from == to || (to == element_type::i32 && detail::is_plain_sum(**host))) ? host
                                                                                                    : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, op_ref<kernel_op> const& host, builder& b) {
    element_type const from = host.result_type().element;
    value table = op[root::table];
    if (host->output.clamps(from)) {
      integers const entries = constant_values(op, root::table);
      integers clamped;
      for (std::int64_t x = lowest(from); x <= highest(from); ++x)
        clamped.push_back(entries[std::clamp<std::int64_t>(x, host->output.min, host->output.max) - lowest(from)]);
      table = b.constant(op.type(root::table), clamped);
    }
    kernel_op fused = *host;
    fused.output = {host->output.zero};
    fused.function = activation::table;
    return detail::add_fused(b, host, fused, table, op.result_type());
  }
};

/// `curve(scale(clamp(a + b)))`  =>  `clamp(curve(scale(a + b)))`, in one kernel. The curve never decreases, so the
/// clamp, which includes the saturation to i16, can move behind it.
struct fuse_curve {
  static constexpr std::string_view name = "fuse-curve";
  using root = kernel_op;
  using emits = list<kernel_op>;

  static std::optional<std::pair<op_ref<kernel_op>, kernel_op>> match(op_ref<root> const& op, rule_site const& site) {
    auto const host = detail::host_for(op);
    if (!host || op->function == activation::table || !detail::is_plain_sum(**host) || (*host)->output.zero != 0 ||
        size_bytes(host->type(root::input).element) > 2)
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
    return std::pair(*host, fused);
  }

  static value rewrite(op_ref<root> const& op, std::pair<op_ref<kernel_op>, kernel_op> const& found, builder& b) {
    return detail::add_fused(b, found.first, found.second, op[root::table], op.result_type());
  }
};

}  // namespace npuc::ethosu
