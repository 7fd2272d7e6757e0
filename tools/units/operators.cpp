#include <npuc/tflite/front_end.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/operators.inc>
}  // namespace npuc
