# Needs the Vulkan headers, and glslang for the built-in kernels. The loader is found at run time.
find_path(MEMSEAM_VULKAN_HEADERS vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include
  DOC "The folder that holds vulkan/vulkan_core.h")
if(MEMSEAM_VULKAN_HEADERS)
  file(STRINGS "${MEMSEAM_VULKAN_HEADERS}/vulkan/vulkan_core.h" recent REGEX "^#define VK_VERSION_1_3 ")
endif()
if(NOT recent OR NOT MEMSEAM_GLSLANG)
  message(STATUS "memseam: no Vulkan back end, as it needs headers of Vulkan 1.3 or later and "
                 "glslang (Debian: libvulkan-dev, glslang-tools)")
  return()
endif()

# Only Vulkan's folders are put on the path: a cross compiler must not see the host's other headers.
set(folder "${PROJECT_BINARY_DIR}/vulkan-headers")
file(MAKE_DIRECTORY "${folder}")
foreach(name vulkan vk_video)
  if(EXISTS "${MEMSEAM_VULKAN_HEADERS}/${name}")
    memseam_expose_folder("${MEMSEAM_VULKAN_HEADERS}/${name}" "${folder}")
  endif()
endforeach()

# For programs of this project that include memseam/vulkan.h.
add_library(memseam_vulkan_headers INTERFACE)
target_include_directories(memseam_vulkan_headers SYSTEM INTERFACE "${folder}")

target_link_libraries(memseam_objects PRIVATE memseam_vulkan_headers)
memseam_add_backend(vulkan)
