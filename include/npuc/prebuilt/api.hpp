// The compiler as a library that is already built. This header is light, since it leaves the toolchain's type
// incomplete: `compile<toolchain>` and `tfl::compile_graph<toolchain>` need no more.
// To extend the toolchain, include <npuc/prebuilt/toolchain.hpp>.
#pragma once

#include <npuc/framework/compile.hpp>
#include <npuc/tflite/compile_graph.hpp>

namespace npuc {

struct toolchain;

extern template std::vector<target_description> targets_of<toolchain>();
extern template result<compiled_model> compile<toolchain>(byte_view, options const&);
extern template result<compiled_model> tfl::compile_graph_for<>(target_description const&, model const&,
                                                                options const&);

}  // namespace npuc
