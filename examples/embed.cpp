// Compiles a model from memory to memory.   usage: embed MODEL.tflite
#include <npuc/prebuilt/api.hpp>

#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
  std::ifstream in(argc == 2 ? argv[1] : "", std::ios::binary);
  npuc::bytes const model(std::istreambuf_iterator<char>(in), {});
  auto const compiled = npuc::compile<npuc::toolchain>(model, {.target = "ethos-u55-128"});
  if (!compiled) {
    std::cerr << compiled.error().message << '\n';
    return 1;
  }
  std::cout << compiled.value().file.size() << " bytes, for an arena of " << compiled.value().program.arena_bytes
            << '\n';
  return 0;
}
