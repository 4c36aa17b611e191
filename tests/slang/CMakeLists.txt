# Signatures, which need no compiler, and then kernels in Slang, built as users build them.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
add_executable(signature_test signature_test.c)
target_include_directories(signature_test PRIVATE "${CMOCKA_INCLUDE_DIR}")
target_link_libraries(signature_test PRIVATE memseam::memseam_static "${CMOCKA_LIBRARY}")
memseam_test(signature ON cpu COMMAND signature_test)

if(NOT MEMSEAM_INSTALL OR MEMSEAM_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT CMAKE_CXX_COMPILER_LOADED)
  return()
endif()
set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(work "${CMAKE_CURRENT_BINARY_DIR}/work")
# The virtual environment is that of tests/python.
set(python "${PROJECT_BINARY_DIR}/tests/python/venv/bin/python")

# step(<name> <the step that it needs> [<label>])
function(step name needs)
  add_test(NAME slang.${name} COMMAND "${here}/step.sh" ${name} "${PROJECT_BINARY_DIR}" "${work}" "${python}")
  set_tests_properties(slang.${name} PROPERTIES FIXTURES_SETUP slang_${name} FIXTURES_REQUIRED "${needs}"
    LABELS "${ARGN}" TIMEOUT 900
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CMAKE=${CMAKE_COMMAND};DESTDIR=")
endfunction()

step(install python_venv)
set_tests_properties(slang.install PROPERTIES RESOURCE_LOCK install_manifest)
step(example slang_install)
step(project slang_install slow)
step(fetch_content slang_install slow)
step(slangpy slang_install slow)

memseam_test(slang.blur ON lavapipe metal.mac SLOW metal.apple NEEDS slang_example COMMAND "${work}/example/blur")

set(reference NEEDS slang_project COMMAND "${work}/project/reference")
memseam_test(slang.reference SLOW cpu lavapipe vulkan.discrete metal.mac ${reference})
memseam_test(slang.reference SLOW gpu.cuda gpu.vulkan ${reference} --hardware)
memseam_test(slang.checked SLOW cpu lavapipe ENVIRONMENT MEMSEAM_CHECK=1 ${reference})
# The models have no matrices and no halves, and CUDA's cannot convert texels.
memseam_test(slang.reference SLOW metal.apple metal.intel-discrete ${reference} -matrices)
memseam_test(slang.reference SLOW cuda.discrete ${reference} -matrices -images -layers)
memseam_test(slang.reference SLOW pocl ${reference} shared_memory code_by_hand)

set(pytest "${python}" -B -m pytest -q -p no:cacheprovider)
set(compiler "PYTHONPATH=${PROJECT_BINARY_DIR}/python:${work}/compiler" "PATH=${work}/compiler/slangtorch/bin:$ENV{PATH}")
memseam_test(slang.command SLOW cpu NEEDS slang_install COMMAND ${pytest} "${here}/test_command.py"
  ENVIRONMENT ${compiler} "PREFIX=${work}/prefix" "CMAKE=${CMAKE_COMMAND}")
memseam_test(slang.python SLOW cpu pocl lavapipe metal.apple metal.mac cuda.discrete NEEDS slang_install
  COMMAND ${pytest} "${here}/test_python.py" ENVIRONMENT ${compiler})
