// Moves feature maps between memory, with its tiles, strides and bricks, and dense values.
#pragma once

#include <npuc/targets/ethosu/sim/footprint.hpp>
#include <npuc/targets/ethosu/sim/output_stage.hpp>

#include <cstring>

namespace npuc::ethosu::sim {

/// Calls `f(address, count)` for each run of adjacent channels, in NHWC order.
template <class F> void for_each_run(feature_map const& map, address_space const& memory, F&& f) {
  int const step = map.bricks ? brick_depth : map.shape.c;
  for (int y = 0; y < map.shape.h; ++y)
    for (int x = 0; x < map.shape.w; ++x)
      for (int c = 0; c < map.shape.c; c += step)
        f(memory.at(map.region, pixel_offset(map, y, x) + channel_offset(map, c)), std::min(step, map.shape.c - c));
}

inline void read_map(feature_map const& map, address_space const& memory, values& into) {
  into.resize(static_cast<std::size_t>(map.shape.volume()));
  with_storage_type(map.type, [&]<class T>(T /*zero*/) {
    for_each_run(map, memory, [next = into.data()](std::uint8_t const* from, int count) mutable {
      for (int i = 0; i < count; ++i, from += sizeof(T)) *next++ = load<T>(from);
    });
  });
}

/// The hardware may write the spare lanes of a last brick, so they are spoilt here.
inline void write_map(feature_map const& map, address_space const& memory, values const& from) {
  with_storage_type(map.type, [&]<class T>(T /*zero*/) {
    for_each_run(map, memory, [&, next = from.data()](std::uint8_t* to, int count) mutable {
      for (int i = 0; i < count; ++i, to += sizeof(T)) store(to, static_cast<T>(*next++));
      if (map.bricks && count < brick_depth)
        std::memset(to, 0xA5, sizeof(T) * static_cast<std::size_t>(brick_depth - count));
    });
  });
}

/// Stores a result, reversed or transposed as the operation says.
inline void write_ofm(operation const& op, address_space const& memory, values const& result) {
  if (stores_in_order(op)) {
    write_map(op.ofm, memory, result);
    return;
  }
  feature_map const map = stored_ofm(op);
  values moved(result.size());
  auto next = result.begin();
  for (int y = 0; y < op.ofm.shape.h; ++y)
    for (int x = 0; x < op.ofm.shape.w; ++x)
      for (int c = 0; c < op.ofm.shape.c; ++c) {
        auto const [row, column, channel] = stored_box(op, {{{y, y + 1}, {x, x + 1}, {c, c + 1}}});
        moved[static_cast<std::size_t>((std::int64_t{row.begin} * map.shape.w + column.begin) * map.shape.c +
                                       channel.begin)] = *next++;
      }
  write_map(map, memory, moved);
}

}  // namespace npuc::ethosu::sim
