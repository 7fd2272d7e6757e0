// Chooses a kernel's block, microblock and traversal by estimated cycles.
//
// Large blocks read weights and inputs less often; small ones fill the pipeline sooner. So the search costs the largest
// blocks that fit, and then moves the best of them along lines until it gains no more. On each axis it tries only the
// smallest size for each number of blocks. A family's `Blocks` says what is legal: see `u55_blocks`.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/cost/kernel.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <limits>
#include <span>

namespace npuc::ethosu {

/// The ways to run an operation, in order of preference. Each `block` is the step in which blocks grow.
using traversals = boost::container::static_vector<block_config, 6>;

/// The rows or columns of input that a buffer must hold for one block and one piece of the kernel.
inline int buffered_positions(window_axis const& axis, int block, upscaling upscale) {
  int const positions = (block - 1) * axis.stride + std::min(axis.dilated(), subkernel_span);
  if (upscale == upscaling::none) return positions;
  return ceil_div(positions + (upscale == upscaling::nearest ? 1 : 0), 2);
}

namespace detail {

inline constexpr int most_block_sizes = 32;
using block_sizes = boost::container::static_vector<int, most_block_sizes>;

/// Sizes for one axis, falling. Those that split it are multiples of `step`, one that covers it of `whole_step`.
inline block_sizes sizes_for(int total, int step, int whole_step, int limit) {
  block_sizes sizes;
  if (int const whole = round_up(total, whole_step); whole <= limit) sizes.push_back(whole);
  for (int most = std::min(total - 1, limit) / step * step; most > 0;) {
    int const size = round_up(ceil_div(total, ceil_div(total, most)), step);
    sizes.push_back(size);
    most = size - std::max(step, size / 6 / step * step);  // near sizes cost nearly the same
  }
  return sizes;
}

struct block_choice {
  block_config blocks;
  double cycles = std::numeric_limits<double>::infinity();
};

/// The search within one traversal. A point is an index into the sizes of each axis.
template <class Blocks, class Timing> class block_search {
public:
  block_search(operation const& op, npu_config const& config, kernel_model<Timing> const& model,
               block_config const& steps, bool keep_depth)
      : op_(op), config_(config), model_(model), steps_(steps),
        heights_(sizes_for(op.ofm.shape.h, steps.block.h, steps.block.h, Blocks::largest.h)),
        widths_(sizes_for(op.ofm.shape.w, steps.block.w, steps.block.w, Blocks::largest.w)),
        depths_(keep_depth ? block_sizes{op.blocks.block.c}
                           : sizes_for(op.ofm.shape.c, std::max(16, steps.block.c), steps.block.c, Blocks::largest.c)),
        count_{static_cast<int>(heights_.size()), static_cast<int>(widths_.size()), static_cast<int>(depths_.size())} {}

  block_choice run() {
    for (int c = 0; c < count_.c; ++c) try_largest(c);
    for (extent from{-1, -1, -1}; from != at_;) {
      from = at_;
      for (extent const direction : directions) try_line(direction);
    }
    return best_;
  }

private:
  /// Along each axis, and trading one axis for another.
  static constexpr std::array<extent, 6> directions{
      {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, -1, 0}, {1, 0, -1}, {0, 1, -1}}};

  [[nodiscard]] block_config blocks_at(extent point) const {
    return {{heights_[point.h], widths_[point.w], depths_[point.c]}, steps_.microblock, steps_.part_kernel};
  }

  /// Tries the blocks of one depth that can grow neither higher nor wider.
  void try_largest(int c) {
    for (int w = 0, h = count_.h; w < count_.w && h > 0; ++w) {
      int const before = h;
      while (h > 0 && Blocks::fits(op_, blocks_at({h - 1, w, c}), config_)) --h;
      if (h < before) try_point({h, w, c});
    }
  }

  /// Tries the whole line through the best point, since the cost can have several valleys.
  void try_line(extent direction) {
    extent const centre = at_;
    for (int const sign : {1, -1}) {
      for (int i = sign;; i += sign) {
        extent const p{centre.h + i * direction.h, centre.w + i * direction.w, centre.c + i * direction.c};
        if (std::min({p.h, p.w, p.c}) < 0 || p.h >= count_.h || p.w >= count_.w || p.c >= count_.c) break;
        try_point(p);
      }
    }
  }

  void try_point(extent point) {
    auto tried = tried_[(point.c * count_.h + point.h) * count_.w + point.w];
    if (tried) return;
    tried = true;
    block_config const blocks = blocks_at(point);
    if (!Blocks::fits(op_, blocks, config_)) return;
    if (double const cycles = model_(blocks).in_sequence; cycles < best_.cycles) {
      best_ = {blocks, cycles};
      at_ = point;
    }
  }

  operation const& op_;
  npu_config const& config_;
  kernel_model<Timing> const& model_;
  block_config steps_;
  block_sizes heights_, widths_, depths_;
  extent count_, at_{0, 0, 0};
  block_choice best_;
  std::bitset<std::size_t{most_block_sizes} * most_block_sizes * most_block_sizes> tried_;
};

}  // namespace detail

/// Gives every link the legal blocks with the least `in_sequence`.
/// Addresses play no part. `keep_weight_order` keeps what the order of the weights depends on, as the
/// first link has it: the depths of block and microblock, and the traversal.
template <class Blocks, class Timing>
kernel_cost choose_blocks(std::span<operation> links, platform const& on, bool keep_weight_order = false) {
  operation const& head = links.front();
  kernel_model<Timing> const model(links, on);
  detail::block_choice best;
  for (block_config const& steps : Blocks::ways_to_run(head, on.config)) {
    if (keep_weight_order &&
        (steps.microblock.c != head.blocks.microblock.c || steps.part_kernel != head.blocks.part_kernel))
      continue;
    if (model.least_work(steps) >= best.cycles) continue;
    auto const found = detail::block_search<Blocks, Timing>(head, on.config, model, steps, keep_weight_order).run();
    if (found.cycles < best.cycles) best = found;
  }
  ensure(std::isfinite(best.cycles), "some block fits the NPU's buffers");
  for (operation& link : links) link.blocks = best.blocks;
  return model(best.blocks);
}

}  // namespace npuc::ethosu
