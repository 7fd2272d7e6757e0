// Weights and records as the arithmetic wants them, whatever order and format they were stored in.
#pragma once

#include <npuc/base/result.hpp>
#include <npuc/targets/ethosu/isa/operation.hpp>

#include <span>
#include <vector>

namespace npuc::ethosu::sim {

/// The most elements that the simulator holds for one feature map or one set of weights.
inline constexpr std::int64_t most_elements = std::int64_t{1} << 27;

/// By output channel, kernel row, kernel column and input channel. A depthwise kernel has one input channel.
using dense_weights = std::vector<std::int16_t>;

/// One output channel's bias and scale.
struct record {
  std::int64_t bias = 0;
  std::uint32_t multiplier = 1;
  int shift = 0;
};
inline constexpr int record_bytes = 10;

constexpr int weight_depth(operation const& op) { return op.code == opcode::depthwise ? 1 : op.ifm.shape.c; }

/// Collects an operation's weights, one decoded stream after another, as a family's weight order names their places.
class weight_collector {
public:
  static constexpr int no_tap = -1;

  explicit weight_collector(operation const& op)
      : outputs_(op.ofm.shape.c), inputs_(weight_depth(op)), taps_(std::int64_t{op.y.taps} * op.x.taps) {
    if (taps_ > most_elements || taps_ * outputs_ * inputs_ > most_elements)
      refuse("{} x {} x {} weights are too many to simulate", outputs_, taps_, inputs_);
    dense_.resize(static_cast<std::size_t>(outputs_ * taps_ * inputs_));
  }

  void open(std::span<std::int16_t const> stream) {
    stream_ = stream;
    taken_ = 0;
  }

  /// Takes the weights of `count` input channels from `input` on. Those outside the kernel are padding, and must be 0.
  void take(int output, int tap, int input, int count) {
    if (stream_.size() - taken_ < static_cast<std::size_t>(count))
      refuse("a weight stream holds {} weights, but the operation takes more", stream_.size());
    int const end = output < outputs_ && tap != no_tap ? inputs_ : 0;
    for (int i = input; i < input + count; ++i) {
      std::int16_t const weight = stream_[taken_++];
      if (i < end)
        dense_[static_cast<std::size_t>((output * taps_ + tap) * inputs_ + i)] = weight;
      else if (weight != 0)
        refuse("weight {} of a stream is padding, but is {}", taken_ - 1, weight);
    }
  }

  void close() const {
    if (taken_ != stream_.size())
      refuse("a weight stream holds {} weights, but the operation takes {}", stream_.size(), taken_);
  }

  [[nodiscard]] std::size_t taken() const { return taken_; }
  dense_weights finish() && { return std::move(dense_); }

private:
  int outputs_, inputs_;
  std::int64_t taps_;
  dense_weights dense_;
  std::span<std::int16_t const> stream_;
  std::size_t taken_ = 0;
};

/// The hardware takes a kernel in pieces of at most 8 x 8, dilation included. This is one axis of a piece.
struct subkernel_axis {
  int first = 0, taps = 0;
};

inline std::vector<subkernel_axis> subkernels_of(window_axis const& axis) {
  std::vector<subkernel_axis> pieces;
  int const most = 8 / axis.dilation;
  for (int first = 0; first < axis.taps; first += most) pieces.push_back({first, std::min(most, axis.taps - first)});
  return pieces;
}

}  // namespace npuc::ethosu::sim
