// The NNAPI front end.
// The cases lie in headers, so that the heavy headers that they share are parsed once.
#include "tests/nnapi/damage_cases.hpp"
#include "tests/nnapi/driver_cases.hpp"
#include "tests/nnapi/fixture_cases.hpp"
#include "tests/nnapi/operation_cases.hpp"
#include "tests/nnapi/published_cases.hpp"
