#include <npuc/targets/ethosu/cost/u55.hpp>
#include <npuc/targets/ethosu/cost/u85.hpp>
#include <npuc/targets/ethosu/device.hpp>
#include <npuc/targets/ethosu/isa/u55_decoder.hpp>
#include <npuc/targets/ethosu/isa/u85_decoder.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/devices.inc>
}  // namespace npuc
