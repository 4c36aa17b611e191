# A project of its own, which uses the installed package or else fetches the source.
cmake_minimum_required(VERSION 3.20)
project(slang_kernels C)

if(SOURCE)
  include(FetchContent)
  FetchContent_Declare(memseam SOURCE_DIR "${SOURCE}")
  FetchContent_MakeAvailable(memseam)
else()
  find_package(memseam REQUIRED)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

add_executable(reference main.c numbers.c images.c)
target_link_libraries(reference PRIVATE memseam::memseam_static m)
memseam_add_kernels(reference numbers.slang matrices.slang images.slang
  INCLUDE_DIRECTORIES modules DEFINITIONS BINS=16)

find_program(GLSLANG NAMES glslang glslangValidator REQUIRED)
add_custom_command(OUTPUT cost.spirv DEPENDS cost.comp VERBATIM
  COMMAND "${GLSLANG}" --quiet --target-env vulkan1.1 -x -o cost.spirv "${PROJECT_SOURCE_DIR}/cost.comp")
add_executable(cost cost.c cost.spirv)
target_include_directories(cost PRIVATE "${PROJECT_BINARY_DIR}")
target_link_libraries(cost PRIVATE memseam::memseam_static)
memseam_add_kernels(cost cost.slang)
