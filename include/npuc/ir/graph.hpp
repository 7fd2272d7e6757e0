// The IR at every level: operators are vertices, and edges are the only record of who uses which result.
// Only this file changes the Boost.Graph store. Ids are never reused: erasing leaves a tombstone.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/ir/type.hpp>

#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/depth_first_search.hpp>
#include <boost/graph/reverse_graph.hpp>
#include <boost/range/iterator_range.hpp>

#include <algorithm>
#include <compare>
#include <cstdint>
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
  struct edge {
    int slot = -1;  // negative: the edge only orders its ends
    int result = 0;
  };
  using store = boost::adjacency_list<boost::vecS, boost::vecS, boost::bidirectionalS, node, edge>;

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
    (*store_)[index_of(id)] = std::move(made);
    for (int slot = 0; value const& operand : operands) connect(operand, {id, slot++});
    return id;
  }

  void order_before(node_id first, node_id second) { boost::add_edge(vertex(first), vertex(second), edge{}, *store_); }

  /// Makes every user of each result of `old` use its replacement, where it has one.
  void replace_results(node_id old, std::span<value const> replacements) {
    std::vector<std::vector<use>> const moved = uses_by_result(old);
    auto const moves = [&](auto const& e) { return (*store_)[e].slot >= 0 && replacements[(*store_)[e].result]; };
    boost::remove_out_edge_if(vertex(old), moves, *store_);
    for (std::size_t result = 0; result < moved.size(); ++result)
      for (use const& place : moved[result]) connect(replacements[result], place);
  }
  void replace(value old, value replacement) {
    std::vector<value> replacements((*this)[old.node].results.size());
    replacements[old.result] = replacement;
    replace_results(old.node, replacements);
  }

  void erase(node_id id) {
    // Not `clear_vertex`: it would search the whole edge list of each neighbour once for every parallel edge.
    auto const any = [](auto const& /*edge*/) { return true; };
    boost::remove_in_edge_if(vertex(id), any, *store_);
    boost::remove_out_edge_if(vertex(id), any, *store_);
    (*store_)[index_of(id)] = {};
  }

  void set_origin(node_id id, int origin) { (*store_)[vertex(id)].origin = origin; }
  void set_source_tensor(value of, int tensor) { (*store_)[vertex(of.node)].results[of.result].source_tensor = tensor; }
  /// Gives a value the quantisation and the source tensor of one that stores the same.
  void describe_as(value of, value original) { (*store_)[vertex(of.node)].results[of.result] = (*this)[original]; }

  /// One more than the largest id, for tables indexed by id.
  [[nodiscard]] std::size_t size() const { return boost::num_vertices(*store_); }
  [[nodiscard]] bool has(node_id id) const { return index_of(id) < size() && (*store_)[index_of(id)].info != nullptr; }
  /// Adding an operator invalidates these references.
  [[nodiscard]] node const& operator[](node_id id) const { return (*store_)[vertex(id)]; }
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

  /// The same for each result, in one walk over the edges.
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
    for (auto const next : boost::make_iterator_range(boost::adjacent_vertices(vertex(id), *store_)))
      found.push_back(static_cast<node_id>(next));
    return found;
  }
  [[nodiscard]] std::size_t successor_count(node_id id) const { return boost::out_degree(vertex(id), *store_); }
  [[nodiscard]] std::size_t predecessor_count(node_id id) const { return boost::in_degree(vertex(id), *store_); }

  /// Every operator after those that it depends on, and otherwise by source position and id. The exit is last.
  [[nodiscard]] std::vector<node_id> order() const {
    std::vector<std::pair<std::int64_t, node_id>> ranked;
    for (std::size_t at = 0; at < size(); ++at)
      if (auto const id = static_cast<node_id>(at); has(id))
        ranked.emplace_back(id == exit ? INT64_MAX : (*this)[id].origin, id);
    std::ranges::sort(ranked);

    std::vector<node_id> sorted;
    std::vector<boost::default_color_type> colours(size(), boost::white_color);
    for (auto const& [rank, id] : ranked)
      if (colours[index_of(id)] == boost::white_color)
        boost::depth_first_visit(boost::make_reverse_graph(*store_), index_of(id), post_order{{}, &sorted},
                                 colours.data());
    return sorted;
  }

private:
  struct post_order : boost::default_dfs_visitor {
    std::vector<node_id>* sorted;

    void back_edge(auto /*edge*/, auto const& /*graph*/) const { report_bug("the graph has a cycle"); }
    void finish_vertex(std::size_t at, auto const& /*graph*/) const { sorted->push_back(static_cast<node_id>(at)); }
  };

  [[nodiscard]] std::size_t vertex(node_id id) const {
    ensure(has(id), "an id must name an operator of this graph");
    return index_of(id);
  }
  [[nodiscard]] value carried_by(store::edge_descriptor const& e) const {
    return {static_cast<node_id>(boost::source(e, *store_)), (*store_)[e].result};
  }
  void connect(value operand, use place) {
    if (operand) boost::add_edge(vertex(operand.node), vertex(place.user), edge{place.slot, operand.result}, *store_);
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
