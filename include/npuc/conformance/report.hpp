// What the conformance suite takes and gives. `check_conformance` is defined in suite.hpp.
#pragma once

#include <npuc/base/bytes.hpp>

#include <set>
#include <string>
#include <vector>

namespace npuc {

struct toolkit;

/// A graph in the IR's text form if its name ends in .ir, or else a model file.
struct conformance_case {
  std::string name;
  bytes data;
};

struct conformance_options {
  std::string target;  // empty: every one
  std::vector<conformance_case> cases;
  int graphs = 100;  // seeded ones, for each target
  std::uint64_t seed = 0;
};

struct conformance_failure {
  std::string message;  // one line, with the target and the case
  std::string graph;    // as text, if it was a seeded one
};

struct conformance_report {
  int passed = 0;
  int skipped = 0;  // seeded graphs with an operator that the target does not run
  std::vector<conformance_failure> failures;
  std::set<std::string> unreached;  // core operators that a target runs, and that no case has given it
};

template <class Unused = void>
conformance_report check_conformance(toolkit const& tools, conformance_options const& settings);

}  // namespace npuc
