# Failing allocations and drivers, meagre processes, and scale. See README.md.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(cmocka REQUIRED)

add_library(fault_rig OBJECT inject_host.c inject_driver.c steps.c work.c images.c scenarios.c)
target_include_directories(fault_rig PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(fault_rig PUBLIC _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_link_libraries(fault_rig PUBLIC memseam::memseam_static ${CMOCKA_LIBRARIES} Threads::Threads)
memseam_embed_kernels(fault_rig PREFIX fault_ FILES ../../conformance/kernels/add.kernel)
foreach(symbol malloc calloc realloc aligned_alloc posix_memalign strdup free mmap64 munmap pthread_create)
  target_link_options(fault_rig PUBLIC LINKER:--wrap=${symbol})
endforeach()

foreach(program sweep process)
  add_executable(fault_${program} ${program}.c)
  target_link_libraries(fault_${program} PRIVATE fault_rig)
endforeach()
memseam_test(faults.process ON cpu lavapipe metal.apple metal.mac SLOW each_api COMMAND fault_process)
memseam_test(faults.sweep ON each_api COMMAND fault_sweep * buffers/*)
# Each device that is lost makes a driver compile the built-in kernels again.
memseam_test(faults.passes ON cpu SLOW each_api COMMAND fault_sweep sweep_* passes/*)

add_executable(fault_limits limits.c)
target_link_libraries(fault_limits PRIVATE memseam::memseam_static ${CMOCKA_LIBRARIES} Threads::Threads)
memseam_embed_kernels(fault_limits PREFIX limit_ FILES ../../conformance/kernels/add.kernel)
memseam_test(faults.limits ON each_api COMMAND fault_limits)

add_executable(fault_scale scale.c)
target_link_libraries(fault_scale PRIVATE memseam::memseam_static ${CMOCKA_LIBRARIES})
memseam_test(faults.scale ON cpu COMMAND fault_scale)
