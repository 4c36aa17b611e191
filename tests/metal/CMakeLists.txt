# What only Metal has. The table of messages is checked everywhere; the rest needs the model.
get_property(backends GLOBAL PROPERTY MEMSEAM_BACKENDS)
if(NOT "metal" IN_LIST backends OR CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME metal.messages
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check_messages.py"
          "${PROJECT_SOURCE_DIR}/src/backends/metal/messages.h" "${CMAKE_CURRENT_BINARY_DIR}/pyobjc")
set_tests_properties(metal.messages PROPERTIES LABELS "metal;slow" TIMEOUT 300)

# Away from Apple's SDK, a few declarations stand in for Metal's header.
find_program(MEMSEAM_CLANG clang)
if(NOT APPLE)
  set(objc_flags -fobjc-runtime=macosx-10.15 "-I${CMAKE_CURRENT_SOURCE_DIR}/sdk")
endif()
add_test(NAME metal.header
  COMMAND "${MEMSEAM_CLANG}" -fsyntax-only -fobjc-arc -Wall -Wextra -Werror ${objc_flags}
          -fmodules "-fmodules-cache-path=${CMAKE_CURRENT_BINARY_DIR}/modules"
          "-I${PROJECT_SOURCE_DIR}/swift/Sources/CMemseam/include"
          "${CMAKE_CURRENT_SOURCE_DIR}/header_test.m")
set_tests_properties(metal.header PROPERTIES LABELS metal TIMEOUT 120)

if(NOT TARGET metal_model)
  return()
endif()
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
add_executable(metal_test adoption.c background.c external_commands.c kernels.c memory.c pipelines.c
  queues.c rig.c surfaces.c systems.c)
target_include_directories(metal_test PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(metal_test PRIVATE _GNU_SOURCE)
target_link_libraries(metal_test PRIVATE memseam::memseam_static metal_owner "${CMOCKA_LIBRARY}")
memseam_test(backend ON metal_models COMMAND metal_test)
foreach(machine apple3 apple2 simulator)
  memseam_test(backend.${machine} ON metal.apple COMMAND metal_test --systems ENVIRONMENT METAL_MODEL=${machine})
endforeach()
