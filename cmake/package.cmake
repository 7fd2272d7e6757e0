# What `cmake --install` puts where, and the .deb and the tarball that CPack makes of the same files.
include(CMakePackageConfigHelpers)

if(NPUC_EXECUTABLE)
  file(REAL_PATH "${NPUC_EXECUTABLE}" command)
  install(PROGRAMS "${command}" DESTINATION bin RENAME npuc)
else()
  install(TARGETS npuc_command DESTINATION bin)
endif()

# include/npuc holds links to the other two folders, which a package needs as copies.
install(DIRECTORY include/npuc/ passes targets DESTINATION include/npuc
        REGEX "/include/npuc/+(passes|targets)$" EXCLUDE PATTERN BUILD EXCLUDE)
install(DIRECTORY tools/units DESTINATION share/npuc PATTERN BUILD EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/npuc)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/npuc)

# No machine code is linked into the user's program, so a 32-bit firmware project may use a 64-bit package.
write_basic_package_version_file(npuc-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/npuc-config.cmake cmake/library.cmake cmake/model.cmake
              "${PROJECT_BINARY_DIR}/npuc-config-version.cmake" DESTINATION share/cmake/npuc)

# The command holds code of these Debian packages, whose licences ask that their notices go with it.
foreach(package IN LISTS NPUC_LINKED_PACKAGES)
  install(FILES "/usr/share/doc/${package}/copyright" DESTINATION share/doc/npuc/third-party RENAME ${package})
endforeach()

set(CPACK_GENERATOR DEB TGZ)
string(TOLOWER "npuc-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_CONTACT "npuc's maintainers")
set(CPACK_PACKAGE_DESCRIPTION "The npuc command, which takes the place of Arm's Vela, the headers of its\nC++20 framework, and a CMake package.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libboost1.81-dev | libboost-dev, libcli11-dev, libflatbuffers-dev, libfmt-dev, libminizip-dev")
include(CPack)
