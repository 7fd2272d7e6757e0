// `npuc verify`, and the same check for `--verify`.
#pragma once

#include <npuc/cli/command_files.hpp>
#include <npuc/cli/report.hpp>
#include <npuc/cli/request.hpp>
#include <npuc/cli/tensor_files.hpp>
#include <npuc/verify/compare.hpp>

#include <ostream>

namespace npuc::cli::detail {

/// Refuses unless the models agree.
inline std::string check_agreement(toolkit const& tools, tflite::file const& original, tflite::file const& compiled,
                                   comparison_options const& settings) {
  comparison const found = value_or_refuse(compare_models(tools, original, compiled, settings));
  if (auto const& wrong = found.difference) {
    tflite::subgraph const& main = original.subgraphs.front();
    auto const name_of = [&](int tensor) { return tflite::printable(main.tensors[tensor].name); };
    std::string layer;
    if (wrong->first_layer) {
      tflite::operation const& op = main.operations[*wrong->first_layer];
      layer = fmt::format(", first at operator {} ({}, '{}')", *wrong->first_layer, tflite::operator_name(op),
                          name_of(op.outputs.front()));
    }
    refuse("the models differ{}: in invocation {}, output {} '{}' has {} of {} wrong, by up to {}", layer,
           wrong->invocation + 1, wrong->output, name_of(main.outputs[wrong->output]), wrong->wrong_values,
           counted(wrong->values, "value"), wrong->largest_steps);
  }
  std::string const verdict = found.unequal_values == 0
                                  ? "bit-exact in simulation:"
                                  : fmt::format("within {} in simulation: unequal are {} of",
                                                counted(settings.max_difference, "step"), found.unequal_values);
  std::string text = row("Verified", fmt::format("{} {} over {}", verdict, counted(found.values, "output value"),
                                                 counted(found.invocations, "invocation")));
  if (settings.tolerance > 0)
    text += row("", fmt::format("against a reference with the approximations of --tolerance {}", settings.tolerance));
  if (found.stand_ins.empty()) return text;
  return text + row("Not checked", counts_text(found.stand_ins) + ": no kernel, so both sides ran the same stand-in");
}

inline void run_verify(toolkit const& tools, request const& asked, std::ostream& out) {
  model_file const original(asked.original, tools);
  compiled_file const compiled = read_compiled(asked.compiled, tools, &original.model);
  comparison_options settings{static_cast<std::uint64_t>(asked.seed), asked.invocations, asked.tolerance,
                              asked.max_difference};
  if (!asked.inputs.empty()) settings.inputs = read_inputs(asked.inputs, original.model.subgraphs.front());
  out << check_agreement(tools, original.model, compiled.model, settings);
}

}  // namespace npuc::cli::detail
