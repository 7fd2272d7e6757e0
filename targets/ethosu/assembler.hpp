// NPU operations by hand. The caller says what to compute and where; the assembler chooses blocks, encodes weights,
// loads tables, adds waits, and has the simulator check the stream.
//
//   result<assembly> made = assemble("ethos-u55-128", [](assembler& npu) {
//     feature_map const in = npu.new_map({8, 8, 16}), out = npu.new_map({8, 8, 16});
//     npu.run(operation_on(opcode::abs, in, out));
//   });
//
// `assemble` is defined in assemble.hpp.
#pragma once

#include <npuc/base/suggest.hpp>
#include <npuc/targets/ethosu/dense_map.hpp>
#include <npuc/targets/ethosu/schedule/back_end.hpp>
#include <npuc/targets/ethosu/sim/runner.hpp>

#include <ranges>
#include <variant>

namespace npuc::ethosu {

inline constexpr int constants_region = 0, arena_region = 1, region_count = 8;

struct assembly {
  bytes payload;                     // for the driver: a header, then `words`
  std::vector<std::uint32_t> words;  // the command stream
  bytes constants;                   // region 0
  std::array<std::int64_t, region_count> region_bytes{};
  double cycles = 0;  // estimated, in the variant's default system
};

/// An IFM2 that is one number.
inline feature_map scalar_operand(std::int32_t value, element_type type = element_type::i8) {
  return {.where = storage::scalar, .type = type, .shape = {1, 1, 1}, .scalar = value};
}

/// An operation with a window of one, no scaling and no clamp, for the caller to change.
inline operation operation_on(opcode code, feature_map const& ifm, feature_map const& ofm,
                              feature_map const& ifm2 = {}) {
  element_type const clamped = size_bytes(ofm.type) > 2 ? element_type::i16 : ofm.type;
  return {.code = code,
          .ifm = ifm,
          .ifm2 = ifm2,
          .ofm = ofm,
          .wide_accumulator = has_weights(code) && size_bytes(ifm.type) > 1,
          .clamp_min = static_cast<std::int32_t>(lowest(clamped)),
          .clamp_max = static_cast<std::int32_t>(highest(clamped))};
}

/// Its members refuse what the NPU cannot do. Commands act as if they ran one by one, in the order given.
class assembler {
public:
  using loader = std::unique_ptr<sim::stream_runner> (*)(payload const&, std::span<region const>, npu_config const&);

  assembler(npu_config const& config, memory_system system, back_end const& family, loader load)
      : config_(config), system_(std::move(system)), family_(family), load_(load) {}

  /// Room at the end of a region. All that the commands touch must have been reserved.
  byte_range reserve(std::int64_t size_bytes, int in_region = arena_region) {
    if (in_region <= constants_region || in_region >= region_count)
      refuse("the region is {}; expected 1 to {}, or add_constant for 0", in_region, region_count - 1);
    std::int64_t& end = made_.region_bytes[in_region];
    if (size_bytes < 0 || size_bytes > most_region_bytes - end)
      refuse("region {} must stay within 1 GiB, but {} bytes more are asked for", in_region, size_bytes);
    return {in_region, std::exchange(end, round_up(end + size_bytes, alignment)), size_bytes};
  }

  feature_map new_map(extent shape, element_type type = element_type::i8, std::int32_t zero_point = 0) {
    check_shape("the map", shape);
    return dense_map(arena_region, reserve(shape.volume() * size_bytes(type)).offset, shape, type, zero_point);
  }

  /// For a table, or a constant operand.
  byte_range add_constant(byte_view data) {
    byte_range const place{constants_region, std::ssize(made_.constants), std::ssize(data)};
    append(made_.constants, data);
    made_.constants.resize(round_up(made_.constants.size(), alignment));
    return place;
  }

  /// Encodes `weights[output][y][x][input]` and a scale for each output channel into the constants, and points `op` at
  /// them. A depthwise convolution has one input. `Weight` is int8_t, or int16_t within -255..255.
  template <class Weight>
  void give_weights(operation& op, std::vector<Weight> const& weights, std::span<channel_scale const> scales) {
    static_assert(std::is_same_v<Weight, std::int8_t> || std::is_same_v<Weight, std::int16_t>);
    about("the weights", [&] {
      if (!has_weights(op.code)) refuse("{} takes none", name_of(op.code));
      complete(op);
      int const inputs = op.code == opcode::conv ? op.ifm.shape.c : 1;
      std::int64_t const row = std::int64_t{inputs} * op.x.taps;
      weight_view const view{bytes_of(weights).data(),
                             sizeof(Weight) == 1 ? element_type::i8 : element_type::i16,
                             op.ofm.shape.c,
                             op.y.taps,
                             op.x.taps,
                             inputs,
                             row * op.y.taps,
                             row,
                             inputs,
                             1};
      if (std::ssize(weights) != view.count())
        refuse("there must be {}, but there are {}", view.count(), weights.size());
      if (std::ssize(scales) != op.ofm.shape.c)
        refuse("there must be {} scales, but there are {}", op.ofm.shape.c, scales.size());
      if (std::ranges::any_of(weights, [](int weight) { return std::abs(weight) > 255; }))
        refuse("they must be within -255..255");
      op.weights = {byte_range{.length = round_up(view.count(), alignment)}};  // for the choice of blocks
      choose_blocks_for(op);
      encoded_weights const encoded = family_.encode(view, scales, op, config_);
      std::tie(op.weights, op.scales) = std::tie(encoded.weights, encoded.scales);
      move_streams(op, constants_region, add_constant(encoded.data).offset);
    });
  }

  /// Copies what `give_weights` encoded to new room in a region, and points `op` there.
  void prefetch_weights(operation& op, int to_region = arena_region) {
    byte_range const from{op.weights[0].region, op.weights[0].offset,
                          total_length(op.weights) + total_length(op.scales)};
    if (from.length == 0) refuse("the operation has no weights to fetch; call give_weights first");
    byte_range const to = reserve(from.length, to_region);
    copy({from, to_region, to.offset});
    move_streams(op, to_region, to.offset - from.offset);
  }

  /// It works out `pad_after`, and chooses the blocks unless `op` has some.
  void run(operation op) {
    about(name_of_step(steps_.size(), op), [&] {
      complete(op);
      if (has_weights(op.code) && !weights_are_ifm2(op) && op.weights[0].length == 0)
        refuse("it has no weights; call give_weights first");
      choose_blocks_for(op);
    });
    steps_.emplace_back(op);
  }

  void copy(transfer const& dma) {
    about(name_of_step(steps_.size(), dma), [&] {
      for (int const each : {dma.source.region, dma.target_region.value_or(0), dma.index ? dma.index->region : 0})
        check_region(each);
    });
    steps_.emplace_back(dma);
  }

  /// A fault names the first command at which it shows.
  assembly finish() && {
    made_.region_bytes[constants_region] = std::ssize(made_.constants);
    for (std::size_t index = 0; index < memory_.size(); ++index) memory_[index].resize(made_.region_bytes[index]);
    if (!attempt([&] { made_.payload = checked_payload(steps_.size()); })) {
      auto const counts = std::views::iota(std::size_t{0}, steps_.size());
      auto const is_sound = [&](std::size_t last) {
        return attempt([&] { return checked_payload(last + 1); }).has_value();
      };
      std::size_t const faulty = *std::ranges::partition_point(counts, is_sound);
      about(name_of_step(faulty, steps_.at(faulty)), [&] { checked_payload(faulty + 1); });
    }
    made_.words = parse_payload(made_.payload).words;
    made_.cycles = family_.cycles_of(made_.payload, {config_, system_});
    return std::move(made_);
  }

private:
  using step = std::variant<operation, transfer>;
  static constexpr int alignment = 16, most_positions = 1 << 16;
  static constexpr std::int64_t most_region_bytes = 1 << 30;

  static std::string name_of_step(std::size_t index, step const& of) {
    auto const* const op = std::get_if<operation>(&of);
    return fmt::format("command {} ({})", index, op != nullptr ? name_of(op->code) : "DMA");
  }

  /// What the compiler ensures of its own operations is here the caller's to keep.
  static void about(std::string_view subject, auto const& work) {
    try {
      work();
    } catch (refusal const& reason) {
      refuse("{}: {}", subject, reason.what());
    } catch (broken_invariant const& rule) {
      refuse("{}: it must hold that {}", subject, rule.expectation);
    }
  }

  static void check_shape(std::string_view what, extent shape) {
    if (std::min({shape.h, shape.w, shape.c}) < 1 || std::max({shape.h, shape.w, shape.c}) > most_positions)
      refuse("{} is {}x{}x{}; expected 1 to {} on each axis", what, shape.h, shape.w, shape.c, most_positions);
  }

  static void check_region(int number) {
    if (number < 0 || number >= region_count) refuse("the region is {}; expected 0 to {}", number, region_count - 1);
  }

  static void complete(window_axis& along, int inputs, int outputs) {
    if (std::min({along.taps, along.stride, along.dilation}) < 1 || along.pad_before < 0 ||
        std::max({along.taps, along.pad_before}) > most_positions || std::max(along.stride, along.dilation) > 8)
      refuse("a window has {} taps, the stride {}, the dilation {} and the padding {}; the NPU has no such window",
             along.taps, along.stride, along.dilation, along.pad_before);
    along.pad_after = 0;
    along.pad_after = std::max(along.reach(outputs) - inputs, 0);
  }

  static void complete(operation& op) {
    if (op.ofm.where != storage::memory || op.ifm.where != storage::memory)
      refuse("the IFM and the OFM must be in memory");
    if (is_elementwise(op.code) && is_unary(op.code) != (op.ifm2.where == storage::none))
      refuse("it takes {}", is_unary(op.code) ? "no IFM2" : "an IFM2");
    for (auto const& [what, map] : {std::pair{"the IFM", &op.ifm}, {"IFM2", &op.ifm2}, {"the OFM", &op.ofm}}) {
      check_shape(what, map->shape);
      check_region(map->region);
    }
    for (byte_range const& each : {op.weights[0], op.scales[0], op.table_source}) check_region(each.region);
    if (is_streamed(op.code)) return;
    int const upscale = op.upscale == upscaling::none ? 1 : 2;
    complete(op.y, op.ifm.shape.h * upscale, op.ofm.shape.h);
    complete(op.x, op.ifm.shape.w * upscale, op.ofm.shape.w);
  }

  static void move_streams(operation& op, int to_region, std::int64_t by_bytes) {
    for (std::span<byte_range> const streams : {std::span<byte_range>(op.weights), {op.scales}})
      for (byte_range& each : streams)
        if (each.length != 0) each = {to_region, each.offset + by_bytes, each.length};
  }

  void choose_blocks_for(operation& op) const {
    if (op.blocks == block_config{}) family_.choose_blocks({&op, 1}, {config_, system_}, false);
    check_shape("the block", op.blocks.block);
    check_shape("the microblock", op.blocks.microblock);
  }

  /// Of the first commands.
  bytes checked_payload(std::size_t count) {
    std::unique_ptr<command_writer> const out = family_.open_stream(config_);
    for (step const& each : std::span(steps_).first(count)) {
      if (auto const* const op = std::get_if<operation>(&each))
        out->run({op, 1});
      else
        out->copy(std::get<transfer>(each));
    }
    bytes data = out->finish();
    std::vector<region> regions;
    for (bytes& each : memory_) regions.push_back({each, regions.empty()});
    load_(parse_payload(data), regions, config_);
    return data;
  }

  npu_config config_;
  memory_system system_;
  back_end family_;
  loader load_;
  std::vector<step> steps_;
  std::array<bytes, region_count> memory_;  // only its sizes count
  assembly made_;
};

using assembly_program = std::function<void(assembler&)>;

/// For any variant of the stock families.
template <class Unused = void> result<assembly> assemble(npu_config const& variant, assembly_program const& program);

template <class Unused = void> result<assembly> assemble(std::string_view variant, assembly_program const& program) {
  std::vector<std::string> known;
  for (std::span<npu_config const> const rows : {std::span<npu_config const>(u55_rows), {u85_rows}}) {
    for (npu_config const& row : rows) {
      if (row.name == variant) return assemble<Unused>(row, program);
      known.emplace_back(row.name);
    }
  }
  return error{fmt::format("there is no accelerator '{}'; {}", variant, suggestion(variant, known))};
}

}  // namespace npuc::ethosu
