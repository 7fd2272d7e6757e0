// From a toolchain to its toolkit. Each target names its `decoder`, `timing` and `simulator`; a variant inherits them.
// The compiler's headers only declare the decoders and simulators; <npuc/verify.hpp> brings the stock ones.
#pragma once

#include <npuc/targets/ethosu/cost/estimate.hpp>
#include <npuc/targets/ethosu/isa/disassemble.hpp>
#include <npuc/verify/toolkit.hpp>

namespace npuc {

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
  if (has_weights(op.code))
    total.macs += 1.0 * op.ofm.shape.volume() * op.y.taps * op.x.taps * (mixes_depth(op.code) ? op.ifm.shape.c : 1);
}

inline void count_work(ethosu::transfer const& dma, stream_figures& total) {
  double const moved_bytes = 1.0 * dma.source.length * dma.rows.count * dma.planes.count;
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

template <class Decoder, class Timing> stream_reader describe_streams() {
  return {&ethosu::disassemble<Decoder>, &detail::add_stream<Decoder, Timing>};
}

template <class Toolchain> toolkit toolkit_of() {
  using front_end = typename Toolchain::front_end;
  toolkit tools{.compile = &compile<Toolchain>, .read = &front_end::read, .import = &front_end::import};
  std::vector<target_description> const targets = targets_of<Toolchain>();
  for_each_type<flatten<typename Toolchain::targets>>([&]<class Target> {
    tools.accelerators.push_back({targets[tools.accelerators.size()],
                                  describe_streams<typename Target::decoder, typename Target::timing>(),
                                  &ethosu::sim::load_stream_on<typename Target::simulator>});
  });
  for_each_type<flatten<typename front_end::operators>>([&]<class Op> {
    if constexpr (requires { Op::custom; })
      tools.names_in_files.emplace(Op::name, Op::custom);
    else
      tools.names_in_files.emplace(Op::name, Op::builtin);
  });
  return tools;
}

}  // namespace npuc
