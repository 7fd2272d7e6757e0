// Seeded contents for tensors, the same on every host.
#pragma once

#include <npuc/ir/integers.hpp>
#include <npuc/tflite/file/file.hpp>

#include <algorithm>
#include <bit>
#include <random>

namespace npuc {

/// Even turns span the whole range, which finds faults in saturation. Odd ones are bells round the zero point, by turns
/// wide and narrow, which keep later layers out of it. Floats stay within 4, and wide integers within 16 bits.
inline bytes sample(tflite::tensor const& tensor, int turn, std::mt19937_64& random) {
  element_type const element = tensor.element;
  bool const is_wide = size_bytes(element) > 2;
  std::int64_t const low = is_wide ? INT16_MIN : lowest(element);
  std::int64_t const high = is_wide ? INT16_MAX : element == element_type::boolean ? 1 : highest(element);
  std::int64_t const span = high - low + 1;
  std::int64_t const centre = std::clamp(tensor.zero_points.empty() ? 0 : tensor.zero_points.front(), low, high);
  std::int64_t const reach = std::max<std::int64_t>(span >> (turn % 4 == 1 ? 2 : 5), 1);
  auto const below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() >> 1) % end; };

  integers values(std::max<std::int64_t>(tensor.size_bytes, 0) / size_bytes(element));
  for (std::int64_t& value : values) {
    value = turn % 2 == 0 ? low + below(span) : centre - reach;
    for (int term = 0; turn % 2 == 1 && term < 2; ++term) value += below(reach + 1);
    value = std::clamp(value, low, high);
    if (tensor.bound > 0) value = below(std::min(tensor.bound, high + 1));
    if (element == element_type::f32) value = std::bit_cast<std::int32_t>(static_cast<float>(value) / 8192);
  }
  return pack(element, values);
}

/// The inputs of one invocation.
inline std::vector<bytes> sample_inputs(tflite::subgraph const& graph, int turn, std::mt19937_64& random) {
  std::vector<bytes> inputs;
  inputs.reserve(graph.inputs.size());
  for (int const index : graph.inputs) inputs.push_back(sample(graph.tensors[index], turn, random));
  return inputs;
}

}  // namespace npuc
