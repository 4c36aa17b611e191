# The models come first: the table of devices asks them for their settings.
memseam_add_subdirectories(drivers)
include(devices.cmake)
# Optimising the tests' own C++ would take longer than running it.
if(NOT MSVC)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)
endif()
memseam_add_subdirectories(.)

# What `make sanitize` runs.
add_custom_target(sanitized_programs)
foreach(target conformance cuda_model metal_model opencl_model vulkan_model
    fault_limits fault_process fault_scale fault_sweep)
  if(TARGET ${target})
    add_dependencies(sanitized_programs ${target})
  endif()
endforeach()
