// A vendor's toolchain: npuc with one more operator, one more pass, its own policies and one more variant.
// Only toolchain.cpp instantiates the compiler, so the other files rebuild in seconds.
#pragma once

namespace npuc {
struct toolkit;
namespace tfl {
struct operator_pack;
}
}  // namespace npuc

namespace acme {

npuc::toolkit tools();

extern npuc::tfl::operator_pack const operators;

}  // namespace acme
