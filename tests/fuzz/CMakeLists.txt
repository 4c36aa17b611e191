# A short, seeded run of each fuzz target. They need clang, so run.sh makes a build of its own.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING OR MEMSEAM_SANITIZE)
  return()
endif()

# The ordinary build compiles them too, so that a change to the library cannot leave one behind.
if(TARGET memseam_vulkan_headers AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
  add_library(fuzz_targets OBJECT ${targets})
  target_include_directories(fuzz_targets PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tools")
  target_compile_definitions(fuzz_targets PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
  target_compile_options(fuzz_targets PRIVATE -O0 -Wno-pedantic)
  target_link_libraries(fuzz_targets PRIVATE memseam::memseam_static memseam_vulkan_headers)
  set_target_properties(fuzz_targets PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

add_test(NAME fuzz COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" "${CMAKE_CURRENT_BINARY_DIR}/clang" quick)
set_tests_properties(fuzz PROPERTIES LABELS "fuzz;slow" TIMEOUT 600
  ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
