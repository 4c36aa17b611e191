# memseam/halide.h with the installed Halide, and with Halide 21 from PyPI.
if(NOT CMAKE_CXX_COMPILER_LOADED OR CMAKE_CROSSCOMPILING OR NOT MEMSEAM_BUILD_EXAMPLES)
  return()
endif()
include("${PROJECT_SOURCE_DIR}/examples/halide/Pipelines.cmake")
find_package(cmocka REQUIRED)
get_property(apis GLOBAL PROPERTY MEMSEAM_BACKENDS)

function(halide_program name libraries)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE memseam::memseam_static ${libraries} ${CMOCKA_LIBRARIES})
endfunction()

# The programs and tests for one version of Halide. `glue` is the C or the C++ file, and `when` is
# ON or SLOW. Further arguments are devices for `make test-all`.
function(halide_suite name pipelines glue when fixture)
  halide_program(${name}_test ${pipelines} halide_test.c ${glue})
  halide_program(${name}_arrays ${pipelines} arrays_test.cpp glue.cpp)
  add_executable(${name}_without_memseam without_memseam.c)
  target_include_directories(${name}_without_memseam PRIVATE
    $<TARGET_PROPERTY:memseam,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(${name}_without_memseam PRIVATE ${pipelines})

  memseam_test(${name} ${when} cpu pocl gpu.cuda gpu.metal SLOW ${ARGN} COMMAND ${name}_test NEEDS ${fixture})
  memseam_test(${name}.arrays ${when} cpu pocl opencl.nvidia gpu.cuda gpu.metal COMMAND ${name}_arrays NEEDS ${fixture})
  memseam_test(${name}.without_memseam ${when} pocl COMMAND ${name}_without_memseam opencl NEEDS ${fixture})
endfunction()

if(TARGET pipelines)
  halide_suite(halide pipelines glue.c ON "" opencl.nvidia opencl.intel opencl.mali-import-r5 opencl.system-svm)
else()
  add_test(NAME halide.installed COMMAND sh -c "echo 'Halide is missing (Debian: libhalide14-0-dev)' && exit 77")
  if(NOT EXISTS /etc/debian_version)
    set_tests_properties(halide.installed PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endif()
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

if(TARGET pipelines)
  add_library(halide_hooks SHARED glue.c)
  target_include_directories(halide_hooks SYSTEM PRIVATE "${MEMSEAM_HALIDE_HEADERS}")
  target_compile_definitions(halide_hooks PRIVATE SEAM_HALIDE_OPENCL)
  target_link_libraries(halide_hooks PUBLIC memseam::memseam)
  add_executable(halide_lost_hooks lost_hooks.c)
  target_link_libraries(halide_lost_hooks PRIVATE pipelines halide_hooks)
  memseam_test(halide.lost_hooks ON pocl COMMAND halide_lost_hooks)
endif()

if(TARGET pipelines AND TARGET metal_model AND metal IN_LIST apis)
  memseam_add_halide_pipelines(metal_pipelines pipelines_generator metal)
  # Halide's runtime links against Metal, so this whole process sees the model's getpagesize.
  halide_program(halide_metal_test "metal_pipelines;metal_model" halide_test.c glue.cpp metal_shim.c)
  halide_program(halide_metal_arrays "metal_pipelines;metal_model" arrays_test.cpp glue.c metal_shim.c)
  halide_program(halide_metal_failure "metal_pipelines;metal_model" metal_failure.c glue.c metal_shim.c)
  target_include_directories(halide_metal_failure PRIVATE ../drivers/metal)
  # Halide 14 leaks a function at each launch, and holds the device once a pipeline has failed.
  memseam_test(halide ON metal.apple metal.intel-discrete COMMAND halide_metal_test
    ENVIRONMENT METAL_MODEL_LEAKS=allow)
  memseam_test(halide.arrays ON metal.apple COMMAND halide_metal_arrays ENVIRONMENT METAL_MODEL_LEAKS=allow)
  memseam_test(halide.failure ON metal.apple metal.intel-discrete COMMAND halide_metal_failure
    ENVIRONMENT METAL_MODEL_LEAKS=allow)
endif()

if(MEMSEAM_SANITIZE)
  return()
endif()

# Halide 21 is a large download, so its programs are built by a test and not by `all`.
set(venv "${CMAKE_CURRENT_BINARY_DIR}/pypi")
set(wheel "${venv}/packages/halide")
add_custom_command(OUTPUT "${wheel}/lib64/libHalide.so" VERBATIM
  COMMAND "${PROJECT_SOURCE_DIR}/cmake/venv.sh" "${venv}" --no-deps --upgrade "--target=${venv}/packages"
    halide==21.0.0)
add_custom_target(halide21_wheel DEPENDS "${wheel}/lib64/libHalide.so")
memseam_add_halide_generator(pipelines21_generator "${wheel}/include" "${wheel}/lib64/libHalide.so")
memseam_add_halide_pipelines(pipelines21 pipelines21_generator)
add_dependencies(pipelines21_generator halide21_wheel)

add_test(NAME halide21.build COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}"
  --target halide21_test halide21_arrays halide21_without_memseam)
set_tests_properties(halide21.build PROPERTIES FIXTURES_SETUP halide21 LABELS slow TIMEOUT 600)
halide_suite(halide21 pipelines21 glue.cpp SLOW halide21 opencl.nvidia)
set_target_properties(pipelines21_generator pipelines21 halide21_test halide21_arrays halide21_without_memseam
  PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
