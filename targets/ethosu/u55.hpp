// Ethos-U55 and Ethos-U65. The U65 is a U55 with wider addresses and an optional second core, so only its rows differ.
#pragma once

#include <npuc/targets/ethosu/blocks/u55.hpp>
#include <npuc/targets/ethosu/cost/u55.hpp>
#include <npuc/targets/ethosu/emit/u55.hpp>
#include <npuc/targets/ethosu/family.hpp>
#include <npuc/targets/ethosu/isa/u55_decoder.hpp>
#include <npuc/targets/ethosu/lower/product_by_stream.hpp>
#include <npuc/targets/ethosu/weights/u55.hpp>

namespace npuc::ethosu {

// For the command. Only declared, since the compiler must not depend on what checks it.
namespace sim {
struct u55_simulator;
}

struct u55_family : family {
  using encoding = u55_encoding;
  using blocks = u55_blocks;
  using timing = u55_timing;
  using weights = u55_weights;
  using decoder = u55_decoder;
  using simulator = sim::u55_simulator;

  using rules = list<fold_thin_input<layer_estimate<blocks, timing>>, products_by_stream<weights>, family::rules>;
};

// clang-format off
struct u55_32  : u55_family { static constexpr npu_config config = u55_rows[0]; };
struct u55_64  : u55_family { static constexpr npu_config config = u55_rows[1]; };
struct u55_128 : u55_family { static constexpr npu_config config = u55_rows[2]; };
struct u55_256 : u55_family { static constexpr npu_config config = u55_rows[3]; };
struct u65_256 : u55_family { static constexpr npu_config config = u55_rows[4]; };
struct u65_512 : u55_family { static constexpr npu_config config = u55_rows[5]; };
// clang-format on

using u55_variants = list<u55_32, u55_64, u55_128, u55_256, u65_256, u65_512>;

}  // namespace npuc::ethosu
