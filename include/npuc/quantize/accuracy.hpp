// Measures a quantised model against its float original. The file itself runs, by the kernels of `npuc verify`.
#pragma once

#include <npuc/quantize/quantize.hpp>
#include <npuc/verify/models.hpp>

namespace npuc::real {

struct deviation {
  double squared_error = 0, squared_signal = 0, largest = 0;

  void include(double exact, double found) {
    squared_error += (found - exact) * (found - exact);
    squared_signal += exact * exact;
    largest = std::max(largest, std::abs(found - exact));
  }
  /// The RMS of the error, over that of the float values.
  [[nodiscard]] double relative() const {
    return squared_signal > 0 ? std::sqrt(squared_error / squared_signal) : largest;
  }
};

struct accuracy {
  std::size_t invocations = 0;
  std::vector<deviation> outputs;
  /// The value whose relative error exceeds its operands' by most, in the mean square.
  value worst;
  double error_before = 0, error_after = 0;
};

namespace detail {

inline void find_worst(graph const& main, std::map<value, deviation> const& layers, accuracy& into) {
  std::vector<double> errors(main.size());
  double most = -1;
  for (node_id const id : main.order()) {
    double before = 0;
    for (value const operand : main.operands(id))
      if (operand) before = std::max(before, errors[index_of(operand.node)]);
    errors[index_of(id)] = before;
    auto const measured = layers.lower_bound({id, 0});
    if (measured == layers.end() || measured->first.node != id) continue;
    double const after = errors[index_of(id)] = measured->second.relative();
    if (double const added = after * after - before * before; added > most)
      std::tie(most, into.worst, into.error_before, into.error_after) =
          std::tuple(added, measured->first, before, after);
  }
}

}  // namespace detail

/// Over the first samples, one after another, so that state runs on.
inline accuracy measure_accuracy(toolkit const& tools, float_model const& source, quantised_model const& made,
                                 samples const& given, std::size_t most_invocations = 16) {
  tflite::file const file = tools.read(made.file);
  tflite::subgraph const& main = file.subgraphs[0];
  accelerator const& any = tools.named({});
  kernel_library const library{any.target.tables().source, any.default_context()};
  reference_model integer_run(file, tools, library);
  interpreter float_run(made.ir);

  accuracy found{std::min(most_invocations, count_samples(source, given)), std::vector<deviation>(main.outputs.size())};
  std::map<value, deviation> layers;
  std::map<tensor_id, integers> codes;
  for (auto const& [of, where] : made.layers)
    for (tensor_id const piece : where.pieces) codes[piece];
  auto const compare = [&](std::span<float const> exact, stored const& where, deviation& into) {
    for (auto next = exact.begin(); tensor_id const piece : where.pieces)
      for_each_index(where.layout, [&, how = format_of(main.tensors[piece]), &all = codes[piece]](std::int64_t at) {
        into.include(*next++, how.decode(all.at(at)));
      });
  };
  for (std::size_t index = 0; index < found.invocations; ++index) {
    run_sample(float_run, source, given, index, index == 0);
    std::vector<bytes> inputs;
    for (std::span<float> const numbers : float_run.arguments()) {
      std::size_t const input = inputs.size();
      format const how = format_of(main.tensors[main.inputs[input]]);
      integers& encoded = codes[main.inputs[input]] = {};
      for (float const each : numbers) encoded.push_back(how.encode(each));
      if (given[input].empty() && index > 0) encoded = codes[main.outputs[source.inputs[input].fed_from.value()]];
      inputs.push_back(pack(how.type, encoded));
    }
    std::vector<bytes> const outputs =
        integer_run.invoke(inputs, [&](node_ref op, std::vector<integers> const& results) {
          for (value const result : results_of(op))
            if (auto const wanted = codes.find(op.graph()[result].source_tensor); wanted != codes.end())
              wanted->second = results[result.result];
        });
    for (std::size_t at = 0; std::span<float> const exact : float_run.results()) {
      tensor_id const tensor = main.outputs[at];
      codes[tensor] = unpack(main.tensors[tensor].element, outputs[at]);
      compare(exact, {{tensor}, dense({static_cast<int>(exact.size())})}, found.outputs[at++]);
    }
    for (auto const& [of, where] : made.layers) compare(float_run(of).numbers, where, layers[of]);
  }
  // State brings the error of the layer that made it.
  for (auto argument = made.ir[graph_id::main].arguments.begin(); model_input const& input : source.inputs)
    if (value const of = *argument++; input.fed_from) layers.erase(of);
  detail::find_worst(made.ir[graph_id::main], layers, found);
  return found;
}

}  // namespace npuc::real
