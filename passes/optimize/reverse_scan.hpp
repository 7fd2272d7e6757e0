// A scan over reversed sequences is a scan in the other direction. Its results come out reversed, which cancels the
// second reversal of a bidirectional layer.
//
//   ys = scan(reverse(xs))   =>   ys = reverse(scan(xs) backwards)
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/scan.hpp>
#include <npuc/ops/view.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace npuc {

struct reverse_scan {
  static constexpr std::string_view name = "reverse-scan";
  using root = nn::scan;
  using emits = list<nn::scan, nn::view>;

  static bool match(op_ref<root> const& op) {
    std::vector<value> const operands = op.operands();
    auto const sequences = std::span(operands).subspan(op->carried);
    return !sequences.empty() &&
           std::ranges::all_of(sequences, [&](value of) { return nn::viewed(op, of).second.axes[0].stride < 0; });
  }

  static std::vector<value> rewrite(op_ref<root> const& op, builder& b) {
    auto const with_sequences_reversed = [&](std::vector<value> values) {
      for (value& sequence : std::span(values).subspan(op->carried))
        sequence = nn::pick(b, sequence, reverse(nn::whole(b, sequence), 0));
      return values;
    };
    nn::scan turned = *op;
    turned.reverse = !turned.reverse;
    return with_sequences_reversed(results_of(nn::add_scan(b, turned, with_sequences_reversed(op.operands()))));
  }
};

}  // namespace npuc
