// The order in which a graph's operators run. Of the source's order and a greedy one, it is that with fewer bytes live
// at once. Then small operators are moved so that one does not directly follow its producer: it would have to wait for
// the producer's last write and for its own first read, and those take longer than the operator itself.
//
// Where every byte counts, each result is finished before the next is begun.
#pragma once

#include <npuc/base/sort.hpp>
#include <npuc/ops/view.hpp>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

namespace npuc {

namespace detail {

/// The operators that do something, with what they need of each other through any views.
class work_graph {
public:
  explicit work_graph(graph const& g) : g_(g) {
    std::vector<int> holder(g.size(), -1);  // the item whose bytes a node's results are
    for (node_id const id : g.order()) {
      node_ref const op(g, id);
      if (op.is<nn::view>()) holder[index_of(id)] = holder[index_of(op[nn::view::input].node)];
      if (op.is<nn::view>() || op.is<constant>()) continue;
      int const index = holder[index_of(id)] = static_cast<int>(items_.size());
      item made{id};
      for (result_slot const& result : op.data().results) made.size_bytes += result.type.size_bytes();
      for (value const operand : op.operands())
        if (operand && holder[index_of(operand.node)] >= 0) made.needs.push_back(holder[index_of(operand.node)]);
      std::ranges::sort(made.needs);
      made.needs.erase(std::ranges::unique(made.needs).begin(), made.needs.end());
      for (int const need : made.needs) items_[need].users.push_back(index);
      items_.push_back(std::move(made));
    }
  }

  [[nodiscard]] std::vector<int> source_order() const {
    std::vector<int> order(items_.size());
    std::iota(order.begin(), order.end(), 0);
    return order;
  }

  /// Always runs what adds the fewest live bytes.
  [[nodiscard]] std::vector<int> greedy_order() const {
    return list_order(source_order(), [&](int next, progress const& so_far) {
      std::int64_t growth = items_[next].size_bytes;
      for (int const need : items_[next].needs) growth -= so_far.users_left[need] == 1 ? items_[need].size_bytes : 0;
      return growth;
    });
  }

  /// Depth first. Of an operator's operands, that which takes the most memory to make goes first, as Sethi and Ullman
  /// order registers.
  [[nodiscard]] std::vector<int> depth_first_order() const {
    std::vector<std::int64_t> most_bytes(items_.size());
    std::vector<std::vector<int>> needs;
    std::vector<int> pending, order;
    for (int index = 0; item const& each : items_) {
      std::vector<int>& its = needs.emplace_back(each.needs);
      sort_stably(its, std::greater{}, [&](int need) { return most_bytes[need] - items_[need].size_bytes; });
      std::int64_t held = 0, most = 0;
      for (int const need : its) {
        most = std::max(most, held + most_bytes[need]);
        held += items_[need].size_bytes;
      }
      most_bytes[index] = std::max(most, held + each.size_bytes);
      std::ranges::reverse(its);
      if (each.users.empty()) pending.push_back(index);
      ++index;
    }
    std::ranges::reverse(pending);
    for (std::vector<bool> is_begun(items_.size()); !pending.empty();) {
      if (std::vector<int>& left = needs[pending.back()]; left.empty()) {
        order.push_back(pending.back());
        pending.pop_back();
      } else {
        if (!is_begun[left.back()]) pending.push_back(left.back());
        is_begun[left.back()] = true;
        left.pop_back();
      }
    }
    return order;
  }

  /// Within `base`, prefers among small operators one that need not wait, and then the one with the longest way to go.
  [[nodiscard]] std::vector<int> interleaved(std::vector<int> const& base) const {
    constexpr std::int64_t small_bytes = 4096;
    std::vector<int> height(items_.size());
    for (int const index : base | std::views::reverse)
      for (int const need : items_[index].needs) height[need] = std::max(height[need], height[index] + 1);
    return list_order(base, [&](int next, progress const& so_far) {
      item const& its = items_[next];
      bool const is_small = its.size_bytes <= small_bytes && items_[so_far.first_ready].size_bytes <= small_bytes;
      if (its.needs.empty() || its.size_bytes == 0 || !is_small)
        return std::pair(next == so_far.first_ready ? -1 : 2, 0);
      return std::pair(std::ranges::binary_search(its.needs, so_far.last) ? 1 : 0, -height[next]);
    });
  }

  [[nodiscard]] std::int64_t peak_bytes(std::vector<int> const& order) const {
    std::vector<std::size_t> uses_done(items_.size());
    std::int64_t live = 0, peak = 0;
    for (int const index : order) {
      peak = std::max(peak, live += items_[index].size_bytes);
      for (int const need : items_[index].needs)
        if (++uses_done[need] == items_[need].users.size()) live -= items_[need].size_bytes;
    }
    return peak;
  }

  /// With each view and constant just before its first user.
  [[nodiscard]] std::vector<node_id> nodes_in(std::vector<int> const& order) const {
    std::vector<node_id> nodes;
    std::vector<bool> is_listed(g_.size());
    auto const list = [&](auto const& self, node_id id) -> void {
      if (is_listed[index_of(id)]) return;
      is_listed[index_of(id)] = true;
      for (value const operand : g_.operands(id))
        if (operand) self(self, operand.node);
      nodes.push_back(id);
    };
    for (int const index : order)
      if (items_[index].id != g_.exit) list(list, items_[index].id);
    list(list, g_.exit);
    return nodes;
  }

private:
  struct item {
    node_id id;
    std::int64_t size_bytes = 0;
    std::vector<int> needs, users;
  };
  struct progress {
    std::vector<std::size_t> users_left;
    int last = -1, first_ready = -1;
  };

  /// Repeatedly takes the cheapest of the few ready operators that come first in `base`.
  template <class Cost> std::vector<int> list_order(std::vector<int> const& base, Cost cost) const {
    constexpr int choices = 4;
    std::vector<int> rank(items_.size()), order;
    std::vector<std::size_t> needs_left(items_.size());
    progress so_far{needs_left};
    std::set<int> ready;
    for (int at = 0; int const index : base) {
      rank[index] = at++;
      so_far.users_left[index] = items_[index].users.size();
      needs_left[index] = items_[index].needs.size();
      if (needs_left[index] == 0) ready.insert(rank[index]);
    }
    while (!ready.empty()) {
      so_far.first_ready = base[*ready.begin()];
      int const next =
          base[std::ranges::min(ready | std::views::take(choices), {}, [&](int at) { return cost(base[at], so_far); })];
      ready.erase(rank[next]);
      order.push_back(next);
      if (!items_[next].needs.empty()) so_far.last = next;
      for (int const need : items_[next].needs) --so_far.users_left[need];
      for (int const user : items_[next].users)
        if (--needs_left[user] == 0) ready.insert(rank[user]);
    }
    return order;
  }

  graph const& g_;
  std::vector<item> items_;
};

}  // namespace detail

inline std::vector<node_id> execution_order(graph const& g, bool is_frugal) {
  detail::work_graph const work(g);
  if (is_frugal) return work.nodes_in(work.depth_first_order());
  std::vector<int> base = work.source_order();
  if (std::vector<int> greedy = work.greedy_order(); work.peak_bytes(greedy) < work.peak_bytes(base))
    base = std::move(greedy);
  // Interleaving keeps more alive, so it must not cost much of the peak.
  constexpr std::int64_t negligible_bytes = 256;
  std::vector<int> const mixed = work.interleaved(base);
  std::int64_t const peak = work.peak_bytes(base);
  return work.nodes_in(work.peak_bytes(mixed) <= peak + peak / 8 + negligible_bytes ? mixed : base);
}

}  // namespace npuc
