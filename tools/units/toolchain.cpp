#include <npuc/prebuilt/toolchain.hpp>

namespace npuc {

template std::vector<target_description> targets_of<toolchain>();
template result<compiled_model> compile<toolchain>(byte_view, options const&);

}  // namespace npuc
