# Check mode, reports and traces, as a user meets them: by variables, on small programs.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_executable(inspect_program main.c mistakes.c jobs.c)
target_compile_definitions(inspect_program PRIVATE _GNU_SOURCE)
target_link_libraries(inspect_program PRIVATE memseam::memseam_static)
memseam_embed_kernels(inspect_program PREFIX inspect_ PTX FILES scribble.kernel)

set(run "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/test_inspect.py" $<TARGET_FILE:inspect_program>)
memseam_test(inspect ON cpu metal.mac SLOW each_api COMMAND ${run})

# A kernel's forbidden writes must be ordered before the search for them, which the layer verifies.
memseam_test(inspect ON vulkan.worst COMMAND inspect_program writes_addressed_span
  ENVIRONMENT MEMSEAM_CHECK=1 EXPECT "the kernel wrote bytes 0 to 9")
