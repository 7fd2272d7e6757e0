#include "tests/support/toy.hpp"

struct target : toy::family {
#ifndef NPUC_MUST_FAIL
  static constexpr toy::row config{"mine"};
#endif
};

int main() { npuc::targets_of<toy::toolchain<target>>(); }
