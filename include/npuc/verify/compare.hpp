// Whether a compiled model, from any compiler, computes what its original does.
//
//   toolkit const tools = toolkit_of<toolchain>();
//   auto const found = compare_models(tools, tools.read(original), tools.read(compiled), {.invocations = 3});
//
// A file that cannot be compared is an error, and so is any fault that the simulator finds.
#pragma once

#include <npuc/verify/first_difference.hpp>

namespace npuc {

/// By invocation, then by input or output.
using tensor_series = std::vector<std::vector<bytes>>;

struct comparison_options {
  std::uint64_t seed = 0;
  int invocations = 3;
  /// What the model was compiled with. Errors grow from layer to layer, so the reference makes the same approximations,
  /// and the outputs must still be equal.
  int tolerance = 0;
  int max_difference = 0;  // in steps, of each output value
  tensor_series inputs;    // if there are any, they take the place of the seeded invocations
};

struct difference {
  int invocation = 0, output = 0;
  std::int64_t values = 0, wrong_values = 0;
  std::uint64_t largest_steps = 0;  // for floats, in units in the last place
  std::optional<int> first_layer;   // an operator of the original
};

struct comparison {
  int invocations = 0;
  std::int64_t values = 0, unequal_values = 0;
  std::map<std::string, int> stand_ins;        // the operators without a kernel, counted by name
  std::optional<npuc::difference> difference;  // the first that is too large
};

namespace detail {

inline void check_same_interface(tflite::subgraph const& original, tflite::subgraph const& compiled) {
  auto const describe = [](tflite::subgraph const& graph, std::vector<std::int32_t> const& tensors) {
    std::vector<std::string> each;
    each.reserve(tensors.size());
    for (int const index : tensors)
      each.push_back(fmt::format("{} bytes of {}", graph.tensors[index].size_bytes, type_name(graph.tensors[index])));
    return fmt::format("[{}]", fmt::join(each, ", "));
  };
  for (auto const side : {&tflite::subgraph::inputs, &tflite::subgraph::outputs})
    if (describe(original, original.*side) != describe(compiled, compiled.*side))
      refuse("the original's {} are {}, but the compiled model's are {}; give the model that it was compiled from",
             side == &tflite::subgraph::inputs ? "inputs" : "outputs", describe(original, original.*side),
             describe(compiled, compiled.*side));
}

inline difference difference_of(element_type element, byte_view expected_bytes, byte_view found_bytes) {
  integers const expected = unpack(element, expected_bytes), found = unpack(element, found_bytes);
  difference made{.values = std::ssize(found)};
  for (std::size_t at = 0; at < std::min(expected.size(), found.size()); ++at) {
    auto const [low, high] = std::minmax(expected[at], found[at]);
    made.wrong_values += low != high ? 1 : 0;
    made.largest_steps =
        std::max(made.largest_steps, static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low));
  }
  return made;
}

/// Both models, from their first invocation on.
struct model_pair {
  reference_model reference;
  simulated_model simulated;
};

/// A stand-in proves nothing unless both sides use it.
inline void check_same_stand_ins(model_pair const& models) {
  std::map<std::string, int> on_cpu = models.simulated.kernels().stand_ins();
  for (auto const& [name, count] : models.reference.kernels().stand_ins())
    if (count > on_cpu[name])
      refuse("the models cannot be compared: npuc has no kernel for the original's {}, and the compiled model does not "
             "leave it on the CPU",
             name);
}

inline comparison compare_files(toolkit const& tools, tflite::file const& original, tflite::file const& compiled,
                                comparison_options const& settings) {
  tflite::subgraph const& main = original.subgraphs.front();
  if (std::ranges::any_of(main.operations, [&](auto const& op) { return tools.is_npu_operator(op); }))
    refuse("the original is already compiled: it holds an NPU operator; give the original first");
  accelerator const& npu = accelerator_for(compiled, tools);
  check_same_interface(main, compiled.subgraphs.front());
  kernel_library const library{npu.target.tables().source, npu.default_context(), missing_kernel::stand_in,
                               settings.tolerance};
  auto const start = [&] {
    return model_pair{{original, tools, library}, {compiled, tools, npu, library, settings.seed}};
  };
  auto const inputs_of = [&](int turn) {
    std::mt19937_64 random(fingerprint(std::array{turn}, settings.seed));
    return settings.inputs.empty() ? sample_inputs(main, turn, random) : settings.inputs[turn];
  };

  comparison found{settings.inputs.empty() ? settings.invocations : static_cast<int>(settings.inputs.size())};
  if (found.invocations < 1) refuse("a comparison needs at least 1 invocation, not {}", found.invocations);
  model_pair models = start();
  for (int turn = 0; turn < found.invocations && !found.difference; ++turn) {
    std::vector<bytes> const inputs = inputs_of(turn);
    std::vector<bytes> const actual = models.simulated.invoke(inputs);  // first, as it checks the inputs' sizes
    std::vector<bytes> const expected = models.reference.invoke(inputs);
    for (int output = 0; output < std::ssize(actual) && !found.difference; ++output) {
      difference here = difference_of(main.tensors[main.outputs[output]].element, expected[output], actual[output]);
      here.invocation = turn;
      here.output = output;
      found.values += here.values;
      found.unequal_values += here.wrong_values;
      if (std::cmp_greater(here.largest_steps, settings.max_difference)) found.difference = here;
    }
  }
  found.stand_ins = models.reference.kernels().stand_ins();
  if (!found.difference) return found;

  check_same_stand_ins(models);
  model_pair again = start();  // watching every operation is slow, so only a failure pays for it
  for (int turn = 0; turn < found.difference->invocation; ++turn) {
    again.reference.invoke(inputs_of(turn));
    again.simulated.invoke(inputs_of(turn));
  }
  found.difference->first_layer = first_differing_layer(
      again.reference, again.simulated, inputs_of(found.difference->invocation), found.difference->output);
  return found;
}

}  // namespace detail

template <class = void>
result<comparison> compare_models(toolkit const& tools, tflite::file const& original, tflite::file const& compiled,
                                  comparison_options const& settings) {
  return attempt([&] { return detail::compare_files(tools, original, compiled, settings); });
}

/// Runs a compiled model. It is an error if npuc has no kernel for one of its CPU operators.
template <class = void>
result<tensor_series> simulate_model(toolkit const& tools, tflite::file const& compiled, tensor_series const& inputs) {
  return attempt([&] {
    accelerator const& npu = accelerator_for(compiled, tools);
    kernel_library const library{npu.target.tables().source, npu.default_context()};
    simulated_model model(compiled, tools, npu, library);
    tensor_series outputs;
    for (std::vector<bytes> const& each : inputs) outputs.push_back(model.invoke(each));
    return outputs;
  });
}

}  // namespace npuc
