// The IR at every level: operators are vertices, and edges are the only record of who uses which result.
// Only this file changes the Boost.Graph store. Ids are never reused: erasing leaves a tombstone.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/ir/type.hpp>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <boost/graph/filtered_graph.hpp>
#include <boost/graph/reverse_graph.hpp>
#include <boost/range/iterator_range.hpp>

#include <algorithm>
#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace npuc {

struct op_info;

enum class node_id : std::int32_t { none = -1 };
enum class graph_id : std::int32_t { main = 0 };

template <class Id> constexpr std::size_t index_of(Id id) { return static_cast<std::size_t>(id); }

/// One result of one operator. The default stands for an omitted operand.
struct value {
  node_id node = node_id::none;
  int result = 0;

  explicit operator bool() const { return node != node_id::none; }
  friend auto operator<=>(value const&, value const&) = default;
};

struct result_slot {
  tensor_type type;
  int source_tensor = -1;  // its index in the source file, where the runtime may have to see it
};

struct node {
  op_info const* info = nullptr;  // null once erased
  std::shared_ptr<void const> attributes;
  std::vector<result_slot> results;
  int origin = -1;  // the source operator that it comes from
  int arity = 0;
};

/// An operand slot of an operator.
struct use {
  node_id user = node_id::none;
  int slot = 0;

  friend auto operator<=>(use const&, use const&) = default;
};

class graph {
  /// In place of a slot: the edge only orders its ends; or it no longer counts, and waits to be removed.
  static constexpr int ordering = -1, cut = -2;
  struct edge {
    int slot = ordering;
    int result = 0;
  };
  struct entry {
    node op;
    std::size_t successors = 0, predecessors = 0;  // edges that are not cut
  };
  using store = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, entry, edge>;

public:
  /// The operators that take values from, and give values to, whatever runs this graph.
  std::vector<value> arguments;
  node_id exit = node_id::none;

  /// A copy with the same ids.
  [[nodiscard]] graph clone() const {
    graph copy;
    copy.arguments = arguments;
    copy.exit = exit;
    *copy.store_ = *store_;
    return copy;
  }

  node_id add(node made, std::span<value const> operands) {
    made.arity = static_cast<int>(operands.size());
    auto const id = static_cast<node_id>(boost::add_vertex(*store_));
    (*store_)[index_of(id)].op = std::move(made);
    for (int slot = 0; value const& operand : operands) connect(operand, {id, slot++});
    return id;
  }

  void order_before(node_id first, node_id second) { add_edge(first, second, {}); }

  /// Makes every user of each result of `old` use its replacement, where it has one.
  void replace_results(node_id old, std::span<value const> replacements) {
    std::vector<std::vector<use>> const moved = uses_by_result(old);
    cut_edges_from(vertex(old), [&](edge const& e) { return e.slot >= 0 && replacements[e.result]; });
    for (std::size_t result = 0; result < moved.size(); ++result)
      for (use const& place : moved[result]) connect(replacements[result], place);
  }
  void replace(value old, value replacement) {
    std::vector<value> replacements((*this)[old.node].results.size());
    replacements[old.result] = replacement;
    replace_results(old.node, replacements);
  }

  void erase(node_id id) {
    cut_edges_to(vertex(id));
    cut_edges_from(vertex(id), [](edge const& /*any*/) { return true; });
    (*store_)[index_of(id)].op = {};
  }

  void set_origin(node_id id, int origin) { (*store_)[vertex(id)].op.origin = origin; }
  void set_source_tensor(value of, int tensor) {
    (*store_)[vertex(of.node)].op.results[of.result].source_tensor = tensor;
  }
  /// Gives a value the quantisation and the source tensor of one that stores the same.
  void describe_as(value of, value original) { (*store_)[vertex(of.node)].op.results[of.result] = (*this)[original]; }

  /// One more than the largest id, for tables indexed by id.
  [[nodiscard]] std::size_t size() const { return boost::num_vertices(*store_); }
  [[nodiscard]] bool has(node_id id) const {
    return index_of(id) < size() && (*store_)[index_of(id)].op.info != nullptr;
  }
  /// Adding an operator invalidates these references.
  [[nodiscard]] node const& operator[](node_id id) const { return (*store_)[vertex(id)].op; }
  [[nodiscard]] result_slot const& operator[](value of) const { return (*this)[of.node].results[of.result]; }

  [[nodiscard]] value operand(node_id id, int slot) const {
    for (auto const& e : boost::make_iterator_range(boost::in_edges(vertex(id), *store_)))
      if ((*store_)[e].slot == slot) return carried_by(e);
    return {};
  }

  [[nodiscard]] std::vector<value> operands(node_id id) const {
    std::vector<value> found((*this)[id].arity);
    for (auto const& e : boost::make_iterator_range(boost::in_edges(vertex(id), *store_)))
      if ((*store_)[e].slot >= 0) found[(*store_)[e].slot] = carried_by(e);
    return found;
  }

  /// In the order of the users' ids.
  [[nodiscard]] std::vector<use> uses(value of) const {
    std::vector<use> found;
    for (auto const& e : boost::make_iterator_range(boost::out_edges(vertex(of.node), *store_)))
      if ((*store_)[e].slot >= 0 && (*store_)[e].result == of.result)
        found.push_back({static_cast<node_id>(boost::target(e, *store_)), (*store_)[e].slot});
    std::ranges::sort(found);
    return found;
  }

  [[nodiscard]] bool has_one_use(value of) const {
    int count = 0;
    for (auto const& e : boost::make_iterator_range(boost::out_edges(vertex(of.node), *store_)))
      if ((*store_)[e].slot >= 0 && (*store_)[e].result == of.result && ++count > 1) break;
    return count == 1;
  }

  /// The uses of each result, in one walk over the edges.
  [[nodiscard]] std::vector<std::vector<use>> uses_by_result(node_id id) const {
    std::vector<std::vector<use>> found((*this)[id].results.size());
    for (auto const& e : boost::make_iterator_range(boost::out_edges(vertex(id), *store_)))
      if ((*store_)[e].slot >= 0)
        found[(*store_)[e].result].push_back({static_cast<node_id>(boost::target(e, *store_)), (*store_)[e].slot});
    for (std::vector<use>& each : found) std::ranges::sort(each);
    return found;
  }

  /// The operators that must come after this one, once for each edge.
  [[nodiscard]] std::vector<node_id> successors(node_id id) const {
    std::vector<node_id> found;
    for (auto const& e : boost::make_iterator_range(boost::out_edges(vertex(id), *store_)))
      if ((*store_)[e].slot != cut) found.push_back(static_cast<node_id>(boost::target(e, *store_)));
    return found;
  }
  [[nodiscard]] std::size_t successor_count(node_id id) const { return (*store_)[vertex(id)].successors; }
  [[nodiscard]] std::size_t predecessor_count(node_id id) const { return (*store_)[vertex(id)].predecessors; }

  /// Every operator after those that it depends on, and otherwise by source position and id. The exit is last.
  [[nodiscard]] std::vector<node_id> order() const {
    std::vector<std::pair<std::int64_t, node_id>> ranked;
    ranked.reserve(size());
    for (std::size_t at = 0; at < size(); ++at)
      if (auto const id = static_cast<node_id>(at); has(id))
        ranked.emplace_back(id == exit ? INT64_MAX : (*this)[id].origin, id);
    if (!std::ranges::is_sorted(ranked)) std::ranges::sort(ranked);

    std::vector<node_id> sorted;
    sorted.reserve(ranked.size());
    std::vector<boost::default_color_type> colours(size(), boost::white_color);
    auto const is_done = [&](std::size_t at) { return colours[at] == boost::black_color; };
    for (auto const& [rank, id] : ranked) {
      std::size_t const at = index_of(id);
      if (is_done(at)) continue;
      // Most operators come after their operands anyway, and a search is slow to set up.
      if (auto const [first, end] = boost::inv_adjacent_vertices(at, *store_); std::all_of(first, end, is_done)) {
        colours[at] = boost::black_color;
        sorted.push_back(id);
      } else {
        boost::filtered_graph const uncut(*store_, is_uncut{store_.get()});
        boost::depth_first_visit(boost::make_reverse_graph(uncut), at, post_order{{}, &sorted}, colours.data());
      }
    }
    return sorted;
  }

private:
  struct post_order : boost::default_dfs_visitor {
    std::vector<node_id>* sorted;

    void back_edge(auto /*edge*/, auto const& /*graph*/) const { report_bug("the graph has a cycle"); }
    void finish_vertex(std::size_t at, auto const& /*graph*/) const { sorted->push_back(static_cast<node_id>(at)); }
  };

  struct is_uncut {
    store const* in = nullptr;

    bool operator()(store::edge_descriptor const& e) const { return (*in)[e].slot != cut; }
  };

  [[nodiscard]] std::size_t vertex(node_id id) const {
    ensure(has(id), "an id must name an operator of this graph");
    return index_of(id);
  }
  [[nodiscard]] value carried_by(store::edge_descriptor const& e) const {
    return {static_cast<node_id>(boost::source(e, *store_)), (*store_)[e].result};
  }
  void connect(value operand, use place) {
    if (operand) add_edge(operand.node, place.user, {place.slot, operand.result});
  }
  void add_edge(node_id from, node_id to, edge const& made) {
    boost::add_edge(vertex(from), vertex(to), made, *store_);
    ++(*store_)[index_of(from)].successors;
    ++(*store_)[index_of(to)].predecessors;
  }

  // To remove an edge is to search the list at its other end. So the edges of a long list are only cut, and go together
  // once they are half of it. Otherwise it would take quadratic time to rewrite all that a concatenation joins.
  static constexpr std::size_t longest_short_list = 32;

  void cut_edge(store::edge_descriptor const& e) {
    if (std::exchange((*store_)[e].slot, cut) == cut) return;
    --(*store_)[boost::source(e, *store_)].successors;
    --(*store_)[boost::target(e, *store_)].predecessors;
  }
  void cut_edges_to(std::size_t at) {
    store& g = *store_;
    auto const is_cut = std::not_fn(is_uncut{&g});
    auto const is_cheap = [&](auto const& e) {
      return boost::out_degree(boost::source(e, g), g) <= longest_short_list;
    };
    for (auto const& e : boost::make_iterator_range(boost::in_edges(at, g))) cut_edge(e);
    boost::remove_in_edge_if(at, is_cheap, g);
    auto const [first, end] = boost::inv_adjacent_vertices(at, g);
    for (std::size_t const other : std::vector<std::size_t>(first, end))
      if (boost::out_degree(other, g) > 2 * g[other].successors) boost::remove_out_edge_if(other, is_cut, g);
  }
  void cut_edges_from(std::size_t at, auto const& which) {
    store& g = *store_;
    auto const is_cut = std::not_fn(is_uncut{&g});
    auto const is_cheap = [&](auto const& e) {
      return is_cut(e) && boost::in_degree(boost::target(e, g), g) <= longest_short_list;
    };
    for (auto const& e : boost::make_iterator_range(boost::out_edges(at, g)))
      if (which(g[e])) cut_edge(e);
    boost::remove_out_edge_if(at, is_cheap, g);
    auto const [first, end] = boost::adjacent_vertices(at, g);
    for (std::size_t const other : std::vector<std::size_t>(first, end))
      if (boost::in_degree(other, g) > 2 * g[other].predecessors) boost::remove_in_edge_if(other, is_cut, g);
  }

  std::unique_ptr<store> store_ = std::make_unique<store>();  // moving an adjacency_list would copy it
};

/// All the graphs of a program. An operator with a body, such as a loop, names it by id.
class model {
public:
  model() { add_graph(); }

  [[nodiscard]] model clone() const {
    model copy;
    copy.graphs_.clear();
    for (auto const& each : graphs_) copy.graphs_.push_back(std::make_unique<graph>(each->clone()));
    return copy;
  }

  graph_id add_graph() {
    graphs_.push_back(std::make_unique<graph>());
    return static_cast<graph_id>(graphs_.size() - 1);
  }

  [[nodiscard]] std::size_t size() const { return graphs_.size(); }
  [[nodiscard]] graph& operator[](graph_id id) { return *graphs_.at(index_of(id)); }
  [[nodiscard]] graph const& operator[](graph_id id) const { return *graphs_.at(index_of(id)); }

private:
  std::vector<std::unique_ptr<graph>> graphs_;
};

}  // namespace npuc
