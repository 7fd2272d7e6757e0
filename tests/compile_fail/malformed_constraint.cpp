#include "tests/support/toy.hpp"

struct silent {
#ifndef NPUC_MUST_FAIL
  static std::string text() { return "it must be anything"; }
#endif
  static npuc::finding holds(npuc::node_ref /*op*/) { return {}; }
};

struct target : toy::target {
  using support = npuc::list<npuc::supports<npuc::nn::rescale, silent>>;
};

int main() { npuc::targets_of<toy::toolchain<target>>(); }
