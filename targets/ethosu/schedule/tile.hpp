// From a task, or a chain of them, to hardware operations that lack only their blocks and constants.
// Their addresses count from the start of each buffer.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/ir/plan.hpp>
#include <npuc/targets/ethosu/cost/kernel.hpp>
#include <npuc/targets/ethosu/ops/kernel.hpp>
#include <npuc/targets/ethosu/schedule/geometry.hpp>
#include <npuc/targets/ethosu/schedule/set_up.hpp>

#include <span>
#include <vector>

namespace npuc::ethosu {

/// Whether an operand is one constant that a register can hold.
inline bool is_scalar(access const& place, plan const& planned, npu_config const& config) {
  buffer const& holder = planned.buffers[place.buffer];
  return holder.role == buffer_role::constant && place.step == 0 &&
         std::ranges::all_of(place.at.axes, [](strided_axis const& axis) { return axis.stride == 0; }) &&
         (size_bytes(holder.type.element) < 4 || config.can.has_32_bit_scalars);
}

class tiler {
public:
  tiler(std::span<task const> chain, plan const& planned, npu_config const& config) : plan_(planned), config_(config) {
    for (task const& link : chain) {
      if (link.op && !kernel_op::joins_halves(*link.op))
        add_kernel(link, op_ref<kernel_op>(*link.op));
      else
        add_copy(link);
      previous_output_ = link.outputs[0].buffer;
    }
  }

  /// The ways to run the chain. Each is one job, or a few if an axis is too long for one.
  /// `by_rows` keeps an image's rows as the height, so that it can be cut into stripes.
  [[nodiscard]] std::vector<std::vector<job>> alternatives(bool by_rows = false) const {
    std::vector<std::vector<job>> found;
    for (geometry const& whole : geometries(by_rows)) {
      found.emplace_back();
      for (geometry const& piece : within_limits(whole)) found.back().push_back(job_for(piece));
    }
    return found;
  }

private:
  static scaling scaling_of(nn::multiplier const& by, int lift = 0) {
    return {static_cast<std::uint32_t>(by.value), by.shift - lift,
            by.round == nn::rounding::natural ? round_mode::natural : round_mode::twice, lift};
  }

  static window_axis window_of(nn::sliding_axis const& along, int inputs, int outputs) {
    return {along.taps, along.stride, along.dilation, along.pad, static_cast<int>(along.overhang(inputs, outputs))};
  }

  /// Copies move bits, so wide elements go as several of 16.
  void add_copy(task const& copy) {
    int const size = size_bytes(plan_.buffers[copy.outputs[0].buffer].type.element);
    element_type const type = size == 1 ? element_type::i8 : element_type::i16;
    made_.links.push_back({.clamp_min = static_cast<int>(lowest(type)), .clamp_max = static_cast<int>(highest(type))});
    parts_of_element_ = std::max(1, size / 2);
    add_operand(&operation::ifm, copy.inputs[0], type, 0);
    add_operand(&operation::ofm, copy.outputs[0], type, 0);
  }

  void add_kernel(task const& link, op_ref<kernel_op> const& op) {
    element_type const from = op.type(kernel_op::input).element;
    element_type const to = op.result_type().element;
    bool const sums = has_weights(op->code) || op->code == opcode::reduce_sum;
    // A 32-bit result is looked up by an i8, or lies between the points of an i16 table.
    bool const widens = op->function == activation::table && size_bytes(to) == 4;
    bool const interpolates = widens && op.type(kernel_op::table).element == element_type::i16;
    element_type const clamped = interpolates ? element_type::i16 : widens ? element_type::i8 : to;
    operation& made = made_.links.emplace_back(
        operation{.code = op->code,
                  .wide_accumulator = config_.can.widens_16_bit_sums ? sums && size_bytes(from) == 2 : op->wide,
                  .ifm_scale = scaling_of(op->a.scale, op->a.lift),
                  .ifm2_scale = scaling_of(op->b.scale, op->b.lift),
                  .ofm_scale = scaling_of(op->scale),
                  .function = op->function,
                  .clamp_min = static_cast<std::int32_t>(std::max<std::int64_t>(op->output.min, lowest(clamped))),
                  .clamp_max = static_cast<std::int32_t>(std::min<std::int64_t>(op->output.max, highest(clamped)))});
    if (interpolates) made.table_input = clamped;
    if (op->code == opcode::arg_max_x) made.ofm_scale.round = round_mode::to_lower;
    if (made_.links.size() == 1) {
      keeps_depth_ = !is_elementwise(node_ref(op));
      slides_ = op->slides() || op[kernel_op::matrix] || is_resize(op->code);
      input_depth_ = op.type(kernel_op::input).depth();
    }
    if (op->slides()) {
      made.y = window_of(op->y, op.type(kernel_op::input).shape[1], op.result_type().shape[1]);
      made.x = window_of(op->x, op.type(kernel_op::input).shape[2], op.result_type().shape[2]);
    }

    std::pair first(link.inputs[kernel_op::input.slot], op->a.zero);
    std::pair second(link.inputs[kernel_op::input2.slot], op->b.zero);
    if (second.first && !config_.can.broadcasts_either_input && repetition(first.first) > repetition(second.first)) {
      std::swap(first, second);
      std::swap(made.ifm_scale, made.ifm2_scale);
      made.swapped = true;
    }
    bool const second_is_scalar = second.first && is_scalar(second.first, plan_, config_);
    add_operand(&operation::ifm, first.first, from, first.second,
                second.first && !second_is_scalar && is_scalar(first.first, plan_, config_));
    if (second.first) add_operand(&operation::ifm2, second.first, from, second.second, second_is_scalar);
    if (op[kernel_op::matrix]) add_matrix(link.inputs[kernel_op::matrix.slot], op);
    if (is_resize(op->code)) set_up_resize(made, op);
    if (made_.links.size() > 1 && made.code == opcode::sum_pool) {  // only the elementwise unit can follow in a chain
      made.code = opcode::add;
      made.ifm2 = {.where = storage::scalar, .type = from};
    }
    if (link.chained)
      made.ofm = chained_map(made_.links.size() - 1, to, op->output.zero);
    else
      add_operand(&operation::ofm, link.outputs[0], to, op->output.zero);
  }

  void add_matrix(access const& place, op_ref<kernel_op> const& op) {
    if (op->stream_ends.empty()) {
      add_operand(&operation::ifm2, place, op.type(kernel_op::matrix).element, op->b.zero);
      return;
    }
    made_.streams_buffer = place.buffer;
    set_up_streams(made_.links.back(), op, config_);
  }

  /// How much an input needs to be the second one, which alone can be a scalar or broadcast.
  [[nodiscard]] std::tuple<bool, bool, std::int64_t> repetition(access const& place) const {
    std::int64_t repeats = 1;
    for (strided_axis const& axis : place.at.axes) repeats *= axis.stride == 0 ? axis.size : 1;
    window const joined = coalesce(place.at);
    return {is_scalar(place, plan_, config_), !joined.axes.empty() && joined.axes.back().stride == 0, repeats};
  }

  static feature_map chained_map(std::size_t number, element_type type, std::int32_t zero) {
    return {.where = storage::chained,
            .type = type,
            .bricks = true,
            .region = static_cast<int>(number),
            .zero_point = zero};
  }

  void add_operand(feature_map operation::* map, access const& place, element_type type, std::int32_t zero,
                   bool as_scalar = false) {
    buffer const& holder = plan_.buffers[place.buffer];
    int const size = size_bytes(holder.type.element);
    feature_map& made = made_.links.back().*map;
    if (map != &operation::ofm && place.buffer == previous_output_) {
      made = chained_map(made_.links.size() - 2, type, zero);
    } else if (as_scalar) {
      auto const scalar = static_cast<std::int32_t>(load(type, holder.data.data() + place.at.offset * size));
      made = {.where = storage::scalar, .type = type, .zero_point = zero, .scalar = scalar};
    } else {
      made = {.where = storage::memory,
              .type = type,
              .bricks = holder.brick != 0,
              .region = static_cast<int>(holder.area),
              .zero_point = zero};
      made_.operands.push_back({static_cast<int>(made_.links.size()) - 1, map, place.buffer, place.step * size});
      windows_.push_back(in_bytes(place.at, holder));
    }
  }

  /// A window's offset and strides as addresses. In bricks, the stride of the depth is from brick to brick.
  static window in_bytes(window at, buffer const& holder) {
    std::int64_t const size = size_bytes(holder.type.element);
    if (holder.brick == 0) {
      at.offset *= size;
      for (strided_axis& axis : at.axes) axis.stride *= size;
    } else {
      shape const& image = holder.type.shape;
      std::int64_t const brick = holder.brick * size;
      std::int64_t const row = brick * image[2] * ceil_div(image[3], holder.brick);
      std::int64_t const pixel = at.offset / image[3];
      at.offset =
          pixel / image[2] * row + pixel % image[2] * brick + at.offset % image[3] / holder.brick * brick * image[2];
      for (auto axis = at.axes.begin(); std::int64_t const stride : {row * image[1], row, brick, brick * image[2]})
        axis++->stride = stride;
    }

    return at;
  }

  [[nodiscard]] bool can_be_depth(shared_axis const& axis) const {
    int repeating_link = -1;
    for (std::size_t at = 0; mapped_operand const& operand : made_.operands) {
      operation const& link = made_.links[operand.link];
      std::int64_t const stride = axis.stride_bytes[at++];
      if (stride == size_bytes((link.*operand.map).type)) continue;
      if (stride != 0 || !may_broadcast(operand) || std::exchange(repeating_link, operand.link) == operand.link)
        return false;
    }
    return true;
  }

  [[nodiscard]] bool may_broadcast(mapped_operand const& operand) const {
    return operand.map == &operation::ifm2 || (operand.map == &operation::ifm && config_.can.broadcasts_either_input &&
                                               made_.links[operand.link].ifm2.where != storage::none);
  }

  [[nodiscard]] std::vector<geometry> geometries(bool by_rows) const {
    per_map<std::int64_t> offsets;
    std::vector<shared_axis> axes;
    for (strided_axis const& axis : windows_.back().axes) axes.push_back({axis.size});
    for (window const& at : windows_) {
      offsets.push_back(at.offset);
      for (std::size_t axis = 0; axis < axes.size(); ++axis) axes[axis].stride_bytes.push_back(at.axes[axis].stride);
    }
    if (parts_of_element_ > 1) axes.push_back({parts_of_element_, {2, 2}});

    auto const is_in_bricks = [&](mapped_operand const& operand) { return plan_.buffers[operand.buffer].brick != 0; };
    if (by_rows || slides_ || std::ranges::any_of(made_.operands, is_in_bricks)) return {fixed_geometry(offsets, axes)};
    freedom allowed{.negative_axes = config_.can.takes_negative_strides ? 2 : 1,
                    .transposes = config_.can.transposes_output && made_.links.size() == 1};
    if (!keeps_depth_) allowed.can_be_depth = [&](shared_axis const& axis) { return can_be_depth(axis); };
    return free_geometries(offsets, axes, allowed);
  }

  [[nodiscard]] job job_for(geometry const& at) const {
    job made = made_;
    made.outer = at.outer;
    extent const size{at.h.size, at.w.size, at.c.size};
    for (operation& link : made.links)
      for (feature_map* map : {&link.ifm, &link.ifm2, &link.ofm})
        if (map->where == storage::memory || map->where == storage::chained) map->shape = size;

    for (std::size_t index = 0; mapped_operand const& operand : made.operands) {
      feature_map& map = made.map(operand);
      map.base[0] = at.offsets[index];
      map.stride_y = at.h.stride_bytes[index];
      map.stride_x = at.w.stride_bytes[index];
      map.stride_c = at.c.stride_bytes[index++];
      if (may_broadcast(operand))
        map.shape = {map.stride_y == 0 ? 1 : size.h, map.stride_x == 0 ? 1 : size.w, map.stride_c == 0 ? 1 : size.c};
      if (!map.bricks) map.stride_c = size_bytes(map.type);
    }

    operation& head = made.links.front();
    auto const reached = [](window_axis const& along, int outputs) {
      return (outputs - 1) * along.stride + along.dilated() - along.pad_before - along.pad_after;
    };
    if (keeps_depth_) head.ifm.shape = {reached(head.y, size.h), reached(head.x, size.w), input_depth_};
    if (is_resize(head.code)) head.ifm.shape = made_.links.front().ifm.shape;
    if (weights_are_ifm2(head)) head.ifm2.shape = {1, size.c, input_depth_};
    if (!config_.can.takes_negative_strides) reverse_by_flag(made.links.back());
    for (mapped_operand const& operand : made.operands) fill_unused_strides(made.map(operand));
    if (at.transposes) {
      head.transpose = axis_order::hcw;
      head.ofm.stride_x = at.c.stride_bytes.back();
      if (size.h == 1) head.ofm.stride_y = head.ofm.stride_x * size.c;
    }
    return made;
  }

  static void reverse_by_flag(operation& op) {
    for (auto const& [stride, size, flag] : {std::tuple(&op.ofm.stride_y, op.ofm.shape.h, reversal::h),
                                             std::tuple(&op.ofm.stride_x, op.ofm.shape.w, reversal::w)}) {
      if (*stride >= 0) continue;
      op.ofm.base[0] += *stride * (size - 1);
      *stride = -*stride;
      op.reverse = flag;
    }
  }

  /// An axis of size 1 gets the stride that it would have if the map were dense.
  static void fill_unused_strides(feature_map& map) {
    if (map.bricks) return;
    if (map.shape.w == 1) map.stride_x = std::int64_t{map.shape.c} * size_bytes(map.type);
    if (map.shape.h == 1) map.stride_y = std::abs(map.stride_x) * map.shape.w;
  }

  plan const& plan_;
  npu_config const& config_;
  job made_;
  per_map<window> windows_;  // by operand, in bytes
  int previous_output_ = -1;
  bool keeps_depth_ = false, slides_ = false;
  int input_depth_ = 1, parts_of_element_ = 1;
};

/// The part of a job that makes `count` output channels from `first`, a multiple of 16.
inline job channels_of(job whole, int first, int count) {
  int const depth = whole.links.back().ofm.shape.c;
  for (operation& link : whole.links) {
    for (feature_map* map : {&link.ifm, &link.ifm2, &link.ofm}) {
      if (map->shape.c != depth || (map == &link.ifm && mixes_depth(link.code))) continue;
      map->shape.c = count;
      if (map->where == storage::memory)
        map->base[0] += map->bricks ? first / 16 * map->stride_c : first * map->stride_c;
    }
  }
  return whole;
}

}  // namespace npuc::ethosu
