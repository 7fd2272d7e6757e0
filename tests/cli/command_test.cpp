// The command as its users see it: arguments in; text, files and an exit status out.
// The cases lie in headers, so that the heavy headers that they share are parsed once.
#include "tests/cli/compile_cases.hpp"
#include "tests/cli/quantize_cases.hpp"
#include "tests/cli/raw_cases.hpp"
#include "tests/cli/report_cases.hpp"
#include "tests/cli/simulate_cases.hpp"
#include "tests/cli/verify_cases.hpp"
