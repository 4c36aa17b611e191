# The runner of the conformance suite, and what it runs where.
add_executable(conformance main.c internals.c)
target_include_directories(conformance PRIVATE "${PROJECT_SOURCE_DIR}/src" ../drivers/opencl/include)
target_link_libraries(conformance PRIVATE conformance_suite ${CMAKE_DL_LIBS})

set(run conformance --placement <PLACEMENT>)
memseam_test(conformance ON cpu pocl COMMAND ${run})
memseam_test(conformance ON gpus COMMAND ${run} --hardware)
memseam_test(conformance ON rusticl cards vulkan.lavapipe metal.apple COMMAND ${run} --quick)
# This driver makes no sub-buffers of imports, so any offset needs scratch memory.
memseam_test(conformance ON opencl.mali-import-r5 COMMAND ${run} --quick -aligned_spans_need_no_scratch)
# Oclgrind counts a kernel's groups in one variable for the process, so two devices that run at once
# skip some.
set(built_in layouts/ images/ sort/)
list(TRANSFORM built_in PREPEND - OUTPUT_VARIABLE no_built_in)
memseam_test(conformance SLOW oclgrind COMMAND ${run} --quick -model/eight_threads ${no_built_in})

# The other models differ from those in their memory, and have the same compiler. So the topics that
# mostly compile and run the built-in kernels are left to `make test-all`.
set(others opencl_models vulkan_models metal_models cuda_models
  EXCEPT cards vulkan.lavapipe metal.apple opencl.mali-import-r5)
memseam_test(conformance ON ${others} COMMAND ${run} --quick ${no_built_in})
memseam_test(conformance.built_in SLOW ${others} COMMAND ${run} --quick ${built_in})

# Correct programs hear nothing from check mode.
memseam_test(conformance.checked ON each_api COMMAND conformance --quick ${no_built_in}
  ENVIRONMENT MEMSEAM_CHECK=1 REJECT "memseam: ")

memseam_test(conformance.heavy SLOW cpu COMMAND conformance --heavy
  large/ leak_in_a_loop growing_sizes rounding private_mapping -four_gibibytes)

# PoCL is the one software driver that takes such a buffer. The case runs alone, so that a skip fails.
memseam_test(conformance.4gib SLOW cpu pocl COMMAND conformance --heavy four_gibibytes)
cmake_host_system_information(RESULT mebibytes QUERY TOTAL_PHYSICAL_MEMORY)
string(COMPARE EQUAL "${CMAKE_SIZEOF_VOID_P}" 4 too_small)
if(mebibytes LESS 15000)
  set(too_small ON)
endif()
memseam_devices(devices cpu pocl)
list(TRANSFORM devices PREPEND conformance.4gib.)
set_tests_properties(${devices} PROPERTIES RESOURCE_LOCK memory DISABLED ${too_small})

# The quick runs leave some operations out of the random programs. These have them all.
memseam_test(model SLOW cards vulkan.worst EXCEPT vulkan.discrete COMMAND soak --seed 1 --operations 8000)
