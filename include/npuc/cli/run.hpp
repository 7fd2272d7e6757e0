// The command's entry point. This header is light: `cli::run` is defined in commands.hpp.
#pragma once

#include <npuc/verify/toolkit.hpp>

#include <iosfwd>

namespace npuc {
namespace cli {

template <class Unused = void>
int run(toolkit const& tools, std::span<char const* const> arguments, std::ostream& out, std::ostream& err);

}  // namespace cli

/// Returns the exit status: 0, or else 1 after one line on `err`.
template <class Unused = void>
int run_cli(toolkit const& tools, int argc, char const* const* argv, std::ostream& out, std::ostream& err) {
  return cli::run<Unused>(tools, std::span(argv, argc).subspan(argc > 0 ? 1 : 0), out, err);
}
template <class Toolchain> int run_cli(int argc, char const* const* argv, std::ostream& out, std::ostream& err) {
  return run_cli(toolkit_of<Toolchain>(), argc, argv, out, err);
}

}  // namespace npuc
