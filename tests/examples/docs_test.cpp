// The docs take their code from the examples: each block of code follows a line `<!-- from FILE -->`, and is a run of
// that file's lines, whatever their indent.
#include <doctest/doctest.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

namespace {

std::vector<std::string> unindented_lines(std::string const& path) {
  std::ifstream in(path);
  REQUIRE_MESSAGE(in.is_open(), path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line.erase(0, line.find_first_not_of(' ')));
  return lines;
}

TEST_CASE("the docs quote the examples as they are") {
  constexpr std::string_view opening = "<!-- from ", closing = " -->";
  for (std::string const page : {"docs/embedding.md", "docs/extending.md"}) {
    std::vector<std::string> const lines = unindented_lines(page);
    CHECK(std::ranges::count(lines, "```cpp") > 0);
    auto const opens_a_block = [](std::string const& line) { return line.starts_with("```") && line.size() > 3; };
    for (auto fence = lines.begin(); (fence = std::find_if(fence, lines.end(), opens_a_block)) != lines.end();
         ++fence) {
      INFO(page, ":", fence - lines.begin() + 1);
      std::string const& mark = fence[-1];
      REQUIRE((mark.starts_with(opening) && mark.ends_with(closing)));
      std::vector<std::string> const source =
          unindented_lines(mark.substr(opening.size(), mark.size() - opening.size() - closing.size()));
      std::ranges::subrange const block(fence + 1, std::find(fence, lines.end(), "```"));
      CHECK_FALSE(std::ranges::search(source, block).empty());
    }
  }
}

TEST_CASE("the examples are as short as the docs say") {
  CHECK(unindented_lines("examples/acme/channel_shuffle.cpp").size() < 60);
  std::size_t lines = 0;
  for (std::string const name : {"tiny.hpp", "target.cpp", "simulator.cpp", "main.cpp"})
    lines += unindented_lines("examples/tiny/" + name).size();
  CHECK(lines < 500);
}

}  // namespace
