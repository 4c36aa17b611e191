# memseam/halide.h is all headers. It is found, and installed, beside the library's own.
foreach(library memseam memseam_static)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
endforeach()
if(MEMSEAM_INSTALL)
  install(DIRECTORY include/ TYPE INCLUDE)
endif()
