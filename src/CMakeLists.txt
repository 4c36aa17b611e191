# One set of objects makes both the shared and the static library.
if(WIN32)
  set(system os/windows/*.c)
else()
  set(system os/posix/*.c os/linux/*.c)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c interop/dlpack/*.c inspect/*.c inspect/*/*.c ops/*.c work/*.c memory/*.c
  device/*.c transfer/*.c queue/*.c backends/*.c backends/cpu/*.c base/*.c os/*.c ${system})
add_library(memseam_objects OBJECT ${sources})
set_target_properties(memseam_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(memseam_objects PRIVATE . "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(memseam_objects PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
memseam_embed_kernels(memseam_objects PREFIX sm_ PTX FILES kernels/move.kernel kernels/gather.kernel
  kernels/groups.kernel kernels/sort_count.kernel kernels/sort_scan.kernel kernels/sort_scatter.kernel
  kernels/unique_count.kernel kernels/unique_pack.kernel kernels/convert.kernel kernels/planes.kernel
  kernels/stamp.kernel kernels/compare.kernel)

# Called by a back end's own CMakeLists.txt once it has found its headers.
function(memseam_add_backend api)
  file(GLOB sources CONFIGURE_DEPENDS *.c "${PROJECT_SOURCE_DIR}/src/interop/${api}.c")
  string(TOUPPER ${api} upper)
  target_sources(memseam_objects PRIVATE ${sources})
  target_compile_definitions(memseam_objects PRIVATE SM_HAVE_${upper})
  set_property(GLOBAL APPEND PROPERTY MEMSEAM_BACKENDS ${api})
endfunction()

# Makes a folder of headers appear inside `parent`. Windows lets few users make links.
function(memseam_expose_folder headers parent)
  get_filename_component(name "${headers}" NAME)
  if(CMAKE_HOST_WIN32)
    file(COPY "${headers}" DESTINATION "${parent}")
  else()
    file(CREATE_LINK "${headers}" "${parent}/${name}" SYMBOLIC)
  endif()
endfunction()

memseam_add_subdirectories(backends)

add_library(memseam SHARED $<TARGET_OBJECTS:memseam_objects>)
add_library(memseam_static STATIC $<TARGET_OBJECTS:memseam_objects>)
foreach(library memseam memseam_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME memseam)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_link_libraries(${library} PRIVATE ${threads_library} ${CMAKE_DL_LIBS})
  add_library(memseam::${library} ALIAS ${library})
endforeach()

# Threads, fork handlers and drivers' callbacks point into the library, so it is never unloaded.
# Apple's linker has neither option: there, hidden visibility alone limits the exports.
set_target_properties(memseam PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# A phone with pages of 16 KiB refuses a library whose segments are aligned to less.
if(ANDROID)
  target_link_options(memseam PRIVATE LINKER:-z,max-page-size=16384)
endif()
if(WIN32)
  memseam_finish_windows_libraries()
elseif(NOT APPLE)
  set(export_map "${PROJECT_SOURCE_DIR}/cmake/exports.map")
  target_link_options(memseam PRIVATE "LINKER:--version-script=${export_map}" LINKER:-z,nodelete)
  set_property(TARGET memseam APPEND PROPERTY LINK_DEPENDS "${export_map}")
endif()
