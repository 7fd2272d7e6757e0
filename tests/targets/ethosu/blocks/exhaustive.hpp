// The best blocks by trying every legal one: what the pruned search is held against.
#pragma once

#include <npuc/targets/ethosu/blocks/choose.hpp>

#include <algorithm>
#include <limits>

namespace npuc::ethosu::samples {

template <class Blocks, class Timing> double least_cycles(operation const& op, platform const& on) {
  kernel_model<Timing> const model({&op, 1}, on);
  extent const shape = op.ofm.shape;
  double least = std::numeric_limits<double>::infinity();
  for (block_config blocks : Blocks::ways_to_run(op, on.config)) {
    extent const step = blocks.block;
    extent& b = blocks.block;
    for (b.c = step.c; b.c < shape.c + step.c && b.c <= Blocks::largest.c; b.c += step.c) {
      if (b.c < shape.c && b.c % 16 != 0) continue;
      for (b.h = step.h; b.h < shape.h + step.h && b.h <= Blocks::largest.h; b.h += step.h)
        for (b.w = step.w; b.w < shape.w + step.w && b.w <= Blocks::largest.w && Blocks::fits(op, blocks, on.config);
             b.w += step.w)
          least = std::min(least, model(blocks).in_sequence);
    }
  }
  return least;
}

}  // namespace npuc::ethosu::samples
