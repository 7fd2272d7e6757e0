// Mistakes in a toolchain, one for each namespace. -DNPUC_MUST_FAIL names the one to instantiate.
#include "tests/support/toy.hpp"

#include <npuc/tflite/reader.hpp>
#include <npuc/verify/toolkit.hpp>

using npuc::list;

namespace sound {
struct target : toy::target {};
}  // namespace sound

namespace wrong_pass_order {
struct target : toy::target {
  using passes = list<toy::pack, toy::sort>;
};
}  // namespace wrong_pass_order

namespace broken_property {
struct shuffle : toy::pack {
  static constexpr std::string_view name = "shuffle";
  using breaks = list<toy::sorted>;
};
struct target : toy::target {
  using passes = list<toy::sort, shuffle, toy::pack>;
};
}  // namespace broken_property

namespace missing_anchor {
struct target : toy::target {
  using passes = npuc::insert_after<list<toy::sort>, toy::pack, toy::sort>;
};
}  // namespace missing_anchor

namespace malformed_pass {
struct nameless : npuc::pass_defaults {
  static void run(npuc::compilation& /*job*/) {}
};
struct target : toy::target {
  using passes = list<nameless>;
};
}  // namespace malformed_pass

namespace malformed_property {
struct unchecked {};
struct promise : toy::sort {
  using provides = list<unchecked>;
};
struct target : toy::target {
  using passes = list<promise>;
};
}  // namespace malformed_property

namespace duplicate_pass_name {
struct twin : toy::sort {};
struct target : toy::target {
  using passes = list<twin, toy::sort>;
};
}  // namespace duplicate_pass_name

namespace supported_without_rule {
struct target : toy::target {
  using support = list<npuc::supports<npuc::nn::softmax, toy::is_small>>;
};
}  // namespace supported_without_rule

namespace unlowerable_emit {
struct lower_by_table : toy::lower_rescale {
  using emits = list<npuc::nn::table>;
};
struct target : toy::target {
  using rules = list<lower_by_table>;
};
}  // namespace unlowerable_emit

namespace malformed_rule {
struct rootless {
  static constexpr std::string_view name = "rootless";
};
struct target : toy::target {
  using fusions = list<rootless>;
};
}  // namespace malformed_rule

namespace malformed_constraint {
struct silent {
  static npuc::finding holds(npuc::node_ref /*op*/) { return {}; }
};
struct target : toy::target {
  using support = list<npuc::supports<npuc::nn::rescale, silent>>;
};
}  // namespace malformed_constraint

namespace duplicate_operator_name {
struct twin : toy::step {};
struct target : toy::target {
  using native_ops = list<twin, toy::step>;
};
}  // namespace duplicate_operator_name

namespace unreflected_members {
struct wide_step : toy::step {
  int width = 0;
};
struct target : toy::target {
  using native_ops = list<wide_step>;
};
}  // namespace unreflected_members

namespace missing_trait {
struct target : toy::family {};
}  // namespace missing_trait

namespace malformed_policy {
struct target : toy::target {
  struct unrolling {};
};
}  // namespace malformed_policy

namespace duplicate_target_name {
struct twin : toy::target {};
using target = list<twin, toy::target>;
}  // namespace duplicate_target_name

namespace no_target {
using target = list<>;
}

// Other ways into the library.
// NOLINTBEGIN(misc-use-internal-linkage): this file is never linked

namespace sound {
template <class Toolchain> void enter() { npuc::targets_of<Toolchain>(); }
}  // namespace sound

namespace no_device {
template <class Toolchain> void enter() { npuc::toolkit_of<Toolchain>(); }
}  // namespace no_device

namespace no_front_end {
template <class Toolchain> struct headless {
  using targets = typename Toolchain::targets;
};
template <class Toolchain> void enter() { static_cast<void>(npuc::compile<headless<Toolchain>>({}, {})); }
}  // namespace no_front_end

namespace unreadable_in_front_end {
template <class Toolchain> struct reading : Toolchain {
  struct front_end {
    using operators = list<toy::identity>;
    template <class Ops> using verdict_on = npuc::tfl::verdict_on_reading<Ops>;
  };
};
template <class Toolchain> void enter() { npuc::toolkit_of<reading<Toolchain>>(); }
}  // namespace unreadable_in_front_end

// Operators that are compiled apart.

struct readable : toy::identity {
  static constexpr std::string_view custom = "Readable";
};

namespace sound {
struct op : readable {};
}  // namespace sound

namespace no_legalize {
struct op : toy::step {};
}  // namespace no_legalize

namespace no_lowering {
struct op : readable {
  using emits = list<toy::step>;
};
}  // namespace no_lowering

namespace no_code {
struct op : toy::identity {};
}  // namespace no_code

namespace mistyped_builtin {
struct op : toy::identity {
  static constexpr std::string_view builtin = "CONV2D";
};
}  // namespace mistyped_builtin

namespace no_read {
struct op : readable {
  int groups = 0;
  NPUC_ATTRIBUTES(groups)
};
}  // namespace no_read

#ifndef NPUC_MUST_FAIL
#define NPUC_MUST_FAIL sound
#endif

// A case replaces one of these.
using sound::enter;  // NOLINT(misc-unused-using-decls): the other cases use it
using sound::op;
using sound::target;

namespace NPUC_MUST_FAIL {
inline void instantiate() {
  enter<toy::toolchain<target>>();
  npuc::tfl::pack_of<op>();
}
}  // namespace NPUC_MUST_FAIL
// NOLINTEND(misc-use-internal-linkage)
