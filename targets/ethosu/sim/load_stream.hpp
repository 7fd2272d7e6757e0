// The simulator proper, written once for all families. A family is a struct such as `u55_simulator`, with:
//
//   decoder, rows          its decoder, and the variants that it takes
//   check                  refuses a kernel that breaks one of the family's own rules
//   use_of                 an operation's `resource_use`, for the race finder
//   normalise              rewrites a checked operation so that the shared arithmetic gives the family's result
//   overflow_of, wide_accumulator_bits, smooth      the rest of its arithmetic
//   decode_weights, decode_records                  its formats
#pragma once

#include <npuc/targets/ethosu/isa/registers.hpp>
#include <npuc/targets/ethosu/sim/elementwise.hpp>
#include <npuc/targets/ethosu/sim/feature_maps.hpp>
#include <npuc/targets/ethosu/sim/legality.hpp>
#include <npuc/targets/ethosu/sim/ordering.hpp>
#include <npuc/targets/ethosu/sim/windows.hpp>

#include <map>

namespace npuc::ethosu::sim {

/// What becomes of an elementwise result that does not fit 32 bits.
enum class overflow : std::uint8_t { unknown, saturates, wraps };

/// Decodes each set of weights once, however many operations use it and wherever transfers put it.
template <class Simulator> class weight_cache {
public:
  weight_rows<std::int16_t> const& find(operation const& op, npu_config const& config, address_space const& memory) {
    std::array<byte_view, 4> streams;
    std::ranges::transform(op.weights, streams.begin(), [&](byte_range const& range) { return memory.view(range); });
    auto& candidates = entries_[key_of(op)];
    for (entry const& known : candidates)
      if (std::ranges::equal(known.streams, streams, same_bytes)) return known.weights;
    entry made{.weights = {Simulator::decode_weights(op, config, streams), op.ofm.shape.c}};
    std::ranges::transform(streams, made.streams.begin(),
                           [](byte_view stream) { return bytes(stream.begin(), stream.end()); });
    return candidates.emplace_back(std::move(made)).weights;
  }

private:
  struct entry {
    std::array<bytes, 4> streams;
    weight_rows<std::int16_t> weights;
  };
  using key = std::array<std::int64_t, 16>;

  static bool same_bytes(byte_view one, byte_view other) { return std::ranges::equal(one, other); }

  /// All that the order of the weights depends on.
  static key key_of(operation const& op) {
    return {op.weights[0].length,
            op.ofm.shape.c,
            op.ifm.shape.c,
            size_bytes(op.ifm.type),
            op.y.taps,
            op.x.taps,
            op.y.stride,
            op.x.stride,
            op.y.dilation,
            op.x.dilation,
            op.blocks.block.c,
            op.blocks.microblock.c,
            op.blocks.part_kernel,
            op.sparse,
            static_cast<int>(op.code),
            static_cast<int>(op.format)};
  }

  std::map<key, std::vector<entry>> entries_;
};

template <class Simulator> class checked_stream final : public stream_runner {
public:
  checked_stream(std::span<std::uint32_t const> words, npu_config const& config, std::span<region const> regions)
      : config_(config), memory_(regions), commands_(Simulator::decoder::decode(words, config)) {
    race_finder races(memory_, config_);
    operation const* previous = nullptr;
    std::vector<resource_use> uses;
    for_each_command([&](command const& next, std::size_t word) {
      if (auto const* chain = std::get_if<kernel>(&next.action)) {
        std::ranges::for_each(chain->links, check_common_rules);
        Simulator::check(*chain, previous, config_);
        previous = &chain->links.back();
        uses.clear();
        for (operation const& op : chain->links) uses.push_back(Simulator::use_of(op, config_));
        races.issue(*chain, uses, word);
      } else if (auto const* copy = std::get_if<transfer>(&next.action)) {
        check_transfer(*copy, config_);
        races.issue(*copy, word);
      } else if (auto const* until = std::get_if<wait>(&next.action)) {
        races.issue(*until);
      }
    });
    for (command& next : commands_)
      if (auto* chain = std::get_if<kernel>(&next.action)) std::ranges::for_each(chain->links, Simulator::normalise);
  }

  void run(observer const& observe) override {
    for_each_command([&](command const& next, std::size_t word) {
      if (auto const* copy = std::get_if<transfer>(&next.action)) run_transfer(*copy, memory_);
      if (auto const* chain = std::get_if<kernel>(&next.action))
        for (operation const& op : chain->links) {
          execute(op);
          if (observe && op.ofm.where != storage::none) report(op, word, observe);
        }
    });
  }

private:
  template <class F> void for_each_command(F&& f) const {
    for (command const& next : commands_) at_word(next.end_word - 1, [&] { f(next, next.end_word - 1); });
  }

  /// Leaves in `result_` the OFM, or the accumulators of an operation that has none.
  void execute(operation const& op) {
    int const accumulator_bits = op.wide_accumulator ? Simulator::wide_accumulator_bits : 32;
    if (op.code != opcode::no_pool) read_operand(op.ifm, first_);
    if (op.ifm2.where != storage::none) read_operand(op.ifm2, second_);
    if (is_elementwise(op.code)) {
      combine(op);
    } else {
      accumulate(op);
      if (!is_resize(op.code)) check_width(result_, accumulator_bits, "an accumulator");
    }
    if (op.ofm.where == storage::none) return;

    records_.clear();
    if (op.scales[0].length != 0)
      Simulator::decode_records(op, config_, std::array{memory_.view(op.scales[0]), memory_.view(op.scales[1])},
                                records_);
    apply_scales(op, records_, accumulator_bits, result_);
    if (Simulator::overflow_of(op) == overflow::saturates)
      apply_clamp(lowest(element_type::i32), highest(element_type::i32), result_);
    activate(op, memory_.at(address_space::table_region, op.table_offset), Simulator::smooth, result_);
    if (op.ofm.where == storage::memory) {
      write_ofm(op, memory_, result_);
      return;
    }
    with_storage_type(op.ofm.type, [&]<class T>(T /*zero*/) {
      for (std::int64_t& value : result_) value = static_cast<T>(value);
    });
  }

  void read_operand(feature_map const& map, values& into) const {
    if (map.where == storage::memory)
      read_map(map, memory_, into);
    else if (map.where == storage::chained)
      into = result_;
    else
      into.assign(1, map.scalar);
    if (map.zero_point != 0)
      for (std::int64_t& value : into) value -= map.zero_point;
  }

  void combine(operation const& op) {
    if (is_unary(op.code)) {
      apply_unary(op, first_);
      broadcast(first_, op.ifm.shape, op.ofm.shape);
    } else {
      apply_binary(op, first_, second_);
    }
    std::swap(result_, first_);
    if (Simulator::overflow_of(op) == overflow::wraps)
      for (std::int64_t& value : result_) value = static_cast<std::int32_t>(value);
  }

  void accumulate(operation const& op) {
    if (op.start == accumulator_input::reset)
      result_.assign(static_cast<std::size_t>(op.ofm.shape.volume()), neutral_value(op.code));
    if (op.start == accumulator_input::ifm2) {
      result_ = second_;
      check_width(result_, Simulator::wide_accumulator_bits, "an accumulator's input");
    }
    if (weights_are_ifm2(op))
      convolve<std::int64_t>(op, first_, weight_rows<std::int64_t>(second_, op.ofm.shape.c), result_);
    else if (has_weights(op.code))
      apply_weights(op, first_, weights_.find(op, config_, memory_), result_);
    else
      pool(op, first_, result_);
  }

  void report(operation const& op, std::size_t word, observer const& observe) const {
    auto const size = static_cast<std::size_t>(size_bytes(op.ofm.type));
    bytes data(result_.size() * size);
    for (std::size_t i = 0; i < result_.size(); ++i) store(op.ofm.type, &data[i * size], result_[i]);
    observe({.word = word, .code = op.code, .shape = op.ofm.shape, .type = op.ofm.type, .data = data});
  }

  npu_config config_;
  address_space memory_;
  std::vector<command> commands_;
  weight_cache<Simulator> weights_;
  values first_, second_, result_;
  std::vector<record> records_;
};

template <class Simulator>
std::unique_ptr<stream_runner> load_stream_on(payload const& program, std::span<region const> regions,
                                              npu_config const& config) {
  // The driver wants the same major version of the architecture, and no later minor one.
  if (program.id_word >> 28 != config.id_word >> 28 || program.id_word >> 20 > config.id_word >> 20)
    refuse("the payload is for the architecture {:#010x}, but {} has {:#010x}", program.id_word, config.name,
           config.id_word);
  return std::make_unique<checked_stream<Simulator>>(program.words, config, regions);
}

template <class Simulator>
std::unique_ptr<stream_runner> load_stream(payload const& program, std::span<region const> regions) {
  auto const config = std::ranges::find(Simulator::rows, program.config_word, &npu_config::config_word);
  return config == std::end(Simulator::rows) ? nullptr : load_stream_on<Simulator>(program, regions, *config);
}

}  // namespace npuc::ethosu::sim
