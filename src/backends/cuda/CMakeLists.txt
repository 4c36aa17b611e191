# Only cuda.h is needed to build: the driver and NVRTC are loaded at run time.
find_path(MEMSEAM_CUDA_INCLUDE_DIR cuda.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH
  PATHS /usr/local/cuda /opt/cuda
  PATH_SUFFIXES include
  DOC "The folder that holds cuda.h")
if(APPLE OR ANDROID OR NOT MEMSEAM_CUDA_INCLUDE_DIR)
  message(STATUS "memseam: no CUDA back end, as cuda.h was not found. Set CUDA_HOME to build it")
  return()
endif()
memseam_add_backend(cuda)

# For these sources alone, because a toolkit may also hold OpenCL headers of its own.
if(NOT MEMSEAM_CUDA_INCLUDE_DIR IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
  file(GLOB sources *.c)
  set_source_files_properties(${sources} TARGET_DIRECTORY memseam_objects
    PROPERTIES COMPILE_OPTIONS "${system_headers};${MEMSEAM_CUDA_INCLUDE_DIR}")
endif()
