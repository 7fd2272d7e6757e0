// When each buffer must hold its contents, counted in tasks.
#pragma once

#include <npuc/ir/plan.hpp>

#include <algorithm>
#include <climits>
#include <vector>

namespace npuc {

struct lifetime {
  int first = INT_MAX, last = -1;  // both inclusive
  bool exact = true;               // no loop stretches it beyond its accesses

  [[nodiscard]] bool is_empty() const { return last < first; }
};

/// For each task, the tasks that run together with it: its whole chain, or itself.
inline std::vector<task_range> chains_of(plan const& planned) {
  std::vector<task_range> chains(planned.tasks.size());
  for (int first = 0, end = 0; first < std::ssize(chains); first = end) {
    while (planned.tasks[end++].chained) {
    }
    std::fill(chains.begin() + first, chains.begin() + end, task_range{first, end});
  }
  return chains;
}

/// By buffer. Constants, and what passes along a chain, have none.
inline std::vector<lifetime> lifetimes_of(plan const& planned) {
  std::vector<lifetime> lives(planned.buffers.size());
  std::vector<task_range> together = chains_of(planned);
  for (cascade const& c : planned.cascades)
    std::fill(together.begin() + c.tasks.first, together.begin() + c.tasks.end, c.tasks);
  for (int at = 0; task const& t : planned.tasks) {
    task_range const group = together[at++];
    for_each_access(t, [&](access const& place) {
      lifetime& life = lives[place.buffer];
      life = {std::min(life.first, group.first), std::max(life.last, group.end - 1)};
    });
  }
  for (task const& t : planned.tasks)
    if (t.chained) lives[t.outputs[0].buffer] = {};

  std::vector<loop const*> loop_at(planned.tasks.size());
  for (loop const& l : planned.loops) std::fill(loop_at.begin() + l.tasks.first, loop_at.begin() + l.tasks.end, &l);
  int const end = std::max(0, static_cast<int>(planned.tasks.size()) - 1);
  for (auto life = lives.begin(); buffer const& b : planned.buffers) {
    lifetime& its = *life++;
    if (b.role == buffer_role::constant) its = {};
    // What crosses into or out of a loop is needed every time round.
    if (!its.is_empty() && loop_at[its.first] != loop_at[its.last]) {
      for (loop const* crossed : {loop_at[its.first], loop_at[its.last]})
        if (crossed != nullptr)
          its = {std::min(its.first, crossed->tasks.first), std::max(its.last, crossed->tasks.end - 1), false};
    }
    if (b.is_input) its = {0, std::max(its.last, 0), its.exact};
    if (b.is_output) its = {std::min(its.first, end), end, its.exact};
    if (b.role == buffer_role::variable) its = {0, end, false};
  }
  return lives;
}

}  // namespace npuc
