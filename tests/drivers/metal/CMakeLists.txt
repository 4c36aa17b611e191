# The Metal model, the owner that tests play, and the model's own tests.
cmake_minimum_required(VERSION 3.20)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(metal_model C)
  enable_testing()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Werror)
endif()

# Kernels are compiled at run time for the machine that runs them.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING
   OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  return()
endif()

find_package(Threads REQUIRED)
find_program(METAL_MODEL_CXX NAMES g++ clang++ REQUIRED DOC "Compiles MSL for the Metal model")
execute_process(COMMAND ${METAL_MODEL_CXX} --version OUTPUT_VARIABLE toolchain)

add_library(metal_model SHARED
  blit.c buffer.c command_buffer.c compiler.c compute.c constants.c control.c device.c foundation.c
  grid.c library.c pool.c queue.c reflection.c resource.c runtime.c sampler.c send.c signature.c
  support.c surface.c texture.c tokens.c translate.c)
set_target_properties(metal_model PROPERTIES
  C_STANDARD 11 C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
target_compile_definitions(metal_model PRIVATE _GNU_SOURCE)
target_link_libraries(metal_model PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# GCC 12's leak checker can crash on the thread-local storage that dlopen allocates lazily.
target_compile_options(metal_model PRIVATE -ftls-model=initial-exec)
# Its threads and its leak check outlive a dlclose.
target_link_options(metal_model PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)
# Sanitizers cannot follow a change of stack, and this is the loop around every GPU thread.
set_source_files_properties(grid.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

# A cached kernel is valid only for the compiler, headers and translator that made it.
if(toolchain MATCHES "clang")
  set(compiler_kind MODEL_CXX_IS_CLANG)
endif()
foreach(input compiler.c signature.c tokens.c translate.c msl/kernel.hpp msl/launch.h
              msl/library.hpp msl/metal_stdlib msl/texture.hpp msl/types.hpp)
  file(SHA1 ${CMAKE_CURRENT_SOURCE_DIR}/${input} input_hash)
  string(SHA1 toolchain "${toolchain}${input_hash}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${input})
endforeach()
set_property(SOURCE compiler.c PROPERTY COMPILE_DEFINITIONS
  ${compiler_kind}
  MODEL_CXX="${METAL_MODEL_CXX}"
  MODEL_TOOLCHAIN_HASH="${toolchain}"
  MODEL_MSL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/msl"
  MODEL_DEFAULT_CACHE="${CMAKE_CURRENT_BINARY_DIR}/cache")

add_library(metal_owner STATIC metal_owner.c)
target_include_directories(metal_owner PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(metal_owner PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(metal_owner metal_model)

find_library(CMOCKA_LIBRARY cmocka REQUIRED)
add_executable(metal_model_test
  selftest/kernels.c selftest/memory.c selftest/queues.c selftest/rig.c selftest/runtime.c)
target_compile_definitions(metal_model_test PRIVATE
  _GNU_SOURCE KERNELS_PATH="${CMAKE_CURRENT_SOURCE_DIR}/selftest/kernels.metal")
target_link_libraries(metal_model_test PRIVATE metal_owner ${CMOCKA_LIBRARY})
add_test(NAME metal_model COMMAND metal_model_test)
set_tests_properties(metal_model PROPERTIES
  LABELS metal TIMEOUT 120 ENVIRONMENT MEMSEAM_METAL_LIBRARY=$<TARGET_FILE:metal_model>)
