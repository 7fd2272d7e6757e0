// Seeded weights for the encoder's tests. Only the generator's raw output is used, which is the same in every library.
#pragma once

#include <npuc/targets/ethosu/weights/sequence.hpp>

#include <algorithm>
#include <initializer_list>
#include <random>

namespace npuc::ethosu::weights::testing {

class sampler {
public:
  explicit sampler(unsigned seed) : random_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  int one_of(std::initializer_list<int> choices) { return choices.begin()[random_() % choices.size()]; }
  bool one_in(int n) { return between(1, n) == 1; }

  sequence uniform(int count, int low, int high) {
    sequence made(count);
    for (auto& weight : made) weight = static_cast<std::int16_t>(between(low, high));
    return made;
  }

  sequence drawn_from(int count, sequence const& values) {
    sequence made(count);
    for (auto& weight : made) weight = values[random_() % values.size()];
    return made;
  }

  /// Keeps one weight in `n`.
  sequence pruned(sequence weights, int n) {
    for (auto& weight : weights)
      if (!one_in(n)) weight = 0;
    return weights;
  }

  /// Narrow or wide, flat or peaked or clustered, off centre or not, and from dense to nearly all zeros.
  sequence any(int count) {
    int const reach = one_of({0, 1, 4, 20, 127, 255});
    sequence made = uniform(count, one_in(4) ? reach / 2 : -reach, reach);
    if (one_in(2))
      for (auto& weight : made) weight = static_cast<std::int16_t>(weight / (1 << between(0, 5)));
    if (one_in(3)) made = drawn_from(count, uniform(between(1, 40), -255, 255));
    return pruned(std::move(made), one_of({1, 1, 2, 10, 200}));
  }

private:
  std::mt19937 random_;
};

/// A view of weights that lie as [o][y][x][i].
template <class T> weight_view view_of(std::vector<T> const& values, kernel_shape shape) {
  auto const [outputs, height, width, inputs] = shape;
  element_type const type = sizeof(T) == 1 ? element_type::i8 : element_type::i16;
  return {bytes_of(values).data(), type,           outputs, height, width, inputs,
          height * width * inputs, width * inputs, inputs,  1};
}

}  // namespace npuc::ethosu::weights::testing
