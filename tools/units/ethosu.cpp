#include <npuc/targets/ethosu/lower/rules.hpp>
#include <npuc/targets/ethosu/support/limits.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/ethosu.inc>
}  // namespace npuc
