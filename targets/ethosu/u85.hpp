// Ethos-U85.
#pragma once

#include <npuc/targets/ethosu/blocks/u85.hpp>
#include <npuc/targets/ethosu/cost/u85.hpp>
#include <npuc/targets/ethosu/emit/u85.hpp>
#include <npuc/targets/ethosu/family.hpp>
#include <npuc/targets/ethosu/isa/u85_decoder.hpp>
#include <npuc/targets/ethosu/weights/u85.hpp>

namespace npuc::ethosu {

// For the command. Only declared, since the compiler must not depend on what checks it.
namespace sim {
struct u85_simulator;
}

struct u85_family : family {
  using encoding = u85_encoding;
  using blocks = u85_blocks;
  using timing = u85_timing;
  using weights = u85_weights;
  using decoder = u85_decoder;
  using simulator = sim::u85_simulator;

  using rules = list<fold_thin_input<layer_estimate<blocks, timing>>, family::rules>;
};

// clang-format off
struct u85_128  : u85_family { static constexpr npu_config config = u85_rows[0]; };
struct u85_256  : u85_family { static constexpr npu_config config = u85_rows[1]; };
struct u85_512  : u85_family { static constexpr npu_config config = u85_rows[2]; };
struct u85_1024 : u85_family { static constexpr npu_config config = u85_rows[3]; };
struct u85_2048 : u85_family { static constexpr npu_config config = u85_rows[4]; };
// clang-format on

using u85_variants = list<u85_128, u85_256, u85_512, u85_1024, u85_2048>;

}  // namespace npuc::ethosu
