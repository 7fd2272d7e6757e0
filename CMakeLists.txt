# As the top project, this builds and installs npuc. Inside another, as by FetchContent, it defines what
# find_package(npuc) does. docs/building.md describes both.
cmake_minimum_required(VERSION 3.21...3.25)

file(READ include/npuc/base/version.hpp version_header)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_header}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/npuc/base/version.hpp)
project(npuc VERSION ${version} DESCRIPTION "Compiler of quantised models for Arm Ethos-U NPUs" LANGUAGES NONE)

set(NPUC_EXECUTABLE "" CACHE FILEPATH "An npuc command that is already built, to use in place of building one")
set(NPUC_HOST_OPTIONS "" CACHE STRING "CMake's arguments for the build of the command inside another project")

if(PROJECT_IS_TOP_LEVEL AND NOT NPUC_EXECUTABLE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
  enable_language(CXX)
endif()

include(cmake/library.cmake)
include(cmake/model.cmake)
_npuc_define_libraries("${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/tools/units" missing)

if(NPUC_EXECUTABLE)
  _npuc_import_command("${NPUC_EXECUTABLE}")
elseif(NOT PROJECT_IS_TOP_LEVEL)
  # The enclosing project's compiler and flags may be a microcontroller's, so the command gets a build of its own.
  include(ExternalProject)
  set(host "${PROJECT_BINARY_DIR}/host")
  ExternalProject_Add(npuc_host
    SOURCE_DIR "${PROJECT_SOURCE_DIR}"
    BINARY_DIR "${host}"
    CMAKE_ARGS -DCMAKE_TOOLCHAIN_FILE= ${NPUC_HOST_OPTIONS}
    BUILD_ALWAYS ON
    BUILD_BYPRODUCTS "${host}/npuc"
    INSTALL_COMMAND ""
    USES_TERMINAL_BUILD ON
    EXCLUDE_FROM_ALL ON)
  _npuc_import_command("${host}/npuc")
  add_dependencies(npuc::command npuc_host)
elseif(missing)
  message(FATAL_ERROR "${missing} To use a command that is already built, set NPUC_EXECUTABLE.")
else()
  add_executable(npuc_command tools/npuc.cpp)
  add_executable(npuc::command ALIAS npuc_command)
  target_link_libraries(npuc_command PRIVATE npuc::prebuilt)
  # A generator expression keeps the configuration's name out of the path.
  set_target_properties(npuc_command PROPERTIES OUTPUT_NAME npuc RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}>")
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
elseif(missing)
  message(STATUS "${missing} Models can be compiled without it.")
endif()
