#include "tests/support/toy.hpp"

struct twin : toy::step {
#ifndef NPUC_MUST_FAIL
  static constexpr std::string_view name = "toy.twin";
#endif
};

struct target : toy::target {
  using native_ops = npuc::list<twin, toy::step>;
};

int main() { npuc::targets_of<toy::toolchain<target>>(); }
