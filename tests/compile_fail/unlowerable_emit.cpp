#include "tests/support/toy.hpp"

struct lower_by_table : toy::lower_rescale {
#ifdef NPUC_MUST_FAIL
  using emits = npuc::list<npuc::nn::table>;
#endif
};

struct target : toy::target {
  using rules = npuc::list<lower_by_table>;
};

int main() { npuc::targets_of<toy::toolchain<target>>(); }
