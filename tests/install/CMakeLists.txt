# Uses memseam as another project does: installed and then moved, or fetched from a repository.
if(NOT MEMSEAM_INSTALL OR MEMSEAM_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

foreach(way library find_package pkg_config selftest archive debian fetch_content)
  add_test(NAME install.${way} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check.sh" ${way}
    "${PROJECT_BINARY_DIR}" "${CMAKE_INSTALL_LIBDIR}" ${PROJECT_VERSION})
  # Installing writes a manifest into the build folder.
  set_tests_properties(install.${way} PROPERTIES
    LABELS install TIMEOUT 300 SKIP_RETURN_CODE 77 RESOURCE_LOCK install_manifest
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};CMAKE=${CMAKE_COMMAND};CPACK=${CMAKE_CPACK_COMMAND};DESTDIR=")
endforeach()
set_property(TEST install.debian install.fetch_content APPEND PROPERTY LABELS slow)
