#include <npuc/verify/compare.hpp>

namespace npuc {
#define NPUC_UNIT template
#include "tools/units/verify.inc"
}  // namespace npuc
