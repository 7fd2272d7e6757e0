// Builds the IR of a model, one operation after another, and knows what each operand holds so far.
//
// Where an operation means what one of TFLite's does, it takes that operator's constraints and legalisation. They run
// on a scratch pad, so the graph itself gains only core operators, and any toolchain can compile it.
#pragma once

#include <npuc/framework/rewrite.hpp>
#include <npuc/framework/source_op.hpp>
#include <npuc/nnapi/operand.hpp>
#include <npuc/ops/view.hpp>
#include <npuc/real/half.hpp>
#include <npuc/tflite/float_forms.hpp>

#include <optional>
#include <string>
#include <vector>

namespace npuc::nnapi {

/// Adds a source operator to an empty graph. Its inputs that are not constant become arguments, in order.
template <class Op>
op_ref<Op> sketch(builder pad, Op op, std::vector<operand> const& inputs, std::vector<tensor_type> const& results) {
  std::vector<value> operands;
  for (operand const& input : inputs)
    operands.push_back(!input       ? value{}
                       : input.data ? pad.constant(input.type, *input.data)
                                    : pad.argument(input.type));
  node_ref const added = pad.add_node(std::move(op), std::move(operands), results);
  pad.yield(results_of(added));
  return op_ref<Op>(added);
}

/// The first of these constraints that an operator breaks, as a sentence.
template <class Constraints, class Op> std::optional<std::string> objection_to(op_ref<Op> const& op) {
  support_set support;
  add_support<supports<Op, Constraints>>(support);
  return support.objection(op, {});
}

class emitter {
public:
  emitter(npuc::model& ir, std::size_t operand_count) : b_(ir), slots_(operand_count) {}

  [[nodiscard]] builder& b() { return b_; }

  /// An operand in the graph. A half float is widened.
  value value_of(operand const& of) {
    has_used_floats_ = has_used_floats_ || of.is_float();
    if (of.data) return b_.constant(of.type, *of.data);
    return b_.type(of.held).element == of.type.element ? of.held : b_.add(real::from_half{}, {of.held}, of.type);
  }

  /// The same operand, with other contents.
  [[nodiscard]] operand holding(operand of, value contents) const {
    of.type.shape = b_.type(contents).shape;
    of.data.reset();
    of.held = contents;
    return of;
  }

  /// The same value, with a type that says what its integers stand for.
  value labelled(value of, tensor_type const& type) { return b_.add(nn::view{dense(type.shape)}, {of}, type); }

  /// Gives the results of a source operator, in core operators. On floats no constraint applies.
  template <class Op, class Constraints = typename Op::constraints>
  std::vector<value> legalize_all(Op op, std::vector<operand> const& inputs, std::vector<tensor_type> const& results,
                                  Constraints /*in place of its own*/ = {}) {
    npuc::model pad;
    op_ref<Op> const source = sketch(builder(pad, graph_id::main, origin_), std::move(op), inputs, results);
    rule_set rules;
    if (results[0].element == element_type::f32) {
      if constexpr (tfl::has_float_form<Op>) add_rules<tfl::float_form_of<Op>>(rules);
    } else {
      if (auto const objection = objection_to<Constraints>(source)) decline("{}", *objection);
      add_rules<legalization_of<Op>>(rules);
    }
    return copy_from(pad, rules, inputs);
  }
  template <class Op, class Constraints = typename Op::constraints>
  value legalize(Op op, std::vector<operand> const& inputs, tensor_type const& result, Constraints constraints = {}) {
    return legalize_all(std::move(op), inputs, {result}, constraints)[0];
  }

  /// Gives an output its contents. A half float is rounded.
  void define(operand const& output, value contents) {
    ensure(same_storage(b_.type(contents), output.type), "a converter must give an output the type that it inferred");
    has_used_floats_ = has_used_floats_ || output.is_float();
    slot& to = slots_[output.index];
    to.held = output.is_half() ? b_.add(real::to_half{}, {contents}, *to.stored) : contents;
  }

  // The rest is for `call` and `convert`.

  /// What comes next is built for the operation with this index.
  void begin_operation(std::size_t index) {
    b_.set_origin(origin_ = static_cast<int>(index));
    has_used_floats_ = false;
  }
  /// Whether that operation has read or written the elements of a float operand.
  [[nodiscard]] bool has_used_floats() const { return has_used_floats_; }

  [[nodiscard]] bool is_written(operand const& of) const { return slots_[of.index].is_written; }
  void mark_written(operand const& of) {
    of.expect(!std::exchange(slots_[of.index].is_written, true), "is written twice");
  }

  /// Settles an operand's shape, and sets its `type`.
  void settle(operand& of, extents const& sizes) {
    slots_[of.index].stored = of.stored_as(sizes);
    load(of);
  }

  /// The same for a constant, which keeps a copy of its bytes.
  void settle_constant(operand& of, byte_view data) {
    if (slot& at = slots_[of.index]; !at.data) {
      double const size = of.size_bytes_with(of.declared);
      of.expect(static_cast<double>(data.size()) == size, "must have {:.0f} bytes of data, but it has {}", size,
                data.size());
      tensor_type const stored = of.stored_as(of.declared);
      at.stored = stored;
      at.data = blob(of.is_half() ? pack(element_type::f32, real::widen_halves(unpack(stored.element, data)))
                                  : bytes(data.begin(), data.end()));
    }
    load(of);
  }

  /// Sets what a converter works with.
  void load(operand& of) const {
    slot const& at = slots_[of.index];
    if (!at.stored && of.has_declared_shape()) of.expect_within_limits(of.declared);
    if (!at.stored) decline("the shape of {} must be known, but it is not", of.name);
    of.type = of.is_half() ? at.stored->with(element_type::f32) : *at.stored;
    of.data = at.data;
    of.held = at.held;
  }

  /// Adds `op` to stand for an operand that no converter has defined. Its type is opaque unless that is known.
  template <class Op> void stand_in(Op op, operand const& of) {
    slot& at = slots_[of.index];
    if (!at.stored && of.has_declared_shape())
      if (auto const type = attempt([&] { return of.stored_as(of.declared); })) at.stored = type.value();
    at.held = b_.add(std::move(op), {}, at.stored.value_or(tensor_type{element_type::opaque}));
  }

  /// An operand as it lies in memory.
  [[nodiscard]] value stored_value(operand const& of) {
    slot const& at = slots_[of.index];
    return at.stored ? labelled(at.held, *at.stored) : at.held;
  }

private:
  struct slot {
    bool is_written = false;
    std::optional<tensor_type> stored;  // none while the shape is unknown, or past npuc's limits
    std::optional<blob> data;
    value held;
  };

  std::vector<value> copy_from(npuc::model& pad, rule_set const& rules, std::vector<operand> const& inputs) {
    try {
      rewrite(pad, graph_id::main, {.rules = rules, .context = {}, .checked = true});
    } catch (refusal const& reason) {
      throw declined(reason.what());
    }
    std::vector<value> arguments;
    for (operand const& input : inputs)
      if (input && !input.data) arguments.push_back(value_of(input));
    return b_.inline_graph(pad[graph_id::main], arguments);
  }

  builder b_;
  int origin_ = -1;
  bool has_used_floats_ = false;
  std::vector<slot> slots_;
};

}  // namespace npuc::nnapi
