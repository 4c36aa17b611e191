# Needs the OpenCL headers only. The driver is loaded at run time.
if(CMAKE_HOST_WIN32)
  set(opencl_hints "$ENV{CUDA_PATH}/include")
endif()
find_path(MEMSEAM_OPENCL_HEADERS NAMES CL/cl.h OpenCL/opencl.h HINTS ${opencl_hints}
  DOC "Where the OpenCL headers are")
# The NDK has none, and they are the same for every target, so the host's will do.
if(ANDROID)
  find_path(MEMSEAM_OPENCL_HEADERS CL/cl.h PATHS /usr/include /usr/local/include /opt/homebrew/include
    NO_CMAKE_FIND_ROOT_PATH)
endif()
if(NOT MEMSEAM_OPENCL_HEADERS)
  message(STATUS "memseam: no OpenCL back end, as CL/cl.h is missing (Debian: opencl-c-headers)")
  return()
endif()

# Only the CL folder is put on the path: a cross compiler must not see the host's other headers.
set(folder "${PROJECT_BINARY_DIR}/opencl-headers")
file(MAKE_DIRECTORY "${folder}")
if(NOT APPLE)
  memseam_expose_folder("${MEMSEAM_OPENCL_HEADERS}/CL" "${folder}")
endif()

# For programs of this project that include memseam/opencl.h.
add_library(memseam_opencl_headers INTERFACE)
target_include_directories(memseam_opencl_headers SYSTEM INTERFACE "${folder}")
target_compile_definitions(memseam_opencl_headers INTERFACE
  CL_TARGET_OPENCL_VERSION=120 CL_SILENCE_DEPRECATION)

target_link_libraries(memseam_objects PRIVATE memseam_opencl_headers)
memseam_add_backend(opencl)
