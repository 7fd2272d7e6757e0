#include <npuc/prebuilt/toolchain.hpp>

namespace npuc {

template std::vector<target_description> targets_of<toolchain>();
template result<compiled_model> compile<toolchain>(byte_view, options const&);
template result<compiled_model> tfl::compile_graph_for<>(target_description const&, model const&, options const&);

#define NPUC_UNIT template
#include <npuc/prebuilt/toolchain.inc>

}  // namespace npuc
