cmake_minimum_required(VERSION 3.21)
project(acme CXX)

find_package(npuc REQUIRED COMPONENTS prebuilt)

add_executable(acme_npuc main.cpp toolchain.cpp channel_shuffle.cpp cache_lines.cpp)
target_link_libraries(acme_npuc PRIVATE npuc::prebuilt)
target_precompile_headers(acme_npuc PRIVATE
  <npuc/passes/memory/allocate.hpp> <npuc/tflite/ops/common.hpp> <npuc/tflite/reader.hpp>)

enable_testing()
add_test(NAME conformance COMMAND acme_npuc conform "${PROJECT_SOURCE_DIR}/channel_shuffle.ir")
