# The built-in kernels and their preludes, in every language that runs here.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)

add_executable(kernels_test kernels_test.c)
memseam_embed_kernels(kernels_test PREFIX test_ PTX FILES dialect.kernel)
target_include_directories(kernels_test PRIVATE "${PROJECT_SOURCE_DIR}/src" "${CMOCKA_INCLUDE_DIR}")
target_link_libraries(kernels_test PRIVATE memseam::memseam_static "${CMOCKA_LIBRARY}")
memseam_test(kernels ON each_api COMMAND kernels_test)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_executable(forty_kernels forty.c)
  target_compile_definitions(forty_kernels PRIVATE _GNU_SOURCE)
  target_link_libraries(forty_kernels PRIVATE memseam::memseam_static)
  memseam_test(kernels.forty ALONE SLOW pocl cuda.discrete COMMAND forty_kernels)
endif()
