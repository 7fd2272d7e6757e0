// A model that has been converted, and no longer depends on a HAL. It can be evaluated without a target.
#pragma once

#include <npuc/ir/evaluate.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace npuc::nnapi {

struct operation_status {
  std::string name;
  std::optional<std::string> obstacle;   // why it is not supported
  std::optional<std::string> deviation;  // how far it may be from its reference, if it is not exact
  bool uses_floats = false;

  [[nodiscard]] bool is_supported() const { return !obstacle; }
  [[nodiscard]] std::string title(std::size_t index) const { return fmt::format("operation {} ({})", index, name); }
};

struct converted_model {
  /// Its arguments and results are the model's inputs and outputs. Each operator's origin is its operation.
  model ir;
  /// An obstacle here holds for any target. Such an operation is `foreign` in the IR.
  std::vector<operation_status> operations;

  /// With their shapes inferred. A type is opaque where that was not possible.
  [[nodiscard]] std::vector<tensor_type> input_types() const { return types_of(main().arguments); }
  [[nodiscard]] std::vector<tensor_type> output_types() const { return types_of(main().operands(main().exit)); }

  [[nodiscard]] graph const& main() const { return ir[graph_id::main]; }

private:
  [[nodiscard]] std::vector<tensor_type> types_of(std::vector<value> const& values) const {
    std::vector<tensor_type> types;
    for (value const each : values) types.push_back(main()[each].type);
    return types;
  }
};

/// `verb` says what is then impossible.
inline void expect_no_obstacle(std::span<operation_status const> operations, std::string_view verb) {
  for (std::size_t index = 0; index < operations.size(); ++index)
    if (auto const& obstacle = operations[index].obstacle)
      refuse("{} cannot {}: {}", operations[index].title(index), verb, *obstacle);
}

/// Runs a model on the host, floats included, from the bytes of its inputs to those of its outputs.
inline result<std::vector<bytes>> evaluate(converted_model const& converted, std::span<bytes const> inputs) {
  return attempt([&] {
    expect_no_obstacle(converted.operations, "be evaluated");
    std::vector<tensor_type> const types = converted.input_types();
    if (inputs.size() != types.size()) refuse("the model takes {} inputs, not {}", types.size(), inputs.size());
    std::vector<integers> arguments;
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      if (types[at].element != element_type::opaque && std::cmp_not_equal(inputs[at].size(), types[at].size_bytes()))
        refuse("input {} must have {} bytes, but it has {}", at, types[at].size_bytes(), inputs[at].size());
      arguments.push_back(unpack(types[at].element, inputs[at]));
    }
    std::vector<integers> const results = evaluator(converted.ir).invoke(std::move(arguments));
    std::vector<bytes> outputs;
    for (tensor_type const& type : converted.output_types())
      outputs.push_back(pack(type.element, results[outputs.size()]));
    return outputs;
  });
}

}  // namespace npuc::nnapi
