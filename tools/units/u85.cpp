#include <npuc/targets/ethosu/blocks/u85.hpp>
#include <npuc/targets/ethosu/cost/u85.hpp>
#include <npuc/targets/ethosu/emit/u85.hpp>
#include <npuc/targets/ethosu/isa/u85_decoder.hpp>
#include <npuc/targets/ethosu/schedule/back_end.hpp>
#include <npuc/targets/ethosu/weights/u85.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/u85.inc>
}  // namespace npuc
