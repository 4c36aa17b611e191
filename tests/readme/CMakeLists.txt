# Compiles the C code of the README and of the "coming from" parts as it is printed, and runs it.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

# Writes the first C block of `page` that holds `word` to `file`.
function(extract_c page word file)
  set(page "${PROJECT_SOURCE_DIR}/${page}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")
  file(READ "${page}" text)
  if(NOT text MATCHES "```c\n([^`]*${word}[^`]*)```")
    message(FATAL_ERROR "${page} has no block of C with ${word} in it")
  endif()
  set(code "${CMAKE_MATCH_1}")
  file(CONFIGURE OUTPUT "${file}" CONTENT "@code@" @ONLY)
endfunction()

extract_c(README.md "int main" readme.c)
add_executable(readme "${CMAKE_CURRENT_BINARY_DIR}/readme.c")
target_link_libraries(readme PRIVATE memseam::memseam_static)

# The program takes the first device of a list, so each run hides the drivers that come earlier.
memseam_test(readme ON cpu COMMAND readme EXPECT "^225, shared"
  ENVIRONMENT MEMSEAM_METAL_LIBRARY=absent MEMSEAM_CUDA_LIBRARY=absent MEMSEAM_OPENCL_LIBRARY=absent)
memseam_test(readme ON opencl.nvidia COMMAND readme EXPECT "^225, mirrored" ENVIRONMENT MEMSEAM_CUDA_LIBRARY=absent)
memseam_test(readme ON metal.intel-discrete COMMAND readme EXPECT "^225, mirrored")

foreach(api cuda metal opencl vulkan)
  extract_c(docs/${api}.md SEAM_ACCESS_READ from_${api}.inc)
endforeach()
add_executable(docs_from from.c)
target_include_directories(docs_from PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(docs_from PRIVATE memseam::memseam_static)
add_test(NAME readme.docs_from COMMAND docs_from)
set_tests_properties(readme.docs_from PROPERTIES TIMEOUT 120)
