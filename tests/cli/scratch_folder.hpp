// A folder that lasts as long as one test.
#pragma once

#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace npuc::cli {

namespace fs = std::filesystem;

struct scratch_folder {
  fs::path path;

  scratch_folder() {
    std::string name = fs::temp_directory_path() / "npuc-XXXXXX";
    REQUIRE(::mkdtemp(name.data()) != nullptr);
    path = name;
  }
  ~scratch_folder() {
    std::error_code ignored;
    remove_all(path, ignored);
  }
};

}  // namespace npuc::cli
