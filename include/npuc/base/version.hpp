// npuc's version. It is written only here: CMake and the packages read this file.
#pragma once

#include <string_view>

namespace npuc {

inline constexpr std::string_view version = "0.1.0";

}  // namespace npuc
