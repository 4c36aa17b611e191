# The Python package: pytest on the build tree's copy, then installs as a user makes them. A
# sanitized extension cannot be loaded into an ordinary interpreter.
if(MEMSEAM_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_package(Python3 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python3_FOUND)
  add_test(NAME python.headers COMMAND sh -c "echo 'install Python 3.10 or later, with headers'; exit 1")
  return()
endif()
add_subdirectory("${PROJECT_SOURCE_DIR}/python" "${PROJECT_BINARY_DIR}/python")

set(venv "${CMAKE_CURRENT_BINARY_DIR}/venv")
add_test(NAME python.venv COMMAND "${PROJECT_SOURCE_DIR}/cmake/venv.sh" "${venv}" numpy>=2.1 pytest)
set_tests_properties(python.venv PROPERTIES FIXTURES_SETUP python_venv TIMEOUT 300)

set(pytest "${venv}/bin/python" -m pytest -q -rs -p no:cacheprovider)
set(package "PYTHONPATH=${PROJECT_BINARY_DIR}/python")
set(frameworks "${CMAKE_CURRENT_SOURCE_DIR}/test_frameworks.py")
memseam_test(python ON cpu SLOW each_api cards COMMAND ${pytest} "${CMAKE_CURRENT_SOURCE_DIR}" --ignore "${frameworks}"
  ENVIRONMENT "${package}" NEEDS python_venv EXPECT "[0-9]+ passed")
memseam_test(python.arguments ON cuda.discrete COMMAND ${pytest} "${CMAKE_CURRENT_SOURCE_DIR}/test_arguments.py"
  "${CMAKE_CURRENT_SOURCE_DIR}/test_work.py" ENVIRONMENT "${package}" NEEDS python_venv EXPECT "[0-9]+ passed")
foreach(framework torch cupy jax)
  add_test(NAME python.${framework} COMMAND ${pytest} "${frameworks}" -k ${framework})
  set_tests_properties(python.${framework} PROPERTIES ENVIRONMENT "${package}" FIXTURES_REQUIRED python_venv
    LABELS gpu SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped, [0-9]+ deselected in ")
endforeach()

# pip builds a wheel on its way to installing from git, so the library is compiled once for both.
foreach(way git wheel)
  add_test(NAME python.install_${way} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install.sh" ${way}
    "${venv}/bin/python" "${CMAKE_CURRENT_BINARY_DIR}/install" ${PROJECT_VERSION})
  set_tests_properties(python.install_${way} PROPERTIES LABELS slow TIMEOUT 600)
endforeach()
set_tests_properties(python.install_git PROPERTIES FIXTURES_REQUIRED python_venv FIXTURES_SETUP python_wheel)
set_tests_properties(python.install_wheel PROPERTIES FIXTURES_REQUIRED "python_venv;python_wheel")
