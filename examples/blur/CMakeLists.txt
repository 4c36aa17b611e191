# A blur that is written once, in Slang. This folder also builds alone, against an installed memseam.
if(NOT TARGET memseam::memseam_static)
  cmake_minimum_required(VERSION 3.20)
  project(blur C)
  find_package(memseam REQUIRED)
else()
  find_program(MEMSEAM_SLANGC slangc HINTS ENV VULKAN_SDK PATH_SUFFIXES bin)
  if(NOT MEMSEAM_SLANGC)
    message(STATUS "memseam: the blur example needs slangc. See docs/slang.md.")
    return()
  endif()
endif()

add_executable(blur main.c)
target_link_libraries(blur PRIVATE memseam::memseam_static)
# Slang has no barriers on the CPU, so no C++ is needed.
memseam_add_kernels(blur blur.slang NO_CPU)
