# The `memseam` command. It links the static library and loads drivers at run time, so the one file
# can be copied to another machine. The tests link the objects a second time.
file(GLOB sources CONFIGURE_DEPENDS *.c bench/*.c selftest/*.c)
list(FILTER sources EXCLUDE REGEX "/peer_[a-z]+\\.c$")
add_library(memseam_tool_objects OBJECT ${sources})
target_include_directories(memseam_tool_objects PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(memseam_tool_objects PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
target_link_libraries(memseam_tool_objects
  PUBLIC conformance_suite memseam::memseam_static ${threads_library} ${CMAKE_DL_LIBS})
memseam_embed_kernels(memseam_tool_objects PREFIX bench_ PTX FILES bench/add.kernel bench/sum.kernel)

if(CMAKE_CXX_COMPILER_LOADED AND (WIN32 OR NOT CMAKE_CROSSCOMPILING))
  target_sources(memseam_tool_objects PRIVATE bench/host_sort.cpp)
  target_compile_definitions(memseam_tool_objects PRIVATE HAVE_STD_SORT)
endif()

# A peer is built where its back end found the API's headers. Without PTX or SPIR-V it could run
# no kernel.
get_property(peers GLOBAL PROPERTY MEMSEAM_BACKENDS)
list(FILTER peers INCLUDE REGEX "^(cuda|opencl|vulkan)$")
if(NOT MEMSEAM_NVCC OR NOT MEMSEAM_PTX_ARCH)
  list(REMOVE_ITEM peers cuda)
endif()
if(NOT MEMSEAM_GLSLANG)
  list(REMOVE_ITEM peers vulkan)
endif()
foreach(api IN LISTS peers)
  string(TOUPPER ${api} upper)
  target_sources(memseam_tool_objects PRIVATE bench/peer_${api}.c)
  target_compile_definitions(memseam_tool_objects PRIVATE HAVE_${upper}_PEER)
  if(TARGET memseam_${api}_headers)
    target_link_libraries(memseam_tool_objects PRIVATE memseam_${api}_headers)
  endif()
endforeach()

# For this source alone, because a toolkit may also hold OpenCL headers of its own.
if(cuda IN_LIST peers AND NOT MEMSEAM_CUDA_INCLUDE_DIR IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
  set_source_files_properties(bench/peer_cuda.c
    PROPERTIES COMPILE_OPTIONS "${system_headers};${MEMSEAM_CUDA_INCLUDE_DIR}")
endif()

add_executable(memseam_tool)
set_target_properties(memseam_tool PROPERTIES OUTPUT_NAME memseam)
target_link_libraries(memseam_tool PRIVATE memseam_tool_objects)

include(GNUInstallDirs)
install(TARGETS memseam_tool)
