// Floats between two 8-bit tensors never need to exist, if each step takes one element to one.
//
//   a = dequantize(x);  b = sqrt(a);  c = reshape(b);  y = quantize(c)    =>    y = view(table(x))
//
// A step may also be a split, of which the converter leaves some in float.

#pragma once

#include <npuc/tflite/ops/quantize.hpp>
#include <npuc/tflite/ops/reshape.hpp>
#include <npuc/tflite/ops/split.hpp>

#include <ranges>

namespace npuc::tfl {

struct tabulate_floats {
  static constexpr std::string_view name = "tabulate-floats";
  using root = quantize;
  using emits = list<nn::table, nn::view>;

  /// One result of a split.
  struct part {
    value whole;
    shape sizes;  // of the whole
    int axis = 0, begin = 0, size = 0;
  };
  struct function {
    value source;
    std::vector<part> parts;  // from the last
    integers entries;
  };

  static std::optional<function> match(op_ref<root> const& op, rule_site const& site) {
    if (op.type(root::input).element != f32 || size_bytes(op.result_type().element) != 1) return std::nullopt;
    std::vector<node_ref> steps;
    std::vector<part> parts;
    value source = op.result();
    do {
      node_ref const step(op.graph(), source.node);
      if (site.context.pinned.contains(step.origin())) return std::nullopt;
      if (auto const cut = part_of<split, split_v, unpack_op>(step, source.result)) {
        source = parts.emplace_back(*cut).whole;
        continue;
      }
      bool const computes = is_elementwise(step) && step.data().arity == 1 && step.info().evaluate != nullptr;
      if (!computes && !step.is<reshape>() && !step.is<squeeze>() && !step.is<expand_dims>()) return std::nullopt;
      if (computes) steps.push_back(step);
      if (op.type(step[root::input]).count() != op.type(source).count()) return std::nullopt;
      source = step[root::input];
    } while (op.type(source).element == f32);

    tensor_type const from = op.type(source);
    if (size_bytes(from.element) != 1) return std::nullopt;
    result<integers> const entries = attempt([&] {
      integers values = nn::every_value(from.element);
      for (node_ref const& step : steps | std::views::reverse) {
        frame in{{&values}};
        values = step.info().evaluate(step, in)[0];
      }
      return values;
    });
    return entries ? std::optional(function{source, parts, entries.value()}) : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, function const& found, builder& b) {
    value codes = found.source;
    for (part const& each : found.parts | std::views::reverse)
      codes = nn::slice(b, nn::reshape(b, codes, each.sizes), each.axis, each.begin, each.size);
    return nn::reshape(b, nn::look_up(b, codes, op.result_type().element, found.entries), op.result_type().shape);
  }

private:
  template <class Op, class... Others> static std::optional<part> part_of(node_ref step, int result) {
    auto const op = step.as<Op>();
    if constexpr (sizeof...(Others) != 0)
      if (!op) return part_of<Others...>(step, result);
    auto const is_known = [&](value operand) { return operand == step[Op::input] || step.producer<constant>(operand); };
    if (!op || !std::ranges::all_of(step.operands(), is_known) || !Op::results_make_up_the_input::holds(*op).holds)
      return std::nullopt;
    part found{step[Op::input], step.type(Op::input).shape, Op::cut_axis(*op).value()};
    for (int at = 0; at <= result; ++at) {
      found.begin += found.size;
      found.size = Op::drops_axis ? 1 : step.result_type(at).shape[found.axis];
    }
    return found;
  }
};

}  // namespace npuc::tfl
