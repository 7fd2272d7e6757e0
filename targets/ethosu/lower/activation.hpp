// Tables, sigmoid and tanh. Each becomes a copy that applies it, which may later join the kernel before.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/view.hpp>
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

struct lower_table {
  static constexpr std::string_view name = "lower-table";
  using root = nn::table;
  using emits = list<kernel_op>;

  static bool match(op_ref<root> const& op, rule_site const& site) {
    if (root::keeps_fraction(op)) return site.context.config<npu_config>().can.keeps_table_fractions;
    element_type const from = op.type(root::input).element;
    element_type const to = op.result_type().element;
    if (from != element_type::i16) return size_bytes(to) == 1 || to == element_type::i32;
    return to == from && root::interpolates(op);
  }

  static value rewrite(op_ref<root> const& op, builder& b) {
    element_type const from = op.type(root::input).element;
    element_type const to = op.result_type().element;
    kernel_op copy{.function = activation::table};
    // A table from 8 bits is indexed by the result's type, or by i8 if that is wider.
    if (size_bytes(from) == 1)
      copy.output.zero = static_cast<std::int32_t>(lowest(size_bytes(to) == 1 ? to : element_type::i8) - lowest(from));
    if (copy.output.zero < 0) std::swap(copy.a.zero, copy.output.zero = -copy.output.zero);
    value const table =
        from == element_type::i16 ? interpolating_table(b, constant_values(op, root::entries)) : op[root::entries];
    return b.add(copy, {op[root::input], {}, {}, {}, {}, table}, op.result_type());
  }
};

struct lower_squash {
  static constexpr std::string_view name = "lower-squash";
  using root = nn::squash;
  using emits = list<kernel_op, nn::view>;

  /// Whether it needs a table.
  static std::optional<bool> match(op_ref<root> const& /*op*/, rule_site const& site) {
    return !site.context.config<npu_config>().can.has_curve_unit;
  }

  static value rewrite(op_ref<root> const& op, bool needs_table, builder& b) {
    bool const is_wide = op.type(root::input).element == element_type::i32;  // which only the elementwise unit takes
    kernel_op const made{.code = is_wide ? opcode::add : opcode::sum_pool,
                         .scale = op->scale,
                         .function = op->function == nn::curve::tanh ? activation::tanh : activation::sigmoid};
    value const zero = is_wide ? nn::splat(b, op.type(root::input), 0) : value{};
    value const table = needs_table ? interpolating_table(b, points_for(*op, is_wide)) : value{};
    return b.add(made, {op[root::input], zero, {}, {}, {}, table}, op.result_type());
  }

private:
  /// One table serves both functions, and so is loaded once. Only a sigmoid that can reach the very ends needs them
  /// one lower, to stay within 1..32767.
  static integers points_for(nn::squash const& op, bool is_wide) {
    constexpr std::int64_t last_stretch = 254 << 9;
    bool const reaches_ends =
        op.function == nn::curve::sigmoid && (is_wide || nn::scale(32768, op.scale) >= last_stretch);
    integers points;
    points.reserve(nn::interpolation_points);
    for (int k = -256; k <= 256; ++k) {
      int const height = std::min(nn::sigmoid_points[std::min(std::abs(k), 255)] - 32768, reaches_ends ? 32766 : 32767);
      points.push_back(k < 0 ? -height : height);
    }
    return points;
  }
};

}  // namespace npuc::ethosu
