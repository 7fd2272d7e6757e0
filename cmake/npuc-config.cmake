# find_package(npuc) reads this from PREFIX/share/cmake/npuc. The prefix may be moved as a whole.
#
# It always gives npuc::command and npuc_add_model(). The library's targets come too if what they need is there;
# `COMPONENTS headers prebuilt` insists on them.
if(CMAKE_VERSION VERSION_LESS 3.21)
  set(npuc_FOUND FALSE)
  set(npuc_NOT_FOUND_MESSAGE "npuc needs CMake 3.21 or later; this is ${CMAKE_VERSION}.")
  return()
endif()
cmake_policy(VERSION 3.21...3.25)
include("${CMAKE_CURRENT_LIST_DIR}/library.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/model.cmake")

get_filename_component(_npuc_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NPUC_EXECUTABLE)
  _npuc_import_command("${NPUC_EXECUTABLE}")
else()
  _npuc_import_command("${_npuc_prefix}/bin/npuc")
endif()
_npuc_define_libraries("${_npuc_prefix}/include" "${_npuc_prefix}/share/npuc/units" _npuc_missing)

foreach(_npuc_component IN LISTS npuc_FIND_COMPONENTS)
  if(TARGET npuc::${_npuc_component})
    set(npuc_${_npuc_component}_FOUND TRUE)
  elseif(npuc_FIND_REQUIRED_${_npuc_component})
    set(npuc_FOUND FALSE)
    set(npuc_NOT_FOUND_MESSAGE "${_npuc_missing}")
    if(NOT _npuc_component MATCHES "^(headers|prebuilt)$")
      set(npuc_NOT_FOUND_MESSAGE "npuc has no component '${_npuc_component}'; choose headers or prebuilt.")
    endif()
  endif()
endforeach()
