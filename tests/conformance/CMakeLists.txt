# The runner of the conformance suite, and what it runs where.
add_executable(conformance main.c internals.c)
target_include_directories(conformance PRIVATE "${PROJECT_SOURCE_DIR}/src" ../drivers/opencl/include)
target_link_libraries(conformance PRIVATE conformance_suite ${CMAKE_DL_LIBS})

# These topics spend their time compiling kernels, and the models of an API have one compiler.
set(forms builds/ exact_grids/ bindings/ sampling/ tuning/)
set(compiling guest/ images/ layouts/ sort/ ${forms})
list(TRANSFORM compiling PREPEND - OUTPUT_VARIABLE not_compiling)
set(run conformance --placement <PLACEMENT>)

memseam_test(conformance ON cpu COMMAND ${run} --quick)
memseam_test(conformance.large SLOW cpu pocl COMMAND ${run})
memseam_test(conformance ON gpus COMMAND ${run} --hardware)

# Runs a share of the tests on each device, and another share on the next. `make test-all` runs all.
function(conformance_share name share)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ON;EXCEPT;WITH")
  memseam_devices(devices ${arg_ON})
  memseam_devices(excepted ${arg_EXCEPT})
  memseam_devices(similar similar)
  list(REMOVE_ITEM devices "" ${excepted})
  set(seed 0)
  foreach(device IN LISTS devices)
    if(device IN_LIST arg_ON OR NOT device IN_LIST similar)
      math(EXPR seed "${seed} + 1")
      memseam_test(${name}.share ON ${device} COMMAND ${run} --quick --share ${share} --seed ${seed} ${arg_WITH})
    endif()
    memseam_test(${name} SLOW ${device} COMMAND ${run} --quick ${arg_WITH})
  endforeach()
endfunction()

# A case has several variants, so a share of them leaves out few cases.
set(main cuda.discrete metal.apple vulkan.lavapipe pocl)
conformance_share(conformance 2 ON ${main})
set(mirrored vulkan.no-import metal.intel-discrete opencl.nvidia)
conformance_share(conformance 6 ON ${mirrored})
# This driver makes no sub-buffers of imports, so any offset needs scratch memory.
conformance_share(conformance 12 ON opencl.mali-import-r5 WITH -aligned_spans_need_no_scratch)

# On the others, the topics that compile are left to `make test-all`.
set(others rusticl opencl_models vulkan_models metal_models cuda_models EXCEPT ${main} ${mirrored} opencl.mali-import-r5)
conformance_share(conformance 8 ON ${others} WITH ${not_compiling})
memseam_test(conformance.compiling SLOW ${others} COMMAND ${run} --quick ${compiling})
memseam_test(conformance SLOW opencl_vendors vulkan_vendors COMMAND ${run} --quick ${not_compiling})
memseam_test(conformance.forms ON rusticl vulkan.worst COMMAND ${run} --quick ${forms})
memseam_test(conformance.whole_groups ON metal.apple COMMAND conformance exact_grids/ ENVIRONMENT METAL_MODEL=apple3)
# Oclgrind counts a kernel's groups in one variable for the process, so two devices that run at once
# skip some.
memseam_test(conformance SLOW oclgrind COMMAND ${run} --quick -model/eight_threads ${not_compiling})

# A device may lack these images, but not these devices. The case runs alone, so that a skip fails.
memseam_test(conformance.image_over ON lavapipe metal.apple cuda.discrete COMMAND conformance images/over_a_buffer)

# The validation layer reports a fault and leaves the status 0.
memseam_devices(newer newer)
foreach(driver IN LISTS newer)
  set(on SLOW ${driver} NEEDS ${driver} REJECT "Validation (Error|Warning)")
  memseam_test(conformance ${on} COMMAND ${run} --quick)
  memseam_test(model ${on} COMMAND conformance model/random_programs --quick --operations 20000)
endforeach()

# Correct programs hear nothing from check mode.
memseam_test(conformance.checked SLOW each_api COMMAND conformance --quick ${not_compiling}
  ENVIRONMENT MEMSEAM_CHECK=1 REJECT "memseam: ")
memseam_test(conformance.checked.share ON each_api EXCEPT pocl COMMAND conformance --quick --share 6 ${not_compiling}
  ENVIRONMENT MEMSEAM_CHECK=1 REJECT "memseam: ")

memseam_test(conformance.checked.forms ON cpu lavapipe metal.apple SLOW each_api cuda.discrete COMMAND conformance --quick ${forms}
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
memseam_test(model SLOW cards vulkan.worst COMMAND soak --seed 1 --operations 8000)
