// The assembler of assembler.hpp, with the back ends and the simulators of the stock families.
#pragma once

#include <npuc/targets/ethosu/assembler.hpp>
#include <npuc/targets/ethosu/blocks/u55.hpp>
#include <npuc/targets/ethosu/blocks/u85.hpp>
#include <npuc/targets/ethosu/cost/u55.hpp>
#include <npuc/targets/ethosu/cost/u85.hpp>
#include <npuc/targets/ethosu/emit/u55.hpp>
#include <npuc/targets/ethosu/emit/u85.hpp>
#include <npuc/targets/ethosu/sim/u55.hpp>
#include <npuc/targets/ethosu/sim/u85.hpp>
#include <npuc/targets/ethosu/systems.hpp>
#include <npuc/targets/ethosu/variant_rules.hpp>
#include <npuc/targets/ethosu/weights/u55.hpp>
#include <npuc/targets/ethosu/weights/u85.hpp>

namespace npuc::ethosu {

template <class Unused> result<assembly> assemble(npu_config const& variant, assembly_program const& program) {
  return attempt([&] {
    memory_system const system = value_or_refuse(resolve_system(variant, {}));
    assembler npu = is_of_family(variant, u85_rows)
                        ? assembler(variant, system,
                                    describe_back_end<u85_blocks, u85_timing, u85_weights, u85_encoding, u85_decoder>(),
                                    &sim::load_stream_on<sim::u85_simulator>)
                        : assembler(variant, system,
                                    describe_back_end<u55_blocks, u55_timing, u55_weights, u55_encoding, u55_decoder>(),
                                    &sim::load_stream_on<sim::u55_simulator>);
    program(npu);
    return std::move(npu).finish();
  });
}

}  // namespace npuc::ethosu
