// Turns resource variables into state that the NPU keeps in place, where it runs their readers and writers.
//
//   a = read(v)                   a = view(state_read(v))
//   assign(v, x)          =>
//   b = read(v)                   b = view(x)
//   assign(v, y)                  state_write(v, y)        ordered after the first view
//
// The views give each read a place of its own, so a later island still sees what it should once the state has been
// overwritten. Behind a variable of floats, the state holds what its reader makes of them. The operators of any other
// variable stay on the CPU, in their order.
#pragma once

#include <npuc/base/sort.hpp>
#include <npuc/ops/formula.hpp>
#include <npuc/ops/state.hpp>
#include <npuc/passes/place/trial.hpp>
#include <npuc/passes/place/variable_readers.hpp>

#include <map>
#include <set>
#include <string>
#include <vector>

namespace npuc {

namespace detail {

class variable_keeper {
public:
  explicit variable_keeper(compilation& job) : job_(job), main_(job.model[graph_id::main]) {}

  void run() {
    std::vector<node_id> order = main_.order();
    if (std::ranges::none_of(order, [&](node_id id) { return resource::is_operator({main_, id}); })) return;
    sort_stably(order, std::less{}, [&](node_id id) { return main_[id].origin; });
    std::map<int, std::vector<node_ref>> accesses;
    std::vector<node_ref> set_up;
    for (node_id const id : order) {
      node_ref const op(main_, id);
      if (op.is<resource::handle>() || op.is<resource::initialise>()) set_up.push_back(op);
      if (auto const handle = op.as<resource::handle>()) accesses.try_emplace((*handle)->variable);
      if (op.is<resource::read>() || op.is<resource::assign>())
        accesses[resource::access::variable_of(op)].push_back(op);
    }
    if (!accesses.empty()) next_variable_ = accesses.rbegin()->first + 1;
    for (auto const& [variable, ops] : accesses) {
      try {
        for (node_ref const& op : set_up) require_on_npu(op, "sets up");
        if (!ops.empty()) keep(ops);
        kept_.insert(variable);
      } catch (refusal const& reason) {
        reasons_[variable] = fmt::format("the NPU cannot keep its variable: {}", reason.what());
      }
    }
    leave_the_rest(order);
  }

private:
  struct kept_state {
    variable_reader const* reader;
    int variable;
    value on_entry;
  };

  /// An operator that this pass replaces need not be one that the NPU can run.
  void require_on_npu(node_ref op, std::string_view role, bool is_replaced = false) const {
    if (op.is<argument>() || op.is<yield>() || is_leaf(op)) return;
    if (is_ignored(op, job_) ||
        (!is_replaced && !resource::is_operator(op) && obstacle_to(op, job_.target, job_.context)))
      refuse("operator {} ({}), which {} it, stays on the CPU", op.origin(), job_.operator_names[op.origin()], role);
  }

  /// Refuses before it changes anything.
  void keep(std::vector<node_ref> const& accesses) {
    std::vector<variable_reader> const readers = readers_of(accesses);
    for (node_ref const& op : accesses) require_on_npu(op, "accesses");
    for (variable_reader const& reader : readers) {
      if (reader.source) require_on_npu({main_, reader.source.node}, "writes");
      require_on_npu({main_, reader.result.node}, "reads", true);
      for (use const& by : main_.uses(reader.result)) require_on_npu({main_, by.user}, "reads");
    }

    std::vector<kept_state> states;
    std::map<value, value> replaced;  // a value that is read may itself be assigned
    auto const coded = [&](builder& b, variable_reader const& reader) {
      value const source = replaced.contains(reader.source) ? replaced[reader.source] : reader.source;
      return reader.entries.empty() ? source : nn::look_up(b, source, b.type(reader.result).element, reader.entries);
    };
    for (variable_reader const& reader : readers) {
      builder b(job_.model, graph_id::main, main_[reader.result.node].origin);
      tensor_type const type = b.type(reader.result);
      value const from = reader.initial ? value_on_entry(b, reader, states) : coded(b, reader);
      value const made = replaced[reader.result] = b.add(nn::view{dense(type.shape)}, {from}, type);
      main_.set_source_tensor(made, main_[reader.result].source_tensor);
      main_.replace(reader.result, made);
    }
    builder b(job_.model, graph_id::main, accesses.back().origin());
    for (kept_state const& state : states) write_after(b, state.variable, coded(b, *state.reader), state.on_entry);
    for (variable_reader const& reader : readers) main_.erase(reader.result.node);
    for (node_ref const& op : accesses)
      if (main_.has(op.id())) main_.erase(op.id());
  }

  /// Readers that see the same integers share their state.
  value value_on_entry(builder& b, variable_reader const& reader, std::vector<kept_state>& states) {
    tensor_type const type = b.type(reader.result).with(b.type(reader.result).element);
    if (!reader.source) return b.constant(type, reader.initial.value());
    for (kept_state const& state : states)
      if (state.reader->entries == reader.entries && state.reader->initial == reader.initial &&
          same_storage(b.type(state.on_entry), type))
        return state.on_entry;
    int const variable = next_variable_++;
    return states.emplace_back(kept_state{&reader, variable, read_from(b, variable, type, *reader.initial)}).on_entry;
  }

  /// A reset fills i8 with any one value, and other types with 0. Any other initial value is added to those zeros
  /// while a flag, which a reset sets and each invocation clears, says that the state is fresh.
  value read_from(builder& b, int variable, tensor_type const& type, integers const& initial) {
    std::int64_t const fill = type.element == element_type::i8 ? initial.front() : 0;
    if (std::ranges::count(initial, fill) == std::ssize(initial)) return read_once(b, variable, type, fill);

    tensor_type const flag{element_type::i8, {1}};
    int const flag_variable = next_variable_++;
    value const is_fresh = read_once(b, flag_variable, flag, 1);
    write_after(b, flag_variable, b.constant(flag, integers{0}), is_fresh);
    value const factor =
        b.add(nn::view{broadcast(window{}, type.shape)}, {nn::formula(b).convert(is_fresh, type.element)}, type);
    value const first = b.add(nn::binary{nn::arithmetic::mul}, {b.constant(type, initial), factor}, type);
    return b.add(nn::binary{}, {read_once(b, variable, type, 0), first}, type);
  }

  /// Not the leaf itself, which each user would read anew.
  value read_once(builder& b, int variable, tensor_type const& type, std::int64_t fill) {
    auto const initial = static_cast<std::int32_t>(fill);
    job_.program.added_variables[variable] = {type.element, {type.shape.begin(), type.shape.end()}, initial};
    return b.add(nn::view{dense(type.shape)}, {b.add(nn::state_read{variable, initial}, {}, type)}, type);
  }
  void write_after(builder& b, int variable, value next, value read) {
    main_.order_before(read.node, b.add_node(nn::state_write{variable}, {next}, {}).id());
  }

  /// Why a resource operator that is still there is needed, or nothing if it is not.
  [[nodiscard]] std::string reason_for(node_ref op) const {
    if (auto const setup = op.as<resource::initialise>()) {
      bool const is_needed =
          std::ranges::any_of((*setup)->variables, [&](int variable) { return !kept_.contains(variable); });
      return is_needed ? "it gives the first value to a variable that stays on the CPU" : "";
    }
    auto const handle = op.as<resource::handle>();
    auto const found = reasons_.find(handle ? (*handle)->variable : resource::access::variable_of(op));
    return found != reasons_.end() ? found->second : "";
  }

  /// Makes the remaining resource operators foreign, and restores the order among all that have effects.
  void leave_the_rest(std::vector<node_id> const& order) {
    node_id next = node_id::none;
    for (node_id id : order | std::views::reverse) {
      if (!main_.has(id)) continue;
      if (node_ref const op(main_, id); resource::is_operator(op)) {
        std::string reason = reason_for(op);
        node_id const stand_in = reason.empty() ? node_id::none : add_foreign(op, std::move(reason));
        main_.erase(std::exchange(id, stand_in));
      }
      auto const unknown = id != node_id::none ? node_ref(main_, id).as<foreign>() : std::nullopt;
      if (!unknown || (*unknown)->is_pure) continue;
      if (next != node_id::none) main_.order_before(id, next);
      next = id;
    }
  }

  node_id add_foreign(node_ref op, std::string reason) {
    node made = op.data();
    made.info = &op_info_of<foreign>;
    made.attributes = std::make_shared<foreign const>(foreign{std::move(reason)});
    node_id const id = main_.add(std::move(made), op.operands());
    for (value const result : results_of(op)) main_.replace(result, {id, result.result});
    return id;
  }

  compilation& job_;
  graph& main_;
  int next_variable_ = 0;
  std::set<int> kept_;
  std::map<int, std::string> reasons_;  // by variable
};

}  // namespace detail

struct keep_variables : pass_defaults {
  static constexpr std::string_view name = "keep-variables";
  static constexpr bool is_common = true;

  static void run(compilation& job) { detail::variable_keeper(job).run(); }
};

}  // namespace npuc
