// Rounds weights to symmetric integers.
#pragma once

#include <npuc/quantize/formats.hpp>

namespace npuc::real {

/// The scale of at least `least` that rounds some i8 weights best. It tries those that put the largest weight on one of
/// the highest codes, and any that may fit exactly, as the one of a hybrid model does.
inline float best_scale(std::span<float const> weights, float least) {
  constexpr int top = 127, always_tried = 8;
  constexpr std::size_t glance = 8;
  range holds;
  holds.include(weights);
  if (holds.magnitude() == infinity) refuse("a weight is NaN or infinite");
  auto const error_of = [](std::span<float const> numbers, float scale) {
    // Adding and taking away this number rounds to nearest, with no call.
    constexpr float rounder = 0x1.8p23F;
    float sum = 0;
    for (float const inverse = 1 / scale; float const each : numbers) {
      float const miss = each * inverse - ((each * inverse + rounder) - rounder);
      sum += miss * miss;
    }
    return sum;
  };
  float best = std::max(holds.magnitude() / top, least), least_error = infinity;
  for (int code = top; code > top / 2; --code) {
    float const scale = holds.magnitude() / static_cast<float>(code);
    if (scale < least) continue;
    if (code <= top - always_tried && error_of(weights.first(std::min(glance, weights.size())), scale) > 1e-4F)
      continue;
    if (float const error = error_of(weights, scale) * scale * scale; error < least_error)
      std::tie(best, least_error) = std::pair(scale, error);
  }
  return best;
}

struct rounded_layer {
  floats scales;  // of the weights
  integers weights, bias;
};

/// `weights` has a row for each output channel; `bias` is empty, or has a number for each.
inline rounded_layer round_layer(std::span<float const> weights, std::span<float const> bias, int channels,
                                 bool per_channel, format const& input, correlation const& among = {}) {
  // A bias must fit the sums, with room for the products: 32 bits, or the 40 that an NPU has for 16-bit inputs.
  float const most_bias = input.type == element_type::i8 ? 0x1p30F : 0x1p38F;
  range whole;
  whole.include(weights);
  std::size_t const groups = per_channel ? channels : 1, size = weights.size() / groups, rows = bias.size() / groups;
  rounded_layer made;
  for (std::size_t group = 0; group < groups; ++group) {
    range biases;
    biases.include(bias.subspan(group * rows, rows));
    if (biases.magnitude() == infinity) refuse("a bias is NaN or infinite");
    float const least =
        std::max(biases.magnitude() / input.scale / most_bias, symmetric(element_type::i8, whole).scale / 4096);
    format const code{element_type::i8,
                      made.scales.emplace_back(best_scale(weights.subspan(group * size, size), least))};
    floats steps(size);
    std::ranges::transform(weights.subspan(group * size, size), steps.begin(),
                           [&](float each) { return each / code.scale; });
    among.round(steps, INT8_MAX);
    made.weights.insert(made.weights.end(), steps.begin(), steps.end());
    for (float const each : bias.subspan(group * rows, rows))
      made.bias.push_back(std::llround(double{each} / input.scale / code.scale));
  }
  return made;
}

}  // namespace npuc::real
