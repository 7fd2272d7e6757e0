// What a driver asks of a target: which operations it supports, and a compiled form of a model that has only those.
#pragma once

#include <npuc/nnapi/converted_model.hpp>
#include <npuc/passes/place/trial.hpp>
#include <npuc/tflite/compile_graph.hpp>

#include <vector>

namespace npuc::nnapi {

namespace detail {

/// An operation is supported if the target can lower each of its core operators.
inline std::vector<operation_status> try_operations(converted_model const& converted, target_description const& target,
                                                    options const& settings) {
  target_tables const tables = target.tables();
  context const where{target.config, settings.system ? *settings.system : target.default_system(), settings.optimise};
  std::vector<operation_status> answers = converted.operations;
  for (operation_status& answer : answers) {
    if (answer.uses_floats) answer.obstacle = "the NPU has only integers, but it works on floats; quantise the model";
    if (std::ranges::count(settings.ignored_operators, answer.name) != 0)
      answer.obstacle = "the options name it among the ignored operators";
  }
  for (node_id const id : converted.main().order()) {
    node_ref const op(converted.main(), id);
    std::size_t const index = index_of(op.origin());  // the model's inputs and outputs belong to no operation
    if (index < answers.size() && answers[index].is_supported() && !is_leaf(op))
      answers[index].obstacle = obstacle_to(op, tables, where);
  }
  return answers;
}

}  // namespace detail

/// One answer for each operation, in order.
template <class Toolchain>
result<std::vector<operation_status>> supported_operations(converted_model const& converted, options const& settings) {
  return attempt([&] {
    return detail::try_operations(converted, find_target(targets_of<Toolchain>(), settings.target), settings);
  });
}

/// Compiles a model whose operations are all supported. The file has one call of the NPU, with the model's inputs and
/// outputs in their order.
template <class Toolchain> result<compiled_model> prepare(converted_model const& converted, options const& settings) {
  return attempt([&] {
    std::vector<operation_status> const answers = value_or_refuse(supported_operations<Toolchain>(converted, settings));
    expect_no_obstacle(answers, "run on the NPU");
    compiled_model compiled = value_or_refuse(tfl::compile_graph<Toolchain>(converted.ir, settings));
    compiled.source_operators = static_cast<int>(answers.size());
    for (std::size_t index = 0; index < answers.size(); ++index)
      if (auto const& deviation = answers[index].deviation)
        compiled.notes.push_back(fmt::format("{} {}", answers[index].title(index), *deviation));
    return compiled;
  });
}

}  // namespace npuc::nnapi
