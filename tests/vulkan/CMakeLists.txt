# The Vulkan back end's own tests, on each model and on a GPU.
if(NOT TARGET vulkan_model)
  return()
endif()
find_package(cmocka REQUIRED)

file(GLOB shaders CONFIGURE_DEPENDS shaders/*.comp)
foreach(shader IN LISTS shaders)
  get_filename_component(name "${shader}" NAME_WE)
  memseam_compile_glsl("${shader}" "${CMAKE_CURRENT_BINARY_DIR}/${name}.spirv")
  list(APPEND compiled "${CMAKE_CURRENT_BINARY_DIR}/${name}.spirv")
endforeach()

add_executable(vulkan_test
  features.c interop.c kernels.c main.c memory.c rig.c rules.c vendors.c work.c ${compiled})
target_include_directories(vulkan_test PRIVATE
  "${PROJECT_SOURCE_DIR}/src" .. "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(vulkan_test PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_link_libraries(vulkan_test PRIVATE
  memseam::memseam_static memseam_vulkan_headers vulkan_model_control ${CMOCKA_LIBRARIES})
add_dependencies(vulkan_test vulkan_model)

memseam_test(backend ON vulkan_models COMMAND vulkan_test)
memseam_test(backend ON vulkan_vendors COMMAND vulkan_test vendors)
foreach(driver lavapipe26 swiftshader)
  memseam_test(backend SLOW ${driver} NEEDS ${driver} COMMAND vulkan_test features REJECT "Validation (Error|Warning)")
endforeach()
memseam_test(backend ON gpu.vulkan COMMAND vulkan_test --hardware)
