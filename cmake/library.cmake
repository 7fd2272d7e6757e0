# The library's targets, for a source tree and for an installed one alike.
#
#   npuc::headers    the header-only library
#   npuc::prebuilt   what <npuc/prebuilt/...> declares: the library and the command line, instantiated once
#
# The second is compiled in the user's build, and only if something links it. So it always agrees with the user's
# compiler, flags and Boost, which a binary archive could not.

# Adds a dependency to the caller's `libraries` and `folders`, or else to its `absent`: the project's own `target` if
# it has one, or else the folder of `header`, and the library whose name follows. find_package would define targets, and so
# stop the project from fetching its own copy later.
function(_npuc_use name target header)
  if(TARGET ${target})
    set(libraries ${libraries} ${target} PARENT_SCOPE)
    return()
  endif()
  string(TOUPPER "NPUC_${name}" prefix)
  find_path(${prefix}_INCLUDE_DIR ${header} DOC "The folder that holds ${header}")
  set(archives "")
  if(ARGN)
    find_library(${prefix}_LIBRARY ${ARGN})
    set(archives "${${prefix}_LIBRARY}")
  endif()
  if("${${prefix}_INCLUDE_DIR};${archives}" MATCHES "-NOTFOUND")
    set(absent ${absent} ${name} PARENT_SCOPE)
  endif()
  set(folders ${folders} "${${prefix}_INCLUDE_DIR}" PARENT_SCOPE)
  set(libraries ${libraries} ${archives} PARENT_SCOPE)
endfunction()

# Defines as many of the targets as it can. `missing` becomes empty, or a sentence about those that it cannot.
function(_npuc_define_libraries include_dir units_dir missing)
  set(${missing} "" PARENT_SCOPE)
  if(CMAKE_SYSTEM_NAME MATCHES "^Generic" OR NOT "cxx_std_20" IN_LIST CMAKE_CXX_COMPILE_FEATURES)
    set(${missing} "npuc's library needs a C++20 compiler and an operating system." PARENT_SCOPE)
    return()
  endif()
  set(libraries "")
  set(folders "")
  set(absent "")

  _npuc_use(Boost Boost::headers boost/hana.hpp)
  _npuc_use(fmt fmt::fmt-header-only fmt/format.h)
  _npuc_use(FlatBuffers flatbuffers::flatbuffers flatbuffers/flatbuffers.h)
  if(NOT absent AND NOT TARGET npuc::headers)
    add_library(npuc_headers INTERFACE)
    add_library(npuc::headers ALIAS npuc_headers)
    target_compile_features(npuc_headers INTERFACE cxx_std_20)
    target_include_directories(npuc_headers SYSTEM INTERFACE "${include_dir}" ${folders})
    find_package(Threads REQUIRED)
    target_link_libraries(npuc_headers INTERFACE ${libraries} ${CMAKE_THREAD_LIBS_INIT})
  endif()

  _npuc_use(CLI11 CLI11::CLI11 CLI/App.hpp)
  _npuc_use(minizip MINIZIP::minizip minizip/zip.h minizip)
  _npuc_use(zlib ZLIB::ZLIB zlib.h z)
  if(absent)
    list(JOIN absent ", " absent)
    set(${missing} "npuc's library needs ${absent}: install what is missing, or set CMAKE_PREFIX_PATH." PARENT_SCOPE)
  elseif(NOT TARGET npuc::prebuilt)
    file(GLOB_RECURSE units CONFIGURE_DEPENDS "${units_dir}/*.cpp")
    add_library(npuc_prebuilt STATIC EXCLUDE_FROM_ALL ${units})
    add_library(npuc::prebuilt ALIAS npuc_prebuilt)
    target_include_directories(npuc_prebuilt SYSTEM PUBLIC ${folders})
    target_link_libraries(npuc_prebuilt PUBLIC npuc::headers ${libraries})
    target_compile_options(npuc_prebuilt PRIVATE -w) # the project's warnings are for its own code
  endif()
endfunction()
