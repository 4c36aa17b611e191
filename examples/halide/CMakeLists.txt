# Runs a Halide pipeline on memseam buffers, if Halide is installed.
if(NOT CMAKE_CXX_COMPILER_LOADED OR CMAKE_CROSSCOMPILING OR WIN32)
  return()
endif()
find_path(MEMSEAM_HALIDE_HEADERS Halide.h PATH_SUFFIXES halide14)
find_library(MEMSEAM_HALIDE_LIBRARY NAMES Halide14 Halide)
if(NOT MEMSEAM_HALIDE_HEADERS OR NOT MEMSEAM_HALIDE_LIBRARY)
  message(STATUS "memseam: The Halide example needs Halide. Install it, or set "
                 "MEMSEAM_HALIDE_HEADERS and MEMSEAM_HALIDE_LIBRARY.")
  return()
endif()

include(Pipelines.cmake)
memseam_add_halide_generator(pipelines_generator "${MEMSEAM_HALIDE_HEADERS}" "${MEMSEAM_HALIDE_LIBRARY}")
memseam_add_halide_pipelines(pipelines pipelines_generator)
add_executable(halide_brighten main.c)
target_link_libraries(halide_brighten PRIVATE memseam::memseam_static pipelines)
