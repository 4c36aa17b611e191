# The built-in kernels and their preludes, in every language that runs here.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)

add_executable(kernels_test kernels_test.c)
memseam_add_kernels(kernels_test PREFIX test_ PTX FILES dialect.kernel)
target_include_directories(kernels_test PRIVATE "${PROJECT_SOURCE_DIR}/src" "${CMOCKA_INCLUDE_DIR}")
target_link_libraries(kernels_test PRIVATE memseam::memseam_static "${CMOCKA_LIBRARY}")
memseam_test(kernels ON each_api COMMAND kernels_test)
