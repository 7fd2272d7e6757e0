// The command, for any toolchain. Only this header needs CLI11.
//
//   int main(int argc, char** argv) { return npuc::run_cli<my_toolchain>(argc, argv, std::cout, std::cerr); }
#pragma once

#include <npuc/cli/commands.hpp>
#include <npuc/cli/parse.hpp>
#include <npuc/cli/quantize_file.hpp>
#include <npuc/cli/run.hpp>
#include <npuc/conformance/suite.hpp>
#include <npuc/verify.hpp>
