#include <npuc/prebuilt/cli.hpp>

#include <iostream>

int main(int argc, char** argv) { return npuc::run_cli<npuc::toolchain>(argc, argv, std::cout, std::cerr); }
