// A copy from one repeated constant element would read it once for each element that it writes. It reads a short row
// of them instead, so that both of its ends move in runs.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/passes/properties.hpp>

#include <algorithm>
#include <map>
#include <tuple>

namespace npuc {

struct widen_fills : pass_defaults {
  static constexpr std::string_view name = "widen-fills";
  using needs = list<bufferized>;

  static void run(compilation& job) {
    plan& planned = job.plan;
    std::map<std::tuple<element_type, std::int64_t, int>, int> rows;  // buffers, by element and length
    for (task& t : planned.tasks) {
      if (t.op || !is_fill(t.inputs[0], planned)) continue;
      buffer row = planned.buffers[t.inputs[0].buffer];
      element_type const element = row.type.element;
      window to = coalesce(t.outputs[0].at);
      if (to.axes.empty() || to.axes.back().stride != 1 || to.axes.size() == max_rank) continue;
      int const length = row_length(to.axes.back().size, size_bytes(element));
      to.axes.back() = {to.axes.back().size / length, to.axes.back().size == length ? 0 : length};
      to.add_axis(length, 1);

      std::int64_t const fill = load(element, row.data.data() + t.inputs[0].at.offset * size_bytes(element));
      auto const [entry, is_new] = rows.try_emplace({element, fill, length}, planned.buffers.size());
      if (is_new) {
        row.type.shape = {length};
        row.data = blob(pack(element, integers(length, fill)));
        row.size_bytes = round_up(row.type.size_bytes(), alignment_bytes);
        planned.buffers.push_back(std::move(row));
      }
      t.inputs[0] = {entry->second, broadcast(dense({length}), shape_of(to))};
      t.outputs[0].at = to;
    }
  }

private:
  static constexpr int alignment_bytes = 16;

  static bool is_fill(access const& from, plan const& planned) {
    return planned.buffers[from.buffer].role == buffer_role::constant && from.step == 0 &&
           element_count(shape_of(compact(from.at))) == 1;
  }

  /// The longest divisor of a run that fits one burst; a longer one only where those are all tiny.
  static int row_length(int run, int element_bytes) {
    constexpr int least_bytes = 16, burst_bytes = 64, most_bytes = 1024;
    int best = 1;
    for (int length = 2; length <= std::min(run, most_bytes / element_bytes); ++length)
      if (run % length == 0 && (length * element_bytes <= burst_bytes || best * element_bytes < least_bytes))
        best = length;
    return best;
  }
};

}  // namespace npuc
