// Products of one input become one product. Each channel keeps its own bias and scale, so nothing changes.
//
//   a = matmul(x, A)         y = matmul(x, [A; B])
//   b = matmul(x, B)   =>    a = y[..., :n];  b = y[..., n:]
#pragma once

#include <npuc/framework/rewrite.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/ops/weighted.hpp>

#include <optional>
#include <vector>

namespace npuc {

struct stack_matmuls {
  static constexpr std::string_view name = "stack-matmuls";
  using root = nn::matmul;
  using emits = list<nn::matmul, nn::view>;

  /// The root, then its siblings.
  static std::optional<std::vector<node_ref>> match(op_ref<root> const& op, rule_site const& site) {
    if (site.context.is_frugal) return std::nullopt;  // all their results would be live at once
    constexpr int most_channels = 1 << 15;            // more gain nothing, and may be more than one operation takes
    int channels = op.result_type().depth();
    std::vector<node_ref> stack{op};
    for (use const& by : op.graph().uses(op[root::input])) {
      node_ref const other(op.graph(), by.user);
      if (other != op && same_operation(op, other) && other.result_type().element == op.result_type().element &&
          other.type(root::weights).element == op.type(root::weights).element &&
          other.result_type().depth() <= most_channels - channels) {
        stack.push_back(other);
        channels += other.result_type().depth();
      }
    }
    return stack.size() > 1 ? std::optional(stack) : std::nullopt;
  }

  static value rewrite(op_ref<root> const& op, std::vector<node_ref> const& stack, builder& b) {
    int channels = 0;
    for (node_ref const& member : stack) channels += member.result_type().depth();
    std::vector<value> operands{op[root::input]};
    for (port const& parameter : {root::weights, root::bias, root::scales}) {
      bytes joined;
      for (node_ref const& member : stack) append(joined, member.producer<constant>(parameter).value()->data.view());
      tensor_type const type = op.type(parameter);
      operands.push_back(b.constant(type.with(with_axis(type.shape, 0, channels)), blob(std::move(joined))));
    }
    tensor_type const type = op.result_type();
    int const last = type.rank() - 1;
    value const all = b.add(*op, operands, type.with(with_axis(type.shape, last, channels)));

    for (int first = type.depth(); node_ref const& sibling : std::span(stack).subspan(1)) {
      int const count = sibling.result_type().depth();
      replace_operator(sibling, std::array{nn::slice(b, all, last, first, count)}, b);
      first += count;
    }
    return nn::slice(b, all, last, 0, type.depth());
  }
};

}  // namespace npuc
