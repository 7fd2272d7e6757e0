// From graphs of immutable values to a plan of tasks on buffers. Only this pass decides what is overwritten.
//
// Each graph is walked twice. Backwards, a place that must end up holding a value (an output, a variable, a part of a
// concatenation, a step of a sequence) is offered to whatever makes the value, through any views that can be inverted.
// Forwards, each operator takes the place on offer if it can address it and nothing still has to read what is there,
// and else a new buffer. Views become windows. Wherever a value is not where it must be, a copy puts it there.
//
// A scan's first step is walked apart from the others, since it alone reads the initial values. All later steps are
// one loop whose accesses move. What is both carried and stored in a sequence is read back from the sequence.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/ops/scan.hpp>
#include <npuc/ops/state.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/passes/properties.hpp>
#include <npuc/passes/schedule/order.hpp>

#include <boost/container_hash/hash.hpp>

#include <map>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

namespace npuc {

namespace detail {

/// Makes the buffers and tasks of a plan.
class plan_builder {
public:
  explicit plan_builder(compilation& job) : job(job), out_(job.plan) {}

  compilation const& job;
  int origin = -1;  // of the copies to come

  [[nodiscard]] buffer& operator[](access const& place) { return out_.buffers[place.buffer]; }
  [[nodiscard]] int next_task() const { return static_cast<int>(out_.tasks.size()); }

  access new_buffer(tensor_type const& type, buffer_role role = buffer_role::internal, int source_tensor = -1) {
    buffer& made = out_.buffers.emplace_back(buffer{role, type.with(type.element)});
    if (source_tensor >= 0) made.source_tensors = {source_tensor};
    made.size_bytes = round_up(type.size_bytes(), buffer_alignment);
    return {static_cast<int>(out_.buffers.size()) - 1, dense(type.shape)};
  }

  access constant_buffer(op_ref<constant> const& op) {
    tensor_type const type = op.result_type();
    auto const [entry, is_new] = constants_.try_emplace({op->data, type.element});
    if (is_new) {
      entry->second = new_buffer(type, buffer_role::constant).buffer;
      out_.buffers.back().data = op->data;
      out_.buffers.back().area = memory_area::constants;
    }
    return {entry->second, dense(type.shape)};
  }

  access variable_buffer(int variable, tensor_type const& type) {
    auto const [entry, is_new] = variables_.try_emplace(variable);
    if (is_new) entry->second = new_buffer(type, buffer_role::variable, variable).buffer;
    return {entry->second, dense(type.shape)};
  }

  void add(task made) {
    made.origin = made.op ? made.op->origin() : origin;
    out_.tasks.push_back(std::move(made));
  }
  void repeat_since(int first, int repeats) {
    if (repeats > 1 && first < next_task()) out_.loops.push_back({{first, next_task()}, repeats});
  }
  void copy(access const& from, access const& to) {
    if (from != to) add({std::nullopt, {from}, {to}});
  }
  access dense_copy(access const& from) {
    access to = new_buffer((*this)[from].type.with(shape_of(from.at)));
    copy(from, to);
    return to;
  }

private:
  plan& out_;
  std::unordered_map<std::pair<blob, element_type>, int, boost::hash<std::pair<blob, element_type>>> constants_;
  std::map<int, int> variables_;
};

/// A place for a value. `old` is the value that lies there until it is overwritten, if one does.
struct destination {
  access place;
  value old;
};

/// One walk over one graph.
class graph_walk {
public:
  graph_walk(plan_builder& out, graph const& g)
      : out_(out), g_(g), order_(execution_order(g, out.job.context.is_frugal)), position_(g.size()),
        results_(g.operands(g.exit)) {
    for (int at = 0; node_id const id : order_) position_[index_of(id)] = at++;
  }

  /// The graph's result number `slot` must end up at `to`.
  void require_result(int slot, destination to) { require(results_[slot], std::move(to), true); }

  void run(std::span<access const> arguments) {
    for (std::size_t at = 0; at < arguments.size(); ++at) places_[g_.arguments[at]] = arguments[at];
    require_state();
    for (node_id const id : order_ | std::views::reverse) pass_offer_back({g_, id});
    for (node_id const id : order_) assign({g_, id});
    meet_requirements();
  }

private:
  [[nodiscard]] bool is_slow(access const& place) const {
    return out_.job.context.system.arena_external && out_[place].role != buffer_role::internal;
  }

  void require(value of, destination to, bool offer) {
    // What others still read is better made in fast memory, and then copied out.
    if (offer && !(is_slow(to.place) && !g_.has_one_use(of))) offers_.try_emplace(of, to);
    required_.emplace_back(of, std::move(to));
  }

  void require_state() {
    std::map<int, value> reads;
    for (node_id const id : order_)
      if (auto const read = node_ref(g_, id).as<nn::state_read>()) reads[(*read)->variable] = read->result();
    for (node_id const id : order_) {
      auto const write = node_ref(g_, id).as<nn::state_write>();
      if (!write) continue;
      value const state = (*write)[nn::state_write::input];
      require(state, {out_.variable_buffer((*write)->variable, write->type(state)), reads[(*write)->variable]},
              out_.job.target.writes_variables_in_place);
    }
  }

  /// The position of the last operator that reads a value, also through views.
  [[nodiscard]] int last_read(value of) const {
    int last = -1;
    for (use const& by : of ? g_.uses(of) : std::vector<use>{}) {
      node_ref const user(g_, by.user);
      int const at = user.is<nn::state_write>() ? position_[index_of(g_.exit)] : position_[index_of(by.user)];
      last = std::max(last, user.is<nn::view>() ? last_read(user.result()) : at);
    }
    return last;
  }

  [[nodiscard]] std::optional<destination> offer_for(value of) const {
    auto const found = offers_.find(of);
    return found != offers_.end() ? std::optional(found->second) : std::nullopt;
  }
  [[nodiscard]] bool is_free_for(node_ref writer, destination const& to) const {
    return last_read(to.old) < position_[index_of(writer.id())];
  }

  void pass_offer_back(node_ref op) {
    if (auto const view = op.as<nn::view>()) {
      auto const to = offer_for(op.result());
      value const source = op[nn::view::input];
      auto const landing = to ? invert((*view)->picks, op.type(source).shape) : std::nullopt;
      auto const at = landing ? compose(*landing, to->place.at) : std::nullopt;
      if (at && !(is_slow(to->place) && !g_.has_one_use(source)))
        offers_.try_emplace(source, destination{{to->place.buffer, *at, to->place.step}, to->old});
    } else if (auto const concat = op.as<nn::concat>()) {
      auto to = offer_for(op.result());
      if (!to || !is_free_for(op, *to)) to = {out_.new_buffer(op.result_type()), {}};
      places_[op.result()] = to->place;
      std::vector<window> const parts = nn::concat::parts(*concat, to->place.at);
      for (auto part = parts.begin(); value const operand : op.operands())
        offers_.try_emplace(operand, destination{{to->place.buffer, *part++, to->place.step}, to->old});
    }
  }

  void assign(node_ref op) {
    if (op.is<argument>() || op.is<yield>() || op.is<nn::state_write>() || op.is<constant>()) return;
    out_.origin = op.origin();
    if (auto const read = op.as<nn::state_read>()) {
      places_[op.result()] = out_.variable_buffer((*read)->variable, op.result_type());
    } else if (auto const view = op.as<nn::view>()) {
      access source = place_of(op[nn::view::input]);
      if (!compose((*view)->picks, source.at)) source = out_.dense_copy(source);
      places_[op.result()] = {source.buffer, compose((*view)->picks, source.at).value(), source.step};
    } else if (auto const concat = op.as<nn::concat>()) {
      access const all = places_.at(op.result());
      std::vector<window> const parts = nn::concat::parts(*concat, all.at);
      for (auto part = parts.begin(); value const operand : op.operands())
        out_.copy(place_of(operand), {all.buffer, *part++, all.step});
    } else if (auto const loop = op.as<nn::scan>()) {
      assign_scan(*loop);
    } else {
      assign_task(op);
    }
  }

  access place_of(value of) {
    if (auto const data = node_ref(g_, of.node).as<constant>()) return out_.constant_buffer(*data);
    return places_.at(of);
  }

  void assign_task(node_ref op) {
    op_info const& info = op.info();
    auto const can_address = [&](int slot, access const& place) {
      return info.can_address != nullptr ? info.can_address(op, slot, place.at) : is_contiguous(place.at);
    };
    task made{op};
    for (int slot = 0; value const operand : op.operands()) {
      bool const is_read = operand && !(std::cmp_less(slot, info.ports.size()) && info.ports[slot].parameter);
      access const place = is_read ? place_of(operand) : access{};
      made.inputs.push_back(!place || can_address(slot, place) ? place : out_.dense_copy(place));
      ++slot;
    }
    auto const may_write = [&](destination const& to) {
      // The last reader itself may write, if each element goes exactly where it came from.
      auto const is_harmless = [&](access const& in) { return in.buffer != to.place.buffer || in == to.place; };
      return can_address(result_port, to.place) &&
             (is_free_for(op, to) || (last_read(to.old) == position_[index_of(op.id())] && is_elementwise(op) &&
                                      std::ranges::all_of(made.inputs, is_harmless)));
    };
    for (value const result : results_of(op)) {
      auto const to = offer_for(result);
      made.outputs.push_back(places_[result] = to && may_write(*to) ? to->place : out_.new_buffer(op.type(result)));
    }
    out_.add(std::move(made));
  }

  access place_for_scan_result(op_ref<nn::scan> const& op, int result) {
    auto const to = offer_for(op.result(result));
    if (!to || is_slow(to->place)) return out_.new_buffer(op.result_type(result));
    // What is carried may replace its own initial value, if nothing else reads that.
    value const initial = result < op->carried ? g_.operand(op.id(), result) : value{};
    bool const replaces_initial =
        initial && initial == to->old && op.is_only_use(initial) && place_of(initial) == to->place;
    return replaces_initial || is_free_for(op, *to) ? to->place : out_.new_buffer(op.result_type(result));
  }

  void assign_scan(op_ref<nn::scan> const& op) {
    graph const& body = out_.job.model[op->body];
    std::vector<value> const yields = body.operands(body.exit);
    std::vector<access> operands;
    for (value const operand : op.operands()) operands.push_back(place_of(operand));
    // Which result keeps each one from step to step: a sequence that stores the same value, or itself.
    std::vector<int> keeper(yields.size());
    std::vector<access> results(yields.size());
    for (int at = 0; at < op.result_count(); ++at) {
      auto const stored = std::find(yields.begin() + op->carried, yields.end(), yields[at]);
      keeper[at] = at < op->carried && stored != yields.end() ? static_cast<int>(stored - yields.begin()) : at;
      if (keeper[at] == at) results[at] = place_for_scan_result(op, at);
    }

    auto const step_of = [&](access const& sequence, int nth, bool moves) {
      std::int64_t const stride = op->reverse ? -sequence.at.axes[0].stride : sequence.at.axes[0].stride;
      return access{sequence.buffer, select(sequence.at, 0, op->position(nth)), moves ? stride : 0};
    };
    auto const after_step = [&](int at, int nth, bool moves) {
      return keeper[at] < op->carried ? results[at] : step_of(results[keeper[at]], nth, moves);
    };
    bool const rolls = graphs_in_use(out_.job.model, op->body).size() == 1;
    for (int nth = 0, repeats = 1; nth < op->steps; nth += repeats) {
      repeats = nth > 0 && rolls ? op->steps - 1 : 1;
      std::vector<access> arguments = operands;
      for (int at = 0; at < std::ssize(operands); ++at) {
        if (at >= op->carried)
          arguments[at] = step_of(operands[at], nth, repeats > 1);
        else if (nth > 0)
          arguments[at] = after_step(at, nth - 1, repeats > 1);
      }
      graph_walk step(out_, body);
      for (int at = 0; at < op.result_count(); ++at)
        if (keeper[at] == at)
          step.require_result(at, {after_step(at, nth, repeats > 1), at < op->carried ? body.arguments[at] : value{}});
      int const first = out_.next_task();
      step.run(arguments);
      out_.repeat_since(first, repeats);
    }
    for (int at = 0; at < op.result_count(); ++at)
      places_[op.result(at)] = at < op->carried ? after_step(at, op->steps - 1, false) : results[at];
  }

  /// The copies act as if all at once: what one of them would overwrite is saved first.
  void meet_requirements() {
    std::vector<std::tuple<access, access, int>> copies;
    std::set<int> overwritten;  // buffers
    for (auto const& [of, to] : required_) {
      access const from = place_of(of);
      if (from == to.place) continue;
      copies.emplace_back(from, to.place, g_[of.node].origin);
      if (to.old) overwritten.insert(to.place.buffer);
    }
    for (auto& [from, to, origin] : copies) {
      out_.origin = origin;
      if (overwritten.contains(from.buffer)) from = out_.dense_copy(from);
    }
    for (auto const& [from, to, origin] : copies) {
      out_.origin = origin;
      out_.copy(from, to);
    }
  }

  plan_builder& out_;
  graph const& g_;
  std::vector<node_id> order_;
  std::vector<int> position_;
  std::vector<value> results_;
  std::vector<std::pair<value, destination>> required_;
  std::map<value, destination> offers_;
  std::map<value, access> places_;
};

}  // namespace detail

struct bufferize : pass_defaults {
  static constexpr std::string_view name = "bufferize";
  using needs = list<lowered>;
  using provides = list<bufferized>;

  static void run(compilation& job) {
    graph const& main = job.model[graph_id::main];
    detail::plan_builder out(job);
    std::map<value, access> places;  // the runtime places what is not here: constants, the CPU's state, resources
    for (node_id const id : main.order()) {
      node_ref const op(main, id);
      task seen{op};
      for (value const operand : op.operands()) seen.inputs.push_back(places[operand]);
      for (value const result : results_of(op)) {
        auto const& [type, source_tensor] = main[result];
        if ((source_tensor >= 0 || op.is<island>()) && type.element != element_type::opaque && type.count() > 0)
          places[result] = out.new_buffer(type, buffer_role::boundary, source_tensor);
        seen.outputs.push_back(places[result]);
      }

      int const first = out.next_task();
      if (auto const npu = op.as<island>()) {
        detail::graph_walk walk(out, job.model[(*npu)->body]);
        for (int slot = 0; access const& output : seen.outputs) walk.require_result(slot++, {output, {}});
        walk.run(seen.inputs);
        job.plan.calls.push_back({op, {first, out.next_task()}});
      } else if (op.is<nn::state_read>()) {
        if (!job.context.system.has_cache() && !main.uses(op.result()).empty())
          job.program.cpu_state_bytes += op.result_type().size_bytes();
      } else if (!op.is<constant>() && !op.is<argument>() && !op.is<yield>()) {
        out.add(std::move(seen));
        job.plan.calls.push_back({op, {first, out.next_task()}});
      }
    }
    for (value const input : main.arguments) job.plan.inputs.push_back(places[input]);
    for (value const output : main.operands(main.exit)) job.plan.outputs.push_back(places[output]);
    mark(job, job.plan.inputs, &buffer::is_input, memory_area::inputs);
    mark(job, job.plan.outputs, &buffer::is_output, memory_area::outputs);
  }

private:
  static void mark(compilation& job, std::vector<access> const& places, bool buffer::* side, memory_area separate) {
    for (access const& place : places) {
      if (!place) continue;
      job.plan.buffers[place.buffer].*side = true;
      if (job.options.runtime == runtime_kind::bare_separate_io) job.plan.buffers[place.buffer].area = separate;
    }
  }
};

}  // namespace npuc
