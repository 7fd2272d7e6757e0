// What the scheduler needs to know about weights to choose blocks and formats, at a small part of the cost of encoding.
#pragma once

#include <npuc/targets/ethosu/weights/fast_format.hpp>
#include <npuc/targets/ethosu/weights/slice_plan.hpp>
#include <npuc/targets/ethosu/weights/view.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

namespace npuc::ethosu {

struct weight_survey {
  /// Estimated bits for a real weight in the standard format. Headers and padding come on top.
  double standard_bits = 0;
  /// 2, 4 or 8 in U85's fast format, for any blocks, since zero counts as a value; 0 if it cannot hold the weights.
  /// An operation that is marked sparse takes 8.
  int fast_bits = 0;
  /// Whether 2:4 holds: each aligned four inputs, padded with zeros, have two zeros, and all are within -127..127.
  bool sparse = false;
};

namespace weights::detail {

/// Whether `holds(weight, input)` for all weights, which it sees input by input. Stops at the first that fails.
template <class Test> bool all_weights(weight_view const& view, Test holds) {
  for (int o = 0; o < view.outputs; ++o)
    for (int y = 0; y < view.height; ++y)
      for (int x = 0; x < view.width; ++x)
        for (int i = 0; i < view.inputs; ++i)
          if (!holds(view.at(view.offset(o, y, x, i)), i)) return false;
  return true;
}

inline bool is_sparse(weight_view const& view) {
  return all_weights(view, [nonzero = 0](int weight, int input) mutable {
    nonzero = (input % 4 == 0 ? 0 : nonzero) + (weight != 0 ? 1 : 0);
    return nonzero <= 2 && std::abs(weight) <= 127;
  });
}

inline int fast_bits(weight_view const& view) {
  value_set values;
  values.add(0);
  all_weights(view, [&](int weight, int /*input*/) {
    values.add(weight);
    return values.fits_table() || (view.type != element_type::i8 && values.fits_byte());
  });
  return values.fast_bits();
}

/// What one slice would take for a sample of the weights, with or without zero runs.
inline double standard_bits(weight_view const& view) {
  std::array<std::int16_t, 512> sample{};
  std::int64_t const total = view.count();
  int const size = static_cast<int>(std::min(total, std::ssize(sample)));
  for (int k = 0; k < size; ++k) {
    // One from each of `size` equal parts. The golden ratio keeps the choice out of step with any period of the tensor.
    std::int64_t const jitter = std::int64_t{k} * 40503 % 65536 * (total / size) >> 16;
    std::int64_t const at = k * total / size + jitter;
    std::int64_t const row = at / view.inputs;
    std::int64_t const line = row / view.width;
    sample[k] = view.at(view.offset(static_cast<int>(line / view.height), static_cast<int>(line % view.height),
                                    static_cast<int>(row % view.width), static_cast<int>(at % view.inputs)));
  }
  histogram const found = histogram_of(std::span(sample).first(size));
  int bits = choose_palette(found).index_bits;
  if (int const zeros = zeros_in(found); zeros * 8 > size)
    bits = std::min(bits, choose_palette(without_zero(found)).index_bits + scattered_run_bits(zeros, size - zeros));
  return static_cast<double>(bits) / size;
}

}  // namespace weights::detail

inline weight_survey survey(weight_view const& view, bool has_fast_format = true) {
  ensure(view.count() > 0, "there are weights to survey");
  return {weights::detail::standard_bits(view), has_fast_format ? weights::detail::fast_bits(view) : 0,
          weights::detail::is_sparse(view)};
}

}  // namespace npuc::ethosu
