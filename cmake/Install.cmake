# Installs the libraries, the headers, a CMake package and memseam.pc. The result can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS memseam memseam_static EXPORT memseam
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ TYPE INCLUDE)
# Beside the headers in the source tree, it would clash with the Swift package's own.
install(FILES cmake/module.modulemap DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/memseam")
install(FILES swift/Sources/MemseamPrivacy/PrivacyInfo.xcprivacy DESTINATION "${CMAKE_INSTALL_DATADIR}/memseam")
install(FILES LICENSE TYPE DOC)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/memseam")
install(EXPORT memseam NAMESPACE memseam:: FILE memseam-targets.cmake DESTINATION "${package_folder}")
write_basic_package_version_file(memseam-config-version.cmake COMPATIBILITY SameMajorVersion)
file(RELATIVE_PATH package_to_programs
  "${CMAKE_INSTALL_FULL_LIBDIR}/cmake/memseam" "${CMAKE_INSTALL_FULL_BINDIR}")
configure_file(cmake/memseam-config.cmake.in package/memseam-config.cmake @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/package/memseam-config.cmake" cmake/Slang.cmake
  "${PROJECT_BINARY_DIR}/memseam-config-version.cmake" DESTINATION "${package_folder}")

# The command looks for its package by this path.
install(PROGRAMS tools/memseam-slang TYPE BIN)
cmake_path(SET slang_folder NORMALIZE "${CMAKE_INSTALL_BINDIR}/../share/memseam")
install(DIRECTORY python/memseam_slang DESTINATION "${slang_folder}" PATTERN __pycache__ EXCLUDE)

file(RELATIVE_PATH pc_to_headers
  "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE pc_dl_libraries)
if(NOT WIN32)
  set(pc_threads -pthread)
endif()
configure_file(cmake/memseam.pc.in memseam.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/memseam.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

# CPack's settings belong to the top project.
if(top_level)
  include(cmake/Package.cmake)
endif()
