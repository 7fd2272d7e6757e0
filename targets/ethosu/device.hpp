// An Ethos-U as the command sees it: a family's decoder, cycle model and simulator behind one `device`.
// The compiler's headers only declare it and the simulators; <npuc/verify.hpp> brings the stock ones.
#pragma once

#include <npuc/targets/ethosu/cost/trace.hpp>
#include <npuc/targets/ethosu/isa/disassemble.hpp>
#include <npuc/targets/ethosu/sim/runner.hpp>
#include <npuc/verify/device.hpp>

namespace npuc {

namespace ethosu {
template <class Decoder, class Timing, class Simulator> class device_with;
}

namespace detail {

inline void count_work(ethosu::operation const& op, stream_figures& total) {
  auto const bytes_in = [](ethosu::feature_map const& map) {
    return static_cast<double>(map.shape.volume() * size_bytes(map.type));
  };
  for (ethosu::feature_map const* const input : {&op.ifm, &op.ifm2})
    if (input->where == ethosu::storage::memory)
      total.in_region(input->region).feature_map_read_bytes += bytes_in(*input);
  if (op.ofm.where == ethosu::storage::memory)
    total.in_region(op.ofm.region).feature_map_write_bytes += bytes_in(op.ofm);
  total.in_region(op.weights[0].region).weight_read_bytes += ethosu::total_length(op.weights);
  total.in_region(op.scales[0].region).weight_read_bytes += ethosu::total_length(op.scales);
  total.macs += ethosu::macs_of(op);
}

inline void count_work(ethosu::transfer const& dma, stream_figures& total) {
  double const moved_bytes = ethosu::bytes_moved_by(dma);
  bool const moves_weights = dma.source.region == static_cast<int>(memory_area::constants);
  area_traffic& source = total.in_region(dma.source.region);
  (moves_weights ? source.weight_read_bytes : source.feature_map_read_bytes) += moved_bytes;
  if (!dma.target_region) return;
  area_traffic& target = total.in_region(*dma.target_region);
  (moves_weights ? target.weight_write_bytes : target.feature_map_write_bytes) += moved_bytes;
}

template <class Decoder, class Timing>
void add_stream(std::span<std::uint32_t const> words, ethosu::npu_config const& config, memory_system const& system,
                stream_figures& total) {
  std::vector<ethosu::command> const commands = Decoder::decode(words, config);
  ethosu::stream_estimate const estimate = ethosu::estimate_stream<Timing>(commands, {config, system});
  total.cycles += estimate.cycles;
  total.kernel_cycles += estimate.kernel_cycles;
  total.sram_cycles += estimate.busy_cycles[0];
  total.external_cycles += estimate.busy_cycles[1];
  total.kernel_operations += estimate.kernel_operations;
  total.dmas += estimate.dmas;
  total.external_read_bytes += estimate.external_read_bytes;
  for (ethosu::command const& each : commands) {
    if (auto const* const dma = std::get_if<ethosu::transfer>(&each.action)) count_work(*dma, total);
    if (auto const* const chain = std::get_if<ethosu::kernel>(&each.action))
      for (ethosu::operation const& link : chain->links) count_work(link, total);
  }
}

}  // namespace detail

template <class Decoder, class Timing, class Simulator> class ethosu::device_with final : public device {
public:
  explicit device_with(npu_config const& config) : config_(config) {
    address_bits = config.address_bits;
    beat_bytes = config.beat_bytes;
    handover_cycles = ethosu::handover_cycles;
  }

  bool accepts(byte_view payload) const override { return parse_payload(payload).config_word == config_.config_word; }

  std::string disassemble(byte_view payload) const override {
    return ethosu::disassemble<Decoder>(parse_payload(payload).words);
  }

  void estimate(byte_view payload, memory_system const& system, stream_figures& total) const override {
    npuc::detail::add_stream<Decoder, Timing>(parse_payload(payload).words, config_, system, total);
  }

  std::vector<timed_work> trace(byte_view payload, memory_system const& system) const override {
    return trace_stream<Timing>(Decoder::decode(parse_payload(payload).words, config_), {config_, system});
  }

  runner load(byte_view payload, std::vector<region> regions) const override {
    std::shared_ptr const stream = sim::load_as_driver(payload, regions, [&](auto const& program, auto used) {
      return sim::load_stream_on<Simulator>(program, used, config_);
    });
    return [stream](observer const& observe) {
      auto const report = [&](sim::operation_result const& made) { observe(made.type, made.data, made.shape.c); };
      stream->run(observe ? sim::observer(report) : nullptr);
    };
  }

private:
  npu_config config_;
};

}  // namespace npuc
