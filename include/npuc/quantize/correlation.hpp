// A layer's inputs are seldom independent. So the error of one rounded weight can be made up for by the others: each is
// rounded in turn, towards the value that best cancels the errors so far on the inputs that calibration saw.
#pragma once

#include <npuc/real/weighted.hpp>

#include <algorithm>
#include <cmath>
#include <random>

namespace npuc::real {

/// An even sample of the rows that a layer multiplies.
class row_sample {
public:
  explicit row_sample(std::size_t row_size) : width(row_size) {}

  static constexpr std::size_t most_rows = 1024;
  std::size_t width;
  floats rows;

  void include(std::span<float const> numbers) {
    for (std::size_t at = 0; at < numbers.size(); at += width) {
      std::size_t const place = seen_ < most_rows ? seen_ : random_() % (seen_ + 1);
      rows.resize(std::min(++seen_, most_rows) * width);
      if (place < most_rows) std::copy_n(&numbers[at], width, &rows[place * width]);
    }
  }

private:
  std::size_t seen_ = 0;
  std::minstd_rand random_{1};  // NOLINT(cert-msc51-cpp): the same samples must give the same bytes
};

class correlation {
public:
  /// Of inputs that are not known. Each weight is then rounded to nearest.
  correlation() = default;

  explicit correlation(row_sample const& seen) {
    for (std::size_t first = 0; first < seen.width && !seen.rows.empty(); first += most_columns) {
      std::size_t const size = std::min(most_columns, seen.width - first);
      blocks_.push_back(factorise(products(seen, first, size), size));
    }
  }

  /// Rounds weights that are given in steps, to within `-top..top`. They are whole rows, or the taps of whole rows.
  void round(std::span<float> weights, float top) const {
    auto const nearest = [&](float x) { return std::clamp(std::round(x), -top, top); };
    if (blocks_.empty()) std::ranges::transform(weights, weights.begin(), nearest);
    floats misses(most_columns);
    for (std::size_t first = 0, next = 0; first < weights.size() && !blocks_.empty();) {
      auto const& [size, pulls] = blocks_[next++ % blocks_.size()];
      for (std::size_t k = size; k-- > 0;) {
        float& weight = weights[first + k];
        float const wanted =
            weight + dot(pulls.data() + k * size + k + 1, misses.data() + k + 1, std::int64_t(size - k - 1));
        misses[k] = weight - nearest(wanted);
        weight = nearest(wanted);
      }
      first += size;
    }
  }

private:
  /// Wider layers are cut into blocks, which bounds the work for each weight.
  static constexpr std::size_t most_columns = 256;

  struct block {
    std::size_t size;
    floats pulls;  // [k, j], for j > k: how much of the miss of weight j falls to weight k
  };

  /// The lower half of the columns' products with each other. Few rows prove little, so the columns are taken to be the
  /// more independent, the more of their likeness chance would explain.
  static std::vector<double> products(row_sample const& seen, std::size_t first, std::size_t size) {
    std::size_t const count = seen.rows.size() / seen.width;
    floats columns(size * count);
    for (std::size_t at = 0; at < columns.size(); ++at)
      columns[at] = seen.rows[at % count * seen.width + first + at / count];
    std::vector<double> found(size * size);
    double likeness = 0, chance = 0, total = 0;
    for (std::size_t j = 0; j < size; ++j) {
      for (std::size_t k = 0; k <= j; ++k)
        found[j * size + k] = dot(&columns[j * count], &columns[k * count], std::int64_t(count));
      for (std::size_t k = 0; k < j; ++k) likeness += found[j * size + k] * found[j * size + k];
      chance += 1.5 * found[j * size + j] * total / static_cast<double>(count);
      total += found[j * size + j];
    }
    if (!(likeness > chance)) return {};
    for (std::size_t j = 0; j < size; ++j) {
      for (std::size_t k = 0; k < j; ++k) found[j * size + k] *= 1 - chance / likeness;
      found[j * size + j] *= 1 + static_cast<double>(size) / static_cast<double>(4 * count);
      found[j * size + j] += total / static_cast<double>(100 * size);
    }
    return found;
  }

  /// By Cholesky's method.
  static block factorise(std::vector<double> lower, std::size_t size) {
    block made{size, floats(size * size)};
    for (std::size_t j = 0; j < size && !lower.empty(); ++j) {
      for (std::size_t k = 0; k <= j; ++k) {
        double const rest =
            lower[j * size + k] - std::inner_product(&lower[j * size], &lower[j * size + k], &lower[k * size], 0.);
        lower[j * size + k] = k == j ? std::sqrt(rest) : rest / lower[k * size + k];
        made.pulls[k * size + j] = static_cast<float>(lower[j * size + k] / lower[k * size + k]);
      }
    }
    return made;
  }

  std::vector<block> blocks_;
};

}  // namespace npuc::real
