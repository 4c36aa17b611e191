# Runs the `memseam` command as a user would, and reads its output with Python's JSON parser.
if(NOT TARGET memseam_tool OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(run "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/test_command.py")
set(on_device ${run} $<TARGET_FILE:memseam_tool> OnDevice)
memseam_test(tool.device ON cpu SLOW each_api COMMAND ${on_device})
add_test(NAME tool.usage COMMAND ${run} $<TARGET_FILE:memseam_tool> Usage)
add_test(NAME tool.plot COMMAND ${run} $<TARGET_FILE:memseam_tool> Plot)
set_tests_properties(tool.plot PROPERTIES SKIP_REGULAR_EXPRESSION "\nOK .skipped=")

set(selftest "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/test_selftest.py")
memseam_test(tool.selftest ON each_api COMMAND ${selftest} $<TARGET_FILE:memseam_tool> OnDevice)
add_test(NAME tool.selftest.report COMMAND ${selftest} $<TARGET_FILE:memseam_tool> Report)

set(scripts "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/test_bench_scripts.py" $<TARGET_FILE:memseam_tool>)
add_test(NAME tool.bench_scripts COMMAND ${scripts} false Scripts)
if(TARGET halide_transfers)
  memseam_test(tool.bench_halide SLOW pocl COMMAND ${scripts} $<TARGET_FILE:halide_transfers> WithHalide)
endif()

# Apple's linker has no --wrap.
if(NOT APPLE)
  add_executable(tool_with_lost_writes lost_writes.c)
  target_link_libraries(tool_with_lost_writes PRIVATE memseam_tool_objects)
  target_link_options(tool_with_lost_writes PRIVATE
    LINKER:--wrap=seam_dispatch,--wrap=seam_sort_unique,--wrap=seam_convert)
  add_test(NAME tool.wrong_bytes COMMAND ${run} $<TARGET_FILE:tool_with_lost_writes> WrongBytes)

  add_executable(tool_with_faulty_device faulty_device.c)
  target_link_libraries(tool_with_faulty_device PRIVATE memseam_tool_objects)
  foreach(function seam_device_list seam_device_open seam_device_close seam_copy)
    target_link_options(tool_with_faulty_device PRIVATE LINKER:--wrap=${function})
  endforeach()
  add_test(NAME tool.selftest.faults
    COMMAND ${selftest} $<TARGET_FILE:tool_with_faulty_device> FaultyDevice)
  set_tests_properties(tool.selftest.faults PROPERTIES LABELS slow)
endif()
