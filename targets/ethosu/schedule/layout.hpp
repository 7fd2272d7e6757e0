// Chooses NHCWB16, the NPU's own layout, for the buffers that only kernels see as whole images.
// There any 16 channels of a row lie together, so a block of any depth moves in long bursts.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/passes/properties.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>

#include <vector>

namespace npuc::ethosu {

inline constexpr int brick_depth = 16;

/// Whether a kernel's last axis can be the NPU's depth, as bricks and stripes demand.
inline bool has_adjacent_channels(task const& t) {
  int repeating = 0;
  bool adjacent = true;
  for_each_access(t, [&](access const& place) {
    std::int64_t const stride = place.at.axes.empty() ? 0 : place.at.axes.back().stride;
    repeating += stride == 0 ? 1 : 0;
    adjacent = adjacent && stride <= 1;
  });
  return adjacent && repeating <= (t.inputs[kernel_op::input2.slot] || !is_elementwise(*t.op) ? 1 : 0);
}

struct choose_layouts : pass_defaults {
  static constexpr std::string_view name = "choose-layouts";
  using needs = list<bufferized>;

  static void run(compilation& job) {
    std::vector<buffer>& buffers = job.plan.buffers;
    for (buffer& b : buffers) b.brick = gains_from_bricks(b) ? brick_depth : 0;
    for (task const& t : job.plan.tasks) {
      auto const kernel = t.op ? t.op->as<kernel_op>() : std::nullopt;
      bool const reads_bricks = kernel && (*kernel)->code != opcode::reduce_sum && has_adjacent_channels(t);
      for_each_access(t, [&](access const& place) {
        if (!reads_bricks || !is_box(place, buffers[place.buffer].type.shape)) buffers[place.buffer].brick = 0;
      });
    }
    for (buffer& b : buffers)
      if (b.brick != 0) b.size_bytes = b.type.size_bytes() / b.type.depth() * round_up(b.type.depth(), b.brick);
  }

private:
  static bool gains_from_bricks(buffer const& b) {
    if (b.role != buffer_role::internal || b.type.rank() != 4 || size_bytes(b.type.element) > 2) return false;
    int const depth = b.type.depth();
    int const padding = round_up(depth, brick_depth) - depth;
    // Bricks also fix the width, so they must not leave part of a microblock empty where a linear image would not.
    constexpr int widest_microblock = 4;
    int const width = b.type.shape[2];
    if (50 * round_up(width, widest_microblock) > 51 * width) return false;
    return depth > brick_depth && padding <= depth / 16;
  }

  /// Whether an access takes a box of the image, with whole bricks unless it runs to the last channel.
  static bool is_box(access const& place, shape const& image) {
    if (place.at.axes.size() != 4 || image.size() != 4 || place.step != 0) return false;
    window box = dense(image);
    std::int64_t rest = place.at.offset;
    for (int axis = 3; axis >= 0; rest /= image[axis--]) {
      auto const first = static_cast<int>(rest % image[axis]);
      int const end = first + place.at.axes[axis].size;
      if (end > image[axis] || (axis == 3 && (first % brick_depth != 0 || (end < image[3] && end % brick_depth != 0))))
        return false;
      box = slice(box, axis, first, end - first);
    }
    return box == place.at;
  }
};

}  // namespace npuc::ethosu
