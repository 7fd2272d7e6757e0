// All that checks a compiled model: `toolkit_of`, `compare_models`, `simulate_model` and `measure`, with the decoders
// and simulators of the stock families.
#pragma once

#include <npuc/targets/ethosu/device.hpp>
#include <npuc/targets/ethosu/sim/u55.hpp>
#include <npuc/targets/ethosu/sim/u85.hpp>
#include <npuc/verify/compare.hpp>
#include <npuc/verify/measure.hpp>
