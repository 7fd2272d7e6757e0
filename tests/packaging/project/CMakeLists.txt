cmake_minimum_required(VERSION 3.21)
project(firmware CXX)

if(URL)
  include(FetchContent)
  FetchContent_Declare(npuc GIT_REPOSITORY "${URL}" GIT_TAG main)
  FetchContent_MakeAvailable(npuc)
else()
  find_package(npuc REQUIRED ${COMPONENTS})
endif()

npuc_add_model(lstm
  MODEL lstm.tflite
  ACCELERATOR_CONFIG ethos-u55-128
  CONFIGS Arm/vela.ini board.ini
  MEMORY_MODE Board
  FLAGS --verify)

add_executable(firmware main.cc)
target_link_libraries(firmware PRIVATE lstm)

if(TARGET npuc::prebuilt)
  add_executable(own_command EXCLUDE_FROM_ALL own_command.cc)
  target_link_libraries(own_command PRIVATE npuc::prebuilt)
endif()
