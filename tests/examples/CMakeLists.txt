# Runs the examples as a user would. Each checks its own results, or has them checked here.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
set(here "${CMAKE_CURRENT_SOURCE_DIR}")

# Runs an example as it is, and in check mode, where it must hear nothing. Check mode is the same
# code on every device, so `make test` runs it on the first alone.
function(example_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ON;SLOW;COMMAND;EXPECT")
  memseam_devices(devices ${arg_ON})
  list(POP_FRONT devices first)
  if(TARGET ${name})
    memseam_test(example.${name} ${ARGN})
    memseam_test(example.${name}.checked ON ${first} SLOW ${devices} ${arg_SLOW} COMMAND ${arg_COMMAND}
      EXPECT ${arg_EXPECT} ENVIRONMENT MEMSEAM_CHECK=1 REJECT "memseam: ")
  endif()
endfunction()

if(TARGET brighten)
  add_executable(brighten_pictures pictures.c)
  target_link_libraries(brighten_pictures PRIVATE memseam_stb)
  set(brighten "${here}/brighten.sh" $<TARGET_FILE:brighten> $<TARGET_FILE:brighten_pictures>)
  example_test(brighten ON each_api COMMAND ${brighten} good)
  memseam_test(example.brighten.bad_input ON cpu COMMAND ${brighten} bad)
  memseam_test(example.brighten.4k ON cpu COMMAND ${brighten} default)
endif()

example_test(label_regions ON cpu lavapipe metal.mac SLOW metal.apple pocl opencl.nvidia vulkan.lavapipe
  COMMAND "${here}/label_regions.sh" $<TARGET_FILE:label_regions>)
example_test(stream ON cpu lavapipe cuda.discrete metal.intel-discrete SLOW each_api cards COMMAND stream 4)
example_test(texture_to_tensor ON each_api COMMAND texture_to_tensor
  EXPECT "R: 0.0941 to 0.5294" "G: 0.0314 to 0.9059" "B: 0.2000 to 0.2000")
example_test(halide_brighten ON cpu COMMAND halide_brighten EXPECT "= 225 on ")

if(TARGET vector)
  memseam_test(example.vector ON each_api SLOW cards opencl_models
    COMMAND "${here}/vector.sh" $<TARGET_FILE:vector> <PLACEMENT>)
  memseam_test(example.vector.checked ON cpu SLOW each_api COMMAND vector ENVIRONMENT MEMSEAM_CHECK=1 REJECT "memseam: ")
endif()

if(TARGET center_layer AND TARGET metal_model)
  find_library(CMOCKA_LIBRARY cmocka REQUIRED)
  add_executable(coreml_layer coreml_host.c)
  target_link_libraries(coreml_layer PRIVATE center_layer metal_owner "${CMOCKA_LIBRARY}")
  example_test(coreml_layer ON metal.apple metal.intel-discrete COMMAND coreml_layer)
endif()
