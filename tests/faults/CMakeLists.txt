# Failing allocations and drivers, meagre processes, and scale. See README.md.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(cmocka REQUIRED)
include("${PROJECT_SOURCE_DIR}/cmake/TestDevices.cmake")

add_library(fault_rig OBJECT inject_host.c inject_driver.c steps.c work.c images.c scenarios.c)
target_include_directories(fault_rig PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(fault_rig PUBLIC _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_link_libraries(fault_rig PUBLIC memseam::memseam_static ${CMOCKA_LIBRARIES} Threads::Threads)
memseam_add_kernels(fault_rig PREFIX fault_ FILES ../../conformance/kernels/add.kernel)
foreach(symbol malloc calloc realloc aligned_alloc posix_memalign strdup free mmap64 munmap pthread_create)
  target_link_options(fault_rig PUBLIC LINKER:--wrap=${symbol})
endforeach()

foreach(program sweep process)
  add_executable(fault_${program} ${program}.c)
  target_link_libraries(fault_${program} PRIVATE fault_rig)
endforeach()
memseam_add_test_on_each_api(faults.process fault_process)
memseam_add_test_on_each_api(faults.sweep fault_sweep * buffers/*)
memseam_add_test_on_each_api(faults.passes fault_sweep sweep_* passes/*)

# Each device that is lost makes a driver compile the built-in kernels again.
get_property(tests DIRECTORY PROPERTY TESTS)
list(FILTER tests INCLUDE REGEX "^faults.passes.(pocl|lavapipe|metal)")
set_property(TEST ${tests} APPEND PROPERTY LABELS slow)
set_property(TEST ${tests} PROPERTY TIMEOUT 300)

add_executable(fault_limits limits.c)
target_link_libraries(fault_limits PRIVATE memseam::memseam_static ${CMOCKA_LIBRARIES} Threads::Threads)
memseam_add_kernels(fault_limits PREFIX limit_ FILES ../../conformance/kernels/add.kernel)
memseam_add_test_on_each_api(faults.limits fault_limits)

add_executable(fault_scale scale.c)
target_link_libraries(fault_scale PRIVATE memseam::memseam_static ${CMOCKA_LIBRARIES})
add_test(NAME faults.scale COMMAND fault_scale)
set_tests_properties(faults.scale PROPERTIES ENVIRONMENT MEMSEAM_DEVICE=cpu TIMEOUT 120)

get_property(tests DIRECTORY PROPERTY TESTS)
set_property(TEST ${tests} APPEND PROPERTY LABELS faults)
