// The type of a value: elements, a static shape and, at the source level only, what the integers stand for.
#pragma once

#include <npuc/base/element_type.hpp>

#include <boost/container/static_vector.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <vector>

namespace npuc {

inline constexpr std::size_t max_rank = 8;

template <class T> using per_axis = boost::container::static_vector<T, max_rank>;
using shape = per_axis<int>;

inline std::int64_t element_count(shape const& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies{});
}

/// real = scale * (stored - zero point), with one pair for the tensor or one for each index of `axis`.
struct quantisation {
  std::vector<float> scales;
  std::vector<std::int64_t> zero_points;
  int axis = 0;

  friend bool operator==(quantisation const&, quantisation const&) = default;
};

struct tensor_type {
  element_type element = element_type::i8;
  npuc::shape shape;
  std::shared_ptr<quantisation const> quant;

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  /// The size of the last axis.
  [[nodiscard]] int depth() const { return shape.empty() ? 1 : shape.back(); }
  [[nodiscard]] std::int64_t count() const { return element_count(shape); }
  [[nodiscard]] std::int64_t size_bytes() const { return count() * npuc::size_bytes(element); }

  /// Widened to double, as the reference kernels widen it before any product or quotient.
  [[nodiscard]] double scale(std::size_t channel = 0) const {
    return quant->scales[quant->scales.size() == 1 ? 0 : channel];
  }
  [[nodiscard]] int zero_point() const { return quant ? static_cast<int>(quant->zero_points[0]) : 0; }

  [[nodiscard]] tensor_type with(element_type other) const { return {other, shape}; }
  [[nodiscard]] tensor_type with(npuc::shape const& other) const { return {element, other}; }
};

/// Whether two types store the same elements in the same shape, whatever those stand for.
inline bool same_storage(tensor_type const& a, tensor_type const& b) {
  return a.element == b.element && a.shape == b.shape;
}

inline shape with_axis(shape sizes, int axis, int size) {
  sizes[axis] = size;
  return sizes;
}

}  // namespace npuc
