# The Swift package, and what else can be checked for Apple's systems. `make test-swift` runs the
# label `swift`.
if(CMAKE_CROSSCOMPILING OR MEMSEAM_SANITIZE OR WIN32)
  return()
endif()
set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(out "${CMAKE_CURRENT_BINARY_DIR}")

add_test(NAME swift.generated COMMAND "${CMAKE_COMMAND}" -DCHECK=ON "-DFOLDER=${out}/generated"
  -P "${PROJECT_SOURCE_DIR}/cmake/SwiftKernels.cmake")
set_tests_properties(swift.generated PROPERTIES LABELS swift)

function(swift_test name fixture)
  add_test(NAME swift.${name} COMMAND ${ARGN})
  set_tests_properties(swift.${name} PROPERTIES LABELS "swift;slow" TIMEOUT 1800 FIXTURES_REQUIRED "${fixture}")
endfunction()

add_custom_target(swift_test_programs)
if(APPLE)
  swift_test(package "" swift test --package-path "${PROJECT_SOURCE_DIR}" --scratch-path "${out}/package")
endif()
if(NOT TARGET metal_model)
  return()
endif()
add_dependencies(swift_test_programs metal_model)

set(MEMSEAM_SWIFT_ROOT "${out}/toolchain" CACHE PATH "Where Swift is unpacked, if it is not on the PATH")
# The toolchain has a C++ compiler of its own, so the model needs another cache of kernels.
set(in_toolchain "${here}/toolchain.sh" "${MEMSEAM_SWIFT_ROOT}" "HOME=${out}" "METAL_MODEL_CACHE=${out}/cache"
  "MEMSEAM_METAL_LIBRARY=$<TARGET_FILE:metal_model>")
swift_test(install "" ${in_toolchain} swift --version)
set_tests_properties(swift.install PROPERTIES FIXTURES_SETUP swift)
foreach(script package client frameworks)
  swift_test(${script} swift ${in_toolchain} "${here}/${script}.sh" "${out}/${script}")
endforeach()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(MEMSEAM_CLANG clang)
swift_test(address_spaces "" Python3::Interpreter "${here}/address_spaces.py" "${MEMSEAM_CLANG}" "${CMAKE_COMMAND}")

if(TARGET metal_pipelines)
  swift_test(ios zig "${here}/ios.sh" "${out}/ios" "${PROJECT_BINARY_DIR}/tests/cross/zig"
    "${MEMSEAM_HALIDE_HEADERS}" $<TARGET_FILE:pipelines_generator>)
  set(example "${PROJECT_SOURCE_DIR}/examples/halide_ios")
  add_executable(halide_ios halide_ios.c "${example}/brighten.cpp" ../halide/metal_shim.c)
  target_include_directories(halide_ios PRIVATE "${example}")
  target_link_libraries(halide_ios PRIVATE memseam::memseam_static metal_pipelines metal_model)
  add_dependencies(swift_test_programs halide_ios)
  # The example keeps its device until the process ends.
  memseam_test(example.halide_ios ON metal.apple COMMAND halide_ios ENVIRONMENT METAL_MODEL_LEAKS=allow LABELS swift)
else()
  swift_test(ios "" sh -c "echo 'Halide is missing (Debian: libhalide14-0-dev)' && exit 1")
endif()
