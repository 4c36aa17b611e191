# Models of Vulkan drivers, as one library over lavapipe and the validation layer.
set(VULKAN_MODEL_PROFILES "" CACHE INTERNAL "")
if(NOT TARGET memseam_vulkan_headers OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()

find_library(VULKAN_MODEL_LOADER vulkan)
find_file(VULKAN_MODEL_LAVAPIPE NAMES lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json lvp_icd.json
  PATH_SUFFIXES share/vulkan/icd.d)
if(NOT VULKAN_MODEL_LOADER OR NOT VULKAN_MODEL_LAVAPIPE)
  # The other tests still build, and this one fails in the models' place.
  message(WARNING "The Vulkan models need the loader, lavapipe and the validation layer "
                  "(Debian: libvulkan-dev, mesa-vulkan-drivers, vulkan-validationlayers).")
  add_test(NAME vulkan_model.needs_loader_and_lavapipe COMMAND "${CMAKE_COMMAND}" -E false)
  set_tests_properties(vulkan_model.needs_loader_and_lavapipe PROPERTIES LABELS vulkan)
  return()
endif()

file(STRINGS profiles.c rows REGEX "\\.key = ")
list(TRANSFORM rows REPLACE ".*\\.key = \"([^\"]+)\".*" "\\1")
set(VULKAN_MODEL_PROFILES "${rows}" CACHE INTERNAL "")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS profiles.c)

# Sets `out` to the ENVIRONMENT of a test that is to see this profile and no other Vulkan device.
function(vulkan_model_environment profile out)
  set(${out}
      "VULKAN_MODEL=${profile}"
      "MEMSEAM_VULKAN_LIBRARY=$<TARGET_FILE:vulkan_model>"
      "VK_ICD_FILENAMES=${VULKAN_MODEL_LAVAPIPE}"
      "VK_DRIVER_FILES=${VULKAN_MODEL_LAVAPIPE}"
      "VK_LAYER_ENABLES=VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT"
      "NODEVICE_SELECT=1"
      PARENT_SCOPE)
endfunction()

add_library(vulkan_model_control INTERFACE)
target_include_directories(vulkan_model_control INTERFACE include)
target_link_libraries(vulkan_model_control INTERFACE ${CMAKE_DL_LIBS})

add_library(vulkan_model MODULE commands.c device.c imports.c loader.c memory.c profiles.c queues.c)
target_compile_definitions(vulkan_model PRIVATE _GNU_SOURCE)
target_link_libraries(vulkan_model PRIVATE
  vulkan_model_control memseam_vulkan_headers "${VULKAN_MODEL_LOADER}" Threads::Threads)
set_target_properties(vulkan_model PROPERTIES C_VISIBILITY_PRESET hidden)
