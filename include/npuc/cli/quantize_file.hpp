// Quantises a file for the command, and says what that cost.
#pragma once

#include <npuc/cli/calibration_files.hpp>
#include <npuc/cli/quantize_command.hpp>
#include <npuc/quantize/accuracy.hpp>
#include <npuc/tflite/file/read.hpp>

#include <unistd.h>

#include <iostream>

namespace npuc::cli {
namespace detail {

/// It leaves the line empty when it ends.
class progress_bar : boost::noncopyable {
public:
  explicit progress_bar(std::ostream& err) : err_(&err == &std::cerr && isatty(STDERR_FILENO) != 0 ? &err : nullptr) {}
  ~progress_bar() {
    if (err_ != nullptr) *err_ << "\r\x1b[K" << std::flush;
  }

  void operator()(std::size_t done, std::size_t total) const {
    constexpr std::size_t width = 40;
    if (err_ == nullptr || (done > 1 && 100 * done / total == 100 * (done - 1) / total)) return;
    *err_ << fmt::format("\rCalibrating  [{:<{}}] {} of {}", std::string(width * done / total, '#'), width, done, total)
          << std::flush;
  }

private:
  std::ostream* err_;
};

inline std::string layer_text(real::recurrent_layer const& layer) {
  return fmt::format("{} of {} and {}, ending at operator {}", layer.kind, counted(layer.units, "unit"),
                     counted(layer.steps, "step"), layer.origin);
}

inline std::string worst_layer_text(real::float_model const& source, real::quantised_model const& made, value worst) {
  graph const& main = made.ir[graph_id::main];
  if (auto const layer = made.recurrent.find(worst.node); layer != made.recurrent.end())
    return "the " + layer_text(layer->second);
  if (auto const input = std::ranges::find(main.arguments, worst); input != main.arguments.end())
    return fmt::format("the input '{}'", tflite::printable(source.inputs[input - main.arguments.begin()].name));
  return fmt::format("operator {} ({})", main[worst.node].origin, source.operator_names.at(main[worst.node].origin));
}

inline std::string quantisation_text(real::float_model const& source, real::quantised_model const& made,
                                     real::accuracy const& found) {
  constexpr std::size_t most_layers = 8;
  std::string text;
  for (auto const& [scan, layer] : made.recurrent | std::views::take(most_layers))
    text +=
        row(text.empty() ? "Recurrent" : "",
            layer_text(layer) + (layer.needs_litert ? ": the fused operator, which tflite-micro runs only once compiled"
                                 : layer.is_fused   ? ": the fused operator"
                                                    : ": plain operators, with 16 bits inside"));
  if (made.recurrent.size() > most_layers)
    text += row("", fmt::format("and {} more", made.recurrent.size() - most_layers));
  for (real::model_input const& input : source.inputs)
    if (input.fed_from)
      text += row("State", fmt::format("'{}' is int16; give it '{}' as that comes", tflite::printable(input.name),
                                       tflite::printable(source.output_names[*input.fed_from])));
  text +=
      row("Error", fmt::format("against float, over {} in a row", counted(std::int64_t(found.invocations), "sample")));
  for (auto name = source.output_names.begin(); real::deviation const& output : found.outputs)
    text += row("", fmt::format("'{}': {:.2f}% RMS, at most {:.3g}", tflite::printable(*name++),
                                100 * output.relative(), output.largest));
  constexpr double most_error = 0.2;
  if (std::ranges::any_of(found.outputs, [](real::deviation const& each) { return each.relative() > most_error; }))
    text += row("Warning", "that is a large error; check the samples, and try --activations int16");
  return text + row("Costs most", fmt::format("{}, which takes the error from {:.2f}% to {:.2f}%",
                                              worst_layer_text(source, made, found.worst), 100 * found.error_before,
                                              100 * found.error_after));
}

}  // namespace detail

template <class Unused>
quantised_file quantize_file(toolkit const& tools, request const& asked, byte_view source, std::ostream& err) {
  using detail::about_file;
  if (asked.activations != "int8" && asked.activations != "int16")
    refuse("--activations is '{}'; choose int8 or int16", asked.activations);
  real::float_model const model =
      about_file(asked.original, [&] { return real::prepare(value_or_refuse(tflite::read_file(source))); });
  real::samples const samples = detail::read_samples(asked.calibration, model);
  std::size_t const count = real::count_samples(model, samples);

  detail::progress_bar const bar(err);
  real::quantize_options settings{.activations = asked.activations == "int8" ? element_type::i8 : element_type::i16,
                                  .progress = std::cref(bar)};
  if (tools.recipe != nullptr) settings.recipe = tools.recipe;
  real::quantised_model made = about_file(asked.original, [&] { return real::quantize(model, samples, settings); });
  std::string const summary = row("Quantised", fmt::format("{} activations and int8 weights, from {}",
                                                           asked.activations, counted(std::int64_t(count), "sample"))) +
                              detail::quantisation_text(model, made, about_file(asked.original, [&] {
                                                          return real::measure_accuracy(tools, model, made, samples);
                                                        }));
  return {std::move(made.file), summary};
}

}  // namespace npuc::cli
