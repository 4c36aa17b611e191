# The suite's two runners, and the devices that CTest runs it on. harness/ builds the suite itself.
function(conformance_runner name source)
  add_executable(${name} ${source} runners/internals.c)
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/src" ../tests/drivers/opencl/include)
  target_link_libraries(${name} PRIVATE conformance_suite memseam::memseam_static ${CMAKE_DL_LIBS})
endfunction()

conformance_runner(conformance_plain runners/plain.c)
if(CMAKE_CROSSCOMPILING)
  add_test(NAME conformance.cpu COMMAND conformance_plain --device cpu --quick)
  return()
endif()
find_package(cmocka REQUIRED)
conformance_runner(conformance runners/cmocka.c)
target_link_libraries(conformance PRIVATE ${CMOCKA_LIBRARIES})

# Adds the test conformance.<name>, if the library has the API of `device`.
#   conformance_test(<name> <device> [ARGS ...] [ENVIRONMENT ...] [LABELS ...] [LAUNCHER ...])
function(conformance_test name device)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "" "ARGS;ENVIRONMENT;LABELS;LAUNCHER")
  get_property(apis GLOBAL PROPERTY MEMSEAM_BACKENDS)
  string(REGEX REPLACE ":.*" "" api "${device}")
  if(NOT api STREQUAL "cpu" AND NOT api IN_LIST apis)
    return()
  endif()
  add_test(NAME conformance.${name} COMMAND ${test_LAUNCHER} $<TARGET_FILE:conformance> ${test_ARGS})
  set_tests_properties(conformance.${name} PROPERTIES
    ENVIRONMENT "MEMSEAM_DEVICE=${device};${test_ENVIRONMENT}"
    LABELS "conformance;${test_LABELS}" SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

conformance_test(cpu cpu ARGS --placement shared)
conformance_test(cpu.heavy cpu LABELS slow
  ARGS --heavy large/ leak_in_a_loop growing_sizes rounding private_mapping)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Each OpenCL test sees one driver, through the system's loader: CUDA's own ignores the choice.
  set(loader "MEMSEAM_OPENCL_LIBRARY=${OPENCL_MODEL_LOADER}")
  find_library(OCLGRIND_DRIVER oclgrind-rt-icd PATH_SUFFIXES oclgrind)
  conformance_test(pocl opencl ARGS --placement shared
    ENVIRONMENT ${loader} OCL_ICD_VENDORS=pocl.icd)
  conformance_test(rusticl opencl ARGS --quick
    ENVIRONMENT ${loader} OCL_ICD_VENDORS=rusticl.icd RUSTICL_ENABLE=llvmpipe)
  # Oclgrind counts a kernel's groups in one variable for the process, so two devices that run at once
  # skip some.
  conformance_test(oclgrind opencl LABELS slow ARGS --quick -model/eight_threads
    ENVIRONMENT ${loader} OCL_ICD_VENDORS=${OCLGRIND_DRIVER}
    LAUNCHER "${CMAKE_CURRENT_SOURCE_DIR}/runners/oclgrind.sh")
endif()

foreach(profile intel mali-import-r5 mali-import-r6 mali-import-r12 system-svm)
  set(args_of_${profile} --placement shared)
endforeach()
foreach(profile intel-discrete mali adreno amd nvidia liar)
  set(args_of_${profile} --placement mirrored)
endforeach()
# This driver makes no sub-buffers of imports, so any offset needs scratch memory.
list(APPEND args_of_mali-import-r5 -aligned_spans_need_no_scratch)
foreach(profile IN LISTS OPENCL_MODEL_PROFILES)
  opencl_model_environment(${profile} environment)
  conformance_test(${profile} opencl ARGS --quick ${args_of_${profile}}
    ENVIRONMENT ${environment} LABELS vendors)
endforeach()

set(vulkan_lavapipe --placement shared)
set(vulkan_no-import --placement mirrored)
foreach(profile IN LISTS VULKAN_MODEL_PROFILES)
  vulkan_model_environment(${profile} environment)
  conformance_test(vulkan.${profile} vulkan ARGS --quick ${vulkan_${profile}}
    ENVIRONMENT ${environment} LABELS vulkan)
endforeach()

if(TARGET metal_model)
  foreach(machine apple intel-discrete intel-integrated)
    conformance_test(metal.${machine} metal ARGS --quick LABELS metal
      ENVIRONMENT METAL_MODEL=${machine} MEMSEAM_METAL_LIBRARY=$<TARGET_FILE:metal_model>)
  endforeach()
endif()

foreach(api cuda opencl vulkan)
  conformance_test(gpu.${api} ${api} ARGS --hardware LABELS gpu)
endforeach()
if(APPLE)
  conformance_test(gpu.metal metal ARGS --hardware LABELS gpu)
endif()
