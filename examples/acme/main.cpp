#include "acme.hpp"

#include <npuc/prebuilt/command.hpp>

#include <iostream>

int main(int argc, char** argv) { return npuc::run_cli(acme::tools(), argc, argv, std::cout, std::cerr); }
