#include <npuc/tflite/front_end.hpp>

namespace npuc {
#define NPUC_UNIT template
#include "tools/units/operators.inc"
}  // namespace npuc
