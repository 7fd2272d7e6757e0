// Calibration: runs a float model on samples, and notes the range of every value at every time step.
#pragma once

#include <npuc/quantize/correlation.hpp>
#include <npuc/quantize/float_model.hpp>
#include <npuc/quantize/range.hpp>

namespace npuc::real {

/// For each of a model's inputs, its samples back to back. A recurrent state may have none: it then starts at zero,
/// and takes what the model returns for it.
using samples = std::vector<floats>;

inline void require_finite(model_input const& input, floats const& all) {
  if (auto const bad = std::ranges::find_if_not(all, [](float x) { return std::isfinite(x); }); bad != all.end())
    refuse("sample {} for the input '{}' holds {}; remove or replace it",
           (bad - all.begin()) / element_count(input.shape), tflite::printable(input.name),
           std::isnan(*bad) ? "NaN" : "infinity");
}

/// Refuses samples that do not suit the model.
inline std::size_t count_samples(float_model const& of, samples const& given) {
  if (given.size() != of.inputs.size())
    refuse("the model has {} inputs, but there are samples for {}", of.inputs.size(), given.size());
  std::size_t count = 0;
  for (auto numbers = given.begin(); model_input const& input : of.inputs) {
    floats const& all = *numbers++;
    std::string const name = tflite::printable(input.name);
    auto const size = static_cast<std::size_t>(element_count(input.shape));
    if (all.empty() && input.fed_from) continue;
    if (all.empty() || all.size() % size != 0)
      refuse("the input '{}' takes {} numbers for each sample, but there are {}", name, size, all.size());
    if (count != 0 && count != all.size() / size)
      refuse("the input '{}' has {} samples, but the one before has {}; give as many for each", name, all.size() / size,
             count);
    count = all.size() / size;
    require_finite(input, all);
  }
  if (count == 0) refuse("there are no samples to calibrate on");
  return count;
}

/// Invokes a model on one sample. `is_first` resets all its state.
inline void run_sample(interpreter& run, float_model const& of, samples const& given, std::size_t index,
                       bool is_first) {
  if (is_first) run.reset();
  std::vector const arguments = run.arguments(), results = run.results();
  for (std::size_t input = 0; input < arguments.size(); ++input) {
    std::span<float> const to = arguments[input];
    if (!given[input].empty())
      std::copy_n(&given[input][index * to.size()], to.size(), to.begin());
    else if (is_first)
      std::ranges::fill(to, 0);
    else
      std::ranges::copy(results[of.inputs[input].fed_from.value()], to.begin());
  }
  run.invoke();
}

/// Is told how many samples are done, and how many there are.
using progress_report = std::function<void(std::size_t, std::size_t)>;

/// Both are by the interpreter's slots.
struct observations {
  std::vector<range> ranges;
  std::map<std::size_t, correlation> correlations;  // of what weights multiply
};

/// An application may let state run on, or reset it before each invocation. So
/// the first half of the samples runs as one stream, and each of the others from a fresh state.
inline observations calibrate(interpreter& run, float_model const& of, samples const& given,
                              progress_report const& progress) {
  std::size_t const count = count_samples(of, given);
  std::vector<range_estimate> ranges(run.size());
  std::vector<std::optional<row_sample>> rows(run.size());
  for (graph_id const id : graphs_in_use(run.ir(), graph_id::main))
    for (node_id const at : run.ir()[id].order())
      if (node_ref const op(run.ir()[id], at); op.is<matmul>() || op.is<conv>())
        rows[run(op[matmul::input], id).index].emplace(op.type(matmul::input).depth());
  run.observer = [&](interpreter::slot const& made) {
    ranges[made.index].include(made.numbers);
    if (rows[made.index]) rows[made.index]->include(made.numbers);
  };
  for (std::size_t index = 0; index < count; ++index) {
    run_sample(run, of, given, index, index == 0 || 2 * index > count);
    if (progress) progress(index + 1, count);
  }
  run.observer = nullptr;
  observations seen;
  for (std::size_t index = 0; index < run.size(); ++index) {
    seen.ranges.push_back(ranges[index].expected());
    if (rows[index]) seen.correlations.emplace(index, *rows[index]);
  }
  return seen;
}

}  // namespace npuc::real
