# The other files here are part of the conformance suite, whose quick runs leave some operations out.
add_executable(soak soak/main.c)
target_link_libraries(soak PRIVATE conformance_suite memseam::memseam_static)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

# Every operation, on one model of a discrete GPU for each API.
function(model_test name device)
  add_test(NAME model.${name} COMMAND soak --device ${device} --seed 1 --operations 8000)
  set_tests_properties(model.${name} PROPERTIES ENVIRONMENT "${ARGN}" LABELS slow TIMEOUT 300)
endfunction()

get_property(apis GLOBAL PROPERTY MEMSEAM_BACKENDS)
if(nvidia IN_LIST OPENCL_MODEL_PROFILES AND opencl IN_LIST apis)
  opencl_model_environment(nvidia environment)
  model_test(nvidia opencl ${environment})
endif()
if(worst IN_LIST VULKAN_MODEL_PROFILES AND vulkan IN_LIST apis)
  vulkan_model_environment(worst environment)
  model_test(vulkan.worst vulkan ${environment})
endif()
if(TARGET metal_model AND metal IN_LIST apis)
  model_test(metal.intel-discrete metal
    METAL_MODEL=intel-discrete MEMSEAM_METAL_LIBRARY=$<TARGET_FILE:metal_model>)
endif()
