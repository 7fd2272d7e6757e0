// From a toolchain to its toolkit. Each target names its `decoder`, `timing` and `simulator`; a variant inherits them.
// The compiler's headers only declare the decoders and simulators; <npuc/verify.hpp> brings the stock ones.
#pragma once

#include <npuc/targets/ethosu/cost/estimate.hpp>
#include <npuc/targets/ethosu/isa/disassemble.hpp>
#include <npuc/verify/toolkit.hpp>

namespace npuc {

template <class Decoder, class Timing> stream_reader describe_streams() {
  return {&ethosu::disassemble<Decoder>, [](std::span<std::uint32_t const> words, ethosu::npu_config const& config,
                                            memory_system const& system, stream_figures& total) {
            auto const estimate = ethosu::estimate_stream<Timing>(Decoder::decode(words, config), {config, system});
            total.cycles += estimate.cycles;
            total.kernel_operations += estimate.kernel_operations;
            total.dmas += estimate.dmas;
            total.external_read_bytes += estimate.external_read_bytes;
          }};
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
  for_each_type<flatten<typename front_end::operators>>(
      [&]<class Op> { tools.builtin_names.emplace(Op::name, Op::builtin); });
  return tools;
}

}  // namespace npuc
