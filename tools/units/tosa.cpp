#include <npuc/tosa/front_end.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/tosa.inc>
}  // namespace npuc
