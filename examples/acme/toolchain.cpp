// The one file that instantiates the compiler.
#include "acme.hpp"
#include "cache_lines.hpp"

#include <npuc/prebuilt/cli.hpp>

namespace acme {

using namespace npuc;

/// All gates in one product, but none for all steps at once: that would take SRAM.
struct stack_each_step {
  using rules = list<stack_matmuls>;
};

/// Loops of up to four steps are written out, so that the rules see across the steps.
struct unroll_short_loops {
  using rules = list<unroll<4>>;
};

/// A new state is computed elsewhere, and copied to its variable as the call ends.
struct commit_at_exit {
  static constexpr bool in_place = false;
};

/// An Ethos-U55-128 on a slow board.
struct npu : ethosu::u55_128 {
  static constexpr ethosu::npu_config config = [] {
    ethosu::npu_config row = ethosu::u55_128::config;
    row.name = "acme-npu";
    row.default_system = "Ethos_U55_Deep_Embedded";
    return row;
  }();
  using gate_matmuls = stack_each_step;
  using unrolling = unroll_short_loops;
  using variable_writes = commit_at_exit;
  using passes = insert_after<ethosu::u55_128::passes, ethosu::choose_layouts, pad_to_cache_lines>;
};

struct toolchain {
  using front_end = tfl::basic_front_end<list<linked<operators>, tfl::operators>>;
  using targets = list<npu>;
};

toolkit tools() { return toolkit_of<toolchain>(); }

}  // namespace acme
