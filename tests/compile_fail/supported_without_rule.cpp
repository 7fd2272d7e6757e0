#include "tests/support/toy.hpp"

struct target : toy::target {
#ifdef NPUC_MUST_FAIL
  using support = npuc::list<npuc::supports<npuc::nn::softmax, toy::is_small>>;
#endif
};

int main() { npuc::targets_of<toy::toolchain<target>>(); }
