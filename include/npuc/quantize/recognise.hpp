// Finds the recurrent layers of a float graph whose time steps are written out, and replaces each with one cell.
//
// Steps are proposed by structure, never by name. The graph is run once on random numbers, and a proposal counts only
// if the canonical cell turns the step's inputs into its results. Steps that share weights and hand on their state make
// a layer.
#pragma once

#include <npuc/base/sort.hpp>
#include <npuc/quantize/interpreter.hpp>
#include <npuc/quantize/match_step.hpp>

#include <deque>
#include <numeric>
#include <random>
#include <set>

namespace npuc::real {

/// The operators other than views and concatenations that receive some of a value as it is.
inline std::vector<use> receivers(graph const& g, value of) {
  std::vector<use> found;
  std::set seen{of};
  for (std::vector pending{of}; !pending.empty();) {
    value const next = pending.back();
    pending.pop_back();
    for (use const& by : g.uses(next)) {
      node_ref const user(g, by.user);
      if (!user.is<nn::view>() && !user.is<nn::concat>())
        found.push_back(by);
      else if (seen.insert(user.result()).second)
        pending.push_back(user.result());
    }
  }
  return found;
}

/// If a state comes from an argument of the graph: the last of the graph's results that can hand it back.
inline std::optional<int> returned_at(graph const& g, value first, value last) {
  std::optional<int> found;
  if (!node_ref(g, first.node).is<argument>()) return found;
  for (use const& by : receivers(g, last))
    if (by.user == g.exit && g[g.operand(g.exit, by.slot)].type.count() == g[first].type.count())
      found = std::max(found.value_or(0), by.slot);
  return found;
}

namespace detail {

/// A float model and the values of one run of it.
class witness {
public:
  explicit witness(model const& ir) : run_(ir) {
    // Positive, so that logarithms and roots are numbers. The second invocation has state.
    std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the same model must give the same bytes
    for (int invocation = 0; invocation < 2; ++invocation) {
      for (std::span<float> const argument : run_.arguments())
        std::ranges::generate(argument, [&] { return static_cast<float>(1 + random() % 1024) / 1024; });
      run_.invoke();
    }
  }

  /// A place with no value stands for zeros.
  void read(place const& at, std::span<float> to, window const& where) const {
    floats picked(element_count(shape_of(where)));
    if (at.of)
      for_each_index(at.picks,
                     [&, next = picked.begin()](auto index) mutable { *next++ = run_(at.of).numbers[index]; });
    for_each_index(where, [&, next = picked.begin()](std::int64_t index) mutable { to[index] = *next++; });
  }

  [[nodiscard]] bool agrees(place const& at, std::span<float const> computed) const {
    floats found(computed.size());
    read(at, found, dense(shape_of(at.picks)));
    float largest = 1e-3F;
    for (float const each : found) largest = std::max(largest, std::abs(each));
    return std::ranges::equal(found, computed, [&](float x, float y) { return std::abs(x - y) <= 1e-4F * largest; });
  }

private:
  interpreter run_;
};

/// Steps of one cell, each of which takes the state of the one before.
template <class Cell> class layer {
public:
  layer(weighted_cell<Cell> of, time_step const& like) : cell(std::move(of)) {
    builder b(alone_);
    shape const state = shape_of(like.after[0].picks);
    value const input = b.argument(type_of({1, state[0], width_of(like)}));
    std::vector<value> states;
    while (states.size() < Cell::states.size()) states.push_back(b.argument(type_of(state)));
    b.yield(results_of(cell.add_to(b, input, states)));
    run_.emplace(alone_);
  }

  weighted_cell<Cell> cell;
  std::deque<time_step> steps;

  bool confirms(time_step const& step, witness const& seen) {
    std::vector const arguments = run_->arguments();
    shape const state = shape_of(step.after[0].picks);
    if (std::cmp_not_equal(arguments[0].size(), state[0] * width_of(step))) return false;
    for (int begin = 0; place const& part : step.inputs) {
      seen.read(part, arguments[0], slice(dense({state[0], width_of(step)}), 1, begin, columns_of(part)));
      begin += columns_of(part);
    }
    for (std::size_t at = 0; at < step.before.size(); ++at) seen.read(step.before[at], arguments[at + 1], dense(state));
    run_->invoke();
    return std::ranges::equal(step.after, run_->results(), std::bind_front(&witness::agrees, &seen));
  }

private:
  static int width_of(time_step const& step) {
    return std::transform_reduce(step.inputs.begin(), step.inputs.end(), 0, std::plus{}, columns_of);
  }

  model alone_;
  std::optional<interpreter> run_;
};

template <class Cell> class recogniser {
public:
  explicit recogniser(model& ir) : model_(ir), graph_(ir[graph_id::main]), algebra_(graph_), ranks_(graph_.size()) {}

  void run() && {
    for (int rank = 0; node_id const id : graph_.order()) {
      ranks_[index_of(id)] = rank++;
      if (node_ref const op(graph_, id); op.is<binary>() || op.is<unary>()) find_step(rows_of(graph_, op.result()));
    }
    std::vector<layer<Cell>*> by_length;
    for (layer<Cell>& each : layers_) by_length.push_back(&each);
    sort_stably(by_length, std::greater{}, [](auto const* each) { return each->steps.size(); });
    for (layer<Cell>* each : by_length) {
      if (replacements_.contains(each->steps[0].after[0].of)) continue;
      find_first_step(*each);
      if (!std::is_same_v<Cell, rnn> || is_recurrent(each->steps)) fuse(*each);
    }
    for (auto const& [old, fused] : replacements_) graph_.replace(old, fused);
    erase_dead(graph_);
  }

private:
  void find_step(place const& hidden) {
    proposals<Cell> proposed;
    propose(algebra_, hidden, proposed);
    std::erase_if(proposed, [&](auto const& each) { return feeds_itself({&each.second, 1}); });
    if (proposed.empty()) return;
    if (!witness_) witness_.emplace(model_);
    for (auto const& [cell, step] : proposed) {
      auto const open = ending_in_.find(step.before[0].of);
      if (open == ending_in_.end()) continue;
      layer<Cell>& earlier = *open->second;
      if (earlier.steps.back().after == step.before && earlier.cell == cell && earlier.confirms(step, *witness_))
        return append(earlier, step);
    }
    // Another layer's output is more likely to be the input than the state.
    sort_stably(proposed, std::less{}, [&](auto const& each) { return ending_in_.contains(each.second.before[0].of); });
    for (auto& [cell, step] : proposed) {
      if (layers_.emplace_back(std::move(cell), step).confirms(step, *witness_)) return append(layers_.back(), step);
      layers_.pop_back();
    }
  }

  void append(layer<Cell>& to, time_step const& step) {
    to.steps.push_back(step);
    ending_in_[step.after[0].of] = &to;
  }

  /// Exporters fold a state of zeros away, which leaves a first step that looks like no cell.
  void find_first_step(layer<Cell>& of) {
    time_step first{{}, std::vector<place>(Cell::states.size()), of.steps[0].before};
    if (!is_whole(graph_, first.after[0]) || replacements_.contains(first.after[0].of)) return;
    auto const product =
        algebra_.search(first.after[0], [&](place const& at) { return algebra_.producer(at).template is<matmul>(); });
    if (!product) return;
    for (affine::term const& term : algebra_.form(*product).products) first.inputs.push_back(term.source);
    if (of.confirms(first, *witness_)) of.steps.push_front(first);
  }

  /// One step of a simple RNN looks like any dense layer with two inputs. Only its state tells, which is
  /// stored, or is both used and returned.
  [[nodiscard]] bool is_recurrent(std::deque<time_step> const& steps) const {
    value const first = steps[0].before[0].of, last = steps[0].after[0].of;
    auto const is_stored = [&](use const& by) { return node_ref(graph_, by.user).is<nn::state_write>(); };
    return steps.size() > 1 || (returned_at(graph_, first, last) && receivers(graph_, last).size() > 1) ||
           (node_ref(graph_, first.node).is<nn::state_read>() &&
            std::ranges::any_of(receivers(graph_, last), is_stored));
  }

  /// Whether what the steps take depends on what they give, as in a decoder, whose output is its next input.
  [[nodiscard]] bool feeds_itself(std::span<time_step const> steps) const {
    node_id const first = steps[0].after.back().of.node;
    // Until layers are fused, only what comes later can depend on it.
    int const earliest = replacements_.empty() ? ranks_[index_of(first)] : -1;
    std::vector<value> pending;
    for (place const& at : steps[0].before) pending.push_back(at.of);
    for (time_step const& step : steps)
      for (place const& at : step.inputs) pending.push_back(at.of);
    for (std::set<node_id> seen{node_id::none}; !pending.empty();) {
      auto const fused = replacements_.find(pending.back());
      node_id const next = (fused != replacements_.end() ? fused->second : pending.back()).node;
      pending.pop_back();
      if (next == first) return true;
      if (seen.insert(next).second && (earliest < 0 || ranks_[index_of(next)] > earliest))
        std::ranges::copy(graph_.operands(next), std::back_inserter(pending));
    }
    return false;
  }

  void fuse(layer<Cell> const& found) {
    std::vector const steps(found.steps.begin(), found.steps.end());
    std::size_t const length = steps.size() > 1 && feeds_itself(steps) ? 1 : steps.size();
    for (std::size_t first = 0; first < steps.size(); first += length)
      fuse(found.cell, std::span(steps).subspan(first, length));
  }

  void fuse(weighted_cell<Cell> const& cell, std::span<time_step const> steps) {
    builder b(model_, graph_id::main, graph_[steps.back().after[0].of.node].origin);
    shape const state = shape_of(steps[0].after[0].picks);
    std::vector<value> columns, states;
    for (std::size_t part = 0; part < steps[0].inputs.size(); ++part) {
      std::vector<value> rows;
      for (time_step const& step : steps) {
        place const& at = step.inputs.at(part);
        rows.push_back(nn::pick(b, at.of, broadcast(at.picks, {1, state[0], columns_of(at)})));
      }
      columns.push_back(nn::join(b, std::move(rows), 0));
    }
    for (place const& at : steps[0].before) states.push_back(at.of ? nn::pick(b, at.of, at.picks) : splat(b, state, 0));
    node_ref const fused = cell.add_to(b, nn::join(b, std::move(columns), 2), states);

    auto const replace = [&](place const& old, value by) {
      if (is_whole(graph_, old)) replacements_[old.of] = nn::reshape(b, by, b.type(old.of).shape);
    };
    for (int index = 0; time_step const& step : steps)
      replace(step.after[0], nn::select(b, fused.result(), 0, index++));
    for (int at = 1; at < fused.result_count(); ++at) replace(steps.back().after[at], fused.result(at));
  }

  model& model_;
  graph& graph_;
  algebra algebra_;
  std::vector<int> ranks_;  // in the graph's order
  std::optional<witness> witness_;
  std::deque<layer<Cell>> layers_;
  std::map<value, layer<Cell>*> ending_in_;  // by the hidden state of each step
  std::map<value, value> replacements_;
};

}  // namespace detail

/// The pass. Simple RNNs come last, since each gate of the other cells looks like one.
inline void recognise_cells(model& ir) {
  erase_dead(ir[graph_id::main]);
  for_each_type<cells>([&]<class Cell> { detail::recogniser<Cell>(ir).run(); });
}

}  // namespace npuc::real
