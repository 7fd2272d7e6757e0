// A counted loop over a sequence. Its body is optimised, scheduled and encoded once, however many steps there are.
//
//   operands:   the first values of what is carried,  then sequences [steps, ...]
//   arguments:  what is carried,                      then one step of each sequence
//   yields:     what is carried on,                   then one step of each result sequence
//   results:    the last values of what is carried,   then sequences [steps, ...]
#pragma once

#include <npuc/base/limits.hpp>
#include <npuc/ir/builder.hpp>

#include <utility>
#include <vector>

namespace npuc::nn {

inline tensor_type sequence_of(tensor_type const& step, int steps) {
  shape sizes = step.shape;
  sizes.insert(sizes.begin(), steps);
  return step.with(sizes);
}

struct scan {
  static constexpr std::string_view name = "nn.scan";
  static constexpr bool variadic = true;
  static constexpr int results = any_number;
  graph_id body{};
  int steps = 1;
  int carried = 0;
  bool reverse = false;  // takes the sequences, and fills the results, from the last step to the first
  NPUC_ATTRIBUTES(body, steps, carried, reverse)

  /// The place in the sequences of the nth step to run.
  [[nodiscard]] int position(int nth) const { return reverse ? steps - 1 - nth : nth; }

  static void verify_body(op_ref<scan> const& op, graph const& body) {
    auto const fit = [&](std::vector<value> const& outer, std::vector<value> const& inner) {
      bool all = outer.size() == inner.size() && std::cmp_less_equal(op->carried, inner.size());
      for (std::size_t at = 0; all && at < inner.size(); ++at) {
        tensor_type const& step = body[inner[at]].type;
        all = outer[at] && step.shape.size() < max_rank &&
              same_storage(op.type(outer[at]), std::cmp_less(at, op->carried) ? step : sequence_of(step, op->steps));
      }
      return all;
    };
    op.expect(op->steps > 0 && op->carried >= 0, "it must take at least one step");
    expect_within_limit(op->steps, max_steps, "steps");
    op.expect(fit(op.operands(), body.arguments), "its operands must match its body's arguments");
    op.expect(fit(results_of(op), body.operands(body.exit)), "its results must match its body's");
    for (int at = 0; at < op->carried; ++at)
      op.expect(same_storage(op.result_type(at), body[body.arguments[at]].type), "what is carried must keep its type");
  }

  static std::vector<integers> evaluate(op_ref<scan> const& op, frame& in) {
    std::vector<integers> results(op.result_count());
    for (int at = 0; at < op.result_count(); ++at)
      results[at] = at < op->carried ? *in.operands[at] : integers(op.result_type(at).count());
    for (int nth = 0; nth < op->steps; ++nth) {
      std::vector<integers> arguments(results.begin(), results.begin() + op->carried);
      for (integers const* sequence : std::span(in.operands).subspan(op->carried)) {
        std::ptrdiff_t const size = std::ssize(*sequence) / op->steps;
        auto const first = sequence->begin() + op->position(nth) * size;
        arguments.emplace_back(first, first + size);
      }
      std::vector<integers> const yielded = in.run(op->body, std::move(arguments));
      for (int at = 0; at < op.result_count(); ++at)
        std::ranges::copy(yielded[at],
                          results[at].begin() + (at < op->carried ? 0 : op->position(nth)) * std::ssize(yielded[at]));
    }
    return results;
  }
};

/// Adds a scan whose body is complete.
inline node_ref add_scan(builder& b, scan loop, std::vector<value> operands) {
  graph const& body = b.model()[loop.body];
  std::vector<tensor_type> types;
  for (value const yielded : body.operands(body.exit)) {
    tensor_type const& step = body[yielded].type;
    types.push_back(std::cmp_less(types.size(), loop.carried) ? step : sequence_of(step, loop.steps));
  }
  return b.add_node(loop, std::move(operands), types);
}

}  // namespace npuc::nn
