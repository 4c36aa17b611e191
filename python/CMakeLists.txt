# The Python package: an extension on the stable ABI, with the library linked in. pip builds it for
# a wheel. The tests' build leaves an importable package in this folder of the build tree.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(memseam_python MODULE ${sources})
target_link_libraries(memseam_python PRIVATE memseam::memseam_static)
target_include_directories(memseam_python PRIVATE "${PROJECT_SOURCE_DIR}/src") # for DLPack's structs
target_compile_definitions(memseam_python PRIVATE Py_LIMITED_API=0x030A0000)
set(package "${CMAKE_CURRENT_BINARY_DIR}/memseam")
set_target_properties(memseam_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
  C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${package}")

# The library inside stays private, so that it cannot clash with a libmemseam in the same process.
if(APPLE)
  target_link_options(memseam_python PRIVATE LINKER:-exported_symbol,_PyInit__native)
elseif(NOT WIN32)
  target_link_options(memseam_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

# On Windows the stable ABI is a DLL of its own, and Python3::Module would link one version's.
if(WIN32)
  set_target_properties(memseam_python PROPERTIES SUFFIX .pyd)
  target_include_directories(memseam_python SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
  target_link_directories(memseam_python PRIVATE ${Python3_LIBRARY_DIRS})
  target_link_libraries(memseam_python PRIVATE python3 $<$<BOOL:${MINGW}>:-static-libgcc>)
else()
  target_link_libraries(memseam_python PRIVATE Python3::Module)
endif()

if(SKBUILD)
  install(TARGETS memseam_python DESTINATION memseam)
else()
  file(MAKE_DIRECTORY "${package}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/memseam_slang" "${package}_slang" SYMBOLIC)
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/memseam" memseam/*.py*)
  foreach(module IN LISTS modules)
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/memseam/${module}" "${package}/${module}" SYMBOLIC)
  endforeach()
endif()
