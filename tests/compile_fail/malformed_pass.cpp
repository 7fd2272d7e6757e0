#include "tests/support/toy.hpp"

struct nameless : npuc::pass_defaults {
#ifndef NPUC_MUST_FAIL
  static constexpr std::string_view name = "named";
#endif
  static void run(npuc::compilation& /*job*/) {}
};

struct target : toy::target {
  using passes = npuc::list<nameless>;
};

int main() { npuc::targets_of<toy::toolchain<target>>(); }
