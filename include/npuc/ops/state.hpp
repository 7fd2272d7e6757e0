// Variables, which keep their contents between invocations. A graph reads one once and writes it once; all between
// is data flow, so no rewrite needs to know about them. Only `bufferize` decides what is overwritten, and when.
#pragma once

#include <npuc/ops/view.hpp>

namespace npuc::nn {

/// The value that a variable had when this invocation began.
struct state_read {
  static constexpr std::string_view name = "nn.state_read";
  static constexpr auto const& ports = no_ports;
  int variable = 0;          // its tensor in the source file, or one of `program::added_variables`
  std::int32_t initial = 0;  // of every element, after a reset
  NPUC_ATTRIBUTES(variable, initial)

  static integers evaluate(op_ref<state_read> const& op, frame& in) {
    auto const found = in.variables->on_entry.find(op->variable);
    return found != in.variables->on_entry.end() ? found->second : integers(op.result_type().count(), op->initial);
  }
};

/// The value that the next invocation will read.
struct state_write {
  static constexpr std::string_view name = "nn.state_write";
  static constexpr port input{0, "input"};
  static constexpr std::array ports{input};
  static constexpr int results = 0;
  static constexpr bool has_effects = true;
  int variable = 0;
  NPUC_ATTRIBUTES(variable)

  static std::vector<integers> evaluate(op_ref<state_write> const& op, frame& in) {
    in.variables->latest[op->variable] = in[input];
    return {};
  }
};

/// Makes `next` the new contents of the variable that `state` was read from.
inline void write_back(builder& b, value state, value next) {
  int const variable = b.producer(state).as<state_read>().value()->variable;
  b.add_node(state_write{variable}, {reshape(b, next, b.type(state).shape)}, {});
}

}  // namespace npuc::nn
