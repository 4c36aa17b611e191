# The OpenCL back end's own tests. `opencl_test` also runs by hand on the GPU in MEMSEAM_DEVICE.
get_property(apis GLOBAL PROPERTY MEMSEAM_BACKENDS)
if(NOT opencl IN_LIST apis)
  return()
endif()
find_package(cmocka REQUIRED)

add_executable(opencl_vendors_test vendors.c)
target_include_directories(opencl_vendors_test PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(opencl_vendors_test PRIVATE memseam::memseam_static memseam_opencl_headers ${CMOCKA_LIBRARIES})
add_test(NAME opencl.vendor_rules COMMAND opencl_vendors_test)
set_tests_properties(opencl.vendor_rules PROPERTIES LABELS unit)

add_executable(opencl_trap_test trap.c)
target_link_libraries(opencl_trap_test PRIVATE memseam::memseam_static)
foreach(way wait poll)
  add_test(NAME opencl.gpu.trap.${way} COMMAND opencl_trap_test ${way})
  set_tests_properties(opencl.gpu.trap.${way} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 TIMEOUT 60)
endforeach()

if(NOT OPENCL_MODEL_PROFILES)
  return()
endif()
set(models "${PROJECT_BINARY_DIR}/tests/drivers/opencl")
add_executable(opencl_test interop.c kernels.c placement.c pocl.c rig.c)
target_include_directories(opencl_test PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(opencl_test PRIVATE _GNU_SOURCE)
target_link_libraries(opencl_test PRIVATE memseam::memseam_static memseam_opencl_headers
  opencl_model_control ${CMOCKA_LIBRARIES} "${models}/loader/libOpenCL.so.1")
add_dependencies(opencl_test opencl_model)

# Every model judges placement. One that shares and one that mirrors judge the rest as well.
memseam_test(backend ON pocl opencl.nvidia SLOW rusticl oclgrind opencl.intel COMMAND opencl_test)
memseam_test(backend.placement ON opencl_models opencl_vendors EXCEPT opencl.nvidia COMMAND opencl_test placement)
