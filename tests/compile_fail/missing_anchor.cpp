#include "tests/support/toy.hpp"

struct target : toy::target {
#ifdef NPUC_MUST_FAIL
  using passes = npuc::insert_after<npuc::list<toy::sort>, toy::pack, toy::sort>;
#endif
};

int main() { npuc::targets_of<toy::toolchain<target>>(); }
