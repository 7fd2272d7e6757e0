// Calling the NNAPI front end as a driver does, and running what it gives.
#pragma once

#include "tests/nnapi/rebuild.hpp"
#include "tests/support/fixture.hpp"

#include <doctest/doctest.h>

namespace npuc::test::android {

using enum nnapi::operand_code;
using enum nnapi::operand_lifetime;
using nnapi::converted_model;
using nnapi::operation_code;
using nnapi::plain_model;

inline converted_model converted(plain_model const& model) {
  return value_or_refuse(nnapi::convert<nnapi::hal_1_3>(model));
}

inline std::string complaint_about(plain_model const& model) {
  result<converted_model> const made = nnapi::convert<nnapi::hal_1_3>(model);
  return made ? "none" : made.error().message;
}

inline recording on_host(converted_model const& model, recording const& inputs) {
  recording outputs;
  for (std::vector<bytes> const& given : inputs) outputs.push_back(value_or_refuse(nnapi::evaluate(model, given)));
  return outputs;
}

inline recording on_npu(converted_model const& model, recording const& inputs, options const& settings) {
  return simulate(value_or_refuse(nnapi::prepare<toolchain>(model, settings)).file, inputs);
}

/// The default set-up of a U55, a U65 and a U85.
inline std::array<options, 3> each_family() {
  return {setup(ethosu::u55_rows[2]), setup(ethosu::u55_rows[4]), setup(ethosu::u85_rows[1])};
}

/// For each operation, "yes" or the reason.
inline std::vector<std::string> answers(converted_model const& model, options const& settings = each_family()[0]) {
  std::vector<std::string> found;
  for (auto const& status : value_or_refuse(nnapi::supported_operations<toolchain>(model, settings)))
    found.push_back(status.obstacle.value_or("yes"));
  return found;
}
inline constexpr char const* floats_reason = "the NPU has only integers, but it works on floats; quantise the model";

/// Adds an operation whose result, of unknown shape, is one of the model's outputs.
inline std::uint32_t finish(plain_model& model, std::string_view name, indices inputs, nnapi::plain_operand result) {
  result.lifetime = subgraph_output;
  model.operations.push_back({operation_code(name), std::move(inputs), {model.add(result)}});
  return model.outputs.back();
}

/// Calls `f` with each fixture that NNAPI can express.
template <class F> void for_each_expressible_fixture(F f) {
  for (std::string const& name : names_in("tests/models", ".io")) {
    if (!name.starts_with("npu_") || name.ends_with("_i16") || name.starts_with("npu_fold_")) continue;
    INFO(name);
    if (fixture const original(name); rebuilt(original.file)) f(original);
  }
}

}  // namespace npuc::test::android
