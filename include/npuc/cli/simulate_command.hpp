// `npuc simulate`
#pragma once

#include <npuc/cli/command_files.hpp>
#include <npuc/cli/request.hpp>
#include <npuc/cli/tensor_files.hpp>
#include <npuc/verify/compare.hpp>

namespace npuc::cli::detail {

inline void run_simulate(toolkit const& tools, request const& asked) {
  compiled_file const compiled = read_compiled(asked.compiled, tools);
  tflite::subgraph const& main = compiled.model.subgraphs.front();
  if (asked.outputs.size() != main.outputs.size())
    refuse("--output needs one file for each of the model's outputs, so {}, not {}", main.outputs.size(),
           asked.outputs.size());
  tensor_series const results = value_or_refuse(simulate_model(tools, compiled.model, read_inputs(asked.inputs, main)));
  std::vector<output> outputs;
  outputs.reserve(asked.outputs.size());
  for (std::string const& path : asked.outputs)
    outputs.push_back({path, output_file(path, results, main, outputs.size())});
  write_outputs(outputs, asked);
}

}  // namespace npuc::cli::detail
