# Makes the target memseam_stb, which reads PNG and JPEG and writes them, if stb can be had.
option(MEMSEAM_NEED_STB "Fail without stb_image, or on macOS download it" OFF)
find_path(MEMSEAM_STB_HEADERS stb_image_write.h PATH_SUFFIXES stb)

set(stb_headers "${MEMSEAM_STB_HEADERS}")
if(NOT stb_headers AND MEMSEAM_NEED_STB AND APPLE)
  # macOS has no distribution to take it from.
  include(FetchContent)
  FetchContent_Declare(stb GIT_REPOSITORY https://github.com/nothings/stb
    GIT_TAG 5736b15f7ea0ffb08dd38af21067c314d6a3aae9)
  FetchContent_MakeAvailable(stb)
  set(stb_headers "${stb_SOURCE_DIR}")
endif()
if(NOT stb_headers)
  set(advice "The brighten example needs stb_image. Install libstb-dev or stb-devel, or set "
             "MEMSEAM_STB_HEADERS to the folder that holds it.")
  if(MEMSEAM_NEED_STB)
    message(FATAL_ERROR ${advice})
  endif()
  message(STATUS "memseam: " ${advice})
  return()
endif()

# stb is all headers. Compiling it in leaves programs with nothing to find at run time.
file(CONFIGURE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/stb.c" CONTENT [[
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_FAILURE_USERMSG
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image.h>
#include <stb_image_write.h>
]])
add_library(memseam_stb STATIC "${CMAKE_CURRENT_BINARY_DIR}/stb.c")
target_include_directories(memseam_stb SYSTEM PUBLIC "${stb_headers}")
target_compile_options(memseam_stb PRIVATE -w)
if(MEMSEAM_SANITIZE)
  target_compile_options(memseam_stb PRIVATE -fno-sanitize=all -O1)
endif()
target_link_libraries(memseam_stb PRIVATE ${math_library})
