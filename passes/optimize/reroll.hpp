// Time steps that a file spells out one after another, with the same weights and scales, become a scan again. They then
// cost what a fused operator does: one body to compile, and the input's products all at once.
#pragma once

#include <npuc/framework/pass.hpp>
#include <npuc/ops/scan.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/ops/weighted.hpp>
#include <npuc/passes/properties.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <vector>

namespace npuc {
namespace detail {

/// The operators of a graph that compute, in order, with their operands seen past views.
class operator_line {
public:
  struct operand {
    value source;  // none if omitted
    window picks;
    int position = -1;  // of the source's operator, if it is in the line

    friend bool operator==(operand const&, operand const&) = default;
  };

  explicit operator_line(graph const& g) : graph_(g), positions_(g.size(), -1) {
    for (node_id const id : g.order()) {
      if (node_ref const op(g, id); op.is<constant>() || op.is<nn::view>()) continue;
      positions_[index_of(id)] = size();
      ids_.push_back(id);
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(ids_.size()); }
  [[nodiscard]] node_ref operator[](int position) const { return {graph_, ids_[position]}; }
  [[nodiscard]] int position_of(node_id id) const {
    return index_of(id) < positions_.size() ? positions_[index_of(id)] : -1;
  }

  [[nodiscard]] operand operand_at(int position, int slot) const {
    node_ref const op = (*this)[position];
    value const given = graph_.operand(op.id(), slot);
    if (!given) return {};
    operand found{given, dense(op.type(given).shape)};
    while (auto const view = op.producer<nn::view>(found.source)) {
      std::optional<window> const both = compose(found.picks, (*view)->picks);
      if (!both) break;
      found = {(*view)[nn::view::input], *both};
    }
    found.position = position_of(found.source.node);
    return found;
  }

  /// Whether two operators could be one operator of a body, whatever their operands.
  [[nodiscard]] bool are_alike(int first, int second) const {
    node_ref const a = (*this)[first], b = (*this)[second];
    auto const same_type = [&](value x, value y) { return x && y ? same_storage(a.type(x), b.type(y)) : x == y; };
    return same_operation(a, b) && !a.info().has_effects && a.data().arity > 0 &&
           std::ranges::equal(results_of(a), results_of(b), same_type) &&
           std::ranges::equal(a.operands(), b.operands(), same_type);
  }

private:
  graph const& graph_;
  std::vector<node_id> ids_;
  std::vector<int> positions_;
};

/// Steps of `period` operators each, from a place in the line on.
class step_run {
public:
  /// Takes as many as repeat, up to `end`.
  step_run(operator_line const& line, int start, int period, int end) : line_(&line), start_(start), period_(period) {
    if (start + 2 * period > end) return;
    for (int offset = 0; offset < period; ++offset)
      for (int slot = 0; slot < line[start + offset].data().arity; ++slot) links_.push_back(link_at(offset, slot));
    auto const repeats = [&] {
      return std::ranges::all_of(links_, [&](link const& each) { return holds(each, steps_); });
    };
    while (start + (steps_ + 1) * period <= end && repeats()) ++steps_;
  }

  [[nodiscard]] int end() const { return start_ + steps_ * period_; }
  /// A value of 32 bits is mostly the middle of something that the rules would make one operator, were it not cut in
  /// two.
  [[nodiscard]] bool is_loop() const {
    auto const enters_wide = [&](link const& each) {
      return each.how >= kind::carried && size_bytes(at(0, 0).type(each.second.source).element) > 2;
    };
    return steps_ > 1 && count(kind::carried) > 0 && std::ranges::none_of(links_, enters_wide);
  }
  /// More steps are better, and then less to carry.
  [[nodiscard]] auto merit() const { return std::tuple(is_loop(), steps_, -count(kind::carried)); }

  void roll(builder& b) const {
    b.set_origin(at(0, 0).origin());
    builder body = b.new_body();
    std::vector<value> operands;
    std::vector<link> entries;  // by argument
    for (kind const wanted : {kind::carried, kind::sequence}) {
      for (link const& each : links_) {
        if (each.how != wanted || std::ranges::count(entries, each) != 0) continue;
        entries.push_back(each);
        body.argument(b.type(each.first.source).with(shape_of(each.first.picks)));
        operands.push_back(
            nn::pick(b, each.first.source, wanted == kind::carried ? each.first.picks : all_steps(each)));
      }
    }

    std::vector<node_ref> copies;
    auto const inside = [&](operand const& of) {
      return nn::pick(body, copies[(of.position - start_) % period_].result(of.source.result), of.picks);
    };
    auto const in_body = [&](link const& each) -> value {
      if (each.how == kind::omitted) return {};
      if (each.how == kind::inner) return inside(each.second);
      if (each.how != kind::constant) return body.graph().arguments[std::ranges::find(entries, each) - entries.begin()];
      return nn::pick(body, body.add_like(b.producer(each.first.source), {}).result(), each.first.picks);
    };
    for (auto next = links_.begin(); std::ssize(copies) < period_;) {
      node_ref const original = at(0, static_cast<int>(copies.size()));
      std::vector<value> given(original.data().arity);
      for (value& each : given) each = in_body(*next++);
      copies.push_back(body.add_like(original, given));
    }

    std::vector<value> yields;
    for (link const& each : entries)
      if (each.how == kind::carried) yields.push_back(inside(each.second));
    auto const carried = static_cast<int>(yields.size());
    std::vector<std::pair<int, int>> const kept = results_read_outside();
    for (auto const& [offset, result] : kept) yields.push_back(copies[offset].result(result));
    body.yield(yields);

    node_ref const loop = nn::add_scan(b, {body.id(), steps_, carried}, operands);
    for (int sequence = carried; auto const& [offset, result] : kept) {
      for (int step = 0; step < steps_; ++step)
        b.graph().replace(at(step, offset).result(result), nn::select(b, loop.result(sequence), 0, step));
      ++sequence;
    }
  }

private:
  using operand = operator_line::operand;
  enum class kind : std::uint8_t { omitted, constant, inner, carried, sequence };

  /// Where one operand of the step comes from, as the first two steps show.
  struct link {
    kind how;
    int offset, slot;
    operand first, second;

    /// One argument of the body serves equal links.
    friend bool operator==(link const& a, link const& b) { return a.first == b.first && a.second == b.second; }
  };

  [[nodiscard]] node_ref at(int step, int offset) const { return (*line_)[start_ + step * period_ + offset]; }
  [[nodiscard]] std::ptrdiff_t count(kind wanted) const { return std::ranges::count(links_, wanted, &link::how); }

  [[nodiscard]] bool are_same_constant(operand const& a, operand const& b) const {
    auto const one = at(0, 0).producer<constant>(a.source), other = at(0, 0).producer<constant>(b.source);
    return one && other && a.picks == b.picks && same_operation(*one, *other);
  }

  [[nodiscard]] link link_at(int offset, int slot) const {
    operand const second = line_->operand_at(start_ + period_ + offset, slot);
    kind const how = !second.source                               ? kind::omitted
                     : at(0, 0).producer<constant>(second.source) ? kind::constant
                     : second.position >= start_ + period_        ? kind::inner
                     : second.position >= start_                  ? kind::carried
                                                                  : kind::sequence;
    operand const first = line_->operand_at(start_ + offset, slot);
    // Each use of a constant has an operator of its own.
    for (link const& earlier : links_)
      if (how == kind::carried && earlier.second == second && are_same_constant(first, earlier.first))
        return {how, offset, slot, earlier.first, second};
    return {how, offset, slot, first, second};
  }

  [[nodiscard]] bool holds(link const& each, int step) const {
    node_ref const op = at(step, each.offset);
    operand const found = line_->operand_at(start_ + step * period_ + each.offset, each.slot);
    operand const& like = each.second;
    if (each.how == kind::omitted) return true;
    // A view that could not be seen past might depend on the steps.
    if (op.producer<nn::view>(found.source) || found.picks.axes.size() == max_rank) return false;
    if (each.how == kind::constant) return are_same_constant(found, like);
    if (each.how == kind::sequence)
      return found.source == like.source && found.picks == select(all_steps(each, step + 2), 0, step);
    if (each.how == kind::carried && step == 0) return found.position < start_;
    return found.position == like.position + (step - 1) * period_ && found.source.result == like.source.result &&
           found.picks == like.picks;
  }

  [[nodiscard]] window all_steps(link const& of, int steps = 0) const {
    window all = of.first.picks;
    all.axes.insert(all.axes.begin(), {std::max(steps, steps_), of.second.picks.offset - all.offset});
    return all;
  }

  [[nodiscard]] bool is_read_outside(value of) const {
    graph const& g = at(0, 0).graph();
    return std::ranges::any_of(g.uses(of), [&](use const& by) {
      node_ref const user(g, by.user);
      return user.is<nn::view>() ? is_read_outside(user.result()) : line_->position_of(by.user) >= end();
    });
  }

  /// By offset in the step, and result.
  [[nodiscard]] std::vector<std::pair<int, int>> results_read_outside() const {
    std::vector<std::pair<int, int>> found;
    for (int offset = 0; offset < period_; ++offset)
      for (int result = 0; result < at(0, offset).result_count(); ++result)
        if (std::ranges::any_of(std::views::iota(0, steps_),
                                [&](int step) { return is_read_outside(at(step, offset).result(result)); }))
          found.emplace_back(offset, result);
    return found;
  }

  operator_line const* line_;
  int start_, period_, steps_ = 0;
  std::vector<link> links_;  // in the order of the step's operators and their slots
};

}  // namespace detail

struct reroll : pass_defaults {
  static constexpr std::string_view name = "reroll";
  static constexpr bool is_common = true;
  using needs = list<legalized>;
  using breaks = list<lowered>;

  static void run(compilation& job) {
    for (graph_id const body : island_bodies(job.model)) roll_up(job.model, body);
  }

  /// Two products with the same weights give a period to try.
  static void roll_up(model& ir, graph_id in) {
    detail::operator_line const line(ir[in]);
    builder b(ir, in);
    std::map<std::size_t, int> last_seen;
    int done = 0;  // steps lie after this
    bool has_rolled = false;
    for (int position = 0; position < line.size(); ++position) {
      auto const product = line[position].as<nn::matmul>();
      if (!product) continue;
      auto const data = [&](port const& at) { return hash_value(product->producer<constant>(at).value()->data); };
      auto const [earlier, is_new] =
          last_seen.try_emplace(data(nn::matmul::weights) ^ data(nn::matmul::scales), position);
      int const anchor = std::exchange(earlier->second, position), period = position - anchor;
      if (is_new || anchor < done) continue;
      int start = anchor, end = position;
      while (end < line.size() && line.are_alike(end - period, end)) ++end;
      while (start > done && line.are_alike(start - 1, start - 1 + period)) --start;

      // A first step may lack what a state of zeros let the exporter fold away.
      int const whole = start + (end - start) % period;
      detail::step_run best(line, start, period, end);
      for (int const later : {whole, whole + period})
        if (detail::step_run other(line, later, period, end); other.merit() > best.merit()) best = std::move(other);
      if (best.is_loop()) best.roll(b);
      has_rolled |= best.is_loop();
      done = best.is_loop() ? best.end() : std::max(done, end - period);
      position = std::max(position, done - 1);
    }
    if (has_rolled) erase_dead(ir[in]);
  }
};

}  // namespace npuc
