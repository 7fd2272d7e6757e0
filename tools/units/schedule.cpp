#include <npuc/targets/ethosu/schedule/chain.hpp>
#include <npuc/targets/ethosu/schedule/layout.hpp>
#include <npuc/targets/ethosu/schedule/scheduler.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/schedule.inc>
}  // namespace npuc
