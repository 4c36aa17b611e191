# find_package(memseam) gives memseam::memseam, the shared library, and memseam::memseam_static.
include(CMakeFindDependencyMacro)
if(NOT WIN32)
  find_dependency(Threads)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/memseam-targets.cmake")
