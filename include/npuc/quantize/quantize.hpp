// From a float model and samples to an integer .tflite file.
#pragma once

#include <npuc/quantize/write_model.hpp>

namespace npuc::real {

struct quantize_options {
  element_type activations = element_type::i8;  // or i16; weights have 8 bits either way
  /// `expand_cells<Recipe>`
  std::map<node_id, node_id> (*recipe)(model&, std::function<element_type(node_id)> const&) = expand_cells<>;
  progress_report progress;
};

struct recurrent_layer {
  std::string_view kind;
  int origin = 0, steps = 0, units = 0;
  bool is_fused = false, needs_litert = false;
};

struct quantised_model : written_model {
  npuc::model ir;                                // the float model that was calibrated, with its cells expanded
  std::map<node_id, recurrent_layer> recurrent;  // by their scans
};

/// The same model and samples give the same bytes.
inline quantised_model quantize(float_model const& source, samples const& given,
                                quantize_options const& settings = {}) {
  if (settings.activations != element_type::i8 && settings.activations != element_type::i16)
    refuse("activations must be i8 or i16, not {}", name_of(settings.activations));
  graph const& cells = source.ir[graph_id::main];
  auto const fuses = [&](node_id cell) {
    auto const op = node_ref(cells, cell).as<lstm>();
    return op && fused_variables(*op, settings.activations);
  };
  // Products of eight bits take half the time. An LSTM can afford them, since its memory is the cell.
  auto const hidden_type = [&](node_id cell) {
    auto const op = node_ref(cells, cell).as<lstm>();
    bool const starts_afresh = op && op->producer<constant>(rows_of(cells, (*op)[lstm::hidden]).of);
    return starts_afresh || fuses(cell) ? settings.activations : element_type::i16;
  };
  quantised_model made{{}, source.ir.clone()};
  std::map<node_id, op_ref<lstm>> fused;
  for (auto const& [scan, id] : settings.recipe(made.ir, hidden_type)) {
    node_ref const cell(cells, id);
    recurrent_layer& layer =
        made.recurrent[scan] = {{}, cell.origin(), cell.result_type().shape[0], cell.result_type().depth(), fuses(id)};
    visit_cell(cell, [&]<class Cell>(op_ref<Cell> const& /*cell*/) { layer.kind = Cell::title; });
    layer.needs_litert = layer.is_fused && lstm::has_optional_parts(cell);
    if (layer.is_fused) fused.emplace(scan, cell);
  }
  verify(made.ir);

  interpreter run(made.ir);
  format_choice const formats(made.ir, source, run, calibrate(run, source, given, settings.progress),
                              settings.activations);
  static_cast<written_model&>(made) =
      model_writer(made.ir, run, formats, std::move(fused), settings.activations).write(source);
  return made;
}

}  // namespace npuc::real
