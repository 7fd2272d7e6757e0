// The constants of one operation as the NPU reads them: its weight streams, then its scale records.
#pragma once

#include <npuc/base/arithmetic.hpp>
#include <npuc/base/bytes.hpp>
#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>
#include <npuc/targets/ethosu/weights/view.hpp>

#include <array>
#include <concepts>
#include <span>

namespace npuc::ethosu {

/// The ranges are in region 0 and count from the start of `data`. They and `data` are whole multiples of 16 bytes, so
/// one DMA can fetch everything. A stream that is not used has an empty range.
struct encoded_weights {
  bytes data;
  std::array<byte_range, 4> weights{};
  std::array<byte_range, 2> scales{};
};

/// What a family supplies. It is asked for every stream that an operation can name, and appends nothing for one that
/// it does not use.
template <class Order>
concept weight_order = requires(bytes& out, weight_view const& view, std::span<channel_scale const> scales,
                                operation const& op, npu_config const& config, int stream, int channels) {
  Order::append_weights(out, view, op, config, stream);
  Order::append_records(out, scales, op, config, stream);
  { Order::padded_count(op, config) } -> std::same_as<std::int64_t>;
  { Order::record_bytes(channels, op, config) } -> std::same_as<std::int64_t>;
};

/// `view` gives the shape, and `op` the opcode, IFM type, blocks, strides, dilation, accumulator, format and sparsity.
/// `scales` has a record for each output channel, or none if the operation has one scale. Refuses a bias that is too
/// wide.
template <weight_order Order>
encoded_weights encode_weights(weight_view const& view, std::span<channel_scale const> scales, operation const& op,
                               npu_config const& config) {
  ensure(view.count() > 0 && (op.code == opcode::conv || (op.code == opcode::depthwise && view.inputs == 1)),
         "weights belong to a convolution, or to a depthwise one with one input");
  ensure(scales.empty() || std::ssize(scales) == view.outputs, "each output channel has a scale");
  encoded_weights encoded;
  bytes& data = encoded.data;
  auto const fill = [&](std::span<byte_range> ranges, auto append_stream) {
    for (int stream = 0; byte_range & range : ranges) {
      std::int64_t const start = std::ssize(data);
      append_stream(stream++);
      data.resize(round_up(data.size(), 16));
      if (std::ssize(data) > start) range = {.offset = start, .length = std::ssize(data) - start};
    }
  };
  data.reserve(view.count() + 16 * scales.size() + 256);  // enough for most
  fill(encoded.weights, [&](int stream) { Order::append_weights(data, view, op, config, stream); });
  fill(encoded.scales, [&](int stream) { Order::append_records(data, scales, op, config, stream); });
  return encoded;
}

}  // namespace npuc::ethosu
