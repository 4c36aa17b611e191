# The CUDA model. It takes its declarations from the cuda.h that the back end is built with.
get_property(backends GLOBAL PROPERTY MEMSEAM_BACKENDS)
if(NOT cuda IN_LIST backends OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_library(cuda_model MODULE arrays.c driver.c launch.c memory.c ptx_parse.c ptx_run.c sample.c
  streams.c)
set_target_properties(cuda_model PROPERTIES
  C_VISIBILITY_PRESET default INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(cuda_model SYSTEM PRIVATE "${MEMSEAM_CUDA_INCLUDE_DIR}")
target_compile_definitions(cuda_model PRIVATE _GNU_SOURCE)
target_link_libraries(cuda_model PRIVATE Threads::Threads m)
# GCC 12's leak checker can crash on the thread-local storage that dlopen allocates lazily.
target_compile_options(cuda_model PRIVATE -ftls-model=initial-exec -Wno-missing-prototypes)
# Its threads outlive a dlclose.
target_link_options(cuda_model PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)
# The interpreter checks every access itself, and is the loop around every GPU thread.
set_source_files_properties(ptx_run.c PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-strict-aliasing;-fno-sanitize=all")
