# Turns .kernel files into kernel descriptions for every API. See src/kernels/README.md.
include("${CMAKE_CURRENT_LIST_DIR}/Shaders.cmake")

find_program(MEMSEAM_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
  PATH_SUFFIXES bin DOC "Compiles the built-in kernels to PTX")

# Sets MEMSEAM_PTX_ARCH to the oldest architecture that nvcc knows. It stays empty where nvcc does
# not work, as with a host compiler that is too new for it.
function(memseam_find_ptx_arch)
  execute_process(COMMAND "${MEMSEAM_NVCC}" --list-gpu-arch OUTPUT_VARIABLE arches ERROR_QUIET)
  string(REGEX MATCHALL "compute_[0-9]+" arches "${arches}")
  list(SORT arches COMPARE NATURAL)
  list(POP_FRONT arches arch)
  set(probe "${PROJECT_BINARY_DIR}/CMakeFiles/probe.cu")
  file(WRITE "${probe}" "__global__ void probe() {}\n")
  execute_process(COMMAND "${MEMSEAM_NVCC}" -ptx -arch=${arch} -o "${probe}.ptx" "${probe}"
    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE log)
  if(failed)
    message(STATUS "memseam: nvcc does not work, so CUDA will need NVRTC at run time: ${log}")
    set(arch "")
  endif()
  set(MEMSEAM_PTX_ARCH "${arch}" CACHE STRING "The architecture of the built-in kernels' PTX")
endfunction()

if(MEMSEAM_NVCC AND NOT APPLE AND NOT ANDROID AND NOT DEFINED MEMSEAM_PTX_ARCH)
  memseam_find_ptx_arch()
endif()

# memseam_embed_kernels(<target> PREFIX <prefix> [PTX] FILES <name>.kernel ...)
function(memseam_embed_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg PTX PREFIX FILES)
  set(scripts "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  get_filename_component(root "${scripts}" DIRECTORY)
  file(GLOB preludes "${root}/src/kernels/prelude/*" "${root}/src/kernels/*.inc")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels")
  set(declarations "")

  foreach(file IN LISTS arg_FILES)
    get_filename_component(file "${file}" ABSOLUTE)
    get_filename_component(name "${file}" NAME_WE)
    set(entry "${arg_PREFIX}${name}")
    set(stem "${folder}/${entry}")
    string(APPEND declarations "extern const seam_kernel_desc ${entry}_kernel;\n")

    add_custom_command(OUTPUT "${stem}.cl" "${stem}.cu" "${stem}.metal" "${stem}.glsl" "${stem}.h"
      COMMAND "${CMAKE_COMMAND}" "-DKERNEL=${file}" "-DPRELUDES=${root}/src/kernels/prelude"
              "-DENTRY=${entry}" "-DSTEM=${stem}" -P "${scripts}/ExpandKernel.cmake"
      DEPENDS "${file}" ${preludes} "${scripts}/ExpandKernel.cmake"
      COMMENT "Expanding ${name}.kernel" VERBATIM)

    set(forms "${stem}.cl" "${stem}.cu" "${stem}.metal")
    if(MEMSEAM_GLSLANG)
      memseam_compile_glsl("${stem}.glsl" "${stem}.spirv")
      list(APPEND forms "${stem}.spirv")
    endif()
    if(arg_PTX AND MEMSEAM_NVCC AND MEMSEAM_PTX_ARCH)
      add_custom_command(OUTPUT "${stem}.ptx"
        COMMAND "${CMAKE_COMMAND}" "-DNVCC=${MEMSEAM_NVCC}" "-DARCH=${MEMSEAM_PTX_ARCH}" "-DSTEM=${stem}"
                -P "${scripts}/CompilePtx.cmake"
        DEPENDS "${stem}.cu" "${scripts}/CompilePtx.cmake" VERBATIM)
      list(APPEND forms "${stem}.ptx")
    endif()

    add_custom_command(OUTPUT "${stem}.c"
      COMMAND "${CMAKE_COMMAND}" "-DFORMS=${forms}" "-DENTRY=${entry}" "-DSTEM=${stem}"
              -P "${scripts}/EmbedKernel.cmake"
      DEPENDS ${forms} "${scripts}/EmbedKernel.cmake"
      COMMENT "Embedding ${name}.kernel" VERBATIM)
    target_sources(${target} PRIVATE "${stem}.c")
  endforeach()

  file(CONFIGURE OUTPUT "${folder}/${arg_PREFIX}kernels.h" CONTENT [[
// Made by memseam_embed_kernels.
#pragma once
#include <memseam/memseam.h>
#ifdef __cplusplus
extern "C" {
#endif
@declarations@#ifdef __cplusplus
}
#endif
]] @ONLY)
  target_include_directories(${target}
    PUBLIC "$<BUILD_INTERFACE:${folder}>" PRIVATE "${root}/include" "${root}/src")
endfunction()
