# A toolchain file that builds for 64-bit Windows on Linux or macOS: --toolchain cmake/mingw.cmake
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

# seam::allocator needs std::mutex, which Debian's default MinGW lacks before GCC 13.
find_program(CMAKE_CXX_COMPILER NAMES x86_64-w64-mingw32-g++-posix x86_64-w64-mingw32-g++)

# The headers of OpenCL, Vulkan, CUDA and stb are the same for every target, so the host's will do.
list(APPEND CMAKE_INCLUDE_PATH /usr/include /usr/local/include /opt/homebrew/include)
