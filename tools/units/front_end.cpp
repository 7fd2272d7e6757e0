#include <npuc/tflite/front_end.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/front_end.inc>
}  // namespace npuc
