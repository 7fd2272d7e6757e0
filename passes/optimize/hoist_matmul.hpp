// A product of a scan's input does not depend on earlier steps, so it runs before the loop, on all steps at once.
// Its weights are then read once, and its rows fill the MAC array.
//
//   scan(xs) { x -> ... matmul(x, W) ... }   =>   scan(matmul(xs, W)) { y -> ... y ... }
//
// The products of all steps need memory. Where that is more than the context can spare, the scan is first cut into
// shorter ones.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/ops/weighted.hpp>
#include <npuc/passes/optimize/unroll.hpp>

#include <optional>
#include <vector>

namespace npuc {

namespace detail {

struct hoistable {
  node_ref matmul;     // in the body
  int argument = 0;    // that it reads
  int most_steps = 0;  // whose products may be held at once
};

inline std::optional<hoistable> find_hoistable(op_ref<nn::scan> const& op, rule_site const& site) {
  graph const& body = site.model[op->body];
  for (int argument = op->carried; argument < std::ssize(body.arguments); ++argument) {
    for (use const& by : body.uses(body.arguments[argument])) {
      node_ref const user(body, by.user);
      if (!user.is<nn::matmul>()) continue;
      std::int64_t const steps = site.context.spare_sram_bytes / user.result_type().size_bytes();
      if (steps > 1) return hoistable{user, argument, static_cast<int>(steps)};
    }
  }
  return std::nullopt;
}

}  // namespace detail

struct hoist_matmul {
  static constexpr std::string_view name = "hoist-matmul";
  using root = nn::scan;
  using emits = list<nn::scan, nn::matmul>;

  static std::optional<detail::hoistable> match(op_ref<root> const& op, rule_site const& site) {
    auto const found = detail::find_hoistable(op, site);
    return found && op->steps <= found->most_steps ? found : std::nullopt;
  }

  static std::vector<value> rewrite(op_ref<root> const& op, detail::hoistable const& found, builder& b) {
    op_ref<nn::matmul> const matmul(found.matmul);
    std::vector<value> operands = op.operands();
    std::vector<value> factors{operands[found.argument]};
    for (port const& parameter : {nn::matmul::weights, nn::matmul::bias, nn::matmul::scales})
      factors.push_back(b.add_like(matmul.producer<constant>(parameter).value(), {}).result());
    operands.push_back(b.add(*matmul, factors, nn::sequence_of(matmul.result_type(), op->steps)));

    builder body(b.model(), op->body, op.origin());
    graph& inner = body.graph();
    inner.replace(matmul.result(), body.argument(matmul.result_type()));
    erase_if_dead(inner, matmul.id());
    if (value const input = inner.arguments[found.argument]; inner.uses(input).empty()) {
      inner.erase(input.node);
      inner.arguments.erase(inner.arguments.begin() + found.argument);
      operands.erase(operands.begin() + found.argument);
    }
    return results_of(nn::add_scan(b, *op, operands));
  }
};

struct cut_scan_for_hoisting {
  static constexpr std::string_view name = "cut-scan-for-hoisting";
  using root = nn::scan;
  using emits = list<nn::scan, nn::view, nn::concat>;

  /// The number of pieces.
  static std::optional<int> match(op_ref<root> const& op, rule_site const& site) {
    auto const found = detail::find_hoistable(op, site);
    if (!found || op->steps <= found->most_steps || !is_innermost(op, site.model)) return std::nullopt;
    return ceil_div(op->steps, found->most_steps);
  }

  static std::vector<value> rewrite(op_ref<root> const& op, int pieces, builder& b) {
    graph const& body = b.model()[op->body];
    std::vector<value> const operands = op.operands();
    std::vector<value> results(operands.begin(), operands.begin() + op->carried);
    std::vector<std::vector<value>> parts(op.result_count() - op->carried, std::vector<value>(pieces));
    for (int nth = 0; nth < pieces; ++nth) {
      std::int64_t const piece = op->reverse ? pieces - 1 - nth : nth;
      auto const first = static_cast<int>(op->steps * piece / pieces);
      auto const steps = static_cast<int>(op->steps * (piece + 1) / pieces) - first;
      for (value const sequence : std::span(operands).subspan(op->carried))
        results.push_back(nn::slice(b, sequence, 0, first, steps));

      builder copy = b.new_body();
      for (value const argument : body.arguments) copy.argument(body[argument].type);
      copy.yield(copy.inline_graph(body, std::vector(copy.graph().arguments)));
      results = results_of(nn::add_scan(b, {copy.id(), steps, op->carried, op->reverse}, results));
      for (int at = op->carried; std::vector<value> & sequence : parts) sequence[piece] = results[at++];
      results.resize(op->carried);
    }
    for (std::vector<value>& sequence : parts) results.push_back(nn::join(b, std::move(sequence), 0));
    return results;
  }
};

}  // namespace npuc
