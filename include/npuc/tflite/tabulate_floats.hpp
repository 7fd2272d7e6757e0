// Floats between two 8-bit tensors never need to exist, if each step takes one element to one.
//
//   a = dequantize(x);  b = sqrt(a);  c = reshape(b);  y = quantize(c)    =>    y = view(table(x))
#pragma once

#include <npuc/tflite/ops/quantize.hpp>
#include <npuc/tflite/ops/reshape.hpp>

#include <ranges>

namespace npuc::tfl {

struct tabulate_floats {
  static constexpr std::string_view name = "tabulate-floats";
  using root = quantize;
  using emits = list<nn::table, nn::view>;

  struct function {
    value source;
    integers entries;
  };

  static std::optional<function> match(op_ref<root> const& op, rule_site const& site) {
    if (op.type(root::input).element != f32 || size_bytes(op.result_type().element) != 1) return std::nullopt;
    std::vector<node_ref> steps;
    value source = op.result();
    do {
      node_ref const step(op.graph(), source.node);
      bool const computes = is_elementwise(step) && step.data().arity == 1 && step.info().evaluate != nullptr;
      bool const reshapes = step.is<reshape>() || step.is<squeeze>() || step.is<expand_dims>();
      if ((!computes && !reshapes) || site.context.pinned.contains(step.origin())) return std::nullopt;
      if (computes) steps.push_back(step);
      source = step[root::input];
    } while (op.type(source).element == f32);

    tensor_type const from = op.type(source);
    if (size_bytes(from.element) != 1 || from.count() != op.result_type().count()) return std::nullopt;
    result<integers> const entries = attempt([&] {
      integers values = nn::every_value(from.element);
      for (node_ref const& step : steps | std::views::reverse) {
        frame in{{&values}};
        values = step.info().evaluate(step, in)[0];
      }
      return values;
    });
    return entries ? std::optional(function{source, entries.value()}) : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, function const& found, builder& b) {
    return nn::reshape(b, nn::look_up(b, found.source, op.result_type().element, found.entries),
                       op.result_type().shape);
  }
};

}  // namespace npuc::tfl
