// What a command stream says, apart from how a family spells it in registers.
// The emitter encodes these, the decoder gives them back, and the cost model and the simulator read them.
#pragma once

#include <npuc/base/element_type.hpp>
#include <npuc/targets/ethosu/variants.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace npuc::ethosu {

/// A run of bytes in one of the driver's eight regions.
struct byte_range {
  int region = 0;
  std::int64_t offset = 0, length = 0;

  friend bool operator==(byte_range const&, byte_range const&) = default;
};

/// Where an operand's values are. `chained` hands blocks to the next operation without touching memory.
enum class storage : std::uint8_t { none, memory, scalar, chained };

struct feature_map {
  storage where = storage::none;
  element_type type = element_type::i8;
  bool bricks = false;  // NHCWB16, else NHWC
  extent shape;         // what is stored: before upscaling and padding, and 1 on a broadcast axis
  int region = 0;       // or the number of the chaining buffer
  /// Up to four tiles. Tile 0 covers the whole map unless the sizes below cut it.
  std::array<std::int64_t, 4> base{};
  int width0 = 1 << 16, height0 = 1 << 16, height1 = 1 << 16;
  std::int64_t stride_y = 0, stride_x = 0, stride_c = 0;  // bytes; `stride_c` is from brick to brick
  std::int32_t zero_point = 0;
  std::int32_t scalar = 0;

  friend bool operator==(feature_map const&, feature_map const&) = default;
};

/// One axis of a sliding window.
struct window_axis {
  int taps = 1, stride = 1, dilation = 1;
  int pad_before = 0, pad_after = 0;  // `pad_after` is exactly the overhang of the last window

  [[nodiscard]] constexpr int dilated() const { return (taps - 1) * dilation + 1; }
  /// How many positions of the upscaled input, padding apart, this many outputs cover.
  [[nodiscard]] constexpr int reach(int outputs) const {
    return (outputs - 1) * stride + dilated() - pad_before - pad_after;
  }
  friend bool operator==(window_axis const&, window_axis const&) = default;
};

// clang-format off
enum class opcode : std::uint8_t {
  conv, depthwise,
  max_pool, min_pool, reduce_sum, arg_max_x, arg_max_y, no_pool,
  sum_pool,      // sums the window, and leaves any division to the output scale; with a 1x1 window, the copy
  average_pool,  // divides by the number of elements that are not padding
  resize_bilinear, resize_nearest,
  // The elementwise operations, from here on.
  mul, add, sub, min, max, leaky_relu, abs, clz, shr, shl, lsr, div,
  equal, not_equal, greater_equal, greater, bit_and, bit_or, bit_xor, bit_and_not, bit_not,
};

using npuc::name_of;  // the overloads here would hide it
using npuc::names_of;

constexpr auto names_of(opcode /*tag*/) {
  return std::to_array<std::string_view>({
      "conv", "depthwise", "max_pool", "min_pool", "reduce_sum", "arg_max_x", "arg_max_y", "no_pool", "sum_pool",
      "average_pool", "resize_bilinear", "resize_nearest", "mul", "add", "sub", "min", "max", "leaky_relu", "abs",
      "clz", "shr", "shl", "lsr", "div", "equal", "not_equal", "greater_equal", "greater", "bit_and", "bit_or",
      "bit_xor", "bit_and_not", "bit_not"});
}
// clang-format on
constexpr std::string_view name_of(opcode code) { return names_of(code)[static_cast<std::size_t>(code)]; }

template <class T, class... Options> constexpr bool is_one_of(T value, Options... options) {
  return ((value == options) || ...);
}

constexpr bool has_weights(opcode code) { return code == opcode::conv || code == opcode::depthwise; }
constexpr bool is_elementwise(opcode code) { return code >= opcode::mul; }
constexpr bool is_unary(opcode code) {
  return code == opcode::leaky_relu || code == opcode::abs || code == opcode::clz || code == opcode::bit_not;
}
constexpr bool is_resize(opcode code) { return code == opcode::resize_bilinear || code == opcode::resize_nearest; }
/// Whether each output channel depends on every input channel.
constexpr bool mixes_depth(opcode code) { return code == opcode::conv || code == opcode::reduce_sum; }

enum class round_mode : std::uint8_t { twice, natural, to_zero, twice_up, symmetric, to_lower };

/// `(value * multiplier) >> shift`, rounded.
struct scaling {
  std::uint32_t multiplier = 1;
  int shift = 0;
  round_mode round = round_mode::twice;
  int lift = 0;  // double rounding acts as if the value had first been shifted left this far, and `shift` raised by it

  friend bool operator==(scaling const&, scaling const&) = default;
};

enum class upscaling : std::uint8_t { none, nearest, zeros };
enum class activation : std::uint8_t { none, table, tanh, sigmoid };
constexpr auto names_of(activation /*tag*/) {
  return std::to_array<std::string_view>({"none", "table", "tanh", "sigmoid"});
}
enum class weight_format : std::uint8_t { standard, fast };
/// `usual` clamps everything but a result of 32 bits or more that goes through no table.
enum class clamping : std::uint8_t { usual, always, never };
/// What the accumulators start from: nothing, what the previous operation left in them, or IFM2's elements.
enum class accumulator_input : std::uint8_t { reset, keep, ifm2 };
/// Which computed axes become the stored height, width and depth.
enum class axis_order : std::uint8_t { hwc, whc, hcw, wch, chw, cwh };
enum class reversal : std::uint8_t { none, h, w, c };

/// Output `i` of a resize samples the input at `(i * step + offset) / scale`.
struct resize_axis {
  int scale = 1, step = 1, offset = 0;

  friend bool operator==(resize_axis const&, resize_axis const&) = default;
};

/// The first banks of a U55's SHRAM that come after the input buffers, hold IFM2's, and hold the accumulators.
struct shram_layout {
  int input_end = 0, ifm2_start = 0, accumulator_start = 0;

  friend bool operator==(shram_layout const&, shram_layout const&) = default;
};

/// How an operation is cut up for the MAC array. It changes the speed and the order of the weights, never a value.
struct block_config {
  extent block, microblock;
  bool part_kernel = false;  // the kernel's taps, not the input's depth, are the inner loop

  friend bool operator==(block_config const&, block_config const&) = default;
};

/// One kernel operation.
struct operation {
  opcode code = opcode::sum_pool;
  feature_map ifm, ifm2, ofm;
  bool swapped = false;  // IFM2 is the first operand
  window_axis y, x;
  upscaling upscale = upscaling::none;
  bool wide_accumulator = false;
  block_config blocks;

  std::array<byte_range, 4> weights{};  // by core; length 0 if unused
  std::array<byte_range, 2> scales{};   // a record for each channel; if there are none, `ofm_scale` applies
  weight_format format = weight_format::standard;
  bool sparse = false;

  scaling ifm_scale, ifm2_scale;  // elementwise operands, after their zero points
  scaling ofm_scale;              // its rounding also applies to the records

  activation function = activation::none;
  int table_offset = 0;                       // in the table memory; the emitter chooses it
  byte_range table_source;                    // what the emitter must load there; a decoded operation has none
  std::int32_t clamp_min = 0, clamp_max = 0;  // with the zero point; a 32-bit result without a table is not clamped

  int block_dependency = 0;
  shram_layout shram;  // as decoded; an emitter works it out from the block

  // Only U85 has the rest. There a `conv` with an IFM2 that is not its accumulator input takes that as its weights.
  accumulator_input start = accumulator_input::reset;
  axis_order transpose = axis_order::hwc;  // `ofm.shape` is the result before it; tiles and strides are after it
  reversal reverse = reversal::none;
  clamping clamp = clamping::usual;
  std::optional<element_type> table_input;  // if it is not the usual one: see `table_input_of`
  resize_axis resize_y, resize_x;

  friend bool operator==(operation const&, operation const&) = default;
};

constexpr bool is_padded(operation const& op) {
  return op.y.pad_before + op.y.pad_after + op.x.pad_before + op.x.pad_after != 0;
}

/// Whether IFM2 holds a convolution's weights, a pixel for each output channel.
constexpr bool weights_are_ifm2(operation const& op) {
  return op.code == opcode::conv && op.ifm2.where != storage::none && op.start != accumulator_input::ifm2;
}

constexpr bool is_clamped(operation const& op) {
  if (op.clamp != clamping::usual) return op.clamp == clamping::always;
  return size_bytes(op.ofm.type) < 4 || op.function != activation::none;
}

/// The type that indexes an operation's table.
constexpr element_type table_input_of(operation const& op) {
  return op.table_input.value_or(op.ofm.type == element_type::i32 ? element_type::i8 : op.ofm.type);
}

/// One outer dimension of a strided transfer.
struct transfer_axis {
  int count = 1;
  std::int64_t source_stride = 0, target_stride = 0;

  friend bool operator==(transfer_axis const&, transfer_axis const&) = default;
};

/// The int32 row numbers at one end of a gather or scatter.
struct transfer_index {
  bool of_target = false;
  int region = 0;
  std::int64_t offset = 0, plane_gap_bytes = 0, most = 0;

  friend bool operator==(transfer_index const&, transfer_index const&) = default;
};

/// A DMA transfer.
struct transfer {
  byte_range source;
  std::optional<int> target_region;  // none: the table memory
  std::int64_t target_offset = 0;
  transfer_axis rows, planes;  // `source` is the first row
  std::optional<transfer_index> index;

  friend bool operator==(transfer const&, transfer const&) = default;
};

}  // namespace npuc::ethosu
