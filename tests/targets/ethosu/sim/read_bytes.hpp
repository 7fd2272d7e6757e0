#pragma once

#include <npuc/base/bytes.hpp>
#include <npuc/base/result.hpp>

#include <filesystem>
#include <fstream>
#include <iterator>

namespace npuc::ethosu::testing {

inline bytes read_bytes(std::filesystem::path const& path) {
  std::ifstream in(path, std::ios::binary);
  if (!in) refuse("cannot read {}", path.string());
  return {std::istreambuf_iterator<char>(in), {}};
}

}  // namespace npuc::ethosu::testing
