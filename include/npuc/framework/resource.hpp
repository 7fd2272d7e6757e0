// Resource variables as a source model has them: operators with effects, which read and assign in the model's order.
// A front end uses these for a variable whose every use it can see. The pass `keep-variables` then turns each variable
// into `nn.state_read` and `nn.state_write`, or leaves its operators to the CPU.
#pragma once

#include <npuc/ir/builtin.hpp>

#include <vector>

namespace npuc::resource {

struct effect {
  static constexpr bool has_effects = true;
};

/// Gives these variables their first values, on the first invocation, and does nothing else.
struct initialise : effect {
  static constexpr std::string_view name = "resource.initialise";
  static constexpr auto const& ports = no_ports;
  static constexpr int results = 0;
  std::vector<int> variables;
  NPUC_ATTRIBUTES(variables)

  static std::vector<integers> evaluate(op_ref<initialise> const& /*op*/, frame& /*in*/) { return {}; }
};

/// What the runtime knows a variable by.
struct handle : effect {
  static constexpr std::string_view name = "resource.handle";
  static constexpr auto const& ports = no_ports;
  int variable = 0;  // numbered past the tensors of the source file
  NPUC_ATTRIBUTES(variable)

  static integers evaluate(op_ref<handle> const& /*op*/, frame& /*in*/) { return {}; }
};

struct access : effect {
  static constexpr port target{0, "handle"};

  static int variable_of(node_ref op) { return op.producer<handle>(target).value()->variable; }
};

/// Every read and assignment of one variable has the same elements and shape.
struct read : access {
  static constexpr std::string_view name = "resource.read";
  static constexpr std::array ports{target};
  blob initial;  // what the variable holds until it is first assigned
  NPUC_ATTRIBUTES(initial)

  static integers evaluate(op_ref<read> const& op, frame& in) {
    auto const found = in.variables->latest.find(variable_of(op));
    return found != in.variables->latest.end() ? found->second : unpack(op.result_type().element, op->initial.view());
  }
};

struct assign : access {
  static constexpr std::string_view name = "resource.assign";
  static constexpr port input{1, "value"};
  static constexpr std::array ports{target, input};
  static constexpr int results = 0;

  static std::vector<integers> evaluate(op_ref<assign> const& op, frame& in) {
    in.variables->latest[variable_of(op)] = in[input];
    return {};
  }
};

inline bool is_operator(node_ref op) {
  return op.is<initialise>() || op.is<handle>() || op.is<read>() || op.is<assign>();
}

}  // namespace npuc::resource
