// A float model that is ready for calibration: one straight graph, with each recurrent layer as one cell.
#pragma once

#include <npuc/passes/optimize/compose_views.hpp>
#include <npuc/passes/optimize/rejoin_slices.hpp>
#include <npuc/quantize/composites.hpp>
#include <npuc/quantize/recognise.hpp>
#include <npuc/quantize/trace.hpp>

namespace npuc::real {

/// All that a toolchain may build a float model from, for `parse_model`.
using float_ops = list<ops, cells, composites, named, nn::view, nn::concat, nn::scan, nn::state_read, nn::state_write>;

struct model_input {
  std::string name;
  std::vector<std::string> aliases;  // in the file's signatures
  npuc::shape shape;
  std::optional<int> fed_from;  // if it is a recurrent state: the output that gives its next value
};

struct float_model {
  npuc::model ir;
  std::vector<model_input> inputs;
  std::vector<std::string> output_names;
  std::vector<std::string> operator_names;    // by origin
  std::vector<tflite::signature> signatures;  // with places among the inputs and outputs for tensors
};

template <class Rules> void apply_rules(model& ir) {
  rule_set rules;
  add_rules<Rules>(rules);
  rewrite(ir, graph_id::main, {.rules = rules, .context = context{}, .checked = true});
}

/// The passes that fuse: composites, and then steps that are written out.
inline void fuse_cells(model& ir) {
  apply_rules<composites>(ir);
  recognise_cells(ir);
  apply_rules<list<compose_views, rejoin_slices>>(ir);
}

/// From a graph of `float_ops`.
inline float_model prepare(model ir) {
  verify(ir);
  fuse_cells(ir);
  float_model made{std::move(ir)};
  graph const& main = made.ir[graph_id::main];
  for (value const argument : main.arguments)
    made.inputs.push_back({fmt::format("input_{}", made.inputs.size()), {}, main[argument].type.shape});
  for (int output = 0; output < main[main.exit].arity; ++output)
    made.output_names.push_back(fmt::format("output_{}", output));
  for (node_id const id : main.order()) {
    visit_cell({main, id}, [&]<class Cell>(op_ref<Cell> const& cell) {
      for (int result = 0; port const& state : Cell::states) {
        value const first = rows_of(main, cell[state]).of;
        if (auto const output = returned_at(main, first, cell.result(result++)))
          made.inputs[std::ranges::find(main.arguments, first) - main.arguments.begin()].fed_from = output;
      }
    });
  }
  return made;
}

/// From a float or hybrid file, whose bytes must outlive the result.
inline float_model prepare(tflite::file const& file) {
  float_model made = prepare(trace(file));
  tflite::subgraph const& main = file.subgraphs[0];
  for (auto index = main.inputs.begin(); model_input & input : made.inputs) input.name = main.tensors[*index++].name;
  for (auto index = main.outputs.begin(); std::string & name : made.output_names) name = main.tensors[*index++].name;
  std::ranges::transform(main.operations, std::back_inserter(made.operator_names), tflite::operator_name);

  auto const to_places = [](std::vector<tflite::named_tensor>& named, std::vector<std::int32_t> const& among) {
    std::erase_if(named, [&](auto const& each) { return std::ranges::count(among, each.tensor) == 0; });
    for (tflite::named_tensor& each : named)
      each.tensor = static_cast<std::int32_t>(std::ranges::find(among, each.tensor) - among.begin());
  };
  for (tflite::signature entry : file.signatures) {
    if (entry.subgraph != 0)
      refuse("the signature '{}' has a subgraph of its own; export one function at a time",
             tflite::printable(entry.key));
    to_places(entry.inputs, main.inputs);
    to_places(entry.outputs, main.outputs);
    for (auto const [name, place] : entry.inputs) made.inputs[place].aliases.emplace_back(name);
    made.signatures.push_back(std::move(entry));
  }
  return made;
}

}  // namespace npuc::real
