// Writes out each step of a scan. It serves short sequences, and as the oracle for the rules that keep loops rolled.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/scan.hpp>
#include <npuc/ops/view.hpp>

#include <vector>

namespace npuc {

/// Whether a body has no loops of its own, so that it can be copied.
inline bool is_innermost(op_ref<nn::scan> const& op, model const& ir) {
  return graphs_in_use(ir, op->body).size() == 1;
}

template <int MostSteps> struct unroll {
  static constexpr std::string_view name = "unroll";
  using root = nn::scan;
  using emits = list<nn::view, nn::concat>;

  static bool match(op_ref<root> const& op, rule_site const& site) {
    return op->steps <= MostSteps && is_innermost(op, site.model);
  }

  static std::vector<value> rewrite(op_ref<root> const& op, builder& b) {
    std::vector<value> const operands = op.operands();
    std::vector<value> results(operands.begin(), operands.begin() + op->carried);
    std::vector<std::vector<value>> steps(op.result_count() - op->carried, std::vector<value>(op->steps));
    for (int nth = 0; nth < op->steps; ++nth) {
      for (value const sequence : std::span(operands).subspan(op->carried))
        results.push_back(nn::select(b, sequence, 0, op->position(nth)));
      results = b.inline_graph(b.model()[op->body], results);
      for (int at = op->carried; std::vector<value> & sequence : steps) {
        value const step = results[at++];
        sequence[op->position(nth)] = nn::reshape(b, step, nn::sequence_of(b.type(step), 1).shape);
      }
      results.resize(op->carried);
    }
    for (std::vector<value>& sequence : steps) results.push_back(nn::join(b, std::move(sequence), 0));
    return results;
  }
};

}  // namespace npuc
