#include <npuc/targets/ethosu/blocks/u55.hpp>
#include <npuc/targets/ethosu/cost/u55.hpp>
#include <npuc/targets/ethosu/emit/u55.hpp>
#include <npuc/targets/ethosu/isa/u55_decoder.hpp>
#include <npuc/targets/ethosu/schedule/back_end.hpp>
#include <npuc/targets/ethosu/weights/u55.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/u55.inc>
}  // namespace npuc
