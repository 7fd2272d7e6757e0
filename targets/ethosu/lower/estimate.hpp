// The cycle model, for a rule that must choose before there are buffers. It takes all that is read to be dense and in
// SRAM.
#pragma once

#include <npuc/framework/context.hpp>
#include <npuc/ops/weighted.hpp>
#include <npuc/targets/ethosu/blocks/choose.hpp>
#include <npuc/targets/ethosu/dense_map.hpp>
#include <npuc/targets/ethosu/support/limits.hpp>
#include <npuc/targets/ethosu/weights/scale_record.hpp>

namespace npuc::ethosu {

template <class Blocks, class Timing> struct layer_estimate {
  /// Whether the NPU runs this as one operation.
  static bool covers(nn::conv const& conv, tensor_type const& input) {
    constexpr int most_taps = 32;
    auto const fits = [](nn::sliding_axis const& along) {
      return along.stride <= convolution_limits::stride && along.dilation <= convolution_limits::dilation &&
             along.taps <= most_taps;
    };
    return fits(conv.y) && fits(conv.x) && std::ranges::max(input.shape) <= largest_extent;
  }

  static double conv_cycles(nn::conv const& conv, element_type from, int depth, tensor_type const& result,
                            context const& where) {
    extent const size{result.shape[1], result.shape[2], std::min(result.depth(), largest_extent)};
    operation op{.code = opcode::conv,
                 .ofm = map_in_sram(result.element, size, where),
                 .y = {conv.y.taps, conv.y.stride, conv.y.dilation},
                 .x = {conv.x.taps, conv.x.stride, conv.x.dilation},
                 .wide_accumulator = size_bytes(from) == 2};
    op.ifm = map_in_sram(
        from, {(size.h - 1) * op.y.stride + op.y.dilated(), (size.w - 1) * op.x.stride + op.x.dilated(), depth}, where);
    op.weights[0] = {op.ofm.region, 0, std::int64_t{size.c} * op.y.taps * op.x.taps * depth};
    op.scales[0] = {op.ofm.region, 0, std::int64_t{weights::scale_record_bytes} * size.c};
    return result.shape[0] * cycles_of(op, where);
  }

  /// Of an image, with a border that two more operations fill.
  static double copy_cycles(tensor_type const& image, context const& where) {
    auto const copy = [&](extent size) {
      feature_map const map = map_in_sram(image.element, size, where);
      return cycles_of({.ifm = map, .ofm = map}, where);
    };
    int const row = std::min(image.shape[2] * image.depth(), largest_extent);
    return image.shape[0] * (copy({1, image.shape[1], row}) + 2 * copy({1, image.shape[1], image.depth()}));
  }

  static double load_cycles(tensor_type const& weights, context const& where) {
    by_memory<memory_timing> const timings = memory_timings({where.config<npu_config>(), where.system});
    return static_cast<double>(weights.count()) * timings[memory_of(0, where.system)].channel_byte_cycles;
  }

private:
  static feature_map map_in_sram(element_type type, extent size, context const& where) {
    return dense_map(static_cast<int>(where.system.sram_area()), 0, size, type);
  }

  static double cycles_of(operation op, context const& where) {
    return choose_blocks<Blocks, Timing>({&op, 1}, {where.config<npu_config>(), where.system}).in_sequence;
  }
};

}  // namespace npuc::ethosu
