#include <npuc/passes/memory/bufferize.hpp>
#include <npuc/passes/memory/reuse_inputs.hpp>
#include <npuc/passes/memory/widen_fills.hpp>
#include <npuc/passes/optimize/reroll.hpp>
#include <npuc/passes/place/fold.hpp>
#include <npuc/passes/place/keep_variables.hpp>
#include <npuc/passes/place/place.hpp>
#include <npuc/passes/place/simplify.hpp>
#include <npuc/passes/policies.hpp>
#include <npuc/passes/rewrites.hpp>

namespace npuc {
#define NPUC_UNIT template
#include <npuc/prebuilt/passes.inc>
}  // namespace npuc
