// npuc as it comes: .tflite or TOSA in, and any Ethos-U out.
//
//   npuc::result<npuc::compiled_model> compiled = npuc::compile<npuc::toolchain>(file, {.target = "ethos-u55-128"});
#pragma once

#include <npuc/framework/compile.hpp>
#include <npuc/targets/ethosu/u55.hpp>
#include <npuc/targets/ethosu/u85.hpp>
#include <npuc/tflite/front_end.hpp>
#include <npuc/tosa/front_end.hpp>

namespace npuc {

struct toolchain {
  using front_end = tfl::front_end;
  using other_front_ends = list<tosa::front_end>;
  using targets = list<ethosu::u55_variants, ethosu::u85_variants>;
  using default_target = ethosu::u55_256;  // as for Vela
};

}  // namespace npuc
