# A project that uses memseam: from REPOSITORY at COMMIT if that is set, else installed.
cmake_minimum_required(VERSION 3.20)
project(consumer C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(memseam GIT_REPOSITORY "${REPOSITORY}" GIT_TAG "${COMMIT}")
  FetchContent_MakeAvailable(memseam)
else()
  find_package(memseam ${VERSION} EXACT REQUIRED)
endif()

# Only Halide's users can compile this header, so it is only looked for.
file(WRITE "${CMAKE_BINARY_DIR}/headers.c" [[
#if !__has_include(<memseam/halide.h>) || !__has_include(<memseam/halide/run.h>)
#error "memseam/halide.h is not on the include path"
#endif
]])

add_executable(shared main.c "${CMAKE_BINARY_DIR}/headers.c")
target_link_libraries(shared PRIVATE memseam::memseam)
add_executable(static main.c "${CMAKE_BINARY_DIR}/headers.c")
target_link_libraries(static PRIVATE memseam::memseam_static)
