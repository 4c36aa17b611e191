# Drivers that are newer than the distribution's. A test installs each in the build folder.
set(NEWER_DRIVERS "" CACHE INTERNAL "")
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR CMAKE_CROSSCOMPILING)
  return()
endif()
set(NEWER_DRIVERS "${CMAKE_CURRENT_BINARY_DIR}" CACHE INTERNAL "")

foreach(driver lavapipe26 pocl7 intel-cpu swiftshader)
  add_test(NAME install_driver.${driver}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install.sh" ${driver} "${NEWER_DRIVERS}")
  set_tests_properties(install_driver.${driver} PROPERTIES FIXTURES_SETUP ${driver} LABELS slow TIMEOUT 900)
endforeach()
