// What must hold for any bytes that are given as a model: they are refused, or compile to a program that is right.
#pragma once

#include "tests/support/running.hpp"

#include <npuc/prebuilt/cli.hpp>
#include <npuc/verify/compare.hpp>
#include <npuc/verify/measure.hpp>

namespace npuc {
#define NPUC_UNIT extern template
#include <npuc/prebuilt/verify.inc>
#undef NPUC_UNIT
}  // namespace npuc

namespace npuc::test {

inline toolkit const& stock_toolkit() {
  static toolkit const tools = toolkit_of<toolchain>();
  return tools;
}

/// Larger tensors are only compiled, since running them takes long.
inline constexpr std::int64_t largest_run_bytes = 1 << 14;

inline options any_variant(dice& roll) {
  return any_setup(roll.one_in(2) ? roll.among(ethosu::u55_rows) : roll.among(ethosu::u85_rows), roll);
}

/// Whether a run has stopped at values for which the reference has no defined result either, such as an overflow.
inline bool is_undefined(error const& failure) {
  return !is_bug(failure) && (failure.message.ends_with("what happens then is not established") ||
                              failure.message.find("division by zero") != std::string::npos ||
                              failure.message.find("the DMA index") != std::string::npos);
}

/// The reference gives each operand a variable of its own, so it is none for a model that shares one.
inline bool shares_a_variable(tflite::subgraph const& main) {
  std::vector<int> mentions(main.tensors.size());
  auto const mention = [&](std::vector<std::int32_t> const& tensors, int weight) {
    for (std::int32_t const index : tensors)
      if (index >= 0 && main.tensors[index].is_variable) mentions[index] += weight;
  };
  mention(main.inputs, 2);
  mention(main.outputs, 2);
  for (tflite::operation const& op : main.operations) {
    mention(op.inputs, 1);
    mention(op.outputs, 2);
  }
  return std::ranges::any_of(mentions, [](int count) { return count > 1; });
}

struct model_verdict {
  bool is_compiled = false, is_compared = false;
  std::string fault;  // npuc's own, if there is one
};

inline model_verdict judge_model(byte_view data, options const& settings) {
  toolkit const& tools = stock_toolkit();
  result<compiled_model> const compiled = tools.compile(data, settings);
  if (!compiled) {
    std::string const& message = compiled.error().message;
    bool const is_clear =
        !is_bug(compiled.error()) && message != "out of memory" && message.find('\n') == std::string::npos;
    return {.fault = is_clear ? "" : message};
  }
  result<bool> const compared = attempt([&] {
    tflite::file const original = tools.read(data), made = tools.read(compiled.value().file);
    measure(made, tools.named(settings.target), compiled.value().system);
    auto const is_large = [](tflite::tensor const& each) { return each.size_bytes > largest_run_bytes; };
    tflite::subgraph const& main = original.subgraphs.front();
    if (std::ranges::any_of(main.tensors, is_large) || shares_a_variable(main)) return false;
    result<comparison> const outcome = compare_models(tools, original, made, {.invocations = 2});
    if (!outcome && outcome.error().message.starts_with("the models cannot be compared")) return false;
    auto const found = value_or_refuse(outcome).difference;
    if (found) refuse("output {} has {} wrong values", found->output, found->wrong_values);
    return true;
  });
  return {true, compared && compared.value(),
          compared || is_undefined(compared.error()) ? "" : compared.error().message};
}

}  // namespace npuc::test
