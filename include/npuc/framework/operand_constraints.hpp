// The constraints on types and shapes that the operators of any front end need. Those on one operand hold if it is
// omitted.
#pragma once

#include <npuc/framework/constraint.hpp>
#include <npuc/ir/builtin.hpp>

#include <array>
#include <string>

namespace npuc {

template <port const& Port, element_type... Types> struct has_type {
  static std::string text() {
    return fmt::format("the {} must be {}", Port.name, fmt::join(std::array{name_of(Types)...}, " or "));
  }
  static finding holds(node_ref op) {
    if (!op[Port]) return {};
    element_type const found = op.type(Port).element;
    return require(((found == Types) || ...), "it is {}{}", name_of(found),
                   found == element_type::f32 ? "; quantise the model" : "");
  }
};

template <port const& Port, port const& Other> struct has_type_of {
  static std::string text() { return fmt::format("the {} must have the type of the {}", Port.name, Other.name); }
  static finding holds(node_ref op) {
    element_type const found = op.type(Port).element;
    return require(found == op.type(Other).element, "it is {}", name_of(found));
  }
};

template <port const& Port, int Rank> struct has_rank {
  static std::string text() { return fmt::format("the {} must have rank {}", Port.name, Rank); }
  static finding holds(node_ref op) {
    return op[Port] ? require(op.type(Port).rank() == Rank, "it has rank {}", op.type(Port).rank()) : finding{};
  }
};

template <port const& Port> struct is_constant {
  static std::string text() { return fmt::format("the {} must be constant", Port.name); }
  static finding holds(node_ref op) {
    return require(!op[Port] || op.producer<constant>(Port), "it is computed at run time");
  }
};

template <port const& Port> struct result_has_shape_of {
  static std::string text() { return fmt::format("the result must have the shape of the {}", Port.name); }
  static finding holds(node_ref op) {
    shape const found = op.result_type().shape;
    return require(found == op.type(Port).shape, "it has [{}]", fmt::join(found, ", "));
  }
};

}  // namespace npuc
