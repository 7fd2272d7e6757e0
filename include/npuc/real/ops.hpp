// The operators on real numbers: what a float model means. No target runs them.
#pragma once

#include <npuc/real/elementwise.hpp>
#include <npuc/real/reduce.hpp>
#include <npuc/real/weighted.hpp>

namespace npuc::real {

using ops = list<binary, unary, matmul, conv, depthwise, pool, reduce, softmax>;

}  // namespace npuc::real
