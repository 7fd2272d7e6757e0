#include <npuc/tosa/front_end.hpp>

namespace npuc {
extern template struct tfl::container<>;
#define NPUC_UNIT template
#include <npuc/prebuilt/tosa.inc>
}  // namespace npuc
