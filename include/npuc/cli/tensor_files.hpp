// A model's inputs and outputs as .npy or raw files. A file holds one tensor for each invocation, back to back.
#pragma once

#include <npuc/cli/files.hpp>
#include <npuc/cli/npy.hpp>
#include <npuc/tflite/file/builtin.hpp>

#include <span>
#include <string>
#include <vector>

namespace npuc::cli {
namespace detail {

/// The bytes of the elements. An array must have the tensor's type, and its shape apart from leading axes and ones.
inline bytes read_elements(std::string const& path, tflite::tensor const& tensor) {
  bytes data = value_or_refuse(read_bytes(path));
  if (!is_npy(data)) return data;
  result<npy_array> read = read_npy(data);
  if (!read) refuse("'{}': {}", path, read.error().message);
  npy_array& array = read.value();

  std::vector<std::int64_t> wanted(tensor.shape.begin(), tensor.shape.end()), found = array.shape;
  std::erase(wanted, 1);
  std::erase(found, 1);
  auto const differs = std::mismatch(wanted.rbegin(), wanted.rend(), found.rbegin(), found.rend()).first;
  bool const fits = found.size() <= 1 || (found.size() >= wanted.size() && wanted.rend() - differs <= 1);
  if (array.element != tensor.element || !fits)
    refuse("'{}' holds {} [{}], but the input '{}' is {} [{}]; convert the array", path, name_of(array.element),
           fmt::join(array.shape, ", "), tflite::printable(tensor.name), name_of(tensor.element),
           fmt::join(tensor.shape, ", "));
  return std::move(array.data);
}

}  // namespace detail

/// By invocation, then by input.
inline std::vector<std::vector<bytes>> read_inputs(std::span<std::string const> paths, tflite::subgraph const& graph) {
  if (paths.size() != graph.inputs.size())
    refuse("--input needs one file for each of the model's inputs, so {}, not {}", graph.inputs.size(), paths.size());
  std::vector<std::vector<bytes>> invocations(1);
  for (std::size_t input = 0; input < paths.size(); ++input) {
    tflite::tensor const& tensor = graph.tensors[graph.inputs[input]];
    bytes const data = detail::read_elements(paths[input], tensor);
    if (data.empty() || tensor.size_bytes <= 0 || data.size() % tensor.size_bytes != 0)
      refuse("'{}' holds {} bytes, but the input '{}' takes {} for each invocation", paths[input], data.size(),
             tflite::printable(tensor.name), tensor.size_bytes);
    std::size_t const count = data.size() / tensor.size_bytes;
    if (input == 0) invocations.resize(count);
    if (count != invocations.size())
      refuse("'{}' holds {} invocations, but '{}' holds {}", paths[input], count, paths[0], invocations.size());
    for (auto from = data.begin(); std::vector<bytes> & inputs : invocations) {
      inputs.emplace_back(from, from + tensor.size_bytes);
      from += tensor.size_bytes;
    }
  }
  return invocations;
}

/// The contents of the file for one output. With several invocations, an array has a leading axis for them.
inline bytes output_file(std::string_view path, std::span<std::vector<bytes> const> invocations,
                         tflite::subgraph const& graph, std::size_t output) {
  tflite::tensor const& tensor = graph.tensors[graph.outputs[output]];
  npy_array array{tensor.element, {tensor.shape.begin(), tensor.shape.end()}};
  for (std::vector<bytes> const& outputs : invocations) append(array.data, outputs[output]);
  if (invocations.size() > 1) array.shape.insert(array.shape.begin(), std::ssize(invocations));
  return path.ends_with(".npy") ? write_npy(array) : array.data;
}

}  // namespace npuc::cli
