# The fuzz targets, and the library under libFuzzer's coverage, ASan and UBSan. run.sh builds this.
cmake_minimum_required(VERSION 3.20)
project(memseam_fuzz C)
get_filename_component(root ../../.. ABSOLUTE)

set(sanitizers -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer ${sanitizers})
add_link_options(${sanitizers})

# No target needs a driver, so these back ends are left out, but for the files that read input.
find_path(VULKAN_HEADERS vulkan/vulkan_core.h HINTS ENV VULKAN_SDK PATH_SUFFIXES include REQUIRED)
foreach(setting CUDA_INCLUDE_DIR OPENCL_HEADERS VULKAN_HEADERS NVCC GLSLANG)
  set(MEMSEAM_${setting} "" CACHE STRING "")
endforeach()
add_subdirectory("${root}" memseam EXCLUDE_FROM_ALL)

set(cubin_sources src/backends/cuda/cubin.c)
file(GLOB spirv_sources RELATIVE "${root}" "${root}/src/backends/vulkan/spirv*.c")
list(APPEND spirv_sources src/backends/vulkan/arguments.c src/backends/vulkan/descriptors.c)
set(options_sources tools/memseam/command.c)
set(text_sources tools/memseam/text.c)

file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS targets)
  get_filename_component(name "${source}" NAME_WE)
  list(TRANSFORM ${name}_sources PREPEND "${root}/")
  add_executable(fuzz_${name} "${source}" ${${name}_sources})
  target_include_directories(fuzz_${name} PRIVATE "${root}/src" "${root}/tools")
  target_include_directories(fuzz_${name} SYSTEM PRIVATE "${VULKAN_HEADERS}")
  target_compile_definitions(fuzz_${name} PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
  target_compile_options(fuzz_${name} PRIVATE -Wall -Wextra -Wshadow -Werror)
  target_link_libraries(fuzz_${name} PRIVATE memseam::memseam_static -fsanitize=fuzzer)
endforeach()
