// The front end for Android's Neural Networks API.
//
//   auto const converted = nnapi::convert<my_hal>(model);
//   auto const answers = nnapi::supported_operations<toolchain>(converted.value(), {.target = "ethos-u65-256"});
//   auto const compiled = nnapi::prepare<toolchain>(converted.value(), {.target = "ethos-u65-256"});
#pragma once

#include <npuc/nnapi/convert.hpp>
#include <npuc/nnapi/driver.hpp>
#include <npuc/nnapi/model.hpp>
