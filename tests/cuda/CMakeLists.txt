# The CUDA back end's own tests: those that need a GPU or the model, and those that need at most
# the toolkit.
get_property(backends GLOBAL PROPERTY MEMSEAM_BACKENDS)
if(NOT cuda IN_LIST backends)
  add_test(NAME cuda.backend COMMAND sh -c "echo 'The CUDA back end is not built.'; exit 77")
  set_tests_properties(cuda.backend PROPERTIES LABELS cuda SKIP_RETURN_CODE 77)
  return()
endif()
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)

function(add_cuda_program program)
  add_executable(${program} ${ARGN})
  target_include_directories(${program} PRIVATE "${PROJECT_SOURCE_DIR}/src" .. "${CMOCKA_INCLUDE_DIR}")
  target_include_directories(${program} SYSTEM PRIVATE "${MEMSEAM_CUDA_INCLUDE_DIR}")
  target_compile_definitions(${program} PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
  target_link_libraries(${program} PRIVATE memseam::memseam_static "${CMOCKA_LIBRARY}" Threads::Threads)
endfunction()

function(add_cuda_test name)
  add_test(NAME cuda.${name} COMMAND ${ARGN})
  set_tests_properties(cuda.${name} PROPERTIES LABELS cuda SKIP_RETURN_CODE 77 TIMEOUT 120)
endfunction()

add_cuda_program(cuda_facts_test facts.c)
add_cuda_test(facts cuda_facts_test)

add_cuda_program(cuda_compiler_test compiler.c)
add_cuda_test(compiler cuda_compiler_test)

add_cuda_program(cuda_loader_test loader.c)
find_library(MEMSEAM_CUDA_STUB cuda PATHS "${MEMSEAM_CUDA_INCLUDE_DIR}/.." NO_DEFAULT_PATH
  PATH_SUFFIXES lib64/stubs lib/stubs DOC "The toolkit's stub of the driver, for a test of the loader")
add_cuda_test(loader cuda_loader_test "${MEMSEAM_CUDA_STUB}")

add_cuda_program(cuda_test
  contract.c host_memory.c interop.c kernels.c main.c model_rules.c process.c rig.c)
memseam_test(cuda ON gpu.cuda cuda_models COMMAND cuda_test LABELS cuda)
