#include <npuc/verify/compare.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/verify.inc>
}  // namespace npuc
