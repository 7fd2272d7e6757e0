// An integer LSTM cell as plain data, with every optional part. Front ends fill it in; `lstm_step.hpp` builds it.
//
//   a = W x + R h + P * c               for each gate; the output gate's peephole P sees the new c
//   a = L * (a - mean a) / stddev a     with layer normalisation
//   i, f, o = sigmoid(a + bias);   g = tanh(a + bias);   i = 1 - f without an input gate (CIFG)
//   c = clip(f * c + i * g);   m = o * tanh(c);   h = m, or clip(Q m + bias) with a projection
#pragma once

#include <npuc/ir/blob.hpp>
#include <npuc/ir/integers.hpp>

#include <cstdint>
#include <optional>

namespace npuc::nn {

/// Whose roundings a cell follows. Sigmoid and tanh are always those of `nn.squash`, which are tflite-micro's.
enum class lstm_arithmetic : std::uint8_t {
  tflite_micro,  // scales combine in double, and each term of a sum saturates by itself; it has no optional parts
  litert,        // scales combine in float, and only the sums saturate; it has no i16 input
};

/// real = scale * (stored - zero)
struct activation_format {
  float scale = 1;
  std::int32_t zero = 0;
};

/// Symmetric i8 [outputs, inputs].
struct cell_matrix {
  blob weights;
  float scale = 1;
};

/// Symmetric i16 [units].
struct cell_vector {
  integers weights;
  float scale = 1;
};

struct lstm_gate {
  cell_matrix input, recurrent;
  /// In units of the input product; with `norm`, in 1024ths of its scale.
  integers bias;
  std::optional<cell_vector> peephole;
  /// All the gates of a cell have one, or none does.
  std::optional<cell_vector> norm;
  /// Of the gate's sum. Only a sum that will be normalised may have another.
  float sum_scale = 0x1p-12F;
};

struct lstm_projection {
  cell_matrix matrix;
  integers bias;   // in units of the product
  float clip = 0;  // none if 0
};

struct lstm_cell {
  lstm_arithmetic arithmetic = lstm_arithmetic::tflite_micro;
  std::optional<lstm_gate> input_gate;
  lstm_gate forget_gate, candidate, output_gate;
  std::optional<lstm_projection> projection;

  activation_format input;
  activation_format hidden;       // h
  activation_format unprojected;  // m; without a projection its codes are the new h, whatever `hidden` says
  float cell_scale = 0x1p-11F;    // a power of two
  float cell_clip = 0;            // none if 0
};

}  // namespace npuc::nn
