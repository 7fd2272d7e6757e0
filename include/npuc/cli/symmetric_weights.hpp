// Vela's --force-symmetric-int-weights. It changes what the model computes, so it is applied to the file itself, and
// --verify compares with the changed model.
#pragma once

#include <npuc/tflite/file/builtin.hpp>
#include <npuc/tflite/file/schema.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

namespace npuc::cli {

/// Sets the zero points of all constant, signed weights to 0. `model` is what `data` holds, and is stale afterwards.
inline void force_symmetric_weights(bytes& data, tflite::file const& model) {
  constexpr std::array weighted{tflite::builtin_code("CONV_2D"), tflite::builtin_code("DEPTHWISE_CONV_2D"),
                                tflite::builtin_code("TRANSPOSE_CONV"), tflite::builtin_code("FULLY_CONNECTED")};
  for (tflite::subgraph const& graph : model.subgraphs) {
    for (tflite::operation const& op : graph.operations) {
      if (std::ranges::count(weighted, op.builtin_code) == 0 || op.inputs.size() < 2 || op.inputs[1] < 0) continue;
      tflite::tensor const& weights = graph.tensors[op.inputs[1]];
      if (!is_signed(weights.element) || model.buffers[weights.buffer].empty()) continue;
      byte_view const zero_points = tflite::child(weights.source, tflite::schema::tensor::quantization)
                                        .get_bytes(tflite::schema::quantization::zero_point, sizeof(std::int64_t));
      if (!zero_points.empty()) std::fill_n(data.begin() + (zero_points.data() - data.data()), zero_points.size(), 0);
    }
  }
}

}  // namespace npuc::cli
