// Values as the reference evaluator holds them: one wide integer for each element, or the bits of a float.
#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/ir/type.hpp>

#include <cstdint>
#include <span>
#include <vector>

namespace npuc {

using integers = std::vector<std::int64_t>;

inline integers unpack(element_type element, byte_view data) {
  return with_storage_type(element, [&](auto zero) {
    integers values(data.size() / sizeof zero);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = load<decltype(zero)>(&data[i * sizeof zero]);
    return values;
  });
}

inline bytes pack(element_type element, std::span<std::int64_t const> values) {
  return with_storage_type(element, [&](auto zero) {
    bytes data(values.size() * sizeof zero);
    for (std::size_t i = 0; i < values.size(); ++i)
      store(&data[i * sizeof zero], static_cast<decltype(zero)>(values[i]));
    return data;
  });
}

}  // namespace npuc
