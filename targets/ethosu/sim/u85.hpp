// Ethos-U85 in the simulator: its own rules, its chains, and the quirks of its arithmetic.
#pragma once

#include <npuc/targets/ethosu/isa/u85_decoder.hpp>
#include <npuc/targets/ethosu/sim/load_stream.hpp>
#include <npuc/targets/ethosu/sim/u85_blocks.hpp>

namespace npuc::ethosu::sim {
namespace detail {

inline void check_u85_maps(operation const& op) {
  using enum element_type;
  for (feature_map const* map : {&op.ifm, &op.ifm2, &op.ofm}) {
    if (map->where == storage::none) continue;
    exclude(std::min({map->stride_y, map->stride_x, map->stride_c}) < 0, op, "a negative stride");
    int const zero = map->zero_point;
    element_type const narrow = is_signed(map->type) ? i8 : u8;
    bool const takes_narrow = map == &op.ofm || map->type == narrow;
    require(zero == 0 || (map->type == u16 && zero == 32768) ||
                (takes_narrow && zero >= lowest(narrow) && zero <= highest(narrow)),
            "the zero point {} on {} is not established", zero, name_of(map->type));
  }
  bool const takes_32_bits =
      is_elementwise(op.code) || is_one_of(op.code, opcode::max_pool, opcode::min_pool, opcode::reduce_sum);
  require(size_bytes(op.ifm.type) <= (takes_32_bits ? 4 : 2), "{} cannot take an IFM of {}", name_of(op.code),
          name_of(op.ifm.type));
}

inline void check_u85_output(operation const& op) {
  bool const transposes = op.transpose != axis_order::hwc, reverses = op.reverse != reversal::none;
  require(transposes + reverses + (op.ofm.where == storage::chained) <= 1,
          "a transpose, a reversal and a chained OFM exclude one another");
  exclude(transposes && (is_resize(op.code) || op.ofm.type == element_type::i64), op, "a transpose of this kind");
  exclude(op.reverse == reversal::c && op.ofm.bricks, op, "channels reversed into NHCWB16");
  exclude(op.ofm_scale.lift != 0, op, "a shifted double rounding on its output");
  bool const smooth = op.function == activation::tanh || op.function == activation::sigmoid;
  exclude(smooth && is_clamped(op) &&
              (op.clamp_min > (op.function == activation::tanh ? -32767 : 0) || op.clamp_max < 32767),
          op, "a clamp after tanh or sigmoid");
}

inline void check_u85_elementwise(operation const& op) {
  using enum opcode;
  int const size = size_bytes(op.ifm.type);
  require(op.ifm2.where == storage::none || size_bytes(op.ifm2.type) == size, "the operands {} and {} differ in size",
          name_of(op.ifm.type), name_of(op.ifm2.type));
  require(op.ifm.where != storage::scalar || op.ifm2.where != storage::scalar, "both operands are the scalar");
  require(op.reverse == reversal::none && is_one_of(op.transpose, axis_order::hwc, axis_order::hcw, axis_order::chw),
          "an elementwise result can only be transposed to HCW or CHW, and not reversed");
  exclude(op.scales[0].length != 0 || op.start != accumulator_input::reset || op.ofm.where == storage::none, op,
          "records or accumulators");
  bool const takes_scales = size < 4 && op.ifm.type != element_type::u16 && !is_one_of(op.code, mul, div);
  exclude(!takes_scales && !(is_identity(op.ifm_scale) && is_identity(op.ifm2_scale)), op,
          "an input scale on these operands");
  exclude(std::max(op.ifm_scale.lift, op.ifm2_scale.lift) > 30, op, "a double rounding shifted by 31");
  exclude(is_one_of(op.code, shr, shl, lsr, div) && !is_identity(op.ofm_scale), op, "an output scale");
  exclude(is_one_of(op.code, clz, div) && size != 4, op, "fewer than 32 bits");
}

inline void check_u85_weights(operation const& op) {
  bool const plain = op.format == weight_format::standard && !op.sparse;
  require(plain || (op.code == opcode::conv && !weights_are_ifm2(op)),
          "only a convolution with a weight stream can be fast or sparse");
  if (op.format == weight_format::fast)
    require(std::ranges::count(op.weights, byte_range{}) == 3,
            "the fast format has one stream, but more have a length");
  if (!weights_are_ifm2(op)) return;
  require(op.y.taps == 1 && op.x.taps == 1 && !op.blocks.part_kernel &&
              size_bytes(op.ifm2.type) == size_bytes(op.ifm.type),
          "weights in IFM2 need a 1x1 depth-first kernel, and the IFM's element size");
  exclude(op.ofm.shape.h > 1 || op.scales[0].length != 0, op, "weights in IFM2, and records or more than one row");
}

inline void check_u85_scaled_index(operation const& op) {
  scaling const scale = op.ofm_scale;
  exclude(op.scales[0].length != 0 || scale.multiplier != 1 || scale.shift < 16, op,
          "a scale other than a shift by 16 or more");
  if (is_resize(op.code)) {
    for (resize_axis const& axis : {op.resize_y, op.resize_x})
      require(axis.offset >= -axis.scale && axis.offset < axis.scale,
              "the resize offset {} is not within one input of {} steps", axis.offset, axis.scale);
    return;
  }
  bool const along_x = op.code == opcode::arg_max_x;
  exclude(scale.shift != 16 || scale.round != round_mode::to_lower, op,
          "a scale other than a shift by 16 that rounds down");
  exclude(is_padded(op) || op.upscale != upscaling::none || (along_x ? op.y : op.x).taps != 1 ||
              (along_x ? op.ofm.shape.w : op.ofm.shape.h) != 1,
          op, "a window other than one whole axis");
}

/// A series of operations may pass their accumulators on, if the whole OFM is one block.
inline void check_u85_accumulators(operation const& op, operation const* previous) {
  using enum opcode;
  bool const carries = op.start == accumulator_input::keep || op.ofm.where == storage::none;
  require(!carries || block_grid(op).volume() == 1, "accumulators are passed on, but the OFM is more than one block");
  exclude((carries || op.start == accumulator_input::ifm2) &&
              (is_resize(op.code) || is_one_of(op.code, average_pool, arg_max_x, arg_max_y)),
          op, "accumulators that are passed on");
  exclude(op.code == no_pool && op.start == accumulator_input::reset, op, "nothing in the accumulators");
  exclude(op.code == reduce_sum && op.wide_accumulator, op, "48-bit accumulators");
  exclude(op.wide_accumulator && op.scales[0].length == 0 && op.ofm.where != storage::none &&
              op.ofm_scale.multiplier > 32767,
          op, "48-bit accumulators and a scale of more than 15 bits");
  require(op.ifm2.where == storage::none || op.ifm2.where == storage::memory, "{} needs its IFM2 in memory",
          name_of(op.code));
  if (op.start == accumulator_input::ifm2)
    require(op.ifm2.where == storage::memory &&
                op.ifm2.type == (op.wide_accumulator ? element_type::i64 : element_type::i32),
            "the accumulators cannot start from this IFM2 of {}", name_of(op.ifm2.type));
  if (op.start == accumulator_input::keep)
    require(previous != nullptr && previous->ofm.where == storage::none && previous->ofm.shape == op.ofm.shape &&
                previous->blocks.microblock == op.blocks.microblock &&
                previous->wide_accumulator == op.wide_accumulator,
            "the accumulators are kept, but the operation before left none of this shape and format");
}

inline void check_u85_chain(kernel const& chain) {
  auto const& links = chain.links;
  require(links.size() <= 4, "a chain has {} links, but at most 4", links.size());
  int maps_in_memory = 0;
  for (std::size_t k = 0; k < links.size(); ++k) {
    operation const& op = links[k];
    int chained = 0;
    for (feature_map const* input : {&op.ifm, &op.ifm2}) {
      maps_in_memory += input->where == storage::memory ? 1 : 0;
      if (input->where != storage::chained) continue;
      ++chained;
      require(k > 0 && std::cmp_equal(input->region, k - 1) && input->bricks && input->type == links[k - 1].ofm.type &&
                  input->shape == op.ofm.shape,
              "link {} reads chaining buffer {} other than as the link before it wrote it", k, input->region);
    }
    if (links.size() == 1) return;
    require(k == 0 ? !is_resize(op.code) && op.code != opcode::no_pool
                   : is_elementwise(op.code) && chained == 1 && stores_in_order(op),
            "this {} cannot be link {} of a chain", name_of(op.code), k);
    require(k + 1 == links.size() ||
                (std::cmp_equal(op.ofm.region, k) && op.ofm.bricks && size_bytes(op.ofm.type) <= 4),
            "link {} must write chaining buffer {}, in NHCWB16 of at most 32 bits", k, k);
  }
  require(maps_in_memory <= 3, "a chain reads {} feature maps from memory, but at most 3", maps_in_memory);
}

}  // namespace detail

struct u85_simulator {
  using decoder = u85_decoder;
  static constexpr auto const& rows = decoder::rows;
  static constexpr int wide_accumulator_bits = 48;

  static void check(kernel const& chain, operation const* previous, npu_config const& config) {
    detail::check_u85_chain(chain);
    for (operation const& op : chain.links) {
      detail::check_u85_maps(op);
      detail::check_u85_output(op);
      if (is_elementwise(op.code))
        detail::check_u85_elementwise(op);
      else
        detail::check_u85_accumulators(op, previous);
      if (has_weights(op.code)) detail::check_u85_weights(op);
      if (is_resize(op.code) || is_one_of(op.code, opcode::arg_max_x, opcode::arg_max_y))
        detail::check_u85_scaled_index(op);
    }
    check_u85_block(chain.links.front(), config);
  }

  static resource_use use_of(operation const& op, npu_config const& config) {
    resource_use use{.job_depth = u85_input_block(op, config), .may_overwrite_spent_input = true};
    for (u85::table_function const& table : u85::table_functions)
      if (table.function == op.function && table.input == table_input_of(op) && table.output == op.ofm.type)
        use.table_bytes = table.size_bytes;
    return use;
  }

  /// MUL on 32 bits ignores the output multiplier.
  static void normalise(operation& op) {
    if (op.code == opcode::mul && op.ifm.type == element_type::i32) op.ofm_scale.multiplier = 1;
  }

  static overflow overflow_of(operation const& op) {
    bool const wraps = op.code == opcode::shl ||
                       (op.code == opcode::mul && op.ifm.type == element_type::i32 && op.ofm_scale.shift == 0);
    return wraps ? overflow::wraps : overflow::unknown;
  }

  static std::int64_t smooth(activation function, std::uint8_t const* table, std::int64_t value) {
    check_width({&value, 1}, 32, "the input of tanh or sigmoid");
    int const bits = function == activation::tanh ? 8 : 9;
    std::int64_t const limit = (256 << bits) - 1, line = interpolate(table, std::clamp(value, -limit, limit), bits);
    std::int64_t const down = line < 0 ? 1 : 0;
    if (function == activation::tanh) return (line + 128 - down) >> 8;
    return std::min<std::int64_t>(((line + 512 - down) >> 10) + 16384, 32767);
  }

  static constexpr auto decode_weights = decode_u85_weights;

  static void decode_records(operation const& op, npu_config const& /*config*/, std::span<byte_view const> streams,
                             std::vector<record>& into) {
    int const needed = record_bytes * round_up(op.ofm.shape.c, std::max(16, op.blocks.microblock.c));
    require(std::ssize(streams[0]) >= needed, "the scale stream has {} bytes, but needs {}", streams[0].size(), needed);
    for (int c = 0; c < op.ofm.shape.c; ++c)
      into.push_back(decode_u85_record(streams[0].data() + c * record_bytes, op.wide_accumulator));
  }
};

}  // namespace npuc::ethosu::sim
