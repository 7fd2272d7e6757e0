// One source operator in a model of its own: the scratch pad on which it is tried, folded or run as a reference.
#pragma once

#include <npuc/framework/resource.hpp>
#include <npuc/framework/rewrite.hpp>
#include <npuc/framework/source_op.hpp>
#include <npuc/ir/evaluate.hpp>

#include <optional>
#include <vector>

namespace npuc {

/// Whether an operator depends on nothing, as constants and reads of state do. It is copied to wherever it is used.
inline bool is_leaf(node_ref op) { return op.data().arity == 0 && !op.info().has_effects; }

/// Stand-ins for the operands of an operator of another graph: a copy of each leaf, and an argument for each other.
inline std::vector<value> fresh_operands(node_ref op, builder& b, auto const& argument_type_for) {
  std::vector<value> operands = op.operands();
  for (value& operand : operands) {
    if (!operand) continue;
    node_ref const source(op.graph(), operand.node);
    operand = is_leaf(source) ? b.add_like(source, {}).result() : b.argument(argument_type_for(op.type(operand)));
  }
  return operands;
}

/// The operands that are not leaves become arguments, in order.
inline model isolate(node_ref op) {
  model alone;
  builder b(alone);
  b.yield(results_of(b.add_like(op, fresh_operands(op, b, std::identity{}))));
  return alone;
}

/// The same in core operators. Refuses an operator that breaks a constraint or whose types do not fit together.
inline model isolate_as_core(node_ref op, source_tables const& source, context const& where) {
  if (auto const unknown = op.as<foreign>()) refuse("{}", (*unknown)->reason);
  if (resource::is_operator(op)) refuse("it belongs to a resource variable that the runtime keeps");
  if (auto const objection = source.support.objection(op, where)) refuse("{}", *objection);
  model alone = isolate(op);
  rewrite(alone, graph_id::main, {.rules = source.rules, .context = where, .backwards = true, .checked = true});
  verify(alone);
  return alone;
}

/// Computes what a source operator gives, by way of its core form. It keeps the operator's state between calls.
class reference_kernel {
public:
  /// It is exact, whatever the context tolerates, unless it is given a `tolerance` of its own.
  reference_kernel(node_ref op, source_tables const& source, context const& where, int tolerance = 0)
      : core_(std::make_unique<model>(isolate_as_core(op, source, tolerating(tolerance, where)))), evaluator_(*core_) {
    for (int slot = 0; value const operand : op.operands()) {
      if (operand && !is_leaf({op.graph(), operand.node})) argument_slots_.push_back(slot);
      ++slot;
    }
  }

  [[nodiscard]] graph const& core() const { return (*core_)[graph_id::main]; }

  /// Takes the operands by slot. It ignores those that are leaves.
  std::vector<integers> operator()(std::span<integers const* const> operands) {
    std::vector<integers> arguments;
    arguments.reserve(argument_slots_.size());
    for (int const slot : argument_slots_) arguments.push_back(*operands[slot]);
    return evaluator_.invoke(std::move(arguments));
  }

private:
  static context tolerating(int steps, context where) {
    where.tolerance = steps;
    return where;
  }

  std::unique_ptr<model> core_;
  evaluator evaluator_;
  std::vector<int> argument_slots_;
};

}  // namespace npuc
