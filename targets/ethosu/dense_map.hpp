// A feature map that lies in memory as NHWC, with no gaps.
#pragma once

#include <npuc/targets/ethosu/isa/operation.hpp>

#include <cstdint>

namespace npuc::ethosu {

inline feature_map dense_map(int region, std::int64_t offset, extent shape, element_type type = element_type::i8,
                             std::int32_t zero_point = 0) {
  std::int64_t const pixel_bytes = std::int64_t{shape.c} * size_bytes(type);
  return {.where = storage::memory,
          .type = type,
          .shape = shape,
          .region = region,
          .base = {offset},
          .stride_y = pixel_bytes * shape.w,
          .stride_x = pixel_bytes,
          .stride_c = size_bytes(type),
          .zero_point = zero_point};
}

}  // namespace npuc::ethosu
