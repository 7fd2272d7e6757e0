// Compiles a model that was built with a `builder` or parsed from text, at any level, to a .tflite file. The file's
// inputs and outputs are the main graph's. All of the model must run on the NPU, since no CPU kernel stands behind it.
#pragma once

#include <npuc/framework/compile.hpp>
#include <npuc/ops/state.hpp>
#include <npuc/tflite/container.hpp>

#include <map>
#include <utility>
#include <vector>

namespace npuc::tfl {

namespace detail {

using tfl::tensor_for;

/// The runtime resets an i8 variable to its zero point, and any other to 0.
inline tflite::tensor tensor_for(op_ref<nn::state_read> const& read) {
  tflite::tensor tensor = tensor_for(read.result_type());
  read.expect(tensor.element == element_type::i8 || read->initial == 0,
              "only an i8 variable can start at other than 0");
  tensor.is_variable = true;
  tensor.scales.resize(1, 1);
  tensor.zero_points = {read->initial};
  return tensor;
}

/// Each variable's tensor, at the variable's number.
inline std::vector<tflite::tensor> variable_tensors(model const& ir) {
  constexpr int most_variables = 1 << 16;
  graph const& main = ir[graph_id::main];
  std::vector<tflite::tensor> tensors;
  std::map<int, tensor_type> unwritten;
  for (node_id const id : main.order()) {
    auto const read = node_ref(main, id).as<nn::state_read>();
    if (!read) continue;
    int const variable = (*read)->variable;
    read->expect(variable >= 0 && variable < most_variables, "a variable's number must be 0..65535");
    read->expect(unwritten.emplace(variable, read->result_type()).second, "a variable must be read only once");
    tensors.resize(std::max<std::size_t>(tensors.size(), variable + 1));
    tensors[variable] = tensor_for(*read);
  }
  for (graph_id const in : graphs_in_use(ir)) {
    for (node_id const id : ir[in].order()) {
      node_ref const op(ir[in], id);
      op.expect(in == graph_id::main || !(op.is<nn::state_read>() || op.is<nn::state_write>()),
                "it must be in the main graph");
      if (auto const write = op.as<nn::state_write>()) {
        auto const read = unwritten.extract((*write)->variable);
        op.expect(read && same_storage(read.mapped(), op.type(nn::state_write::input)),
                  "a variable must be written only once, and be read with the same type");
      }
    }
  }
  return tensors;
}

/// A file with no operators, and with the tensors that the runtime must see.
inline tflite::file interface_of(model const& ir) {
  graph const& main = ir[graph_id::main];
  tflite::subgraph outside{.tensors = variable_tensors(ir)};
  auto const add_tensors = [&](std::vector<value> const& values, std::vector<std::int32_t>& indices) {
    for (value const each : values) {
      if (main[each].type.element == element_type::opaque || main[each].type.count() == 0)
        refuse("a graph's arguments and results must not be opaque or empty");
      indices.push_back(static_cast<std::int32_t>(outside.tensors.size()));
      outside.tensors.push_back(tensor_for(main[each].type));
    }
  };
  add_tensors(main.arguments, outside.inputs);
  add_tensors(main.operands(main.exit), outside.outputs);
  return {.subgraphs = {std::move(outside)}, .buffers = {byte_view{}}};
}

/// Each operator counts as a source operator.
inline source_model as_source(model const& ir, tflite::subgraph const& outside) {
  source_model source{ir.clone(), {}, outside.outputs};
  for (graph_id const in : graphs_in_use(source.model)) {
    graph& g = source.model[in];
    for (node_id const id : g.order()) erase_if_dead(g, id);
    for (node_id const id : g.order()) {
      g.set_origin(id, static_cast<int>(source.operator_names.size()));
      source.operator_names.emplace_back(g[id].info->name);
    }
  }
  graph& main = source.model[graph_id::main];
  for (auto tensor = outside.inputs.begin(); value const argument : main.arguments)
    main.set_source_tensor(argument, *tensor++);
  return source;
}

}  // namespace detail

/// It does not look at `settings.target`.
template <class Unused = void>
result<compiled_model> compile_graph_for(target_description const& target, model const& ir, options const& settings) {
  return attempt([&] {
    verify(ir);
    tflite::file const outside = detail::interface_of(ir);
    compiled_model compiled =
        npuc::detail::compile_source([&] { return detail::as_source(ir, outside.subgraphs[0]); }, target, settings);
    compiled.file = container<Unused>::write(outside, compiled.program, compiled.system);
    return compiled;
  });
}

template <class Toolchain> result<compiled_model> compile_graph(model const& ir, options const& settings) {
  return attempt([&] {
    return value_or_refuse(compile_graph_for(find_target(targets_of<Toolchain>(), settings.target), ir, settings));
  });
}

}  // namespace npuc::tfl
