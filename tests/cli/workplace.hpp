// Calling the command as a user does, with a folder to work in.
#pragma once

#include "tests/cli/scratch_folder.hpp"
#include "tests/support/fixture.hpp"

#include <npuc/prebuilt/cli.hpp>

#include <boost/property_tree/json_parser.hpp>

#include <sstream>

namespace npuc::cli::as_user {

using arguments = std::vector<std::string>;

inline std::string model_path(std::string const& name) { return "tests/models/" + name + ".tflite"; }
inline std::string vela_path(std::string const& name) { return model_path("vela/" + name); }
inline std::string original_of(std::string const& vela_name) { return vela_name.substr(0, vela_name.find('.')); }

inline std::string read_text(fs::path const& path) {
  bytes const data = test::read(path);
  return {data.begin(), data.end()};
}

inline void check_has(std::string const& text, std::string_view part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, "expected '", part, "' in: ", text);
}

struct outcome {
  int status = 0;
  std::string out, err;
};

template <class Toolchain = toolchain> outcome call(arguments const& words) {
  std::vector<char const*> argv{"npuc"};
  for (std::string const& word : words) argv.push_back(word.c_str());
  std::ostringstream out, err;
  int const status = run_cli<Toolchain>(static_cast<int>(argv.size()), argv.data(), out, err);
  return {status, out.str(), err.str()};
}

template <class Toolchain = toolchain> std::string succeed(arguments const& words) {
  outcome const done = call<Toolchain>(words);
  REQUIRE_MESSAGE(done.status == 0, done.err);
  CHECK(done.err.empty());
  return done.out;
}

inline void check_refused(arguments const& words, std::string_view part) {
  outcome const done = call(words);
  CHECK(done.status == 1);
  CHECK(done.out.empty());
  CHECK(std::ranges::count(done.err, '\n') == 1);
  check_has(done.err, part);
}

inline boost::property_tree::ptree facts_from(arguments words) {
  words.emplace_back("--json");
  std::istringstream text(succeed(words));
  boost::property_tree::ptree figures;
  read_json(text, figures);
  return figures;
}

inline boost::property_tree::ptree inspect(arguments words) {
  words.insert(words.begin(), "inspect");
  return facts_from(words);
}

struct workplace : scratch_folder {
  [[nodiscard]] std::string put(std::string const& name, byte_view data) const {
    value_or_refuse(write_bytes(path / name, data));
    return path / name;
  }
  [[nodiscard]] std::string output(std::string const& name) const { return path / "out" / (name + "_vela.tflite"); }
  [[nodiscard]] arguments compiling(std::string const& model, arguments flags = {}) const {
    flags.insert(flags.end(), {model, "--output-dir", path / "out"});
    return flags;
  }
  /// Returns the summary.
  std::string compile(std::string const& name, arguments const& flags = {}) const {
    return succeed(compiling(model_path(name), flags));
  }
};

}  // namespace npuc::cli::as_user
