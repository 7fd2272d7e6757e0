// What the readers of a resource variable see, in integers. A variable of floats needs no floats if each value comes
// straight from integers and each reader takes it straight back:
//
//   assign(v, to_float(x))
//   y = to_integer(read(v))      =>      y = table(x),  or just x
//
// The conversions are any elementwise operators that can be evaluated. The table is the pair run on every integer, so
// it is exact.
#pragma once

#include <npuc/framework/resource.hpp>
#include <npuc/ops/elementwise.hpp>

#include <optional>
#include <span>
#include <vector>

namespace npuc {

/// A value that comes from a variable.
struct variable_reader {
  value result;
  value source;      // the last assignment before it; failing that, the last of the invocation before; or none
  integers entries;  // of the table from `source` to `result`; empty if nothing changes
  /// If the source is not of this invocation: the result in the first one.
  std::optional<integers> initial;
};

namespace detail {

inline bool is_conversion(node_ref op) {
  return op.data().arity == 1 && op.result_count() == 1 && op.info().evaluate != nullptr && is_elementwise(op) &&
         op.type(op.graph().operand(op.id(), 0)).shape == op.result_type().shape;
}

inline integers convert(node_ref conversion, integers const& values) {
  frame in{{&values}, nullptr};
  return conversion.info().evaluate(conversion, in).front();
}

/// The integers from which an assignment's floats were made.
inline value integers_behind(node_ref assignment) {
  node_ref const maker(assignment.graph(), assignment[resource::assign::input].node);
  value const source = is_conversion(maker) ? maker.graph().operand(maker.id(), 0) : value{};
  if (!source || maker.type(source).element == element_type::opaque || size_bytes(maker.type(source).element) > 2)
    refuse("it is assigned floats that do not come straight from integers of 8 or 16 bits");
  return source;
}

inline integers table_between(node_ref assignment, node_ref back) {
  element_type const from = assignment.type(integers_behind(assignment)).element;
  element_type const to = back.result_type().element;
  integers const all = nn::every_value(from);
  integers entries = convert(back, convert({assignment.graph(), assignment[resource::assign::input].node}, all));
  if (from == to && entries == all) return {};
  if (size_bytes(from) != 1 || size_bytes(to) != 1)
    refuse("it is assigned from {} and read as {} with another scale, which no table does exactly", name_of(from),
           name_of(to));
  return entries;
}

/// `assignment` is the one whose value `read` sees, if there is any.
inline void add_readers(std::vector<variable_reader>& to, op_ref<resource::read> const& read,
                        std::optional<node_ref> assignment, bool is_on_entry) {
  element_type const element = read.result_type().element;
  std::optional<integers> initial;
  if (is_on_entry) initial = unpack(element, read->initial.view());
  if (element != element_type::f32) {
    if (size_bytes(element) > 4 || element == element_type::boolean || element == element_type::u16)
      refuse("it holds {}", name_of(element));
    to.push_back({read.result(), assignment ? (*assignment)[resource::assign::input] : value{}, {}, initial});
    return;
  }
  for (use const& by : read.graph().uses(read.result())) {
    node_ref const back(read.graph(), by.user);
    if (!is_conversion(back) || size_bytes(back.result_type().element) > 2)
      refuse("it holds floats, and not every reader takes them straight to integers of 8 or 16 bits");
    variable_reader& reader = to.emplace_back(variable_reader{back.result()});
    if (initial) reader.initial = convert(back, *initial);
    if (!assignment) continue;
    reader.source = integers_behind(*assignment);
    reader.entries = table_between(*assignment, back);
  }
}

}  // namespace detail

/// `accesses` are all the reads and assignments of one variable, in order. Refuses if floats cannot be avoided.
inline std::vector<variable_reader> readers_of(std::span<node_ref const> accesses) {
  std::optional<node_ref> seen;
  for (node_ref const& op : accesses)
    if (op.is<resource::assign>()) seen = op;

  std::vector<variable_reader> readers;
  for (bool is_on_entry = true; node_ref const& op : accesses) {
    if (auto const read = op.as<resource::read>()) {
      detail::add_readers(readers, *read, seen, is_on_entry);
    } else {
      seen = op;
      is_on_entry = false;
    }
  }
  return readers;
}

}  // namespace npuc
