// `npuc quantize`, and what `npuc MODEL --calibration` shares with it. `quantize_file` is defined in quantize_file.hpp.
#pragma once

#include <npuc/cli/command_files.hpp>
#include <npuc/cli/report.hpp>
#include <npuc/cli/request.hpp>

#include <ostream>

namespace npuc::cli {

struct quantised_file {
  bytes data;
  std::string summary;
};

/// Shows its progress on `err`, if that is a terminal.
template <class Unused = void>
quantised_file quantize_file(toolkit const& tools, request const& asked, byte_view source, std::ostream& err);

namespace detail {

/// Refuses a model that takes floats, and has no quantised activations at all.
inline void require_integers(tflite::file const& model, std::string_view path) {
  tflite::subgraph const& main = model.subgraphs.front();
  auto const is_quantised = [&](tflite::tensor const& each) {
    return !each.scales.empty() && each.element != element_type::f32 && model.buffers[each.buffer].empty();
  };
  auto const is_float = [&](int input) { return main.tensors[input].element == element_type::f32; };
  if (model.outlined.empty() && std::ranges::any_of(main.inputs, is_float) &&
      std::ranges::none_of(main.tensors, is_quantised))
    refuse(
        "'{0}' is a float model, and an NPU runs integers; give it sample inputs: npuc {0} --calibration samples.npy",
        path);
}

inline std::string quantised_suffix(request const& asked) { return fmt::format("_{}.tflite", asked.activations); }

inline void run_quantize(toolkit const& tools, request const& asked, std::ostream& out, std::ostream& err) {
  quantised_file made = quantize_file(tools, asked, value_or_refuse(read_bytes(asked.original)), err);
  std::string const path = asked.outputs.empty() ? model_name(asked) + quantised_suffix(asked) : asked.outputs.back();
  write_outputs(std::array{output{path, std::move(made.data)}}, asked);
  out << made.summary << row("Written", path);
}

}  // namespace detail
}  // namespace npuc::cli
