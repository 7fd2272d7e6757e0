// Runs the command that was asked for. Each has a file of its own, and refuses or succeeds as a whole: files are
// written last.
#pragma once

#include <npuc/cli/compile_command.hpp>
#include <npuc/cli/conform_command.hpp>
#include <npuc/cli/inspect_command.hpp>
#include <npuc/cli/ops_command.hpp>
#include <npuc/cli/simulate_command.hpp>
#include <npuc/cli/verify_command.hpp>

#include <ostream>

namespace npuc::cli {

template <class Unused>
int run(toolkit const& tools, std::span<char const* const> arguments, std::ostream& out, std::ostream& err) {
  result<void> const outcome = attempt([&] {
    switch (request const asked = parse<Unused>(arguments, tools.named({}).target.name); asked.action) {
    case action::compile: detail::run_compile(tools, asked, out, err); break;
    case action::verify: detail::run_verify(tools, asked, out); break;
    case action::simulate: detail::run_simulate(tools, asked); break;
    case action::inspect: detail::run_inspect(tools, asked, out); break;
    case action::quantize: detail::run_quantize(tools, asked, out, err); break;
    case action::ops: detail::run_ops(tools, asked, out); break;
    case action::conform: detail::run_conform<Unused>(tools, asked, out); break;
    case action::reply: out << asked.reply; break;
    }
    if (!out.flush()) refuse("cannot write to the standard output");
  });
  if (outcome) return 0;
  std::string line = outcome.error().message;  // a path may hold a line break
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, '?');
  err << "npuc: " << line << '\n';
  return 1;
}

}  // namespace npuc::cli
