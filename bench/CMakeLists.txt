# Halide's own transfers, as a peer of `memseam bench`. It shares that command's data and clocks, and
# the runtime that the Halide example builds.
if(NOT TARGET pipelines OR APPLE)
  return()
endif()
set(tool "${PROJECT_SOURCE_DIR}/tools/memseam")
add_executable(halide_transfers halide_transfers.c
  "${tool}/bench/data.c" "${tool}/bench/timing.c" "${tool}/machine.c" "${tool}/problem.c"
  "${tool}/text.c")
target_include_directories(halide_transfers PRIVATE "${tool}" "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(halide_transfers PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_link_libraries(halide_transfers PRIVATE memseam::memseam_static pipelines)
