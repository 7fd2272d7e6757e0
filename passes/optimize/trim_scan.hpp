// When only the last step of a result sequence is used, the scan stores no sequence: that step is what it carries.
#pragma once

#include <npuc/framework/rule.hpp>
#include <npuc/ops/scan.hpp>
#include <npuc/ops/view.hpp>

#include <optional>
#include <vector>

namespace npuc {

/// `sequence[last step]`  =>  the last value of what is carried
struct read_last_step {
  static constexpr std::string_view name = "read-last-step";
  using root = nn::view;
  using emits = list<nn::view>;

  static std::optional<std::pair<value, window>> match(op_ref<root> const& op, rule_site const& site) {
    value const sequence = op[root::input];
    auto const loop = op.producer<nn::scan>(sequence);
    if (!loop || sequence.result < (*loop)->carried) return std::nullopt;
    graph const& body = site.model[(*loop)->body];
    std::vector<value> const yields = body.operands(body.exit);
    auto const carried = static_cast<int>(std::ranges::find(yields, yields[sequence.result]) - yields.begin());

    std::int64_t const step_size = body[yields[carried]].type.count();
    std::int64_t const last = step_size * (*loop)->position((*loop)->steps - 1);
    auto const reads_last = [&](node_ref reader) {
      auto const view = reader.as<nn::view>();
      return view && reach((*view)->picks).first >= last && reach((*view)->picks).second <= last + step_size;
    };
    // Among other steps it stays, so that they can be joined again.
    auto const reads_other = [&](use const& by) {
      node_ref const user(op.graph(), by.user);
      return user.is<nn::view>() && !reads_last(user) && user.result_type().count() <= step_size;
    };
    if (carried >= (*loop)->carried || !reads_last(op) || std::ranges::any_of(op.graph().uses(sequence), reads_other))
      return std::nullopt;
    window picks = op->picks;
    picks.offset -= last;
    return std::pair(loop->result(carried), picks);
  }

  static value rewrite(op_ref<root> const& /*op*/, std::pair<value, window> const& found, builder& b) {
    return nn::pick(b, found.first, found.second);
  }
};

struct drop_unused_sequence {
  static constexpr std::string_view name = "drop-unused-sequence";
  using root = nn::scan;
  using emits = list<nn::scan, nn::view>;

  static std::optional<int> match(op_ref<root> const& op) {
    for (int result = op->carried; result < op.result_count(); ++result)
      if (op.graph().uses(op.result(result)).empty()) return result;
    return std::nullopt;
  }

  static std::vector<value> rewrite(op_ref<root> const& op, int unused, builder& b) {
    builder body(b.model(), op->body, op.origin());
    graph& inner = body.graph();
    std::vector<value> yields = inner.operands(inner.exit);
    node_id const dropped = yields[unused].node;
    yields.erase(yields.begin() + unused);
    inner.erase(inner.exit);
    body.yield(yields);
    erase_if_dead(inner, dropped);

    std::vector<value> results = results_of(nn::add_scan(b, *op, op.operands()));
    results.insert(results.begin() + unused, nn::splat(b, op.result_type(unused), 0));  // nothing reads it
    return results;
  }
};

}  // namespace npuc
